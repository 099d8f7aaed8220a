"""Takes rows, lab results and verdicts in order of time, and cuts the rows into segments."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats, Texts
from tuyere.engine.core.record import Labs, Plant
from tuyere.engine.sensor.forecast.look_ahead import LookAhead
from tuyere.engine.sensor.gp.updater import GpUpdater
from tuyere.engine.sensor.history import History, too_few
from tuyere.engine.sensor.labs.accepted import AcceptedLabs
from tuyere.engine.sensor.labs.training_samples import TrainingSample
from tuyere.engine.sensor.recent_rows import RecentRowBuffer, ThinnedRowBuffer
from tuyere.engine.sensor.refit_thread import RefitThread
from tuyere.engine.sensor.segment import RECENT, ArrivedResult, RowSegment
from tuyere.engine.sensor.segment_builder import KnownLabs, SegmentBuilder
from tuyere.engine.sensor.tags.filters import FILTERS
from tuyere.engine.sensor.tags.health import Fault
from tuyere.engine.sensor.tags.preprocessor import (
    CONFIRMING,
    PreparedRows,
    TagPreprocessor,
)
from tuyere.engine.sensor.tags.shutdown import excluded, is_unfamiliar
from tuyere.engine.sensor.tags.timing import TimedRefitter
from tuyere.engine.settings import Settings, Verdict

_LAB, _VERDICT, _TRIAL_START, _HISTORY_END = range(4)
"""The kinds of event, in their order when they fall at the same time."""
_LEAST_ACCEPTED = 3
"""The fewest accepted results on which the GP can be fitted."""


class RowAndLabSequencer:
    """Runs the dynamic GP and everything else that all models share.

    `advance` yields each segment with its rows' filter stages, and None now and then while it works
    or waits, so that the caller can report progress or stop without spoiling anything.
    """

    def __init__(
        self, plant: Plant, settings: Settings, history: History, thread: RefitThread
    ) -> None:
        self._plant, self._settings, self._history_end = plant, settings, history.end
        self._intervals = history.intervals
        self._tags = TagPreprocessor(plant, settings, history, thread)
        self._labs = AcceptedLabs(history.labs.value, settings.possible)
        constants, timing = self._tags.constants, self._tags.timing
        refitter = TimedRefitter(plant, settings.rules, history, constants, timing)
        self._gp = GpUpdater(self._labs, refitter, thread)
        self._past = ThinnedRowBuffer(history, self._tags.inputs.width * (FILTERS + 2) + 3)
        self._estimates = RecentRowBuffer(history.intervals.longest_delay)
        # A heap of: time, kind, draw time, serial number, and the result or verdict.
        self._events: list[tuple[float, int, float, int, TrainingSample | Verdict | None]] = []
        self._serial = 0
        self._early_verdicts: list[Verdict] = []
        self._last_lab = TrainingSample(np.nan, np.nan, np.nan)
        self._results: list[ArrivedResult] = []
        self._builder: SegmentBuilder | None = None
        self._latest: PreparedRows | None = None
        self._look_ahead: LookAhead | None = None
        self._shown = False
        self._skip_until, self._not_skipped = history.end, history.labs.drawn
        self._schedule(history.trial_start, _TRIAL_START)
        self._schedule(np.nextafter(history.end, np.inf), _HISTORY_END)
        self.expect(Labs(), settings.verdicts)

    @property
    def time(self) -> float:
        """The time of the newest row."""
        return -np.inf if self._latest is None else float(self._latest.time[0])

    def look_ahead(self, history: History, fan: bool) -> LookAhead:
        """From the first row on, also read the GP at `settings.ahead`, and with `fan` at more."""
        asked, clock = self._settings.ahead, self._plant.clock
        self._look_ahead = LookAhead(asked, fan, history, self._tags, clock)
        return self._look_ahead

    def stages_at(self, time: float) -> tuple[float, Floats] | None:
        """The time and filter stages of the last remembered row at or before `time`."""
        if self._latest is not None and time >= self.time:
            return self.time, self._latest.stages[0]
        found = self._past.at(time, self.time)
        return None if found is None else (found[0], self._unpack(found[1])[0])

    def expect(self, labs: Labs, verdicts: Sequence[Verdict] = ()) -> None:
        """Queue results and verdicts. Each takes effect on the first row at or after its time."""
        columns = labs.due, labs.drawn, labs.arrived, labs.value, labs.id
        for due, drawn, arrived, value, id in zip(*(c.tolist() for c in columns), strict=True):
            self._schedule(due, _LAB, TrainingSample(drawn, arrived, value, id=id or ~self._serial))
        for verdict in verdicts:
            self._schedule(verdict.drawn if verdict.at is None else verdict.at, _VERDICT, verdict)

    def skip_rows(self, until: float, labs: Labs) -> None:
        """Up to this time, estimate only the rows on which these results were drawn.

        No other row is ever compared with a result, so later estimates are unchanged.
        """
        self._skip_until = max(until, self._history_end)
        self._not_skipped = np.r_[labs.drawn, until]

    def advance(
        self, time: Floats, values: Floats, grade: Texts | None, draws: Floats
    ) -> Iterator[tuple[RowSegment, Floats] | None]:
        """Take these rows. Each of `draws`, which lie between or after them, gets a row."""
        yield from self._tags.learn_history()
        read = 0
        for rows in self._tags.read(time, values, grade):
            read += len(rows)
            self._latest = rows[np.array([-1])]
            if self._look_ahead:
                self._look_ahead.observe(rows)
            stages = rows.stages.reshape(len(rows), -1)
            packed = np.column_stack(
                [stages, rows.unseen, rows.idle, rows.stopped, rows.grade_changes]
            )
            kept = rows.time[rows.kept]
            long_kept = kept[
                self._past.append(kept, packed if rows.kept.all() else packed[rows.kept])
            ]
            until = time[read] if read < len(time) else np.inf
            rows = rows.with_draws(draws[(draws >= rows.time[0]) & (draws < until)])
            yield from self._take_rows(rows, self._wanted(rows, kept, long_kept))
            self._tags.inputs.forget_before(self.time)
            yield None
        self._past.drop_old()
        yield from self._finish_segment()

    def _unpack(self, packed: Floats) -> tuple[Floats, Floats, Floats]:
        """A remembered row's stages, its `unseen`, and its idle, stopped and grade changes."""
        tags = self._tags.inputs.width
        stages, unseen, state = np.split(packed, [tags * (FILTERS + 1), -3])
        return stages.reshape(tags, FILTERS + 1), unseen, state

    def _take_rows(
        self, rows: PreparedRows, wanted: Bools
    ) -> Iterator[tuple[RowSegment, Floats] | None]:
        first = 0
        while first < len(rows):
            while self._events and self._events[0][0] <= rows.time[first]:
                yield from self._next_event()
            last = int(rows.time.searchsorted(self._events[0][0] if self._events else np.inf))
            changes = rows.grade_changes
            last = min(last, int(changes.searchsorted(changes[first], "right")))
            chosen = first + np.flatnonzero(wanted[first:last])
            whole = slice(first, last) if len(chosen) == last - first else None  # saves a copy
            first = last
            if len(chosen) and self._gp.model is not None:
                if self._builder is not None and not self._builder.continues(self._gp):
                    yield from self._finish_segment()
                self._predict(rows[whole or chosen])

    def _wanted(self, rows: PreparedRows, *remembered: Floats) -> Bools:
        """The rows not to skip: also those that a result stands on or may be compared with."""
        wanted, draws = rows.time > self._skip_until, self._not_skipped
        if not wanted.all():
            if self._look_ahead:
                draws = np.r_[draws, self._look_ahead.origins(draws)]
            compared = (
                t[(t.searchsorted(draws, "right") - 1).clip(0)] for t in remembered if len(t)
            )
            wanted |= np.isin(rows.time, np.concatenate([draws, *compared]))
        return wanted

    def _predict(self, rows: PreparedRows) -> None:
        model, labs = self._gp.model, self._labs
        assert model is not None
        if self._builder is None:
            self._builder = SegmentBuilder(self._gp, self._shown, self._tags.norms)
        dynamics = model.dynamics
        points = dynamics.scaling.points(
            rows.stages, rows.time, labs.shifts + rows.grade_changes, rows.unseen
        )
        mean, deviation = model.posterior.predict(points)
        sound = deviation
        if points.unseen.any():
            sound = model.posterior.predict(replace(points, unseen=0 * points.unseen))[1]
        far = dynamics.sampled.far(rows.stages[:, :, 0]) | (rows.fault == Fault.IMPLAUSIBLE)
        unfamiliar = is_unfamiliar(far[:, dynamics.scaling.features.active])
        bounds = dynamics.warp.back(np.array([mean, mean + deviation]))
        self._estimates.append(rows.time[rows.kept], np.c_[bounds.T, unfamiliar][rows.kept])

        # A state in which samples are being drawn is a way of running, however strange it looks.
        recent = labs.accepted[: -RECENT - 1 : -1]
        stopped = rows.stopped & (sum(sample.stopped for sample in recent) < CONFIRMING)
        unfamiliar &= sum(sample.unfamiliar for sample in recent) < CONFIRMING
        doubt = labs.doubt or self._unconfirmed_grade(int(rows.grade_changes[0]), recent)
        known = KnownLabs(recent, self._last_lab.value, self._last_lab.drawn, doubt, labs.floor)
        predicted = np.array([mean, deviation, np.minimum(sound, deviation), stopped, unfamiliar])
        if self._look_ahead:
            ahead = self._look_ahead.run(model, rows, labs.shifts + rows.grade_changes)
            predicted = np.vstack([predicted, ahead])
        self._builder.add(rows, predicted, known, self._results, labs.reviews)
        self._results, labs.reviews = [], []

    def _unconfirmed_grade(self, changes: int, recent: list[TrainingSample]) -> str:
        if not changes or sum(sample.grade_changes == changes for sample in recent) >= CONFIRMING:
            return ""
        grade = self._tags.grades.names[changes - 1]
        return f"Changed to grade {grade}: lab results have yet to confirm its level"

    def _finish_segment(self) -> Iterator[tuple[RowSegment, Floats]]:
        builder, self._builder = self._builder, None
        if builder is not None:
            yield builder.finish(self._plant, self._intervals, self._settings.possible[1])

    def _schedule(self, at: float, kind: int, item: TrainingSample | Verdict | None = None) -> None:
        self._serial += 1
        heapq.heappush(self._events, (at, kind, item.drawn if item else 0.0, self._serial, item))

    def _next_event(self) -> Iterator[None]:
        at, kind, _, _, item = heapq.heappop(self._events)
        if isinstance(item, TrainingSample):
            yield from self._take_result(item)
        elif isinstance(item, Verdict):
            yield from self._take_verdict(item, float(at))
        elif len(self._labs.accepted) >= _LEAST_ACCEPTED:
            self._shown = kind == _HISTORY_END
            yield from self._gp.fit_now()
        elif kind == _HISTORY_END:
            raise too_few(len(self._labs.accepted))

    def _take_verdict(self, verdict: Verdict, at: float) -> Iterator[None]:
        awaited = (item for *_, item in self._events if isinstance(item, TrainingSample))
        if at <= verdict.drawn or any(sample.is_meant_by(verdict) for sample in awaited):
            self._early_verdicts.append(verdict)
            return
        if not verdict.accept and self._last_lab.is_meant_by(verdict):
            earlier = [s for s in self._labs.accepted[-2:] if not s.is_meant_by(verdict)]
            self._last_lab = earlier[-1] if earlier else self._last_lab
        yield from self._gp.learn(self._labs.rule(verdict, at), None, self._shown)

    def _take_result(self, sample: TrainingSample) -> Iterator[None]:
        drawn, arrived, value = sample.drawn, sample.arrived, sample.value
        verdicts = [verdict for verdict in self._early_verdicts if sample.is_meant_by(verdict)]
        self._early_verdicts = [v for v in self._early_verdicts if v not in verdicts]
        ruling = verdicts[-1].accept if verdicts else None
        if ruling is not False and not drawn < self._last_lab.drawn:
            self._last_lab = sample
        found = self._past.at(drawn, arrived)
        if found is None or arrived - drawn > self._intervals.longest_delay:
            self._labs.review(sample, arrived, False, "There are no tags at hand for its draw")
            return
        row, (sample.stages, sample.unseen, state) = found[0], self._unpack(found[1])
        idle, stopped, sample.grade_changes = state.tolist()
        # Within the history, only rows with a result known by its end have an estimate.
        estimated = row > self._history_end or not self._shown
        then = self._estimates.exactly(row) if estimated else None
        sample.stopped = bool(stopped)
        sample.unfamiliar = then is not None and bool(then[2])
        unfit = "Drawn while the plant was not running" if idle else ""
        if excluded(np.array([drawn]), self._settings)[0]:
            unfit = "Drawn in an excluded period"
        if unfit and not ruling:
            self._labs.set_aside(sample, arrived, unfit)
            return
        change = self._labs.enter(sample, None if then is None else then[0], ruling)
        error = None
        if then is not None and change.measured:
            error = (value - then[0]) / max(then[1] - then[0], 1e-300)
            self._results.append(ArrivedResult(row, value, bool(change.accepted), drawn, arrived))
        yield from self._gp.learn(change, error, self._shown)
