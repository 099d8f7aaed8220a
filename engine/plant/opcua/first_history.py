"""A sensor's first history, read from a server's."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
from asyncua import ua
from asyncua.client.client import Client
from asyncua.ua.object_ids import ObjectIds
from asyncua.ua.uaerrors import UaStatusCodeError

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.clock import Clock
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.core.record import Labs, PlantData, Quality, Tag, TagList
from tuyere.engine.plant.opcua.client import connected, run_client
from tuyere.engine.plant.opcua.collector import RowCollector
from tuyere.engine.plant.opcua.history import HistoryQuery, HistoryReader
from tuyere.engine.plant.opcua.lab_results import NewResultDetector
from tuyere.engine.plant.opcua.source import lab_times
from tuyere.engine.plant.opcua.values import OpcValue, resolve, seconds
from tuyere.engine.plant.sources.base import Batch, usual_step
from tuyere.engine.project.config.connection import OpcUa

_DAY = 86400.0
_MOST_VALUES = 50_000_000  # 400 MB, and hours of reading
_MINUTE = 60.0
_LONGEST_STEP = 10  # minutes: rows further apart would blur dead times


def server_history(
    server: OpcUa,
    zone: str,
    days: float,
    delays: Sequence[float],
    password: str | None = None,
    progress: Progress = silent,
) -> PlantData:
    """The last `days` of the mapped nodes. `delays` are those of the lab nodes, in seconds.

    Without a `step` in the description, rows are as far apart as the first tag was lately logged.
    """
    if not server.nodes or not server.lab_node:
        raise InputError("Choose at least one tag, and the variable that holds the lab result.")
    done = 0.0

    async def read() -> PlantData:
        nonlocal done
        async with connected(server, password) as client:
            clock = client.get_node(ObjectIds.Server_ServerStatus_CurrentTime)
            now = seconds(await clock.read_value()) or 0.0
            start = now - days * _DAY
            tags, qualities, collector = await _prepare(client, server, delays, start, now)
            batches = [await collector.collect(client)]
            while batches[-1].behind:
                done = min(1.0, (collector.last - start) / (now - start))
                batches.append(await collector.collect(client))
        return _as_data(replace(tags, clock=Clock(zone=zone)), qualities, Batch.join(*batches))

    return run_client(server.url, read(), lambda: progress(done, "Reading the server's history"))


async def _prepare(
    client: Client, server: OpcUa, delays: Sequence[float], start: float, now: float
) -> tuple[TagList, list[Quality], RowCollector]:
    """The tags and qualities as the server describes them, and a collector of their rows."""
    namespaces = await client.get_namespace_array()
    nodes = {name: resolve(node, namespaces) for name, node in server.nodes}
    tags = TagList(tuple([Tag(name, await _unit(client, node)) for name, node in nodes.items()]))
    step = server.step or await _logging_step(client, next(iter(nodes.values())), now)
    if (now - start) / step * len(nodes) > _MOST_VALUES:
        raise InputError(f"That is over {_MOST_VALUES:,} values. Read fewer days.")
    qualities, detectors = [], {}
    for (name, node), delay in zip((("", server.lab_node), *server.lab_nodes), delays, strict=True):
        lab = resolve(node, namespaces)
        name = name or (await client.get_node(lab).read_display_name()).Text or "Lab"
        if name in detectors:
            raise InputError(f"Two lab results are named {name}. Choose one of them.")
        qualities.append(Quality(name, await _unit(client, lab), delay))
        detectors[name] = NewResultDetector(Labs(), start, await _changes(client, lab, start, now))
    collector = RowCollector(server, tags, step, start, detectors, _refuse_holes, patient=True)
    await collector.attach(client)
    return tags, qualities, collector


def _refuse_holes(start: float, end: float, why: str, failed: bool) -> None:
    if failed:
        raise InputError(
            f"The server failed to give the history of {why}. Try again, or read fewer days."
        )


def _as_data(tags: TagList, qualities: list[Quality], whole: Batch) -> PlantData:
    if len(whole.time) < 2:
        cause = whole.problem or "The server keeps no history of these tags"
        raise InputError(f"{cause}. Open an exported file first, and go live from that.")
    labs = {}
    for quality in qualities:
        own = lab_times(whole.labs.get(quality.name, Labs()), quality.delay, False)
        if len(own) < 2:
            raise InputError(
                f"The server's history has no run of {quality.name} results. "
                "Read more days, or choose another variable as the lab result."
            )
        labs[quality.name] = own[own.drawn >= whole.time[0]]
    return PlantData(tags, whole.time, whole.values, tuple(qualities), labs, whole.grade)


async def _unit(client: Client, node: ua.NodeId) -> str:
    with suppress(UaStatusCodeError):  # most variables state no unit
        unit = await (await client.get_node(node).get_child("0:EngineeringUnits")).read_value()
        if isinstance(unit, ua.EUInformation):
            return unit.DisplayName.Text or ""
    return ""


async def _samples(client: Client, node: ua.NodeId, start: float, end: float) -> list[OpcValue]:
    [found] = (await HistoryReader(client).read([HistoryQuery(node, start, end)])).values()
    return found.samples


async def _logging_step(client: Client, node: ua.NodeId, now: float) -> float:
    """How often `node` was lately logged, in whole minutes: closer rows gain nothing."""
    stamps = [sample.stamp for sample in await _samples(client, node, now - _DAY / 4, now)]
    return _MINUTE * min(max(1, round(usual_step(np.array(stamps)) / _MINUTE)), _LONGEST_STEP)


async def _changes(client: Client, node: ua.NodeId, start: float, end: float) -> Floats:
    """The times at which the node took another value."""
    stamps, last = [], math.nan
    for sample in await _samples(client, node, start, end):
        if not math.isnan(sample.number) and sample.number != last:
            stamps.append(sample.stamp)
            last = sample.number
    return np.array(stamps)
