"""Turn a table of any layout into one series of timed cells for each tag."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats, Ints
from tuyere.engine.core.clock import Clock
from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.data.errors import NoRows, UnreadableFileError
from tuyere.engine.data.names import WORDS, fold
from tuyere.engine.data.questions import Question
from tuyere.engine.data.series.codes import CodeFilter
from tuyere.engine.data.series.layout import find_layout
from tuyere.engine.data.series.status_columns import StatusScale
from tuyere.engine.data.tables import size_limits as limits
from tuyere.engine.data.tables.cells import Cells, joined
from tuyere.engine.data.tables.table import Table
from tuyere.engine.data.times.row_times import RowTimer, TimedRows
from tuyere.engine.data.times.stamps import DateContext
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


class TimedTable:
    """A `table` as one timed series for each tag. It also reads rows that are appended to it.

    `skipped` and `notes` tell of the rows that were read last.
    `clock` is that of the record which the table joins, or None for the table to set it.
    """

    def __init__(
        self,
        table: Table,
        options: ReadOptions,
        context: DateContext,
        clock: Clock | None,
        lab: bool,
        progress: Progress = silent,
    ) -> None:
        if not len(table):
            raise NoRows(table.file)
        not_here = lab and fold(options.time or "") not in map(fold, table.names)
        time = "none" if clock and not clock.stamped else None if not_here else options.time
        forms = ("" if lab else context.known.clock_form or "").split() if context.known else None
        self.layout = find_layout(table, options, time, lab, forms)
        if clock and clock.stamped and not self.layout.times:
            raise UnreadableFileError(
                f"{table.file} has no time column. Add one with each row's date and time."
            )
        self.timer = RowTimer(context, clock if self.layout.times else Clock(False), options.zone)
        self.rows = 0
        self._codes = CodeFilter(options)
        self._scales = {n: StatusScale.of(n, table[n][:_SCALE_ROWS]) for n in self.layout.statuses}
        self.table, self.series = table, self.series_in(table, progress)
        self._require_rows()

    def questions(self) -> list[Question]:
        """The doubts about the layout, and about the codes for no value that were met."""
        return [*self.layout.questions, *self._codes.questions()]

    def rewind(self, rows: int) -> None:
        """Expect the top of a file. Without a clock its first row is number `rows`."""
        self.rows = rows
        self.timer.rewind()

    def series_in(self, table: Table, progress: Progress = silent) -> dict[str, Series]:
        """The series in a table of this layout, by name."""
        self.skipped, self.notes, found = list(table.skipped), list[str](), dict[str, Series]()
        if not len(table):
            return found
        if self.layout.times:
            progress(0.0, f"Reading the times in {table.file}")
            self.timer.read(table, self.layout.times)
        for group in self.layout.groups:
            for series in self._series(table, group):
                progress(0.5, f"Sorting {table.file}")
                found[series.name] = series
        return found

    def _numbered(self, table: Table) -> TimedRows:
        """The rows of a table without stamps, timed by their count, less summaries and remarks."""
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
        return TimedRows(rows, time, None, [table.rows_skipped("a summary or a remark", lost)], [])

    def _series(self, table: Table, group: ColumnGroup) -> Iterator[Series]:
        """A series for each of the group's columns, or for each tag of a long export."""
        timed = self.timer.timed(table, group, group.time) if group.time else self._numbered(table)
        self.skipped += timed.skipped
        self.notes += timed.notes
        everything, time = [("", np.arange(len(timed.rows)))], np.empty(0)
        for tag, own in self._by_tag(table, timed.rows) if self.layout.tag else everything:
            if np.any(np.diff(timed.time[own]) < 0):
                own = own[np.argsort(timed.time[own], kind="stable")]
                self.notes += [] if tag else [f"The rows of {table.file} were put in time order."]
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

    def _by_tag(self, table: Table, rows: Ints) -> Iterator[tuple[str, Ints]]:
        """Each tag's name, and its places among `rows`."""
        codes, names = joined([table[name] for name in self.layout.tag], " ").vocabulary()
        names = [" ".join(name.split()) for name in names]
        limits.check(table.file, len(names), limits.MAX_COLUMNS, "tags")
        spellings: dict[str, int] = {}
        merged = [spellings.setdefault(fold(name), code) for code, name in enumerate(names)]
        tags = np.array([*merged, -1], np.int16)[codes][rows]
        del codes
        self.skipped.append(table.rows_skipped("no tag name", rows[tags < 0]))
        order = np.argsort(tags, kind="stable")
        ends = np.searchsorted(tags[order], np.arange(len(names) + 1, dtype=np.int16))
        for name, start, end in zip(names, ends, ends[1:], strict=False):
            if end > start:
                yield name, order[start:end]

    def _require_rows(self) -> None:
        """Refuse a table of which little is left, since what is left would mislead."""
        counts = {id(series.lines): len(series.lines) for series in self.series.values()}
        kept = sum(counts.values())  # series that share their rows count once
        lost = max(self.skipped, key=lambda skip: len(skip.lines), default=None)
        allowed = max(kept, _MOST_TITLES) if lost and lost.reason == "above the table" else kept
        if lost and len(lost.lines) > allowed:
            raise UnreadableFileError(
                f"Most rows of {self.table.file} have {lost.reason}, such as line {lost.lines[0]}."
                " Correct them, or choose another time column with --time.",
                "time" if self.layout.times else None,
            )
        if not any(series.cells.numbered.any() for series in self.series.values()):
            raise NoRows(self.table.file)


def _copied(time: Floats, columns: list[Cells]) -> Bools:
    """Which rows repeat the one before in their time and in every number."""
    rows = np.flatnonzero(time[1:] == time[:-1]) + 1
    for cells in columns:
        now, before = cells.numbers[rows], cells.numbers[rows - 1]
        rows = rows[(now == before) | (np.isnan(now) & np.isnan(before))]
    copied = np.zeros(len(time), bool)
    copied[rows] = True
    return copied
