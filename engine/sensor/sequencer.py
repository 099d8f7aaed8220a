"""The causal walk: rows and lab arrivals in order of time, cut into steps for the members."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats, Texts
from tuyere.engine.core.record import Labs, Plant
from tuyere.engine.sensor.background import Background
from tuyere.engine.sensor.gp.refit import Refitter
from tuyere.engine.sensor.gp.updater import GpUpdater
from tuyere.engine.sensor.history import History, too_few
from tuyere.engine.sensor.labs.accepted import AcceptedLabs
from tuyere.engine.sensor.labs.training_samples import TrainingSample
from tuyere.engine.sensor.recent_rows import RecentRowBuffer
from tuyere.engine.sensor.segment import RECENT, ArrivedResult, RowSegment
from tuyere.engine.sensor.segment_builder import KnownLabs, SegmentBuilder
from tuyere.engine.sensor.tags.grades import CONFIRMING
from tuyere.engine.sensor.tags.health import Fault
from tuyere.engine.sensor.tags.preprocessor import PreparedRows, TagPreprocessor, excluded
from tuyere.engine.sensor.tags.shutdown import is_unfamiliar
from tuyere.engine.settings import Settings, Verdict

_LAB, _VERDICT, _MARK = range(3)
"""The order of events that fall at the same time."""


class RowAndLabSequencer:
    """Runs the dynamic GP and everything else that all models share.

    `advance` yields each step with its rows' filter stages, and None now and then while it works
    or waits, so that the caller can report progress or stop without spoiling anything.
    """

    def __init__(
        self, plant: Plant, settings: Settings, history: History, background: Background
    ) -> None:
        self._plant, self._settings, self._history = plant, settings, history
        self._pace = pace = history.pace
        self._intake = TagPreprocessor(plant, settings, history)
        self._book = AcceptedLabs(history.labs.value, settings.possible)
        refitter = Refitter(plant, settings.rules, history, self._intake.constants)
        self._learner = GpUpdater(self._book, refitter, background)
        self._stages, self._states = (
            RecentRowBuffer(pace.longest_delay),
            RecentRowBuffer(pace.longest_delay),
        )
        self._estimates = RecentRowBuffer(pace.longest_delay)
        self._events: list[tuple[float, int, float, int, Callable[[], Iterator[None]]]] = []
        self._serial = count()
        self._rulings: dict[tuple[float, float], bool] = {}
        self._awaited: set[tuple[float, float]] = set()
        self._last_lab = (np.nan, np.nan)
        self._results: list[ArrivedResult] = []
        self._draft: SegmentBuilder | None = None
        self._latest: PreparedRows | None = None
        self._shown = False
        self._skim_until, self._skim_to = history.end, history.labs.drawn
        self._schedule(history.rehearsal, _MARK, 0.0, self._rehearse)
        self._schedule(np.nextafter(history.end, np.inf), _MARK, 1.0, self._leave_history)
        self.expect(Labs(), settings.verdicts)

    @property
    def time(self) -> float:
        """That of the newest row."""
        return -np.inf if self._latest is None else float(self._latest.time[0])

    def stages_at(self, time: float) -> tuple[float, Floats] | None:
        """The time and filter stages of the last remembered row at or before `time`."""
        if self._latest is not None and time >= self.time:
            return self.time, self._latest.stages[0]
        return self._stages.at(time)

    def expect(self, labs: Labs, verdicts: Sequence[Verdict] = ()) -> None:
        """Queue results and verdicts. Each takes effect on the first row at or after its time."""
        for time, *lab in zip(labs.due, labs.drawn, labs.arrived, labs.value, strict=True):
            self._awaited.add((lab[0], lab[2]))
            self._schedule(time, _LAB, lab[0], partial(self._receive, *map(float, lab)))
        for verdict in verdicts:
            at = verdict.drawn if verdict.at is None else verdict.at
            self._schedule(at, _VERDICT, verdict.drawn, partial(self._rule, verdict, at))

    def skim(self, until: float, labs: Labs) -> None:
        """Up to this time, give only the rows on which these results were drawn, and a few more.

        No other row is ever compared with a result, so the walk after it is unchanged.
        """
        self._skim_until = max(until, self._history.end)
        self._skim_to = np.r_[labs.drawn, until]

    def advance(
        self, time: Floats, values: Floats, grade: Texts | None, draws: Floats
    ) -> Iterator[tuple[RowSegment, Floats] | None]:
        """Walk over these rows. Each of `draws`, which lie between or after them, gets a row."""
        if self._latest is None:
            yield from self._intake.study()
        read = 0
        for rows in self._intake.read(time, values, grade):
            read += len(rows)
            self._latest = rows[np.array([-1])]
            self._stages.append(rows.time[rows.kept], rows.stages[rows.kept])
            states = np.column_stack([rows.idle, rows.stopped, rows.grade_changes, rows.unseen])
            self._states.append(rows.time[rows.kept], states[rows.kept])
            until = time[read] if read < len(time) else np.inf
            yield from self._walk(rows.with_draws(draws[(draws >= rows.time[0]) & (draws < until)]))
            yield None
        yield from self._close_draft()

    def _walk(self, rows: PreparedRows) -> Iterator[tuple[RowSegment, Floats] | None]:
        wanted = rows.time > self._skim_until
        if not wanted.all():
            wanted |= self._drawn_on(rows)
        first = 0
        while first < len(rows):
            while self._events and self._events[0][0] <= rows.time[first]:
                yield from heapq.heappop(self._events)[-1]()
            last = int(rows.time.searchsorted(self._events[0][0] if self._events else np.inf))
            changes = rows.grade_changes
            last = min(last, int(changes.searchsorted(changes[first], "right")))
            chosen = first + np.flatnonzero(wanted[first:last])
            first = last
            if len(chosen) and self._learner.model is not None:
                if self._draft is not None and not self._draft.continues(self._learner):
                    yield from self._close_draft()
                self._predict(rows[chosen])

    def _drawn_on(self, rows: PreparedRows) -> Bools:
        """The rows that results stand on, and the kept rows that they may be compared with."""
        kept, draws = np.flatnonzero(rows.kept), self._skim_to
        on = np.isin(rows.time, draws)
        if len(kept):
            on[kept[np.maximum(rows.time[kept].searchsorted(draws, "right") - 1, 0)]] = True
        return on

    def _predict(self, rows: PreparedRows) -> None:
        model, book = self._learner.model, self._book
        assert model is not None
        if self._draft is None:
            self._draft = SegmentBuilder(self._learner, self._shown, self._intake.norms)
        basis = model.basis
        points = basis.scaling.points(
            rows.stages, rows.time, book.shifts + rows.grade_changes, rows.unseen
        )
        mean, deviation = model.posterior.predict(points)
        sound = deviation
        if points.unseen.any():
            sound = model.posterior.predict(replace(points, unseen=0 * points.unseen))[1]
        far = basis.sampled.far(rows.stages[:, :, 0]) | (rows.fault == Fault.IMPLAUSIBLE)
        unfamiliar = is_unfamiliar(far[:, basis.scaling.bands.active])
        bounds = basis.warp.back(np.clip([mean, mean + deviation], -50, 50))
        self._estimates.append(rows.time[rows.kept], np.c_[bounds.T, unfamiliar][rows.kept])

        # A state in which samples are being drawn is a way of running, however strange it looks.
        recent = book.accepted[: -RECENT - 1 : -1]
        stopped = rows.stopped & (sum(sample.stopped for sample in recent) < CONFIRMING)
        unfamiliar &= sum(sample.unfamiliar for sample in recent) < CONFIRMING
        doubt = book.doubt or self._unconfirmed_grade(int(rows.grade_changes[0]), recent)
        known = KnownLabs(recent, *self._last_lab, doubt, book.floor)
        predicted = np.array([mean, deviation, np.minimum(sound, deviation), stopped, unfamiliar])
        self._draft.add(rows, predicted, known, self._results, book.reviews)
        self._results, book.reviews = [], []

    def _unconfirmed_grade(self, changes: int, recent: list[TrainingSample]) -> str:
        if not changes or sum(sample.grade_changes == changes for sample in recent) >= CONFIRMING:
            return ""
        grade = self._intake.grades.names[changes - 1]
        return f"Changed to grade {grade}: lab results have yet to confirm its level"

    def _close_draft(self) -> Iterator[tuple[RowSegment, Floats]]:
        draft, self._draft = self._draft, None
        if draft is not None:
            yield draft.finish(self._plant, self._pace, self._settings.possible[1])

    def _schedule(
        self, time: float, kind: int, order: float, action: Callable[[], Iterator[None]]
    ) -> None:
        heapq.heappush(self._events, (float(time), kind, float(order), next(self._serial), action))

    def _rehearse(self) -> Iterator[None]:
        if len(self._book.accepted) >= 3:
            yield from self._learner.fit_now()

    def _leave_history(self) -> Iterator[None]:
        if len(self._book.accepted) < 3:
            raise too_few(len(self._book.accepted))
        self._shown = True
        yield from self._learner.fit_now()

    def _rule(self, verdict: Verdict, at: float) -> Iterator[None]:
        key = (verdict.drawn, verdict.value)
        if key in self._awaited or at <= verdict.drawn:
            self._rulings[key] = verdict.accept
            return
        if not verdict.accept and self._last_lab == (verdict.value, verdict.drawn):
            earlier = [s for s in self._book.accepted[-2:] if (s.drawn, s.value) != key]
            self._last_lab = (earlier[-1].value, earlier[-1].drawn) if earlier else self._last_lab
        yield from self._learner.learn(self._book.rule(verdict, at), None, self._shown)

    def _receive(self, drawn: float, arrived: float, value: float) -> Iterator[None]:
        self._awaited.discard((drawn, value))
        ruling = self._rulings.pop((drawn, value), None)
        if ruling is not False and not drawn < self._last_lab[1]:
            self._last_lab = (value, drawn)
        found = self._stages.at(drawn)
        if found is None or arrived - drawn > self._pace.longest_delay:
            self._book.pass_over(drawn, value, arrived, "There are no tags at hand for its draw")
            return
        row, stages = found
        state = self._states.exactly(row)
        assert state is not None
        idle, stopped, grade_changes = state[:3].tolist()
        # Within the history, only rows with a result known by its end have an estimate.
        rehearsed = row > self._history.end or not self._shown
        then = self._estimates.exactly(row) if rehearsed else None
        unfamiliar = then is not None and bool(then[2])
        sample = TrainingSample(
            drawn, arrived, value, stages, state[3:], grade_changes, bool(stopped), unfamiliar
        )
        unfit = "Drawn while the plant was not running" if idle else ""
        if excluded(np.array([drawn]), self._settings)[0]:
            unfit = "Drawn in an excluded period"
        if unfit and not ruling:
            self._book.set_aside(sample, arrived, unfit)
            return
        entry = self._book.enter(sample, None if then is None else then[0], ruling)
        error = None
        if then is not None and entry.measured:
            error = (value - then[0]) / max(then[1] - then[0], 1e-300)
            self._results.append(ArrivedResult(row, value, bool(entry.accepted)))
        yield from self._learner.learn(entry, error, self._shown)
