"""One tag over a record, with the faults that the sensor's checks find in it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats, Ints
from tuyere.engine.core.record import Labs, Record, Tag
from tuyere.engine.core.spacing import SamplingIntervals
from tuyere.engine.data.formulas.formula import tags_needed
from tuyere.engine.sensor.history import History
from tuyere.engine.sensor.refit_thread import RefitThread
from tuyere.engine.sensor.tags.activity import readable
from tuyere.engine.sensor.tags.health import Fault
from tuyere.engine.sensor.tags.preprocessor import TagPreprocessor
from tuyere.engine.sensor.tags.timing import Timing
from tuyere.engine.settings import Settings

_ROWS_TO_A_DRAW = 60  # assumed for a quality that has no result yet
_FEW = 0.02  # of the results, at each end


@dataclass(frozen=True, eq=False)
class TagSeries:
    """A tag's `values` on the record's rows, and the `sound` ones, with gaps in place of faults.

    `fault` is each row's `Fault`, or 0, and is empty until the tag has been judged. `spells` has
    the times of the first and last row of each run of faults. `span` is the sound values' range.
    """

    tag: Tag
    values: Floats
    sound: Floats
    span: tuple[float, float]
    fault: Ints = field(default_factory=lambda: np.empty(0, np.intp))
    spells: Floats = field(default_factory=lambda: np.empty((0, 2)))

    @staticmethod
    def of(record: Record, name: str) -> "TagSeries":
        """Not yet judged."""
        at = [tag.name for tag in record.plant.tags].index(name)
        values = readable(record.values[:, at])
        return TagSeries(record.plant.tags[at], values, values, value_span(values))

    def with_faults(self, time: Floats, fault: Ints) -> "TagSeries":
        edges = np.flatnonzero(np.diff(fault > 0, prepend=False, append=False)).reshape(-1, 2)
        sound = np.where(fault > 0, np.nan, self.values)
        span = value_span(sound) if np.isfinite(sound).any() else self.span
        return replace(self, sound=sound, span=span, fault=fault, spells=time[edges - np.arange(2)])

    def fault_words(self, row: int) -> str:
        """Such as `frozen`, or nothing."""
        fault = self.fault[row] if len(self.fault) else 0
        return Fault(fault).name.lower().replace("_", " ") if fault else ""


def value_span(values: Floats) -> tuple[float, float]:
    """The least and the greatest, or NaN where there is none."""
    low, high = (extreme.reduce(values, initial=np.nan) for extreme in (np.fmin, np.fmax))
    return float(low), float(high)


def far_out(results: Floats) -> Bools:
    """The few results that would press all others flat on a plot, such as a slipped point."""
    if not len(results):
        return np.zeros(0, dtype=bool)
    low, high = np.quantile(results, [_FEW, 1 - _FEW], method="nearest")
    reach = high - low or np.inf
    return np.asarray((results < low - reach) | (results > high + reach))


def judged(record: Record, series: TagSeries) -> Iterator[TagSeries | None]:
    """The series with the faults for which a sensor would not use it, after some None meanwhile.

    What is normal is taken from the whole record, and the tag is not compared with others.
    """
    names = tags_needed(record.plant.tags, [series.tag.name])
    columns = [at for at, tag in enumerate(record.plant.tags) if tag.name in names]
    plant = replace(record.plant, tags=tuple(record.plant.tags[at] for at in columns))
    time, values, labs = record.time, record.values[:, columns], record.labs
    labs = labs[(labs.drawn >= time[0]) & (labs.drawn <= time[-1])]
    if not len(labs):  # the checks take their pace and the running plant from the times of draws
        drawn = time[::_ROWS_TO_A_DRAW]
        labs = Labs(drawn, drawn, np.zeros(len(drawn)))
    intervals = SamplingIntervals.of(time, labs.drawn, plant.delay)
    history = History(time[-1], time[-1], time, values, labs, intervals, None)
    thread, own, parts = RefitThread(), names.index(series.tag.name), []
    try:
        checks = TagPreprocessor(plant, Settings(), history, thread, Timing())
        yield from checks.learn_history()
        for rows in checks.read(time, values, None):
            parts.append(rows.fault[:, own])
            yield None
    finally:
        thread.close()
    fault = np.concatenate(parts)
    yield series.with_faults(time, np.where(fault >= Fault.SPIKING, fault, 0))


def spells_in_view(spells: Floats, start: float, end: float, pixels: float) -> Floats:
    """The spells as pixels from the view's left edge. Those less than a pixel apart are joined."""
    inside = spells[spells[:, 1].searchsorted(start) : spells[:, 0].searchsorted(end, "right")]
    left, right = (np.clip(inside, start, end).T - start) * pixels / (end - start)
    apart = left[1:] - right[:-1] > 1
    return np.column_stack([np.r_[left[:1], left[1:][apart]], np.r_[right[:-1][apart], right[-1:]]])
