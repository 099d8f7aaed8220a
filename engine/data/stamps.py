"""From a table's time columns to times on the record's clock."""

import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tuyere.engine.arrays import Bools, Floats
from tuyere.engine.data import dates, zones
from tuyere.engine.data.cells import Cells
from tuyere.engine.data.clock import Clock
from tuyere.engine.data.dates import DAY, ORDERS, Parts
from tuyere.engine.data.refusal import Refusal
from tuyere.engine.data.table import Table
from tuyere.engine.data.timing import TimeColumn

_AT_ONCE = 25_000
_LEAP = 2 * DAY
_Places = NDArray[np.int32] | slice
_ORDER_WORDS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


@dataclass(frozen=True)
class Hints:
    """What may settle the order of day and month where a column does not.

    `given` is the user's word, and with `binding` the column may not contradict it. `usual` is the
    plant's habit, and `period` the wall-clock span in which the stamps should lie. `clock_form` is
    the habit for the time of day. A `live` file is being written now.
    """

    given: str | None = None
    binding: bool = True
    usual: str | None = None
    period: tuple[float, float] | None = None
    clock_form: str | None = None
    live: bool = False


@dataclass(frozen=True, eq=False)
class Stamps:
    """A column's pool of `cells` and their `parts`. `which` gives each row's place among them."""

    cells: Cells
    parts: Parts
    which: _Places

    @classmethod
    def of(
        cls,
        cells: Cells,
        step: Callable[[], None],
        parse: Callable[[pa.Array], Parts] = dates.parse,
    ) -> "Stamps":
        """Take a column apart, calling `step` often."""
        which: _Places = slice(None)
        if cells.words is not None and not cells.numbered.any():
            which, pool = cells.words.indices.fill_null(-1).to_numpy(), cells.words.dictionary
            cells = Cells.of_words(pa.concat_arrays([pool, pa.nulls(1, pool.type)]))
        pieces = []
        for first in range(0, len(cells), _AT_ONCE):
            step()
            pieces.append(_parts(cells[first : first + _AT_ONCE], parse))
        alike = all(len(piece.days) == 1 for piece in pieces)
        parts = Parts(
            np.concatenate([p.days if alike else p.each_order() for p in pieces], axis=1),
            np.concatenate([piece.clock for piece in pieces]),
            np.concatenate([piece.offset for piece in pieces]),
        )
        return cls(cells, parts, which)

    def offsets(self) -> Floats:
        """Each row's offset from UTC, or NaN."""
        if np.isnan(self.parts.offset).all() and not isinstance(self.which, slice):
            return np.broadcast_to(np.nan, len(self.which))
        return self.parts.offset[self.which]


def wall_times(
    table: Table, column: TimeColumn, dated: Stamps, order: str | None, before: float = np.nan
) -> tuple[Floats, Floats]:
    """The stamps as written and their offsets, NaN where there is none.

    A date may be written on its first row alone. `before` is the stamp above the table.
    """
    days = dated.parts.each_order()[ORDERS.index(order or "dmy")]
    if not column.clock:
        return (days + dated.parts.clock)[dated.which], dated.offsets()
    clock, offset = np.zeros(len(table)), dated.offsets()
    for name, form in column.clock:
        if form == "am/pm":
            clock = clock % (DAY / 2) + DAY / 2 * table[name].matches(re.compile("(?i)p.*"))
            continue
        seconds = np.round(dates.CLOCK_FORMS[form](table[name].numbers), 2)
        if (words := table[name].words) is not None:
            own = Stamps.of(Cells.of_words(words), lambda: None, dates.time_of_day)
            seconds, offset = np.fmax(seconds, own.parts.clock[own.which]), own.offsets()
        clock += np.where((seconds >= 0) & (seconds <= DAY), seconds, np.nan)
    days, blank = np.append(before // DAY * DAY, days[dated.which]), ~table[column.name].filled
    above = np.maximum.accumulate(np.where(blank, 0, np.arange(1, len(days))))
    wall = days[above] + clock
    wall[blank & (wall < np.fmax.accumulate(np.append(before, wall))[1:])] = np.nan
    return wall, offset


def settle_order(table: Table, columns: Sequence[Stamps], hints: Hints) -> str | None:
    """The one order in which the table's dates are read, or None where it makes no difference."""
    if all(len(column.parts.days) == 1 for column in columns):
        return None
    days = np.concatenate([column.parts.each_order() for column in columns], axis=1)
    dmy, mdy, ymd = valid = np.isfinite(days)
    differ = np.flatnonzero((days[0] != days[1]) & valid.any(axis=0))

    def cell(index: int) -> str:
        for column in columns:
            if index < len(column.cells):
                break
            index -= len(column.cells)
        row = np.argmax(np.arange(len(column.cells))[column.which] == index)
        return f"'{column.cells.text(index)}' on line {table.lines[row]}"

    if hints.given is None and np.all(ymd >= dmy | mdy) and _year_first(days[:, ymd], hints.usual):
        return "ymd"
    if not len(differ):
        return None
    only = {"dmy": np.flatnonzero(dmy & ~mdy), "mdy": np.flatnonzero(mdy & ~dmy)}
    weaker, stronger = sorted(only, key=lambda order: (len(only[order]), order == hints.given))
    if len(only[weaker]) > len(only[stronger]) / 50:
        raise Refusal(
            f"{table.file} mixes date orders: {cell(only['dmy'][0])} has its day first, and"
            f" {cell(only['mdy'][0])} its month. Export it again with one date format."
        )
    if len(only[stronger]) and hints.binding and hints.given not in (None, stronger):
        raise Refusal(
            f"{table.file}: {cell(only[stronger][0])} has its {_ORDER_WORDS[stronger]}, against"
            f" --date-order {hints.given}. Leave the option out, or give --date-order {stronger}.",
            "date_order",
        )
    order = stronger if len(only[stronger]) else _by_period(days, hints)
    if order is None:
        raise Refusal(
            f"{table.file}: the dates could have the day or the month first, such as"
            f" {cell(differ[0])}. Say which with --date-order dmy or --date-order mdy.",
            "date_order",
        )
    return order


def order_note(order: str) -> str:
    """The date order in words."""
    return f"Dates are read {_ORDER_WORDS[order]}."


def strays(wall: Floats, before: float) -> Bools:
    """The stamps that leap days into the future, from the others and the one `before` them.

    Taken as the newest row, one would shut out all true rows until its day came.
    """
    horizon = time.time() + _LEAP
    ahead = wall > horizon
    present = np.nanmax(np.append(wall[~ahead], before), initial=-np.inf)
    leap = wall[ahead].min(initial=np.inf) - present
    return ahead & bool(np.isfinite(leap) and leap > _LEAP and present <= horizon)


def place(wall: Floats, offset: Floats, zone: str | None) -> Floats:
    """Stamps, in the file's order, as times on a clock with this zone."""
    if zone is None:
        return zones.squeeze_repeated_hour(wall)
    times = wall - offset
    if (naive := np.isnan(offset)).any():
        times[naive] = zones.to_utc(wall[naive], zone)
    return times


def parse_time(text: str, clock: Clock) -> float:
    """One typed date and time, which must leave no doubt of its day and month."""
    parts = dates.parse(pa.array([text.strip()]))
    days = {day for day in parts.days[:2, 0].tolist() if np.isfinite(day)}
    if len(days) != 1 or np.isnan(parts.clock[0]):
        raise Refusal(f"The time '{text}' is not understood. Write it like 2024-03-01 14:05.")
    return float(place(days.pop() + parts.clock, parts.offset, clock.zone)[0])


def _parts(cells: Cells, parse: Callable[[pa.Array], Parts]) -> Parts:
    """Text and numbers may be mixed, as where a spreadsheet has converted only some dates."""
    if not cells.numbered.any():
        return parse(cells.texts)
    seconds = dates.from_numbers(cells.numbers)
    clock = seconds % DAY
    days = (seconds - clock)[None]
    if cells.words is None:
        return Parts(days, clock, np.full(len(cells), np.nan))
    parts = parse(cells.texts)
    return Parts(np.fmax(parts.days, days), np.fmax(parts.clock, clock), parts.offset)


def _year_first(days: Floats, usual: str | None) -> bool:
    """Dates like 24-03-10, 24-03-11 would, in any other order, leap a year at every midnight."""
    if not days.size or np.array_equal(days[0], days[2]):
        return False
    spans = np.nan_to_num(np.ptp(days, axis=1), nan=np.inf)
    steps = [np.median(np.diff(np.unique(row))) if len(np.unique(row)) > 1 else 0 for row in days]
    others = min(
        step if span < np.inf else np.inf for step, span in zip(steps[:2], spans, strict=False)
    )
    return usual == "ymd" or bool(0 < 10 * steps[2] < others and spans[2] < spans[:2].min())


def _by_period(days: Floats, hints: Hints) -> str | None:
    if hints.period:
        start, end = hints.period
        dmy, mdy = np.count_nonzero((days[:2] > start - DAY) & (days[:2] <= end), axis=1)
        if max(dmy, mdy) > 2 * min(dmy, mdy) and not hints.given:
            return "dmy" if dmy > mdy else "mdy"
    return hints.given or hints.usual
