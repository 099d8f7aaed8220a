"""A record served as a plant's OPC UA server would: present values, and the history up to them."""

import math
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from asyncua import ua
from asyncua.server.history import HistoryDict
from asyncua.server.server import Server
from asyncua.ua.attribute_ids import AttributeIds

from tuyere.engine.core.arrays import Floats, Texts
from tuyere.engine.core.record import Record
from tuyere.engine.plant.opcua.certificates import own_identity
from tuyere.engine.plant.opcua.samples import moment, seconds
from tuyere.engine.plant.opcua.serving import add_variable, data_value, listen, secure_server

NAMESPACE = "urn:tuyere:simulator"
_PAGE = 1000


@dataclass(frozen=True, eq=False)
class _Series:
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

    def __init__(self, title: str, record: Record, port: int) -> None:
        super().__init__()
        self.url = f"opc.tcp://127.0.0.1:{port}"
        self.identity = own_identity("simulator")
        self._title, self._now = title, -math.inf
        self._nodes: dict[str, ua.NodeId] = {}
        self._server: Server
        self.load(record)

    def load(self, record: Record) -> None:
        """Serve this record, a longer one of the same plant, from now on."""
        plant, labs = record.plant, record.labs
        self._series = {
            tag.name: _Series(record.time, record.values[:, column], tag.unit)
            for column, tag in enumerate(plant.tags)
        }
        self._series[plant.target] = _Series(labs.arrived, labs.value, plant.unit)
        if record.grade is not None:
            self._series["Grade"] = _Series(record.time, record.grade)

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
