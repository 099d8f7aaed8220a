"""A sensor's first history, read from a server's."""

import asyncio
import math
from contextlib import suppress
from dataclasses import replace

import numpy as np
from asyncua import ua
from asyncua.client.client import Client
from asyncua.ua.object_ids import ObjectIds
from asyncua.ua.uaerrors import UaStatusCodeError

from tuyere.engine.core.clock import Clock
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.core.record import Labs, Plant, Record, Tag
from tuyere.engine.plant.opcua.collector import Collector
from tuyere.engine.plant.opcua.link import connected, explained, watched
from tuyere.engine.plant.opcua.nodes import resolve
from tuyere.engine.plant.opcua.results import ResultWatch
from tuyere.engine.plant.opcua.samples import history, seconds
from tuyere.engine.plant.opcua.source import lab_times
from tuyere.engine.plant.sources.base import Batch, usual_step
from tuyere.engine.project.config.connection import OpcUa

_DAY = 86400.0
_MOST_VALUES = 50_000_000


def server_history(
    server: OpcUa,
    zone: str,
    days: float,
    delay: float,
    password: str | None = None,
    progress: Progress = silent,
) -> Record:
    """The last `days` of the mapped nodes. `delay` is the lab's, in seconds.

    Without a `step` in the description, rows are as far apart as the first tag was lately logged.
    """
    if not server.nodes or not server.lab_node:
        raise InputError("Choose at least one tag, and the variable that holds the lab result.")
    reading = _Archive(server, Clock(zone=zone), days * _DAY, delay)
    with explained(server.url):
        return asyncio.run(
            watched(
                reading.read(password),
                lambda: progress(reading.done, "Reading the server's history"),
            )
        )


class _Archive:
    def __init__(self, server: OpcUa, clock: Clock, span: float, delay: float) -> None:
        self._server, self._clock, self._span, self._delay = server, clock, span, delay
        self.done = 0.0

    async def read(self, password: str | None) -> Record:
        async with connected(self._server, password) as client:
            namespaces = await client.get_namespace_array()
            nodes = {name: resolve(node, namespaces) for name, node in self._server.nodes}
            lab = resolve(self._server.lab_node, namespaces)
            clock = client.get_node(ObjectIds.Server_ServerStatus_CurrentTime)
            now = seconds(await clock.read_value()) or 0.0
            target = (await client.get_node(lab).read_display_name()).Text or "Lab"
            tags = tuple([Tag(name, await _unit(client, node)) for name, node in nodes.items()])
            plant = Plant(tags, target, await _unit(client, lab), self._clock, self._delay)
            step = self._server.step or await _logging_step(client, next(iter(nodes.values())), now)
            if self._span / step * len(tags) > _MOST_VALUES:
                raise InputError(f"That is over {_MOST_VALUES:,} values. Read fewer days.")
            results = ResultWatch(Labs(), now - self._span)
            results.quiet = await _change_interval(client, lab, now - self._span, now) / 4
            collector = Collector(self._server, plant, step, now - self._span, results)
            await collector.attach(client)
            batches = [await collector.collect(client)]
            while batches[-1].behind:
                self.done = min(1.0, 1 - (now - collector.last) / self._span)
                batches.append(await collector.collect(client))
        return self._record(plant, batches)

    def _record(self, plant: Plant, batches: list[Batch]) -> Record:
        time = np.concatenate([batch.time for batch in batches])
        if len(time) < 2:
            cause = batches[-1].problem or "The server keeps no history of these tags"
            raise InputError(f"{cause}. Open an exported file first, and go live from that.")
        labs = lab_times(Labs.join(*(batch.labs for batch in batches)), self._delay, False)
        if len(labs) < 2:
            raise InputError(
                f"The server's history has no run of {plant.target} results. "
                "Read more days, or choose another variable as the lab result."
            )
        record = Record(plant, time, np.concatenate([batch.values for batch in batches]), labs)
        grades = [batch.grade for batch in batches if batch.grade is not None]
        return replace(
            record,
            labs=labs[labs.drawn >= time[0]],
            grade=np.concatenate(grades) if grades else None,
        )


async def _unit(client: Client, node: ua.NodeId) -> str:
    with suppress(UaStatusCodeError):
        unit = await (await client.get_node(node).get_child("0:EngineeringUnits")).read_value()
        if isinstance(unit, ua.EUInformation):
            return unit.DisplayName.Text or ""
    return ""


async def _logging_step(client: Client, node: ua.NodeId, now: float) -> float:
    """In whole minutes: the sensor gains nothing from rows that are closer."""
    stamps = [sample.stamp async for sample in history(client, node, now - _DAY / 4, now)]
    return 60.0 * min(max(1, round(usual_step(np.array(stamps)) / 60)), 10)


async def _change_interval(client: Client, node: ua.NodeId, start: float, end: float) -> float:
    """The usual time between two different values."""
    stamps, last = [], math.nan
    async for sample in history(client, node, start, end):
        if not math.isnan(sample.number) and sample.number != last:
            stamps.append(sample.stamp)
            last = sample.number
    return usual_step(np.array(stamps), otherwise=3600.0)
