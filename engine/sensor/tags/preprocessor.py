"""From raw rows to judged, filtered ones. Nothing here depends on a lab result."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats, Ints, Texts
from tuyere.engine.core.record import Plant
from tuyere.engine.data.formulas.calculator import outside_valid
from tuyere.engine.sensor.history import History
from tuyere.engine.sensor.refit_thread import RefitThread
from tuyere.engine.sensor.tags.activity import Activity, TagActivity, flicker, hold
from tuyere.engine.sensor.tags.delay_search import find_timing
from tuyere.engine.sensor.tags.filters import FilterCascade, time_constants
from tuyere.engine.sensor.tags.health import TagHealth
from tuyere.engine.sensor.tags.lab_tags import LabTagFilter, LabTags
from tuyere.engine.sensor.tags.norms import NormalRangeEstimator, TagNorms
from tuyere.engine.sensor.tags.shutdown import Shutdown, excluded, plant_runs
from tuyere.engine.sensor.tags.timing import TimedInputs, Timing
from tuyere.engine.settings import Settings

CHUNK_ROWS = 1024
"""Rows handled at a time: few enough to stay in the cache and to keep each call short."""

NORMS_LAST = 25
"""Lab intervals after which the tags' norms are renewed."""

CONFIRMING = 2
"""So many lab results establish a grade's level, or a way of running."""


@dataclass(frozen=True, eq=False)
class PreparedRows:
    """Rows ready for the models.

    `logged` is when the tags were read: before `time` on a row added for a lab drawn between rows.
    `resumed` is when rows last began again after a gap. `kept` rows are remembered for labs to
    come. On `idle` rows the plant is not running, by the engineer's condition; `stopped` ones look
    like a shutdown of the history. `grade_changes` is as `GradeChanges` counts them, and the last
    four are as in `JudgedTags`. Those and the `stages` have a column for each of the `TimedInputs`.
    `present` holds the tags that have a dead time, as they are before it.
    """

    time: Floats
    logged: Floats
    resumed: Floats
    kept: Bools
    idle: Bools
    stopped: Bools
    grade_changes: Floats
    present: Floats
    stages: Floats
    fault: Ints
    since: Floats
    unseen: Floats
    doubt: Floats

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, which: slice | Bools | Ints) -> "PreparedRows":
        return PreparedRows(*(part[which] for part in vars(self).values()))

    def with_draws(self, draws: Floats) -> "PreparedRows":
        """Add a row for each of these times, none before the first row, with the tags held."""
        if not len(draws):
            return self
        source = np.r_[np.arange(len(self)), self.time.searchsorted(draws, "right") - 1]
        time = np.r_[self.time, draws]
        order = np.argsort(time, kind="stable")
        rows = self[source[order]]
        return replace(rows, time=time[order], kept=rows.kept & (order < len(self)))


class GradeChanges:
    """Counts changes to and from grades that the history lacks. Each is a shift of level.

    The models have no input for such a grade. `names` holds the grade that each change led to.
    """

    def __init__(self, history: History) -> None:
        self.names: list[str] = []
        self._grade = ""
        self._familiar: set[str] = set()
        if history.grade is not None:
            rows = history.time.searchsorted(history.labs.drawn, "right") - 1
            results = Counter(history.grade[rows].tolist())
            self._familiar = {grade for grade, count in results.items() if count >= CONFIRMING}

    def run(self, rows: int, grade: Texts | None) -> Floats:
        """The number of changes up to each row. A row that names no grade changes nothing."""
        changes = np.full(rows, float(len(self.names)))
        if grade is None:
            return changes
        for row in np.flatnonzero(np.r_[True, grade[1:] != grade[:-1]]):
            if grade[row] and grade[row] != self._grade:
                if self._grade and not {self._grade, grade[row]} <= self._familiar:
                    self.names.append(grade[row])
                    changes[row:] += 1
                self._grade = grade[row]
        return changes


class TagPreprocessor:
    """Judges and filters rows as they come. How they are cut into calls makes no difference."""

    def __init__(
        self,
        plant: Plant,
        settings: Settings,
        history: History,
        thread: RefitThread,
        timing: Timing | None = None,
    ) -> None:
        """Without a `timing`, the dead times and cycles are the set ones and the history's."""
        self._thread = thread
        self._plant, self._settings, self._history_end = plant, settings, history.end
        self._history: History | None = history
        self._intervals = intervals = history.intervals
        self.constants = time_constants(intervals)
        self.timing = timing or find_timing(plant, settings, history)
        self.inputs = TimedInputs(plant, self.timing)
        self.grades = GradeChanges(history)
        self._cascade = FilterCascade(self.constants)
        self._lab_filters = {
            at: LabTagFilter(self.constants, intervals.interval)
            for at, tag in enumerate(plant.tags)
            if tag.kind == "lab"
        }
        self._measured = np.array([tag.kind == "measured" for tag in plant.tags], dtype=bool)
        calculated = np.array([bool(tag.formula) for tag in plant.tags], dtype=bool)
        self._normal = NormalRangeEstimator(self._measured, intervals, calculated)
        self._renewal = history.end + NORMS_LAST * intervals.interval
        self._time = -np.inf
        self._resumed = np.array([-np.inf])

    @property
    def norms(self) -> TagNorms:
        return self._health.norms

    def learn_history(self) -> Iterator[None]:
        """Learn what is normal from the history's rows, unless that is done. Yields as it goes."""
        if self._history is None:
            return
        time, values = self._history.time, self._history.values
        self._shutdown = Shutdown.find(self._history, self._plant)
        activity = TagActivity(flicker(values))
        lab_tags, self._lab_tags = LabTags(self._plant, values), LabTags(self._plant, values)
        for first in range(0, len(time), 4 * CHUNK_ROWS):
            rows = slice(first, first + 4 * CHUNK_ROWS)
            screened = np.where(self._wild(lab_tags, values[rows]), np.nan, values[rows])
            self._follow(activity, time[rows], screened, -np.inf)
            yield
        norms = self._normal.norms(activity)
        self._activity, self._history = activity.rewound(), None
        self._health = TagHealth(self._plant, norms, activity.flicker, self._intervals)

    def read(self, time: Floats, values: Floats, grade: Texts | None) -> Iterator[PreparedRows]:
        """The rows, a chunk at a time."""
        first = 0
        while first < len(time):
            if time[first] >= self._renewal:
                self._health.renew(self._normal.norms(self._activity, self.norms))
                self._renewal = time[first] + NORMS_LAST * self._intervals.interval
            rows = slice(first, min(first + CHUNK_ROWS, int(time.searchsorted(self._renewal))))
            yield self._chunk(time[rows], values[rows], None if grade is None else grade[rows])
            first = rows.stop
        self._normal.work_ahead(self.norms, self._renewal - self._time, self._thread)

    def _chunk(self, time: Floats, values: Floats, grade: Texts | None) -> PreparedRows:
        wild = self._wild(self._lab_tags, values)
        screened = np.where(wild, np.nan, values)
        activity, idle, stopped = self._follow(self._activity, time, screened, self._history_end)
        judged = self._health.judge(time, values, activity, wild)
        tags = self.inputs.run(time, judged, self.norms)
        before = np.r_[self._time, time[:-1]]
        after_gap = np.isfinite(before) & (time - before > self._intervals.gap)
        resumed = hold(time[:, None], after_gap[:, None], self._resumed)
        self._time, self._resumed = time[-1], resumed[-1]
        return PreparedRows(
            time=time,
            logged=time,
            resumed=resumed[:, 0],
            kept=np.floor(time / self._intervals.resolution)
            > np.floor(before / self._intervals.resolution),
            idle=idle,
            stopped=stopped,
            grade_changes=self.grades.run(len(time), grade),
            present=judged.value[:, self.inputs.delayed],
            stages=self._filter(time, tags.value),
            fault=tags.fault,
            since=tags.since,
            unseen=tags.unseen,
            doubt=tags.doubt,
        )

    def _filter(self, time: Floats, values: Floats) -> Floats:
        stages = self._cascade.run(time, values)
        for tag, own in self._lab_filters.items():
            stages[:, tag] = own.run(time, values[:, tag])
        return stages

    def _wild(self, lab_tags: LabTags, values: Floats) -> Bools:
        """The values refused outright: wild lab results, and those outside a valid range."""
        return lab_tags.wild(values) | outside_valid(self._plant.tags, values)

    def _follow(
        self, tags: TagActivity, time: Floats, values: Floats, learned_until: float
    ) -> tuple[Activity, Bools, Bools]:
        """The rows' activity, and whether they are idle or stopped. New ones add to the norms."""
        new = (time > learned_until) & ~excluded(time, self._settings)
        activity = tags.run(time, values, new)
        idle = ~plant_runs(activity.value, self._plant, self._settings.running)
        stopped = self._shutdown.holds(activity.value) & (self._settings.running is None)
        self._normal.add(time, activity, new & ~idle, stopped)
        return activity, idle, stopped
