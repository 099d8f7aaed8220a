"""Find the columns that are known only when the lab reports, and would leak a result if used live.

There are two kinds of evidence. A column gets its new values when samples are drawn, or its values
are made from the results. Both are sought among the first results alone.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats
from tuyere.engine.core.progress import Progress
from tuyere.engine.data.names import WORDS, listed, says
from tuyere.engine.data.roles import dependence
from tuyere.engine.data.roles.corners import CornerFinder, looks_interpolated, rounding_of
from tuyere.engine.data.roles.labs import EARLY_LABS, FIRST_LABS, looks_like_lab
from tuyere.engine.data.roles.targets import TargetResults
from tuyere.engine.data.series.timed_table import Series
from tuyere.engine.data.tables.cells import NEARLY_ALL

_SPARSE = 0.8  # with results on fewer of the rows than this, there are rows between the samples
_RARE = 0.6  # a column that changes on fewer of its rows is held, and not merely calm
_LEAST_UPDATES = 5  # fewer can fall in step with the samples by chance
_LEAST_SHARED = 3  # values on the lab's rows, or rows without a result, that show a pattern
_AS_MANY = 1.1, 1.2  # new values for each result in a held and an interpolated lab column, at most
_FAR_FEWER = 3  # results for each new value of a column that is slower than any analyser
_VARIED = 0.4  # measurements are distinct in this share at least
_FINE = 5  # and usually move by so many of their least steps
_BURST = 3  # times shorter than usual, for a tenth of the intervals in a compressed tag
_BY_CHANCE = 0.01  # how likely a pattern in the timing may be in a true tag
_POINTS_PER_RESULT = 4  # the results then explain at most a quarter of a true analyser's bends
# Shares of a column's bends that the results leave unexplained:
_CALCULATED = 0.2  # where there are rows between the samples, or only rounding is left
_EXACT = 0.002  # elsewhere, since a tag that drives the quality fits closely too
_SAME_SAMPLE = 0.25  # a second assay, which shares the sampling error
_WORTH_ASKING = 0.5  # as likely an analyser, so it stays live with a question
_LATE_IN_INTERVAL = 0.75  # past the middle, where a column filled with the nearest result turns

Belief = Literal["sure", "likely", "unlikely"]
_ON_LAB_ROWS = "is filled only on lab rows", "changes only on lab rows"


@dataclass(frozen=True)
class Leak:
    """Why a column seems to come from the lab. The `reason` reads on from the column's name.

    `sure` needs no question, and `unlikely` is only a question. `in_step` says that the column
    shows a result at the same stamp as the target does. `looks_ahead` says that it is calculated
    from interpolated results. `later` is how many results beyond the newest it may hold, where
    it is made from results alone: it is then of no use as an input.
    """

    reason: str
    belief: Belief = "likely"
    in_step: bool = False
    looks_ahead: bool = False
    later: int = 0


@dataclass(frozen=True, eq=False)
class _ValueChanges:
    """When a column gets a new value, and how it is filled between them."""

    form: Literal["filled", "held", "interpolated"]
    time: Floats
    values: Floats

    @property
    def measured(self) -> bool:
        """Whether the values are as varied as measurements. Set points return to round figures."""
        distinct = np.unique(self.values)
        if len(distinct) < max(_LEAST_UPDATES, _VARIED * min(len(self.values), 2 * FIRST_LABS)):
            return False
        return bool(np.median(np.abs(np.diff(self.values))) > _FINE * np.diff(distinct).min())


def find_leaks(
    targets: Sequence[TargetResults], tags: Sequence[Series], usual: str | None, progress: Progress
) -> dict[TargetResults, dict[str, Leak]]:
    """For each quality, the columns that leak its results, by name.

    `usual` is the column that would be the target had no other been named.
    """
    end = max(target.series.time[target.rows[: EARLY_LABS + 1][-1]] for target in targets)
    early = {series.name: _until(series, end) for series in tags}
    interpolated = cache(lambda name: looks_interpolated(early[name]))
    return {t: _LeakFinder(t, tags, interpolated).find(usual, progress) for t in targets}


class _LeakFinder:
    """Judges columns against one quality's first results."""

    def __init__(
        self, results: TargetResults, columns: Sequence[Series], interpolated: Callable[[str], bool]
    ) -> None:
        target, rows, self._interpolated = results.series, results.rows, interpolated
        self._drawn_before = results.quality.delay * results.reported  # the stamp of a result
        repeats = np.mean(np.diff(target.time[: rows[:EARLY_LABS][-1] + 1]) == 0)
        if repeats > 1 - NEARLY_ALL and all(series.time is target.time for series in columns):
            # Stamps that many rows share cannot tell which of them is a lab row.
            numbering = np.arange(len(target.time), dtype=float)
            target, *columns = (replace(s, time=numbering) for s in (target, *columns))
        self._target, self._rows = target, rows[: EARLY_LABS + 1]
        self._all_stamps, self._stamps = target.time[rows], target.time[self._rows]
        self._results = target.cells.numbers[self._rows]
        self._whole = {series.name: series for series in columns}
        self._early = {s.name: _until(s, self._stamps[-1]) for s in columns}
        logged = [self._logged(series) for series in self._early.values()] or [self._stamps]
        self._row_times, count = max(logged, key=len), len(self._stamps)
        self._sparse = count < _SPARSE * len(self._row_times)
        self._blanks = np.median([len(times) for times in logged]) >= count + _LEAST_SHARED

    def find(self, usual: str | None, progress: Progress) -> dict[str, Leak]:
        """The columns that leak, by name."""
        leaks = {}
        for name in self._early:
            progress(1.0, "Judging the columns")
            if leak := self._by_timing(name, usual):
                leaks[name] = leak
        if not self._early:
            return {}
        on_rows = np.column_stack([self._on_lab_rows(s) for s in self._early.values()])
        # Where every tag is logged only with the results, they are tags all the same.
        if sum(leak.reason in _ON_LAB_ROWS for leak in leaks.values()) == len(self._early):
            return self._from_later_results(on_rows, {})
        sampled = not self._sparse and dependence.is_noisy(self._results)  # every row is a sample
        for shift in dict.fromkeys((0.0, self._drawn_before)):
            free = np.array([name not in leaks for name in self._early])
            if self._sparse:
                leaks |= self._between_samples(free, shift)
            elif sampled:
                leaks |= self._calculated(on_rows, self._results, free, Leak("", in_step=not shift))
        echoes = dependence.are_running_means(on_rows, self._results, sampled)
        echoes |= sampled & dependence.are_conversions(on_rows, self._results)
        for name, echo in zip(self._early, echoes, strict=True):
            if name in leaks and leaks[name].belief != "unlikely":
                continue
            if echo:
                reason = f"is almost wholly explained by the results of '{self._target.name}'"
                leaks[name] = Leak(reason, in_step=True)
            elif _named_as_lab(name):
                leaks[name] = Leak("is named like a lab result")
        return leaks | self._from_later_results(on_rows, leaks)

    def _from_later_results(self, on_rows: Floats, leaks: dict[str, Leak]) -> dict[str, Leak]:
        """Columns that show a result before its sample is drawn, which the lab delay cannot mend.

        Lines that only join the results are left to the `leaks`, which delay them far enough.
        """
        values, results = on_rows, self._results
        if self._sparse:
            drawn, results = self._stamps - self._drawn_before, results[:-1]
            ends = drawn[:-1] + _LATE_IN_INTERVAL * np.diff(drawn)
            values = np.column_stack([_newest(s, drawn[:-1], ends) for s in self._early.values()])
        if len(results) < _LEAST_UPDATES:
            return {}
        reason, found = f"seems to be made from later results of '{self._target.name}'", {}
        reaches = dependence.later_results_held(values, results).tolist()
        for name, reach in zip(self._early, reaches, strict=True):
            joins = self._sparse and reach == 1 and name in leaks and self._interpolated(name)
            if reach and not joins:
                found[name] = Leak(reason, later=reach)
        return found

    def _logged(self, series: Series) -> Floats:
        return series.time.compress(series.cells.numbered & (series.time >= self._stamps[0]))

    def _by_timing(self, name: str, usual: str | None) -> Leak | None:
        """Whether a column gets its new values with the samples, or as rarely as a lab does."""
        series, whole = self._early[name], self._whole[name]
        filled = series.time[series.cells.numbered]
        if len(filled) < _LEAST_SHARED:  # it is rare or starts later: take its own first values
            filled = whole.time[whole.cells.numbered][:FIRST_LABS]
        strictly = NEARLY_ALL if self._sparse else 1
        telling = (self._sparse or self._blanks) and len(filled) >= _LEAST_SHARED
        if telling and _share_at(filled, self._all_stamps) >= strictly:
            return Leak(_ON_LAB_ROWS[0], "sure", in_step=True)
        if not self._sparse and usual is None and not _named_as_lab(name):
            return None
        if says(name, WORDS["set_point"]):
            return None
        updates = _updates(series, self._interpolated(name))
        count, results = len(updates.time), len(self._stamps)
        in_step = count > 0 and _share_at(updates.time, self._stamps) >= NEARLY_ALL
        often = count >= _LEAST_UPDATES and count > results / 2
        if self._sparse and in_step and updates.form == "held" and often:
            return Leak(_ON_LAB_ROWS[1], "sure" if updates.measured else "likely", in_step=True)
        rare = count < _RARE * len(self._row_times)
        if (name == usual or _named_as_lab(name)) and looks_like_lab(whole):
            return Leak("gets a new value as rarely as a lab result", "likely", in_step)
        if not rare or says(name, WORDS["online"]):
            return None
        if not (updates.measured or self._moves_with_results(updates)):
            return None
        as_held, as_lines = (count <= most * results for most in _AS_MANY)
        if updates.form == "interpolated" and as_lines and _by_schedule(updates.time):
            return Leak("runs in straight lines between rare values")
        if self._sparse and as_held and self._follows_samples(updates):
            return Leak("gets a new value only with a sample", "likely", in_step)
        if usual is not None and count < results / _FAR_FEWER:
            return Leak("gets a new value far less often than the target")
        return None

    def _moves_with_results(self, updates: _ValueChanges) -> bool:
        """Whether a column's steps go with those of the results, as a coarse second assay's do."""
        newest = np.maximum(np.searchsorted(self._stamps, updates.time, "right") - 1, 0)
        own, results = np.diff(updates.values), np.diff(self._results[newest])
        with np.errstate(all="ignore"):
            shared = (own @ results) ** 2 / ((own @ own) * (results @ results))
        return bool(len(own) >= 2 * _LEAST_UPDATES and shared > 0.5)

    def _follows_samples(self, updates: _ValueChanges) -> bool:
        """Whether a column's new values all come about equally long after a sample."""
        time = updates.time[updates.time >= self._stamps[0]]
        if updates.form == "filled" or len(time) < _LEAST_UPDATES:
            return bool(len(time) >= _LEAST_UPDATES and np.isin(time, self._stamps).all())
        waits = np.sort(time - self._stamps[np.searchsorted(self._stamps, time, "right") - 1])
        most = int(np.ceil(NEARLY_ALL * len(waits)))
        spread = np.min(waits[most - 1 :] - waits[: len(waits) - most + 1])
        row, interval = (np.median(np.diff(t)) for t in (self._row_times, self._stamps))
        share = (spread + row) / max(interval, 1e-9)  # of the time between samples
        return bool(share <= 0.5 and share ** (most - 1) < _BY_CHANCE)

    def _between_samples(self, free: Bools, shift: float) -> dict[str, Leak]:
        """Columns made from the results, held or joined by lines from `shift` before the stamps."""
        stamps = self._stamps - shift
        time = self._row_times[self._row_times <= stamps[-1]]
        time = time[:: max(1, len(time) // (_POINTS_PER_RESULT * len(stamps)))]
        values = np.column_stack([_at(series, time) for series in self._early.values()])
        held = self._results[np.searchsorted(stamps, time, "right") - 1]
        lines, leak = np.interp(time, stamps, self._results), Leak("", in_step=not shift)
        leaks = self._calculated(values, held, free, leak)
        return leaks | self._calculated(values, lines, free, replace(leak, looks_ahead=True))

    def _calculated(
        self, values: Floats, results: Floats, free: Bools, kind: Leak
    ) -> dict[str, Leak]:
        """Those of the `free` columns that are made from the results. They are then not free."""
        names, target, leaks = list(self._early), self._target.name, {}
        for found in dependence.find_formulas(values, results, free):
            loose = self._sparse or found.within_rounding
            driver = found.gives_result and not self._sparse
            if found.left < (_CALCULATED if loose else _EXACT) and not driver:
                name, *terms = (names[place] for place in found.terms)
                reason = f"seems to be calculated from {listed([target, *terms])}"
                leaks[name], free[found.terms[0]] = replace(kind, reason=reason), False
            # A tag that drives the quality fits well only together with the other drivers.
            elif not self._sparse and found.left_alone < min(_WORTH_ASKING, 2 * found.left):
                name = names[found.column]
                twin = found.left_alone < _SAME_SAMPLE and not says(name, WORDS["online"])
                reason = f"scatters with '{target}', like another assay of the same sample"
                leaks[name] = Leak(reason, "likely" if twin else "unlikely", True)
                free[found.column] = not twin
        return leaks

    def _on_lab_rows(self, series: Series) -> Floats:
        whole = self._whole[series.name]
        if whole.time is self._target.time:  # rows may share a stamp
            return whole.cells.numbers[self._rows]
        return _at(series, self._stamps)


def _named_as_lab(name: str) -> bool:
    return says(name, WORDS["assay"]) and not says(name, WORDS["online"])


def _by_schedule(time: Floats) -> bool:
    """Whether times come by a schedule, and not in bursts as a compressed tag's corners do."""
    short, usual = np.quantile(np.diff(time), [0.1, 0.5])
    return bool(short > usual / _BURST)


def _share_at(time: Floats, stamps: Floats) -> float:
    """The share of the times that are among the sorted stamps."""
    return float(np.mean(stamps.take(np.searchsorted(stamps, time), mode="clip") == time))


def _until(series: Series, end: float) -> Series:
    rows = slice(int(np.searchsorted(series.time, end, "right")))
    return replace(series, time=series.time[rows], cells=series.cells[rows])


def _at(series: Series, time: Floats) -> Floats:
    """The column's newest cell at each time."""
    place = np.searchsorted(series.time, time, "right")
    return np.append(np.nan, series.cells.numbers)[place]


def _newest(series: Series, starts: Floats, ends: Floats) -> Floats:
    """The column's newest number from each start to its end, or NaN."""
    known = series.cells.numbered
    time, values = series.time[known], series.cells.numbers[known]
    place = np.searchsorted(time, ends, "right")
    return np.where(place > np.searchsorted(time, starts), np.append(np.nan, values)[place], np.nan)


def _updates(series: Series, interpolated: bool) -> _ValueChanges:
    known = series.cells.numbered
    time, values = series.time[known], series.cells.numbers[known]
    if interpolated:
        corners = CornerFinder(rounding_of(series)).add(series)
        return _ValueChanges("interpolated", corners.time, corners.cells.numbers)
    changes = np.flatnonzero(np.diff(values)) + 1
    if len(changes) < _RARE * len(values):
        return _ValueChanges("held", time[changes], values[changes])
    return _ValueChanges("filled", time, values)
