"""Put series on the rows of a record. A whole file and its lines one by one give the same."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from tuyere.engine.core.arrays import Floats, Ints, Texts
from tuyere.engine.core.progress import Progress
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import Labs, PlantData, Quality, TagList
from tuyere.engine.data.roles.corners import CornerFinder
from tuyere.engine.data.roles.grades import FLAG, grade_key, source_of, text_values
from tuyere.engine.data.roles.labs import result_rows, stamps_are_reports, timed_results
from tuyere.engine.data.roles.row_spacing import FOR_EVER, share_rows
from tuyere.engine.data.series.timed_table import Series
from tuyere.engine.data.tables import size_limits as limits

_KEPT = 1000  # values kept, since the newest rows may turn out to be stamped wrongly ahead


class _HeldValues:
    """The values of one column that rows to come may still need. Texts are places in `names`."""

    def __init__(self, names: Sequence[str] = ()) -> None:
        self.time, self.value = np.empty(0), np.empty(0)
        self.names = list(names)
        self._places = {grade_key(name): place for place, name in enumerate(names)}

    def place(self, name: str) -> int:
        """A text's place in `names`, where its first spelling stands for all."""
        place = self._places.setdefault(grade_key(name), len(self.names))
        if place == len(self.names):
            self.names.append(name)
        return place

    def flag(self, name: str, places: Floats) -> Floats:
        """1 where the column has this text, 0 where it has another, and NaN before any."""
        return np.where(np.isnan(places), np.nan, places == self._places.get(grade_key(name), -1))

    def texts(self, places: Floats) -> Texts:
        """The text at each place, or nothing."""
        return np.array([*self.names, ""], object)[np.nan_to_num(places, nan=-1).astype(np.intp)]

    def add(self, time: Floats, value: Floats) -> None:
        self.time, self.value = np.append(self.time, time), np.append(self.value, value)
        if np.any(np.diff(self.time) < 0):
            order = np.argsort(self.time, kind="stable")
            self.time, self.value = self.time[order], self.value[order]

    def at(self, rows: Floats, hold: float, to_come: Floats | None = None) -> Floats:
        """The newest value at each row. `to_come` counts the values that stand on later rows."""
        if not len(self.time) or not len(rows):
            return np.full(len(rows), np.nan)
        place = np.searchsorted(self.time, rows, "right") - 1
        if to_come is not None:  # among rows with one stamp, order decides
            place = np.minimum(place, len(self.time) - 1 - to_come.astype(np.intp))
        fresh = (place >= 0) & (rows - self.time[place] <= hold)
        values = np.where(fresh, self.value[place], np.nan)
        kept = slice(max(place[-1] - _KEPT, 0), None)
        self.time, self.value = self.time[kept].copy(), self.value[kept].copy()
        return values


class Assembler:
    """Builds a plant's rows and lab results from series, in one call or in many.

    `late` names columns that come with the lab results.
    """

    def __init__(
        self, tags: TagList, qualities: Sequence[Quality], options: ReadOptions, late: Sequence[str]
    ) -> None:
        self.tags, self.qualities = tags, tuple(qualities)
        self._reported = {q.name: stamps_are_reports(options, q.held) for q in qualities}
        self._delayed = {*late, *(tag.name for tag in tags.tags if tag.kind == "lab")}
        self._own_delays = {t.name: t.lab_delay for t in tags.tags if t.lab_delay is not None}
        self._stamped_at_report = options.lab_stamp == "reported"
        self._holds = dict(tags.conventions.holds)
        lines = (*tags.conventions.interpolated, *((q.name, q.rounding) for q in qualities))
        self._corners = {name: CornerFinder(step) for name, step in lines if step is not None}
        self._held: dict[str, _HeldValues] = defaultdict(_HeldValues)
        if tags.conventions.grade:
            self._held[tags.conventions.grade] = _HeldValues(tags.conventions.grades)
        self._unfinished = np.empty(0)
        self._last_labs = {q.name: [(-np.inf, np.nan)] for q in qualities}  # times and values

    def add(self, series: Mapping[str, Series], final: bool, progress: Progress) -> PlantData:
        """The rows and results that these series complete.

        Unless `final`, a row made of separately stamped tags waits for a later stamp.
        """
        sources = {tag: source_of(tag, series) for tag in self.tags.tags}
        live = [name for tag, name in sources.items() if tag.kind == "measured"]
        rows = self._rows([series[name] for name in live if name in series], series, final)
        limits.check_shape("The record", len(rows), len(sources))
        lines = [name for name in self._corners if name in series]
        series = {**series, **{n: self._corners[n].add(series[n], final) for n in lines}}
        labs, censored = {}, {}
        for q in self.qualities:
            labs[q.name], censored[q.name] = self._labs(q, series.get(q.name))
        texts = {name for tag, name in sources.items() if name != tag.name}
        grade = self.tags.conventions.grade
        columns = {}
        for name in dict.fromkeys([*sources.values(), *([grade] if grade else [])]):
            progress(1.0, "Joining the tags")
            text = name in texts or name == grade
            columns[name] = self._column(name, series.get(name), rows, text, labs)
        for tag, own in ((tag, own) for tag, own in sources.items() if tag.kind == "flag"):
            columns[tag.name] = self._held[own].flag(tag.name[len(own + FLAG) :], columns[own])
        values = np.array([columns[tag.name] for tag in sources]).T
        named = self._held[grade].texts(columns[grade]) if grade else None
        return PlantData(self.tags, rows, values, self.qualities, labs, named, censored)

    def _rows(self, tags: list[Series], series: Mapping[str, Series], final: bool) -> Floats:
        clocks = tags or [s for s in series.values() if not s.long][:1]
        if share_rows(clocks):
            return clocks[0].time
        times = [s.time[s.cells.filled] for s in clocks]
        if grid := self.tags.conventions.grid:
            times = [np.unique(np.ceil(time / grid) * grid) for time in times]
        rows = self._unfinished
        for time in times:
            rows = rows if np.array_equal(rows, time) else np.union1d(rows, time)
        newest = max((s.time[-1] for s in series.values() if len(s.time)), default=-np.inf)
        done = len(rows) if final else np.searchsorted(rows, newest)
        self._unfinished = rows[done:]
        return rows[:done]

    def _column(
        self, name: str, series: Series | None, rows: Floats, text: bool, labs: Mapping[str, Labs]
    ) -> Floats:
        delayed = name in self._delayed
        hold = FOR_EVER if text or delayed else self._holds.get(name, 0.0)
        if series is not None and series.time is rows and not hold:
            return series.cells.numbers
        held = self._held[name]
        to_come = None
        if series is not None:
            values, filled = series.cells.numbers, series.cells.filled
            if text:
                codes, words = text_values(series.cells)
                values = np.array([*map(held.place, words), np.nan])[codes]
            given = np.flatnonzero(np.isfinite(values) if text or delayed else filled)
            time = series.time[given]
            if delayed:
                time = self._known_at(name, series, given, labs)
            elif series.time is rows:
                to_come = len(given) - np.searchsorted(given, np.arange(len(rows)), "right") * 1.0
            held.add(time, values[given])
        return held.at(rows, hold, to_come)

    def _known_at(self, name: str, series: Series, rows: Ints, labs: Mapping[str, Labs]) -> Floats:
        """When these values of a delayed column may first be used.

        That is after the column's own lab delay, or else with the slowest quality.
        """
        conventions, dues = self.tags.conventions, []
        for quality in self.qualities:
            reported = self._reported[quality.name] and name not in conventions.backdated
            reported = self._stamped_at_report if name in self._own_delays else reported
            delay = self._own_delays.get(name, quality.delay)
            due, own = timed_results(series, rows, delay, reported).due, labs[quality.name]
            if ahead := dict(conventions.ahead).get(name):  # it holds some of the next result
                coming = np.searchsorted(own.drawn, series.time[rows])
                due = np.maximum(due + ahead, np.append(own.due, -np.inf)[coming])
            dues.append(due)
        return np.asarray(np.max(dues, axis=0))

    def _labs(self, quality: Quality, column: Series | None) -> tuple[Labs, Floats]:
        """A quality's new results, and the draw times of those given as a limit."""
        if column is None:
            return Labs(), np.empty(0)
        last = self._last_labs[quality.name]
        if len(column.time):  # results stamped wrongly ahead must not hide these
            last = [lab for lab in last if lab[0] <= column.time[-1]] or last[:1]
        rows = result_rows(column, quality.held, last[-1])
        newest = zip(column.time[rows[-_KEPT:]], column.cells.numbers[rows[-_KEPT:]], strict=True)
        self._last_labs[quality.name] = [*last, *newest][-_KEPT:]
        labs = timed_results(column, rows, quality.delay, self._reported[quality.name])
        return labs, labs.drawn[column.cells.worded[rows]]
