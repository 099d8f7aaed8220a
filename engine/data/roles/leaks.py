"""Find the columns that are known only when the lab reports, and would leak a result if used live.

There are two kinds of evidence. A column gets its new values when samples are drawn, or its values
are made from the results. Both are sought among the first results alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from tuyere.engine.core.arrays import Floats, Ints
from tuyere.engine.core.progress import Progress
from tuyere.engine.data.names import WORDS, listed, says
from tuyere.engine.data.roles import dependence
from tuyere.engine.data.roles.corners import CornerFinder, looks_interpolated, rounding_of
from tuyere.engine.data.roles.labs import EARLY_LABS, FIRST_LABS, looks_like_lab
from tuyere.engine.data.series.splitter import Series

_MOSTLY = 0.9  # of a column's values, to allow for the odd repeated or missed analysis
_SPARSE = 0.8  # with results on fewer of the rows than this, there are rows between the samples
_RARE = 0.6  # a column that changes on fewer of its rows is held, and not merely calm
_LEAST_UPDATES = 5  # fewer can fall in step with the samples by chance
_POINTS_PER_RESULT = 4  # the results then explain at most a quarter of a true analyser's bends
# Shares of a column's bends that the results leave unexplained:
_CALCULATED = 0.2  # where there are rows between the samples
_EXACT = 0.002  # where there are none, and a tag that drives the quality fits closely too
_SAME_SAMPLE = 0.25
_WORTH_ASKING = 0.5

Belief = Literal["sure", "likely", "unlikely"]
ON_LAB_ROWS = "is filled only on lab rows", "changes only on lab rows"


@dataclass(frozen=True)
class Leak:
    """Why a column seems to come from the lab. The `reason` reads on from the column's name.

    `sure` needs no question, and `unlikely` is only a question. `in_step` says that the column
    shows a result at the same stamp as the target does. `looks_ahead` says that it is calculated
    from interpolated results.
    """

    reason: str
    belief: Belief = "likely"
    in_step: bool = False
    looks_ahead: bool = False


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
        if len(distinct) < max(_LEAST_UPDATES, 0.4 * min(len(self.values), 2 * FIRST_LABS)):
            return False
        return bool(np.median(np.abs(np.diff(self.values))) > 5 * np.diff(distinct).min())


class LeakFinder:
    """Judges columns against the target's results, which stand in its `rows`."""

    def __init__(self, target: Series, rows: Ints, columns: Sequence[Series]) -> None:
        repeats = np.mean(np.diff(target.time[: rows[:EARLY_LABS][-1] + 1]) == 0)
        if repeats > 1 - _MOSTLY and all(series.time is target.time for series in columns):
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
        self._blanks = np.median([len(times) for times in logged]) >= count + 3

    def find(self, usual: str | None, drawn_before: float, progress: Progress) -> dict[str, Leak]:
        """The columns that leak, by name.

        `usual` is the column that would be the target had no other been named. `drawn_before` is
        how long before its stamp a sample was drawn.
        """
        leaks = {}
        for name in self._early:
            progress(1.0, "Judging the columns")
            if leak := self._by_timing(name, usual):
                leaks[name] = leak
        for shift in dict.fromkeys((0.0, drawn_before)):
            leaks |= self._by_values([name for name in self._early if name not in leaks], shift)
        for name, series in self._early.items():
            if name in leaks and leaks[name].belief != "unlikely":
                continue
            if dependence.echoes(self._on_lab_rows(series), self._results):
                reason = f"is almost wholly explained by earlier results of '{self._target.name}'"
                leaks[name] = Leak(reason, in_step=True)
            elif _named_as_lab(name):
                leaks[name] = Leak("is named like a lab result")
        return leaks

    def _logged(self, series: Series) -> Floats:
        return series.time.compress(series.cells.numbered & (series.time >= self._stamps[0]))

    def _by_timing(self, name: str, usual: str | None) -> Leak | None:
        """Whether a column gets its new values with the samples, or as rarely as a lab does."""
        series, whole = self._early[name], self._whole[name]
        filled = series.time[series.cells.numbered]
        if len(filled) < 3:  # it is rare or starts later, so its own first values must show it
            filled = whole.time[whole.cells.numbered][:FIRST_LABS]
        strictly = _MOSTLY if self._sparse else 1
        apart = self._sparse or self._blanks
        if apart and len(filled) >= 3 and np.isin(filled, self._all_stamps).mean() >= strictly:
            return Leak(ON_LAB_ROWS[0], "sure", in_step=True)
        if not self._sparse and usual is None and not _named_as_lab(name):
            return None
        updates = _updates(series)
        count, results = len(updates.time), len(self._stamps)
        if says(name, WORDS["set_point"]):
            return None
        in_step = count > 0 and np.isin(updates.time, self._stamps).mean() >= _MOSTLY
        if self._sparse and in_step and updates.form == "held" and count > max(4, results / 2):
            return Leak(ON_LAB_ROWS[1], "sure" if updates.measured else "likely", in_step=True)
        rare = count < _RARE * len(self._row_times)
        if (name == usual or _named_as_lab(name)) and looks_like_lab(whole):
            return Leak("gets a new value as rarely as a lab result", "likely", bool(in_step))
        if not rare or says(name, WORDS["online"]):
            return None
        if not (updates.measured or self._moves_with_results(updates)):
            return None
        if updates.form == "interpolated" and count <= 1.2 * results and _evenly(updates.time):
            return Leak("runs in straight lines between rare values")
        if self._sparse and count <= 1.1 * results and self._follows_samples(updates):
            return Leak("gets a new value only with a sample", "likely", bool(in_step))
        if usual is not None and count < results / 3:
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
        most = int(np.ceil(_MOSTLY * len(waits)))
        spread = np.min(waits[most - 1 :] - waits[: len(waits) - most + 1])
        row, interval = (np.median(np.diff(t)) for t in (self._row_times, self._stamps))
        share = (spread + row) / max(interval, 1e-9)  # of the time between samples
        return bool(share <= 0.5 and share ** (most - 1) < 0.01)  # and unlikely to be chance

    def _by_values(self, names: list[str], shift: float) -> dict[str, Leak]:
        """Columns made from the results, held or joined by lines from `shift` before the stamps."""
        stamps, results, target = self._stamps - shift, self._results, self._target.name
        if self._sparse:
            time = self._row_times[self._row_times <= stamps[-1]]
            time = time[:: max(1, len(time) // (_POINTS_PER_RESULT * len(stamps)))]
            columns = {name: _at(self._early[name], time) for name in names}
            held = results[np.searchsorted(stamps, time, "right") - 1]
            forms = [(held, False), (np.interp(time, stamps, results), True)]
        else:
            columns = {name: self._on_lab_rows(self._early[name]) for name in names}
            forms = [(results, False)] if dependence.is_rough(results) else []
        leaks: dict[str, Leak] = {}
        made: set[str] = set()
        for form, ahead in forms:
            for name, fit in dependence.fits(columns, form, made):
                if fit.together < (_CALCULATED if self._sparse else _EXACT):
                    name, *terms = fit.formula
                    reason = f"seems to be calculated from {listed([target, *terms])}"
                    leaks[name] = Leak(reason, "likely", not shift, looks_ahead=ahead)
                # A tag that drives the quality fits well only together with the other drivers.
                elif not self._sparse and fit.alone < min(_WORTH_ASKING, 2 * fit.together):
                    twin = fit.alone < _SAME_SAMPLE and not says(name, WORDS["online"])
                    reason = f"scatters with '{target}', like another assay of the same sample"
                    leaks[name] = Leak(reason, "likely" if twin else "unlikely", True)
                if name in leaks and leaks[name].belief == "likely":
                    made.add(name)
        return leaks

    def _on_lab_rows(self, series: Series) -> Floats:
        whole = self._whole[series.name]
        if whole.time is self._target.time:  # rows may share a stamp
            return whole.cells.numbers[self._rows]
        return _at(series, self._stamps)


def _named_as_lab(name: str) -> bool:
    return says(name, WORDS["assay"]) and not says(name, WORDS["online"])


def _evenly(time: Floats) -> bool:
    """Whether times come by a schedule. A compressed tag's corners come in bursts."""
    short, usual = np.quantile(np.diff(time), [0.1, 0.5])
    return bool(short > usual / 3)


def _until(series: Series, end: float) -> Series:
    rows = slice(int(np.searchsorted(series.time, end, "right")))
    return replace(series, time=series.time[rows], cells=series.cells[rows])


def _at(series: Series, time: Floats) -> Floats:
    """The column's newest cell at each time."""
    place = np.searchsorted(series.time, time, "right")
    return np.append(np.nan, series.cells.numbers)[place]


def _updates(series: Series) -> _ValueChanges:
    known = series.cells.numbered
    time, values = series.time[known], series.cells.numbers[known]
    if looks_interpolated(series):
        corners = CornerFinder(rounding_of(series)).add(series)
        return _ValueChanges("interpolated", corners.time, corners.cells.numbers)
    changes = np.flatnonzero(np.diff(values)) + 1
    if len(changes) < _RARE * len(values):
        return _ValueChanges("held", time[changes], values[changes])
    return _ValueChanges("filled", time, values)
