"""Turn a table of any layout into one series of timed cells for each tag."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats, Ints
from tuyere.engine.core.clock import Clock
from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.data.errors import NoRows, UnreadableFileError
from tuyere.engine.data.names import WORDS, fold
from tuyere.engine.data.questions import Question
from tuyere.engine.data.series.codes import CodeFilter
from tuyere.engine.data.series.layout import TableLayout, find_layout
from tuyere.engine.data.series.status_columns import StatusScale
from tuyere.engine.data.tables import size_limits as limits
from tuyere.engine.data.tables.cells import Cells, joined
from tuyere.engine.data.tables.table import SkippedCells, Table
from tuyere.engine.data.times.row_times import RowTimer, TimedRows
from tuyere.engine.data.times.stamps import DateHints
from tuyere.engine.data.times.time_columns import ColumnGroup

_SUMMARY = re.compile(rf"(?i)(?:grand |sub)?(?:{WORDS['summary']})\b.*")
_SCALE_ROWS = 20_000  # the first rows, which show how a status column writes good
_MOST_TITLES = 50  # lines above a table that may outnumber its rows


@dataclass(frozen=True, eq=False)
class Series:
    """One tag's cells in time order. Columns that share a clock share one `time` array.

    `copied` marks cells of a line that repeats the one before in full. `long` is true of a tag
    from a long export.
    """

    name: str
    unit: str
    file: str
    time: Floats
    cells: Cells
    lines: Ints
    copied: Bools
    reported: Floats | None = None
    long: bool = False


@dataclass(eq=False)
class TableSeries:
    """The series of a table, and what was noticed on the way."""

    series: dict[str, Series] = field(default_factory=dict)
    asides: list[SkippedCells] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)


class Sheet:
    """A `table` and its series, `split`. It also splits any rows that are appended to the table.

    `clock` is that of the record which the table joins, or None for the table to set it.
    """

    def __init__(
        self,
        table: Table,
        options: ReadOptions,
        hints: DateHints,
        clock: Clock | None,
        lab: bool,
        progress: Progress = silent,
    ) -> None:
        if not len(table):
            raise NoRows(table.file)
        known = lab and fold(options.time or "") not in map(fold, table.names)
        time = "none" if clock and not clock.stamped else None if known else options.time
        habit = ("" if lab else hints.known.clock_form or "").split() if hints.known else None
        self.layout = find_layout(table, options, time, lab, habit)
        if clock and clock.stamped and not self.layout.times:
            raise UnreadableFileError(
                f"{table.file} has no time column. Add one with each row's date and time."
            )
        self.timer = RowTimer(hints, clock if self.layout.times else Clock(False), options.zone)
        self.rows = 0
        self._codes = CodeFilter(options)
        self._scales = {n: StatusScale.of(n, table[n][:_SCALE_ROWS]) for n in self.layout.statuses}
        self.table, self.split = table, self.split_rows(table, progress)
        _require_rows(table, self.split, self.layout)

    def rewind(self, rows: int) -> None:
        """Expect the top of a file. Without a clock its first row is number `rows`."""
        self.rows = rows
        self.timer.rewind()

    def split_rows(self, table: Table, progress: Progress = silent) -> TableSeries:
        """The series in a table of this layout."""
        split = TableSeries()
        if not len(table):
            return split
        if self.layout.times:
            progress(0.0, f"Reading the times in {table.file}")
            self.timer.read(table, self.layout.times)
        for group in self.layout.groups:
            for series in self._series(table, group, split):
                progress(0.5, f"Sorting {table.file}")
                split.series[series.name] = series
        split.questions += [*self.layout.questions, *self._codes.questions()]
        return split

    def _numbered(self, table: Table) -> TimedRows:
        """Without stamps, time counts the rows. A summary or a remark is known by its words."""
        filled, numbered, remark, summary = np.zeros((4, len(table)), bool)
        for cells in table.columns:
            filled |= cells.filled
            numbered |= cells.numbered
            if cells.words is not None:
                codes = cells.vocabulary()[0] + 1
                remark |= cells.remarks()
                summary |= cells.matches(_SUMMARY) & (np.bincount(codes)[codes] == 1)
        lost = summary | (remark & ~numbered)
        rows = np.flatnonzero(filled & ~lost)
        time, self.rows = self.rows + np.arange(len(rows), dtype=float), self.rows + len(rows)
        aside = SkippedCells(table.file, "", "a summary or a remark", table.lines[lost])
        return TimedRows(rows, time, None, [aside], [])

    def _series(self, table: Table, group: ColumnGroup, split: TableSeries) -> Iterator[Series]:
        """A series for each of the group's columns, or for each tag of a long export."""
        timed = self.timer.timed(table, group, group.time) if group.time else self._numbered(table)
        split.asides += timed.asides
        split.notes += timed.notes
        everything, time = [("", np.arange(len(timed.rows)))], np.empty(0)
        for tag, own in self._by_tag(table, timed.rows, split) if self.layout.tag else everything:
            if np.any(np.diff(timed.time[own]) < 0):
                own = own[np.argsort(timed.time[own], kind="stable")]
                split.notes += [] if tag else [f"The rows of {table.file} were put in time order."]
            time = time if np.array_equal(timed.time[own], time) else timed.time[own]
            later, rows = None if timed.reported is None else timed.reported[own], timed.rows[own]
            whole = np.array_equal(rows, np.arange(len(rows)))  # a slice needs no copy
            chosen = slice(len(rows)) if whole else rows
            columns = [self._cleaned(table, name, chosen, tag or name) for name in group.columns]
            lines, copied = table.lines[chosen], _copied(time, columns)
            for name, cells in zip(group.columns, columns, strict=True):
                unit = "" if tag else table.units[table.names.index(name)]
                unit = table[self.layout.unit].text(rows[0]) if self.layout.unit else unit
                yield Series(
                    tag or name, unit, table.file, time, cells, lines, copied, later, bool(tag)
                )

    def _cleaned(self, table: Table, column: str, rows: Ints | slice, tag: str) -> Cells:
        """A tag's cells, with gaps where its status is bad or a code stands for no value."""
        cells = table[column][rows]
        for status in (name for name, owner in self.layout.statuses.items() if owner == column):
            bad = self._scales[status].is_bad(table[status][rows])
            cells = cells.blanked(bad & cells.filled, "bad quality")
        return self._codes.cleaned(tag, cells)

    def _by_tag(self, table: Table, rows: Ints, split: TableSeries) -> Iterator[tuple[str, Ints]]:
        """Each tag's name, and its places among `rows`."""
        codes, names = joined([table[name] for name in self.layout.tag], " ").vocabulary()
        names = [" ".join(name.split()) for name in names]
        limits.check(table.file, len(names), limits.MAX_COLUMNS, "tags")
        spellings: dict[str, int] = {}
        merged = [spellings.setdefault(fold(name), code) for code, name in enumerate(names)]
        tags = np.array([*merged, -1], np.int16)[codes][rows]
        del codes
        split.asides.append(
            SkippedCells(table.file, "", "no tag name", table.lines[rows[tags < 0]])
        )
        order = np.argsort(tags, kind="stable")
        ends = np.searchsorted(tags[order], np.arange(len(names) + 1, dtype=np.int16))
        for name, start, end in zip(names, ends, ends[1:], strict=False):
            if end > start:
                yield name, order[start:end]


def _require_rows(table: Table, split: TableSeries, layout: TableLayout) -> None:
    """Refuse a table of which little is left, since what is left would mislead."""
    kept = sum({id(series.lines): len(series.lines) for series in split.series.values()}.values())
    lost = max((*table.asides, *split.asides), key=lambda aside: len(aside.lines), default=None)
    allowed = max(kept, _MOST_TITLES) if lost and lost.reason == "above the table" else kept
    if lost and len(lost.lines) > allowed:
        raise UnreadableFileError(
            f"Most rows of {table.file} have {lost.reason}, such as line {lost.lines[0]}."
            " Correct them, or choose another time column with --time.",
            "time" if layout.times else None,
        )
    if not any(series.cells.numbered.any() for series in split.series.values()):
        raise NoRows(table.file)


def _copied(time: Floats, columns: list[Cells]) -> Bools:
    rows = np.flatnonzero(time[1:] == time[:-1]) + 1
    for cells in columns:
        now, before = cells.numbers[rows], cells.numbers[rows - 1]
        rows = rows[(now == before) | (np.isnan(now) & np.isnan(before))]
    copied = np.zeros(len(time), bool)
    copied[rows] = True
    return copied
