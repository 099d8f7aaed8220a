"""Make rows and lab results of a server's values. All times here are UTC.

There is one row for each step in which some tag has a new source time. Values are polled: a
subscription says nothing of two equal results in a row, and can fail without a word.
"""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from asyncua import ua
from asyncua.client.client import Client
from asyncua.ua.attribute_ids import AttributeIds
from asyncua.ua.object_ids import ObjectIds

from tuyere.engine.core.clock import Clock
from tuyere.engine.core.record import Labs, TagList
from tuyere.engine.data.roles.grades import grade_key
from tuyere.engine.plant.opcua.lab_results import NewResultDetector
from tuyere.engine.plant.opcua.values import OpcValue, history, opc_value, resolve, seconds
from tuyere.engine.plant.sources.base import Batch
from tuyere.engine.project.config.connection import OpcUa
from tuyere.engine.project.config.node_mapping import feed_of, lab_nodes

_ROWS_AT_ONCE = 500  # read from history in one go; doubled over stretches where it has nothing
_MOST_ROWS_AT_ONCE = 32_000  # three weeks of minutes
_NODES_AT_ONCE = 100  # small controllers refuse more in one request
_CLOCK_SLACK = 5.0  # seconds by which a source time may lead the server's own clock
_STALE_STEPS = 5  # missed steps after which data is old; fewer happen in a steady plant
_LEAST_STALE = 60.0  # seconds, for a plant with quick rows
_FAULTS_NAMED = 3  # so that the notice fits one line
_NOTHING = OpcValue(-math.inf, None)

_Row = tuple[float, dict[str, OpcValue]]


class RowCollector:
    """Reads the rows after the time `last`, and the results of the qualities in `detectors`.

    A result's stamp is given as both drawn and arrived.
    """

    def __init__(
        self,
        server: OpcUa,
        tags: TagList,
        step: float,
        last: float,
        detectors: Mapping[str, NewResultDetector],
    ) -> None:
        self._server, self._tags, self._step, self._detectors = server, tags.tags, step, detectors
        self._lab_nodes = lab_nodes(server, list(detectors))
        self.last = last
        self._stale_after = max(_STALE_STEPS * step, _LEAST_STALE)
        self._feeds = dict(server.nodes)
        self._saved = [node for node in (*self._feeds.values(), server.grade_node) if node]
        self._nodes: dict[str, ua.NodeId] = {}
        self._held: dict[str, OpcValue] = {}
        self._page = _ROWS_AT_ONCE
        self._rejoined = False
        self._ahead: dict[str, tuple[OpcValue, float]] = {}  # a future sample, and when first seen
        self._server_time = -math.inf

    async def attach(self, client: Client) -> None:
        """Find the nodes on a new connection."""
        namespaces = await client.get_namespace_array()
        saved = (*self._saved, *self._lab_nodes.values())
        self._nodes = {name: resolve(name, namespaces) for name in saved}
        self._rejoined = True

    async def collect(self, client: Client) -> Batch:
        """The next rows that were missed and, once there are no more, the present one."""
        now, present = await self._present(client)
        stamps = [present[node].stamp for node in self._feeds.values() if not present[node].fault]
        newest = max(stamps, default=self.last)
        if now < self._server_time - self._stale_after:  # its clock has been set back
            self.last = min(self.last, newest - self._step)
        self._server_time = now
        rows: list[_Row] = []
        through = self._slot(newest) - 1
        filling = self._slot(self.last) < through
        if filling:
            rows = await self._missed(client, through, present)
        if self._slot(self.last) < through:
            past = {name: await self._past(client, name, self.last) for name in self._lab_nodes}
            return replace(self._batch(rows, past), behind=True)
        results: dict[str, list[OpcValue]] = {}
        for name, node in self._lab_nodes.items():
            lab, detector = present[node], self._detectors[name]
            shown = now if lab.fault else lab.stamp  # history may since have got ahead
            missed = filling or self._rejoined
            results[name] = await self._past(client, name, shown) if missed else []
            if self._rejoined:
                detector.interrupt()
            if detector.is_new(lab):
                results[name].append(lab)
        self._rejoined = False
        if self._slot(self.last) == through:
            self.last, self._held = newest, present
            rows.append((newest, present))
        faults = self._faults(present)
        problem = self._problem(now, newest) if stamps else f"The server has no good tag: {faults}"
        return replace(self._batch(rows, results), problem=problem, notice=faults)

    async def _present(self, client: Client) -> tuple[float, dict[str, OpcValue]]:
        """The server's clock, and each node's sample with a stamp that is not in the future."""
        clock = ua.NodeId(ua.Int32(ObjectIds.Server_ServerStatus_CurrentTime))
        nodes = [*self._nodes.values(), clock]
        values: list[ua.DataValue] = []
        for first in range(0, len(nodes), _NODES_AT_ONCE):
            request = ua.ReadParameters(
                TimestampsToReturn=ua.TimestampsToReturn.Both,
                NodesToRead=[
                    ua.ReadValueId(NodeId=node, AttributeId=AttributeIds.Value)
                    for node in nodes[first : first + _NODES_AT_ONCE]
                ],
            )
            values += await client.uaclient.read(request)
        now = seconds(values.pop().to_python()) or time.time()
        samples = (opc_value(value, now) for value in values)
        return now, {
            name: self._not_ahead(name, sample, now)
            for name, sample in zip(self._nodes, samples, strict=True)
        }

    def _not_ahead(self, name: str, sample: OpcValue, now: float) -> OpcValue:
        """A sample from the future is dated when it was first seen, and so grows old like any."""
        ahead, seen = self._ahead.pop(name, (_NOTHING, now))
        if sample.stamp != ahead.stamp:
            if sample.stamp <= now + _CLOCK_SLACK:
                return sample
            seen = now
        self._ahead[name] = sample, min(seen, now)
        return replace(sample, stamp=min(seen, now))

    async def _missed(
        self, client: Client, through: int, present: dict[str, OpcValue]
    ) -> list[_Row]:
        """Rows from history, each with the values in force at the start of its step."""
        first = self._slot(self.last) + 1
        final = min(through, first + self._page - 1)
        end = final * self._step
        changes: dict[int, dict[str, OpcValue]] = {}
        for name in dict.fromkeys(self._saved):
            async for sample in history(client, self._nodes[name], self.last, end):
                slot = math.ceil(sample.stamp / self._step)
                slot = slot if sample.stamp > self.last else first - 1
                changes.setdefault(slot, {})[name] = sample
        # What has not changed since the last row is known without any history.
        steady = {name: sample for name, sample in present.items() if sample.stamp <= self.last}
        held = self._held | changes.pop(first - 1, {}) | steady
        rows = []
        for slot in sorted(changes):
            held = held | changes[slot]
            rows.append((slot * self._step, held))
        self.last, self._held = end, held
        self._page = _ROWS_AT_ONCE if rows else min(2 * self._page, _MOST_ROWS_AT_ONCE)
        return rows

    async def _past(self, client: Client, quality: str, end: float) -> list[OpcValue]:
        """The quality's new results up to `end`, from history."""
        detector, node = self._detectors[quality], self._nodes[self._lab_nodes[quality]]
        if (start := max(detector.stamp, detector.since - detector.quiet)) >= end:
            return []
        samples = [sample async for sample in history(client, node, start, end)]
        return [
            sample
            for sample in samples
            if (sample.fault or sample.stamp > detector.stamp) and detector.is_new(sample)
        ]

    def _slot(self, stamp: float) -> int:
        return math.floor(stamp / self._step + 1e-6)

    def _batch(self, rows: Sequence[_Row], results: Mapping[str, list[OpcValue]]) -> Batch:
        values = np.empty((len(rows), len(self._tags)))
        for column, tag in enumerate(self._tags):
            name, raised_by = feed_of(tag)
            samples = [row.get(self._feeds.get(name, ""), _NOTHING) for _, row in rows]
            values[:, column] = [_value(sample, raised_by) for sample in samples]
        labs = {
            name: Labs.of([(lab.stamp, lab.stamp, lab.number) for lab in new])
            for name, new in results.items()
            if new
        }
        grades = [row.get(self._server.grade_node, _NOTHING).text for _, row in rows]
        return Batch(
            np.array([stamp for stamp, _ in rows]),
            values,
            labs,
            np.array(grades, dtype=object) if self._server.grade_node else None,
        )

    def _problem(self, now: float, newest: float) -> str:
        if now - newest > self._stale_after:
            return f"The server's newest value is {Clock().span(now - newest)} old"
        if self.last - newest > self._stale_after:
            behind = Clock().span(self.last - newest)
            return f"The server's time is {behind} before the last row's: check the time zone"
        return ""

    def _faults(self, present: dict[str, OpcValue]) -> str:
        named = self._feeds | self._lab_nodes
        faults = [
            f"{name} is {present[node].fault}"
            for name, node in named.items()
            if node and present[node].fault
        ]
        more = len(faults) - _FAULTS_NAMED
        return ", ".join(faults[:_FAULTS_NAMED]) + (f" and {more} more" if more > 0 else "")


def _value(sample: OpcValue, raised_by: str | None) -> float:
    if raised_by is None or sample.value is None:
        return sample.number
    return float(grade_key(sample.text) == grade_key(raised_by))
