"""Turn a table of any shape into one series of timed cells for each tag."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from tuyere.engine.arrays import Bools, Floats, Ints
from tuyere.engine.data import limits, stamps
from tuyere.engine.data.cells import NO_VALUE, Cells, joined
from tuyere.engine.data.clock import Clock, offset_name
from tuyere.engine.data.names import fold, listed
from tuyere.engine.data.options import ReadOptions
from tuyere.engine.data.questions import Question
from tuyere.engine.data.refusal import NoRows, Refusal
from tuyere.engine.data.shapes import Group, Shape, find_shape
from tuyere.engine.data.stamps import Stamps
from tuyere.engine.data.table import Aside, Table
from tuyere.engine.data.timing import TimeColumn
from tuyere.engine.data.zones import find_zone
from tuyere.engine.progress import Progress

_SUMMARY = re.compile(
    r"(?i)(?:grand |sub)?(?:totals?|sum|summe|average|avg|mean|median|min|max|minimum|maximum|count"
    r"|std\.? ?(?:dev)?|合计|平均)\b.*"
)
_BAD = re.compile(  # not a bare Fail, which a lab writes beside a result that is off specification
    rf"(?i).*(?:bad|uncertain|questionable|.fail|failure|reject|suspect|stale).*|{NO_VALUE.pattern}"
)
_RECALLED = 20_000
_MOST_OFFSETS = 6
_Number = TypeVar("_Number", np.float64, np.intp)
Written = tuple[Floats, Floats]
"""A time column's stamps as written, and their offsets from UTC."""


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
    questions: list[Question] = field(default_factory=list)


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
        spoken = (*options.ignore, *options.live, options.target or "")
        untimed = frozenset(map(fold, spoken)) - {fold(options.time or "")}
        known = lab and fold(options.time or "") not in map(fold, table.names)
        time = "none" if clock and not clock.stamped else None if known else options.time
        self.shape: Shape = find_shape(table, time, lab, untimed, hints.clock_form)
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
        step = partial(progress, 0.0, f"Reading the times in {table.file}")
        parts = {column: Stamps.of(column.dated(table), step) for column in self.shape.times}
        if self.order is None:
            self.order = stamps.settle_order(table, list(parts.values()), self._hints)
        times = {
            column: stamps.wall_times(
                table, column, parts.pop(column), self.order, self._last(column)
            )
            for column in list(parts)
        }
        self._settle_zone(table, [offset for _, offset in times.values()])
        for group in self.shape.groups:
            for series in self._series(table, group, times, split):
                progress(0.5, f"Sorting {table.file}")
                split.series[series.name] = series
        return split

    def _last(self, column: TimeColumn) -> float:
        return float(self._recent.get(column, [np.nan])[-1])

    def _settle_zone(self, table: Table, offsets: list[Floats]) -> None:
        first = next((offset[np.isfinite(offset)] for offset in offsets), np.empty(0))
        if len(np.unique(first[:_RECALLED])) > _MOST_OFFSETS:
            raise Refusal(
                f"The stamps in {table.file} are periods, such as 08:00-09:00, or have many offsets"
                " from UTC. Export one time for each row, like 2024-03-01 14:05."
            )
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
        self, table: Table, group: Group, times: dict[TimeColumn, Written], split: Split
    ) -> Iterator[Series]:
        if group.time is None:
            rows = _data_rows(table, split)
            time = self.rows + np.arange(len(rows), dtype=float)
            self.rows += len(rows)
        else:
            rows, time = self._timed_rows(table, group, group.time, times.pop(group.time), split)
        reported = None
        if group.reported:
            reported, offset = (written[rows] for written in times[group.reported])
            known = np.isfinite(reported)
            reported[known] = stamps.place(reported[known], offset[known], self.clock.zone)
            if np.count_nonzero(reported < time) > np.count_nonzero(known) / 2 and known.all():
                time, reported = reported, time  # the later stamp is the report's
        shared = np.empty(0)
        for tag, own in self._by_tag(table, rows, split) if self.shape.tag else [("", None)]:
            if np.any((stamp := _taken(time, own))[1:] < stamp[:-1]):
                order = np.argsort(stamp, kind="stable")
                own, stamp = order if own is None else own[order], stamp[order]
                split.notes += [] if tag else [f"The rows of {table.file} were put in time order."]
            shared = shared if np.array_equal(stamp, shared) else stamp
            later = None if reported is None else _taken(reported, own)
            yield from self._columns(table, group, _taken(rows, own), tag, shared, later)

    def _columns(
        self, table: Table, group: Group, rows: Ints, tag: str, time: Floats, later: Floats | None
    ) -> Iterator[Series]:
        """The series in these rows: one for each column, or that of a long export's `tag`."""
        whole = len(rows) == len(table) and bool(np.all(rows[1:] > rows[:-1]))
        own = slice(None) if whole else rows
        columns = [self._cleaned(table, name, own) for name in group.columns]
        lines, copied = table.lines[own], _copied(time, columns)
        for name, cells in zip(group.columns, columns, strict=True):
            unit = "" if tag else table.units[table.names.index(name)]
            unit = table[self.shape.unit].text(rows[0]) if self.shape.unit else unit
            yield Series(
                tag or name, unit, table.file, time, cells, lines, copied, later, bool(tag)
            )

    def _timed_rows(
        self, table: Table, group: Group, column: TimeColumn, written: Written, split: Split
    ) -> tuple[Ints, Floats]:
        """The rows that have a stamp, and their times. Newest first is turned round."""
        wall, offset = written
        rows, unread = np.flatnonzero(np.isfinite(wall)), np.flatnonzero(np.isnan(wall))
        if len(unread):
            filled = [table[name][unread].filled for name in (*column.names, *group.columns)]
            lost = table.lines[unread[np.any(filled, axis=0)]]
            names = listed(column.names)
            split.asides.append(Aside(table.file, "", f"no date and time in {names}", lost))
            wall, offset = wall[rows], offset[rows]
        if self._hints.live and (stray := stamps.strays(wall, self._last(column))).any():
            lines = table.lines[rows[stray]]
            split.asides.append(Aside(table.file, "", "a date in the future", lines))
            rows, wall, offset = rows[~stray], wall[~stray], offset[~stray]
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
        return rows, time

    def _placed(self, column: TimeColumn, wall: Floats, offset: Floats) -> Floats:
        """The repeated autumn hour shows only beside the stamps that came before."""
        recent = self._recent.get(column, np.empty(0))
        if len(recent):
            wall, offset = np.append(recent, wall), np.append(recent * np.nan, offset)
        if len(wall):
            self._recent[column] = wall[-_RECALLED:][wall[-_RECALLED:] > wall[-1] - 3 * 3600]
        return stamps.place(wall, offset, self.clock.zone)[len(recent) :]

    def _cleaned(self, table: Table, name: str, rows: Ints | slice) -> Cells:
        cells = table[name][rows]
        for code, number in self._codes.items():
            cells = cells.blanked(cells.numbers == number, f"missing code {code}")
        if quality := self.shape.quality.get(name):
            if quality not in self._good:
                self._good[quality] = _good_codes(table[quality][:_RECALLED])
            bad = _is_bad(table[quality][rows], self._good[quality])
            cells = cells.blanked(bad & cells.filled, "bad quality")
        return cells

    def _by_tag(self, table: Table, rows: Ints, split: Split) -> Iterator[tuple[str, Ints | None]]:
        """Each tag's name, and its places among `rows`."""
        codes, names = joined([table[name] for name in self.shape.tag], " ").vocabulary()
        names = [" ".join(name.split()) for name in names]
        limits.check(table.file, len(names), limits.MAX_COLUMNS, "tags")
        spellings: dict[str, int] = {}
        merged = [spellings.setdefault(fold(name), code) for code, name in enumerate(names)]
        tags = np.array([*merged, -1], np.int16)[codes][rows]
        del codes
        split.asides.append(Aside(table.file, "", "no tag name", table.lines[rows[tags < 0]]))
        order = np.argsort(tags, kind="stable")
        ends = np.searchsorted(tags[order], np.arange(len(names) + 1, dtype=np.int16))
        for name, start, end in zip(names, ends, ends[1:], strict=False):
            if end > start:
                yield name, order[start:end]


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
    kept = sum({id(series.lines): len(series.lines) for series in split.series.values()}.values())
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
        filled |= cells.filled
        numbered |= cells.numbered
        if cells.words is not None:
            codes = cells.vocabulary()[0] + 1
            remark |= cells.remarks()
            summary |= cells.matches(_SUMMARY) & (np.bincount(codes)[codes] == 1)
    aside = summary | (remark & ~numbered)
    split.asides.append(Aside(table.file, "", "a summary or a remark", table.lines[aside]))
    return np.flatnonzero(filled & ~aside)


def _good_codes(quality: Cells) -> tuple[int, int]:
    """As a number, good is 192 to 219 in classic OPC, and otherwise the commonest of a few."""
    numbers = _quality_numbers(quality)
    if np.any((numbers >= 192) & (numbers <= 219)):
        return 192, 219
    good = max((0, 1, 100), key=lambda code: np.count_nonzero(numbers == code))
    return good, good


def _quality_numbers(quality: Cells) -> Floats:
    truths = [quality.matches(re.compile(word, re.IGNORECASE)) for word in ("false", "true")]
    return np.select(truths, [0.0, 1.0], quality.numbers)


def _is_bad(quality: Cells, good: tuple[int, int]) -> Bools:
    numbers = _quality_numbers(quality)
    return quality.matches(_BAD) | (numbers < good[0]) | (numbers > good[1])


def _taken(values: NDArray[_Number], places: Ints | None) -> NDArray[_Number]:
    return values if places is None else values[places]


def _copied(time: Floats, columns: list[Cells]) -> Bools:
    rows = np.flatnonzero(time[1:] == time[:-1]) + 1
    for cells in columns:
        now, before = cells.numbers[rows], cells.numbers[rows - 1]
        rows = rows[(now == before) | (np.isnan(now) & np.isnan(before))]
    copied = np.zeros(len(time), bool)
    copied[rows] = True
    return copied
