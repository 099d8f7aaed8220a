"""All that was understood of a file, for people to check."""

from dataclasses import dataclass, field, replace

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import Record
from tuyere.engine.data.questions import Question
from tuyere.engine.data.roles.column_roles import Role
from tuyere.engine.data.series.splitter import Series
from tuyere.engine.data.tables.table import SkippedCells

SPARK_POINTS = 120
_MOST_WORDS = 30


@dataclass(frozen=True, eq=False)
class Column:
    """One column or tag. `count` is its values, and `gaps` its cells without one.

    The figures are NaN for a column that is not of numbers. `spark` holds the least and the
    greatest value in each of a few equal stretches of time.
    """

    name: str
    role: Role
    reason: str = ""
    unit: str = ""
    count: int = 0
    gaps: int = 0
    low: float = np.nan
    high: float = np.nan
    mean: float = np.nan
    spark: Floats = field(default_factory=lambda: np.empty((0, 2)))

    @property
    def numeric(self) -> bool:
        return bool(np.isfinite(self.mean))

    def possible_roles(self) -> tuple[Role, ...]:
        """The roles that this column could be given."""
        if self.numeric:
            return "target", "input", "delayed", "ignored"
        if self.role == "time" or "time" in self.reason.split():
            return "time", "ignored"
        return "input", "delayed", "ignored"


@dataclass(frozen=True, eq=False)
class ImportReport:
    """The record, and how it came from the file. `options` are as the user gave them.

    `time` names the time column. `questions` are the guesses that are in doubt.
    `lab_reported` says that the target's stamps were taken as report times.
    """

    record: Record
    path: str
    name: str
    options: ReadOptions
    columns: tuple[Column, ...]
    time: str | None = None
    asides: tuple[SkippedCells, ...] = ()
    notes: tuple[str, ...] = ()
    questions: tuple[Question, ...] = ()
    lab_reported: bool = False
    encoding: str | None = None
    sheet: str | None = None
    sheets: tuple[str, ...] = ()
    lab_sheet: str | None = None
    lab_sheets: tuple[str, ...] = ()


def describe(named: Column, time: Floats, values: Floats, span: tuple[float, float]) -> Column:
    """A column of numbers with its figures filled in. `span` is that of the sparkline."""
    cells = len(values)
    with np.errstate(over="ignore", invalid="ignore"):
        if not np.isfinite(total := values.sum()):
            time, values = time[known := np.isfinite(values)], values[known]
            total = values.sum()
    count = len(values)
    spark = np.full((SPARK_POINTS, 2), np.nan)
    low = high = mean = np.nan
    if count:
        starts = np.searchsorted(time, np.linspace(*span, SPARK_POINTS, endpoint=False))
        starts[0] = 0
        used = np.diff(starts, append=count) > 0
        spark[used, 0] = np.minimum.reduceat(values, starts[used])
        spark[used, 1] = np.maximum.reduceat(values, starts[used])
        low, high = float(np.nanmin(spark)), float(np.nanmax(spark))
        mean = float(total / count if np.isfinite(total) else np.sum(values / count))
    gaps = cells - count
    return replace(named, count=count, gaps=gaps, low=low, high=high, mean=mean, spark=spark)


def set_aside(series: Series) -> list[SkippedCells]:
    """The cells of a column of numbers that hold words, by word."""
    if series.cells.words is None:
        return []
    codes, words = series.cells.vocabulary()
    rows = np.flatnonzero(codes >= 0)
    limit = series.cells.numbered[rows]
    asides = [
        SkippedCells(
            series.file, series.name, "a limit, kept at its value", series.lines[rows[limit]]
        )
    ]
    rows = rows[~limit]
    counts = np.bincount(codes[rows])
    for code in np.argsort(-counts, kind="stable")[:_MOST_WORDS]:
        word = words[code]
        reason = word if word.startswith(("missing code", "bad quality")) else f"'{word[:60]}'"
        own = codes[rows] == code
        asides.append(
            SkippedCells(
                series.file, series.name, f"{reason}, read as a gap", series.lines[rows[own]]
            )
        )
        rows = rows[~own]
    return [
        *asides,
        SkippedCells(series.file, series.name, "other text, read as a gap", series.lines[rows]),
    ]
