"""Turn a table of any shape into one series of timed cells for each tag."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from tuyere.engine.arrays import Bools, Floats, Ints
from tuyere.engine.data import limits, stamps
from tuyere.engine.data.cells import NO_VALUE, Cells
from tuyere.engine.data.clock import Clock, offset_name
from tuyere.engine.data.dates import Parts
from tuyere.engine.data.names import fold
from tuyere.engine.data.options import ReadOptions
from tuyere.engine.data.refusal import NoRows, Refusal
from tuyere.engine.data.shapes import BAD_QUALITY, Group, Shape, TimeColumn, find_shape
from tuyere.engine.data.table import Aside, Table
from tuyere.engine.data.zones import find_zone
from tuyere.engine.progress import Progress

_SUMMARY = re.compile(
    r"(?i)(?:grand |sub)?(?:totals?|sum|summe|average|avg|mean|median|min|max|minimum|maximum|count"
    r"|std\.? ?(?:dev)?|合计|平均)\b.*"
)
_RECALLED = 20_000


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
class Split:
    """The series of a table, and what was noticed on the way."""

    series: dict[str, Series] = field(default_factory=dict)
    asides: list[Aside] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Splitter:
    """Splits a table, and then any rows that are appended to it.

    `clock` is that of the record which the table joins, or None for the table to set it.
    """

    def __init__(
        self,
        table: Table,
        options: ReadOptions,
        hints: stamps.Hints,
        clock: Clock | None,
        lab: bool,
    ) -> None:
        ignored = frozenset(map(fold, options.ignore))
        known = lab and fold(options.time or "") not in map(fold, table.names)
        time = "none" if clock and not clock.stamped else None if known else options.time
        self.shape: Shape = find_shape(table, time, lab, ignored)
        if clock and clock.stamped and not self.shape.times:
            raise Refusal(
                f"{table.file} has no time column. Add one with each row's date and time."
            )
        self.order: str | None = None
        self.clock = clock or Clock(bool(self.shape.times), find_zone(options.zone) or table.zone)
        self.offsets_given = self.offset_varies = False
        self._sets_zone = clock is None
        self._hints, self._codes = hints, _codes(options.missing)
        self._good: dict[str, tuple[int, int]] = {}
        self.rewind(0)

    def rewind(self, rows: int) -> None:
        """Expect the top of a file. Without a clock its first row is number `rows`."""
        self.rows = rows
        self._recent: dict[TimeColumn, Floats] = {}

    def split(self, table: Table, progress: Progress) -> Split:
        """The series in a table of this shape."""
        split = Split()
        if not len(table):
            return split
        parts = {column: stamps.read_parts(table, column, progress) for column in self.shape.times}
        if parts and self.order is None:
            self.order = stamps.settle_order(table, parts, self._hints)
        self._settle_zone(table, list(parts.values()))
        step = partial(progress, 1.0, f"Sorting {table.file}")
        for group in self.shape.groups:
            for series in self._series(table, group, parts, split, step):
                step()
                split.series[series.name] = series
        return split

    def _settle_zone(self, table: Table, parts: list[Parts]) -> None:
        first = next((p.offset[np.isfinite(p.offset)] for p in parts), np.empty(0))
        self.offsets_given = len(first) > 0
        self.offset_varies = self.offsets_given and bool(np.ptp(first))
        if len(first) and self.clock.zone is None and self._sets_zone:
            self.clock = replace(self.clock, zone=offset_name(first[0]))
        elif len(first) and self.clock.zone is None and first[0] == 0:
            raise Refusal(
                f"{table.file} is stamped in UTC, and the tags in a time zone that is not named."
                " Name it with --zone, such as --zone Europe/Berlin or --zone UTC.",
                "zone",
            )
        self._sets_zone = False

    def _series(
        self,
        table: Table,
        group: Group,
        parts: dict[TimeColumn, Parts],
        split: Split,
        step: Callable[[], None],
    ) -> Iterator[Series]:
        if group.time is None:
            rows = _data_rows(table, split)
            time = self.rows + np.arange(len(rows), dtype=float)
            self.rows += len(rows)
        else:
            rows, time = self._timed_rows(table, group, group.time, parts[group.time], split)
        step()
        reported = None
        if group.reported:
            wall = stamps.wall_times(parts[group.reported], self.order)[rows]
            reported, known = wall.copy(), np.isfinite(wall)
            offset = parts[group.reported].offset[rows][known]
            reported[known] = stamps.place(wall[known], offset, self.clock.zone)
            if np.count_nonzero(reported < time) > np.count_nonzero(known) / 2 and known.all():
                order = np.argsort(reported, kind="stable")  # the later stamp is the report's
                rows, time, reported = rows[order], reported[order], time[order]
        whole = len(rows) == len(table) and bool(np.all(rows[1:] > rows[:-1]))
        cells = [self._cleaned(table, name) for name in group.columns]
        step()
        cells = cells if whole else [column[rows] for column in cells]
        lines, copied = table.lines if whole else table.lines[rows], _copied(time, cells)
        step()
        for name, column in zip(group.columns, cells, strict=True):
            unit = table.units[table.names.index(name)]
            series = Series(name, unit, table.file, time, column, lines, copied, reported)
            yield from self._by_tag(table, rows, series, split) if self.shape.tag else [series]

    def _timed_rows(
        self, table: Table, group: Group, column: TimeColumn, parts: Parts, split: Split
    ) -> tuple[Ints, Floats]:
        """The rows that have a stamp, in time order, and their times."""
        wall, offset = stamps.wall_times(parts, self.order), parts.offset
        rows, unread = np.flatnonzero(np.isfinite(wall)), np.flatnonzero(np.isnan(wall))
        if len(unread):
            filled = [table[name][unread].filled for name in (*column.names, *group.columns)]
            lost = table.lines[unread[np.any(filled, axis=0)]]
            split.asides.append(Aside(table.file, "", f"no date and time in '{column.name}'", lost))
            wall, offset = wall[rows], offset[rows]
        back, on = np.count_nonzero(wall[1:] < wall[:-1]), np.count_nonzero(wall[1:] > wall[:-1])
        if column not in self._recent and back > on:
            rows, wall, offset = rows[::-1], wall[::-1], offset[::-1]
            split.notes.append(f"{table.file} has its newest row first.")
        time = self._placed(column, wall, offset)
        if self.clock.zone is None and len(squeezed := time[time != wall]):
            split.notes.append(
                f"The clocks go back on {self.clock.label(squeezed[0])[:10]}. The repeated hour is"
                " kept in order, squeezed in before the next. Name the zone for its true times."
            )
        if np.any(time[1:] < time[:-1]):
            order = np.argsort(time, kind="stable")
            rows, time = rows[order], time[order]
            if not self.shape.tag:
                split.notes.append(f"The rows of {table.file} were put in time order.")
        return rows, time

    def _placed(self, column: TimeColumn, wall: Floats, offset: Floats) -> Floats:
        """The repeated autumn hour shows only beside the stamps that came before."""
        recent = self._recent.get(column, np.empty(0))
        if len(recent):
            wall, offset = np.append(recent, wall), np.append(recent * np.nan, offset)
        if len(wall):
            self._recent[column] = wall[-_RECALLED:][wall[-_RECALLED:] > wall[-1] - 3 * 3600]
        return stamps.place(wall, offset, self.clock.zone)[len(recent) :]

    def _cleaned(self, table: Table, name: str) -> Cells:
        cells = table[name]
        for code, number in self._codes.items():
            cells = cells.blanked(cells.numbers == number, f"missing code {code}")
        if quality := self.shape.quality.get(name):
            good = self._good.setdefault(quality, _good_codes(table[quality]))
            cells = cells.blanked(_is_bad(table[quality], good) & cells.filled, "bad quality")
        return cells

    def _by_tag(self, table: Table, rows: Ints, values: Series, split: Split) -> Iterator[Series]:
        codes, names = table[self.shape.tag or ""].as_words().vocabulary()
        names = [" ".join(name.split()) for name in names]
        limits.check(table.file, len(names), limits.MAX_COLUMNS, "tags")
        spellings: dict[str, int] = {}
        merged = [spellings.setdefault(fold(name), code) for code, name in enumerate(names)]
        tags = np.array([*merged, -1], np.int16)[codes[rows]]
        split.asides.append(Aside(table.file, "", "no tag name", values.lines[tags < 0]))
        order = np.argsort(tags, kind="stable")
        ends = np.searchsorted(tags[order], np.arange(len(names) + 1))
        for name, start, end in zip(names, ends, ends[1:], strict=False):
            if len(own := order[start:end]):
                unit = table[self.shape.unit].text(rows[own[0]]) if self.shape.unit else ""
                time, cells = values.time[own], values.cells[own]
                reported = None if values.reported is None else values.reported[own]
                lines, copied = values.lines[own], _copied(time, [cells])
                yield Series(name, unit, table.file, time, cells, lines, copied, reported, True)


@dataclass(frozen=True, eq=False)
class Sheet:
    """A table, its series, and the splitter that can take more of its rows."""

    table: Table
    splitter: Splitter
    split: Split


def open_sheet(
    table: Table,
    options: ReadOptions,
    hints: stamps.Hints,
    clock: Clock | None,
    progress: Progress,
    lab: bool = False,
) -> Sheet:
    """Find a table's shape and split it."""
    if not len(table):
        raise NoRows(table.file)
    splitter = Splitter(table, options, hints, clock, lab)
    split = splitter.split(table, progress)
    _require_rows(table, split, splitter.shape)
    return Sheet(table, splitter, split)


def _require_rows(table: Table, split: Split, shape: Shape) -> None:
    """Refuse a table of which little is left, since what is left would mislead."""
    kept = sum({id(series.time): len(series.time) for series in split.series.values()}.values())
    lost = max((*table.asides, *split.asides), key=lambda aside: len(aside.lines), default=None)
    if lost and len(lost.lines) > max(kept, 50 if lost.reason == "above the table" else 0):
        raise Refusal(
            f"Most rows of {table.file} have {lost.reason}, such as line {lost.lines[0]}."
            " Correct them, or choose another time column with --time.",
            "time" if shape.times else None,
        )
    if not any(series.cells.numbered.any() for series in split.series.values()):
        raise NoRows(table.file)


def _codes(missing: tuple[str, ...]) -> dict[str, float]:
    try:
        return {code: float(str(code).replace(",", ".")) for code in missing}
    except ValueError:
        raise Refusal(
            f"The missing codes {' '.join(missing)} are not all numbers. Words need not be"
            " declared: they are always gaps.",
            "missing",
        ) from None


def _data_rows(table: Table, split: Split) -> Ints:
    """Without stamps to go by, a summary or a remark is known by its words."""
    filled, numbered, remark, summary = np.zeros((4, len(table)), bool)
    for cells in table.columns:
        codes, words = cells.vocabulary()
        filled |= cells.filled
        numbered |= cells.numbered
        remark |= np.array([*(not NO_VALUE.fullmatch(word) for word in words), False])[codes]
        once = np.bincount(codes[codes >= 0], minlength=len(words)) == 1
        summing = np.array([bool(_SUMMARY.fullmatch(word)) for word in words], bool)
        summary |= np.append(summing & once, False)[codes]
    aside = summary | (remark & ~numbered)
    split.asides.append(Aside(table.file, "", "a summary or a remark", table.lines[aside]))
    return np.flatnonzero(filled & ~aside)


def _good_codes(quality: Cells) -> tuple[int, int]:
    """As a number, good is 192 to 219 in classic OPC, and otherwise 0, as in OPC UA, or else 1."""
    numbers = quality.first_numbers(_RECALLED)
    if np.any((numbers >= 192) & (numbers <= 219)):
        return 192, 219
    return (1, 1) if np.count_nonzero(numbers == 1) > np.count_nonzero(numbers == 0) else (0, 0)


def _is_bad(quality: Cells, good: tuple[int, int]) -> Bools:
    codes, words = quality.vocabulary()
    bad = [bool(BAD_QUALITY.search(word) or NO_VALUE.fullmatch(word)) for word in words]
    outside = (quality.numbers < good[0]) | (quality.numbers > good[1])
    return np.asarray(np.array([*bad, False])[codes] | outside)


def _copied(time: Floats, columns: list[Cells]) -> Bools:
    rows = np.flatnonzero(time[1:] == time[:-1]) + 1
    for cells in columns:
        now, before = cells.numbers[rows], cells.numbers[rows - 1]
        rows = rows[(now == before) | (np.isnan(now) & np.isnan(before))]
    copied = np.zeros(len(time), bool)
    copied[rows] = True
    return copied
