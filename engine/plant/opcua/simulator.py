"""A demo plant as an OPC UA server."""

import asyncio
import csv
import math
import sys
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import tzlocal
from asyncua import ua
from asyncua.server.history import HistoryDict
from asyncua.server.server import Server
from asyncua.ua.attribute_ids import AttributeIds

from tuyere.engine.core.arrays import Floats, Texts
from tuyere.engine.core.clock import Clock
from tuyere.engine.core.export import atomic_write
from tuyere.engine.core.record import PlantData
from tuyere.engine.demo.plants import DEMOS, LAB_INTERVAL, LABS, simulate_data
from tuyere.engine.demo.timeline import SimulationClock
from tuyere.engine.plant.opcua.certificates import home, own_identity
from tuyere.engine.plant.opcua.secure_server import add_variable, data_value, listen, secure_server
from tuyere.engine.plant.opcua.values import moment, seconds
from tuyere.engine.project.config.connection import grouped

NAMESPACE = "urn:tuyere:simulator"
_PAGE = 1000  # values in one answer, as real historians limit them
_TICK = 0.05  # seconds between updates, well within a client's polling interval
_TICKS_BETWEEN_SAVES = 100  # so that a restart loses at most five seconds
_AHEAD = 1.5  # times the record so far is simulated, so that it is seldom extended


@dataclass(frozen=True, eq=False)
class _NodeHistory:
    stamps: Floats
    values: Floats | Texts
    unit: str = ""

    @property
    def kind(self) -> ua.VariantType:
        return ua.VariantType.String if self.values.dtype == object else ua.VariantType.Double

    def count(self, until: float) -> int:
        return int(np.searchsorted(self.stamps, until, side="right"))

    def at(self, index: int) -> ua.DataValue:
        value, stamp = self.values.item(index), moment(self.stamps[index])
        if isinstance(value, float) and math.isnan(value):
            return data_value(None, self.kind, stamp, "BadSensorFailure")
        return data_value(value, self.kind, stamp)


class PlantServer(HistoryDict):
    """Serves `record`, whose times are UTC, on loopback, up to the time given to `show`.

    It is its own history store. A lab result bears its report time. Any client may read.
    """

    def __init__(self, title: str, record: PlantData, port: int) -> None:
        super().__init__()
        self.url = f"opc.tcp://127.0.0.1:{port}"
        self.identity = own_identity("simulator")
        self._title, self._now = title, -math.inf
        self._nodes: dict[str, ua.NodeId] = {}
        self._server: Server
        self.load(record)

    def load(self, record: PlantData) -> None:
        """Serve this record, a longer one of the same plant, from now on."""
        self._series = {
            tag.name: _NodeHistory(record.time, record.values[:, column], tag.unit)
            for column, tag in enumerate(record.tags.tags)
        }
        for quality in record.qualities:
            labs = record.labs[quality.name]
            self._series[quality.name] = _NodeHistory(labs.arrived, labs.value, quality.unit)
        if record.grade is not None:
            self._series["Grade"] = _NodeHistory(record.time, record.grade)

    async def open(self, now: float) -> None:
        """Begin to serve, with the plant's clock at `now`."""
        server = await secure_server(self._title, self.url, self.identity, lambda client: True)
        server.disable_clock()
        server.iserver.history_manager.set_storage(self)
        space = await server.register_namespace(NAMESPACE)
        folder = await server.nodes.objects.add_folder(space, self._title)
        for name, series in self._series.items():
            node = await add_variable(folder, name, series.kind, series.unit)
            for attribute in (AttributeIds.AccessLevel, AttributeIds.UserAccessLevel):
                await node.set_attr_bit(attribute, ua.AccessLevel.HistoryRead)
            self._nodes[name] = node.nodeid
        self._server = server
        await self.show(now)
        await listen(server)

    async def show(self, now: float) -> None:
        """Move the plant's clock on to `now`."""
        before, self._now = self._now, now
        clock = data_value(moment(now), ua.VariantType.DateTime, moment(now))
        await self._server.iserver.current_time_node.write_value(clock)
        for name, series in self._series.items():
            if (count := series.count(now)) > series.count(before):
                await self._server.write_attribute_value(self._nodes[name], series.at(count - 1))

    async def close(self) -> None:
        """Stop serving."""
        await self._server.stop()

    async def read_node_history(
        self, node_id: ua.NodeId, start: datetime | None, end: datetime | None, nb_values: int
    ) -> tuple[list[ua.DataValue], datetime | None]:
        """A page of values, ends included; newest first if the request runs backwards."""
        series = self._series[str(node_id.Identifier)]
        since, until = seconds(start) or math.inf, seconds(end)
        if since == math.inf:
            since, until = until or math.inf, -math.inf
        until = math.inf if until is None else until
        low, high = sorted((since, until))
        rows = range(int(np.searchsorted(series.stamps, low)), series.count(min(high, self._now)))
        rows = rows if since <= until else rows[::-1]
        size = min(nb_values or _PAGE, _PAGE)
        rest = moment(series.stamps[rows[size]]) if len(rows) > size else None
        return [series.at(row) for row in rows[:size]], rest


async def serve(
    name: str, seed: int, step: float, speed: float, port: int, fresh: bool, history: str | None
) -> None:
    """Serve a demo until cancelled. Unless `fresh`, it goes on from its last run."""
    demo, say = DEMOS[name], partial(print, file=sys.stderr, flush=True)
    saved = home() / f"{name}-{seed}-{step:g}.json"
    timeline = SimulationClock.begin(LABS * LAB_INTERVAL, step, speed)
    if not fresh:
        timeline = timeline.resumed(saved)

    def record_past(now: float) -> PlantData:
        labs = math.ceil(_AHEAD * (now - timeline.start) / LAB_INTERVAL)
        return simulate_data(name, seed, labs=labs, step=step, start=timeline.start)

    record = record_past(now := timeline.now())
    server = PlantServer(demo.title, record, port)
    await server.open(now)
    try:
        if history:
            write_history(record, now, Path(history))
            say(f"History written to {history}")
        say(f"Certificate SHA-256: {grouped(server.identity.certificate.fingerprint)}")
        for quality in record.qualities:
            delay = Clock().span(quality.delay).replace(" ", "")
            say(f"{quality.name} is reported {delay} after each sample is drawn")
        say(f"{demo.title} at {server.url}, speed {speed:g}x. Ctrl+C stops it.")
        for tick in count():
            if tick % _TICKS_BETWEEN_SAVES == 0:
                timeline.save(saved)
            now = timeline.now()
            if now >= record.time[-1]:
                server.load(record := record_past(now))
            await server.show(now)
            await asyncio.sleep(_TICK)
    finally:
        await server.close()


def write_history(record: PlantData, until: float, path: Path) -> None:
    """The rows up to `until`, in this computer's time zone, with the results reported by then."""
    rows = int(np.searchsorted(record.time, until, side="right"))
    columns: list[list[object]] = [
        ["Time", "", *Clock(zone=tzlocal.get_localzone_name()).iso(record.time[:rows])]
    ]
    for tag, values in zip(record.tags.tags, record.values[:rows].T.tolist(), strict=True):
        columns.append([tag.name, tag.unit, *values])
    if record.grade is not None:
        columns.append(["Grade", "", *record.grade[:rows]])
    for quality in record.qualities:
        labs = record.labs[quality.name]
        results = dict(np.column_stack([labs.drawn, labs.value])[labs.arrived <= until].tolist())
        columns.append([quality.name, quality.unit, *map(results.get, record.time[:rows].tolist())])
    with atomic_write(path) as scratch, scratch.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(zip(*columns, strict=True))
