"""Give each row of a table its time on the record's clock."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial

import numpy as np

from tuyere.engine.core.arrays import Floats, Ints
from tuyere.engine.core.clock import Clock, offset_name
from tuyere.engine.data.errors import UnreadableFileError
from tuyere.engine.data.names import listed
from tuyere.engine.data.tables import dates
from tuyere.engine.data.tables.cells import Cells
from tuyere.engine.data.tables.dates import DAY, HOUR, ORDERS
from tuyere.engine.data.tables.table import SkippedCells, Table
from tuyere.engine.data.times import clock_faults, zones
from tuyere.engine.data.times.stamps import DateContext, StampColumn, settle_languages, settle_order
from tuyere.engine.data.times.time_columns import ColumnGroup, TimeColumn, is_half_day

_RECALLED = 20_000  # stamps kept for reading appended rows: over five hours of seconds
_MOST_OFFSETS = 6  # more than any plant's clock has had
_UTC = ("+00:00", "UTC", "Etc/UTC")
_NAME_ZONE = "Name the plant's time zone with --zone, such as --zone Europe/Berlin or --zone UTC."


@dataclass(frozen=True, eq=False)
class TimedRows:
    """The `rows` of a table that have a time, oldest first, and those that were `skipped`."""

    rows: Ints
    time: Floats
    reported: Floats | None
    skipped: list[SkippedCells]
    notes: list[str]


class RowTimer:
    """Reads the time columns of a table, and then of any rows that are appended to it.

    `clock` is that of the record which the table joins, or None for the table to set it. `zone`
    is the one that the user named for stamps that carry no offset.
    """

    def __init__(self, context: DateContext, clock: Clock | None, zone: str | None) -> None:
        self.order: str | None = None
        self.languages = context.known.month_languages if context.known else ()
        self.offsets = np.empty(0)  # the distinct offsets from UTC in the last rows read
        self.clock, self._sets_clock = clock or Clock(), clock is None
        self._context, self._zone = context, zones.find_zone(zone)
        self._recent: dict[TimeColumn, Floats] = defaultdict(lambda: np.empty(0))
        self._written: dict[TimeColumn, tuple[Floats, Floats]] = {}

    def rewind(self) -> None:
        """Expect the top of a file."""
        self._recent.clear()

    def read(self, table: Table, columns: list[TimeColumn]) -> None:
        """Parse a table's stamps, which `timed` then gives out for each group of columns."""
        cells = {column: column.dated(table) for column in columns}
        self.languages = settle_languages(table, [*cells.values()], self.languages, self._context)
        parse = partial(dates.parse, language=(*self.languages, "en")[0])
        dated = {column: StampColumn.of(cells[column], parse) for column in columns}
        self.order = self.order or settle_order(table, list(dated.values()), self._context)
        self._written = {c: self._as_written(table, c, dated.pop(c)) for c in list(dated)}
        self._settle_zone(table)

    def timed(self, table: Table, group: ColumnGroup, column: TimeColumn) -> TimedRows:
        """The times of a group's rows in the table that was read last."""
        wall, offset = self._written.pop(column)
        earlier, notes = self._recent[column], []
        rows, unread = np.flatnonzero(np.isfinite(wall)), np.flatnonzero(np.isnan(wall))
        filled = [table[name][unread].filled for name in (*column.names, *group.columns)]
        lost = {f"no date and time in {listed(column.names)}": unread[np.any(filled, axis=0)]}
        if not len(earlier) and np.sign(np.diff(wall[rows])).sum() < 0:
            rows = rows[::-1]
            notes.append(f"{table.file} has its newest row first.")
        if not (len(earlier) or group.reported) and clock_faults.lacks_am_pm(wall[rows]):
            raise UnreadableFileError(
                f"The times in {table.file} are on a 12-hour clock without AM or PM, so mornings"
                " cannot be told from afternoons. Export them with AM and PM, or with 24 hours."
            )
        reset = clock_faults.reset_rows(wall[rows], earlier)
        lost["a date wrongly ahead or behind by years, as from a reset clock"] = rows[reset]
        rows = rows[~reset]
        wall, offset = wall[rows], offset[rows]
        self._recent[column] = np.append(earlier, wall[-_RECALLED:])[-_RECALLED:]
        # The repeated autumn hour shows only beside the stamps just before it.
        near = earlier[np.abs(earlier - wall[0]) < 3 * HOUR] if len(wall) else earlier[:0]
        time = self._placed(np.append(near, wall), np.append(near * np.nan, offset))[len(near) :]
        if self.clock.zone is None and len(squeezed := time[time != wall]):
            notes.append(
                f"The clocks go back on {self.clock.label(squeezed[0])[:10]}. The repeated hour is"
                " kept in order, squeezed in before the next. Name the zone for its true times."
            )
        reported = None
        if group.reported:
            reported, offset = (part[rows] for part in self._written.pop(group.reported))
            known = np.isfinite(reported)
            reported[known] = self._placed(reported[known], offset[known])
            if known.all() and np.count_nonzero(reported < time) > len(time) / 2:
                time, reported = reported, time  # the later stamp is the report's
        skipped = [table.rows_skipped(why, own) for why, own in lost.items()]
        return TimedRows(rows, time, reported, skipped, notes)

    def _placed(self, wall: Floats, offset: Floats) -> Floats:
        return zones.place(wall, offset, self.clock.zone and (self._zone or self.clock.zone))

    def _as_written(
        self, table: Table, column: TimeColumn, dated: StampColumn
    ) -> tuple[Floats, Floats]:
        """Each row's stamp by the wall clock, and its offset from UTC. Either may be NaN."""
        parts, earlier = dated.parts, self._recent[column]
        days = parts.days[ORDERS.index(self.order or "dmy")][dated.which]
        clock, offset = parts.clock[dated.which], parts.offset[dated.which]
        if column.clock:
            clock, offset = _time_of_day(table, column)
            if (untimed := ~table[column.clock[0][0]].filled).any():
                clock[untimed & clock_faults.fit_midnight(days, days + clock, earlier)] = 0
        hour_24 = clock >= DAY
        if hour_24.any() and clock_faults.hour_24_starts_day(days + clock, hour_24, earlier):
            clock = clock % DAY
        wall = days + clock
        if column.clock and (undated := ~table[column.name].filled).any():
            # A date may be written on its first row alone, and holds while the time runs on.
            before = earlier[-1] if len(earlier) else np.nan
            above = np.maximum.accumulate(np.where(undated, 0, np.arange(len(days)) + 1))
            wall = np.append(before // DAY * DAY, days)[above] + clock
            wall[undated & (wall < np.fmax.accumulate(np.append(before, wall))[1:])] = np.nan
        if self._context.known and self._context.known.bare_stamps:
            return wall, np.where(table[column.name].numbered, np.nan, offset)
        return wall, np.where(np.isnan(offset), column.named_offset(table), offset)

    def _settle_zone(self, table: Table) -> None:
        """Let the first table set the clock. Refuse to join UTC to a local time of unknown zone."""
        offsets = [o[np.isfinite(wall)] for wall, o in self._written.values()]
        given = np.concatenate([own[np.isfinite(own)] for own in offsets])
        self.offsets = np.unique(given)
        if len(self.offsets) > _MOST_OFFSETS:
            raise UnreadableFileError(
                f"The stamps in {table.file} are periods, such as 08:00-09:00, or have many offsets"
                " from UTC. Export one time for each row, like 2024-03-01 14:05."
            )
        if self._sets_clock:
            zone = self._zone or table.zone or (offset_name(given[0]) if len(given) else None)
            self.clock, self._sets_clock = Clock(zone=zone), False
        if self.clock.zone is None and len(given) and given[0] == 0:
            raise UnreadableFileError(
                f"{table.file} is stamped in UTC, and the tags in a time zone that is not named."
                f" {_NAME_ZONE}",
                "zone",
            )
        local = any(len(own) and np.isnan(own).all() for own in offsets)
        if self.clock.zone in _UTC and local and not self._zone:
            raise UnreadableFileError(
                f"Stamps in {table.file} name no time zone, and are to be joined to stamps in UTC."
                f" {_NAME_ZONE}",
                "zone",
            )


def _time_of_day(table: Table, column: TimeColumn) -> tuple[Floats, Floats]:
    """The seconds since midnight that the columns beside a date add up to, and their offsets."""
    clock, offset = np.zeros(len(table)), np.full(len(table), np.nan)
    for name, form in column.clock:
        if form == "am/pm":
            clock = clock % (DAY / 2) + DAY / 2 * is_half_day(table[name], "pm")
            continue
        seconds = np.round(dates.CLOCK_FORMS[form](table[name].numbers), 2)
        if (words := table[name].words) is not None:
            own = StampColumn.of(Cells.of_words(words), dates.time_of_day)
            seconds = np.fmax(seconds, own.parts.clock[own.which])
            offset = own.parts.offset[own.which]
        clock += np.where((seconds >= 0) & (seconds < DAY + HOUR), seconds, np.nan)
    return clock, offset
