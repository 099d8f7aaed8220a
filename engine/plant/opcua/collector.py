"""Make rows and lab results of a server's values. All times here are UTC.

There is one row for each step in which some tag has a new source time. Values are polled: a
subscription says nothing of two equal results in a row, and can fail without a word. A sensor takes
rows in order, so values that are read while a gap is being filled are kept until it is.
"""

import math
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
from asyncua.client.client import Client

from tuyere.engine.core.clock import Clock
from tuyere.engine.core.record import Labs, TagList
from tuyere.engine.data.roles.grades import grade_key
from tuyere.engine.plant.opcua.gap_history import TOO_SLOW, GapHistory
from tuyere.engine.plant.opcua.history import HistoryQuery, NodeHistory
from tuyere.engine.plant.opcua.lab_results import NewResultDetector
from tuyere.engine.plant.opcua.present import PresentReader, PresentValues
from tuyere.engine.plant.opcua.values import OpcValue
from tuyere.engine.plant.sources.base import Batch
from tuyere.engine.project.config.connection import OpcUa
from tuyere.engine.project.config.node_mapping import feed_of, lab_nodes

_ROWS_AT_ONCE = 500  # read from history in one go; doubled over stretches where it has nothing
_MOST_ROWS_AT_ONCE = 32_000  # three weeks of minutes
_CACHED_SHARE = 0.1  # of a step, for which a server may answer from its cache
_LONGEST_CACHED = 5.0  # seconds, so that a new value is soon on the screen
_STALE_STEPS = 5  # missed steps after which data is old; fewer happen in a steady plant
_LEAST_STALE = 60.0  # seconds, for a plant with quick rows
_FAULTS_NAMED = 3  # so that the notice fits one line
_NOTHING = OpcValue(-math.inf, None)

_Row = tuple[float, dict[str, OpcValue]]
UnreadHistory = Callable[[float, float, str, bool], None]
"""Is told the start and end of a period without history, why, and whether a read went wrong."""


class RowCollector:
    """Reads the rows after the time `last`, and the results of the qualities in `detectors`.

    A result's stamp is given as both drawn and arrived. If `patient`, no live rows are waiting, and
    slow history is never given up.
    """

    def __init__(
        self,
        server: OpcUa,
        tags: TagList,
        step: float,
        last: float,
        detectors: Mapping[str, NewResultDetector],
        on_unread: UnreadHistory,
        patient: bool = False,
    ) -> None:
        self._server, self._tags, self._step, self._detectors = server, tags.tags, step, detectors
        self._on_unread = on_unread
        self._lab_nodes = lab_nodes(server, list(detectors))
        self.last = last
        self._stale_after = max(_STALE_STEPS * step, _LEAST_STALE)
        self._feeds = dict(server.nodes)
        self._saved = [node for node in (*self._feeds.values(), server.grade_node) if node]
        self._reader = PresentReader(
            (*self._saved, *self._lab_nodes.values()), min(_CACHED_SHARE * step, _LONGEST_CACHED)
        )
        self._history = GapHistory(patient)
        self._waiting: deque[PresentValues] = deque()
        self._held: dict[str, OpcValue] = {}
        self._page = _ROWS_AT_ONCE
        self._server_time = -math.inf

    async def attach(self, client: Client) -> None:
        """Begin with a new connection."""
        self._history.attach(client)
        await self._reader.attach(client)

    async def collect(self, client: Client) -> Batch:
        """The next rows that were missed and, once there are no more, the present ones."""
        batches: list[Batch] = []
        with self._history.timed():
            self._waiting.append(await self._reader.read(client))
            while self._waiting and not (batches and batches[-1].behind):
                # A lost connection would lose the batches made so far, so only the first may wait.
                batches.append(await self._advance(self._waiting[0], may_wait=not batches))
        return Batch.join(*batches)

    async def _advance(self, present: PresentValues, may_wait: bool) -> Batch:
        """One stretch of the gap before `present`, and its own row if that closes the gap."""
        newest = max(self._good_stamps(present), default=self.last)
        if present.now < self._server_time - self._stale_after:  # its clock has been set back
            self.last = min(self.last, newest - self._step)
        self._server_time = present.now
        through = self._slot(newest) - 1
        final = min(through, self._slot(self.last) + self._page)
        tags = self._tag_queries(final)
        labs = self._lab_queries(present, final, through) if tags or present.rejoined else {}
        queries = [*tags.values(), *labs.values()]
        answers = await self._history.fetch(queries) if may_wait or not queries else None
        if answers is None:
            return replace(self._batch([], {}), behind=True)
        past = {name: answers[query] for name, query in tags.items()}
        past_labs = {name: answers[query] for name, query in labs.items()}
        if any(found.fault == TOO_SLOW for found in past.values()):
            final = through
        self._tell_of_unread(past, past_labs, final * self._step if past else present.now, present)
        rows = self._missed(past, final, present.samples) if past else []
        results = {name: self._results(name, found) for name, found in past_labs.items()}
        if final < through:
            return replace(self._batch(rows, results), behind=True)
        self._waiting.popleft()
        return self._with_present(rows, results, present, newest)

    def _with_present(
        self,
        rows: list[_Row],
        results: dict[str, list[OpcValue]],
        present: PresentValues,
        newest: float,
    ) -> Batch:
        for name, node in self._lab_nodes.items():
            if present.rejoined:
                self._detectors[name].interrupt()
            if self._detectors[name].is_new(present.samples[node]):
                results.setdefault(name, []).append(present.samples[node])
        if self._slot(self.last) == self._slot(newest) - 1:
            self.last, self._held = newest, present.samples
            rows.append((newest, present.samples))
        faults = self._faults(present.samples)
        problem = f"The server has no good tag: {faults}"
        if self._good_stamps(present):
            problem = self._problem(present.now, newest)
        return replace(self._batch(rows, results), problem=problem, notice=faults)

    def _good_stamps(self, present: PresentValues) -> list[float]:
        samples = (present.samples[node] for node in self._feeds.values())
        return [sample.stamp for sample in samples if not sample.fault]

    def _tag_queries(self, final: int) -> dict[str, HistoryQuery]:
        """By saved node, for the steps up to `final`."""
        if final <= self._slot(self.last):
            return {}
        nodes, end = self._reader.nodes, final * self._step
        return {
            name: HistoryQuery(nodes[name], self.last, end, name not in self._held)
            for name in self._saved
        }

    def _lab_queries(
        self, present: PresentValues, final: int, through: int
    ) -> dict[str, HistoryQuery]:
        """By quality, for the results up to the step `final` or, if that is `through`, for all."""
        queries = {}
        for name, node in self._lab_nodes.items():
            lab, detector = present.samples[node], self._detectors[name]
            shown = present.now if lab.fault else lab.stamp  # history may since have got ahead
            start = max(detector.stamp, detector.since - detector.quiet)
            if start < (end := final * self._step if final < through else shown):
                queries[name] = HistoryQuery(self._reader.nodes[node], start, end)
        return queries

    def _missed(
        self, past: Mapping[str, NodeHistory], final: int, present: dict[str, OpcValue]
    ) -> list[_Row]:
        """Rows from history, each with the values in force at the start of its step."""
        opening = self._slot(self.last)
        changes: dict[int, dict[str, OpcValue]] = {}
        for name, found in past.items():
            for sample in found.samples:
                slot = math.ceil(sample.stamp / self._step) if sample.stamp > self.last else opening
                changes.setdefault(slot, {})[name] = sample
        # What has not changed since the last row is known without any history.
        steady = {name: sample for name, sample in present.items() if sample.stamp <= self.last}
        held = self._held | changes.pop(opening, {}) | steady
        rows = []
        for slot in sorted(changes):
            held = held | changes[slot]
            rows.append((slot * self._step, held))
        unknown = {name for name, found in past.items() if found.fault}
        self._held = {name: sample for name, sample in held.items() if name not in unknown}
        self.last = final * self._step
        self._page = _ROWS_AT_ONCE if rows else min(2 * self._page, _MOST_ROWS_AT_ONCE)
        return rows

    def _results(self, quality: str, found: NodeHistory) -> list[OpcValue]:
        """The new results in the quality's history."""
        detector = self._detectors[quality]
        return [
            sample
            for sample in found.samples
            if (sample.fault or sample.stamp > detector.stamp) and detector.is_new(sample)
        ]

    def _tell_of_unread(
        self,
        past: Mapping[str, NodeHistory],
        past_labs: Mapping[str, NodeHistory],
        end: float,
        present: PresentValues,
    ) -> None:
        """Steps with no change are usual while connected: only a failure is told of then."""
        named = {name: past[node] for name, node in self._feeds.items() if node in past}
        named |= past_labs
        outage = present.rejoined and bool(past)
        unread = {
            name: found for name, found in named.items() if found.failed or (outage and found.fault)
        }
        if unread:
            faults = ", ".join(dict.fromkeys(found.fault for found in unread.values()))
            failed = any(found.failed for found in unread.values())
            self._on_unread(self.last, end, f"{_first_few(list(unread))} ({faults})", failed)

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
        return _first_few(faults)


def _first_few(words: Sequence[str]) -> str:
    more = len(words) - _FAULTS_NAMED
    return ", ".join(words[:_FAULTS_NAMED]) + (f" and {more} more" if more > 0 else "")


def _value(sample: OpcValue, raised_by: str | None) -> float:
    if raised_by is None or sample.value is None:
        return sample.number
    return float(grade_key(sample.text) == grade_key(raised_by))
