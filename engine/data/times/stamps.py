"""A column of stamps taken apart, and the order of day and month in it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from tuyere.engine.core.arrays import Floats, Ints
from tuyere.engine.core.clock import Clock
from tuyere.engine.data.errors import UnreadableFileError
from tuyere.engine.data.tables import dates
from tuyere.engine.data.tables.cells import Cells
from tuyere.engine.data.tables.dates import DAY, Parts
from tuyere.engine.data.tables.table import Table
from tuyere.engine.data.times import zones

_AT_ONCE = 25_000  # stamps parsed between two chances to cancel
_MISTYPED = 1 / 50  # up to this share of dates in the other order are slips, and are set aside
_ORDER_WORDS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


@dataclass(frozen=True)
class Hints:
    """What may settle the order of day and month where a column does not.

    `given` is the user's word, and with `binding` the column may not contradict it. `usual` is the
    plant's habit, and `period` the wall-clock span in which the stamps should lie. `clock_form` is
    the habit for the columns of the time of day.
    """

    given: str | None = None
    binding: bool = True
    usual: str | None = None
    period: tuple[float, float] | None = None
    clock_form: str | None = None


@dataclass(frozen=True, eq=False)
class Stamps:
    """The `parts` of a column's distinct `cells`. `which` gives each row's place among them."""

    cells: Cells
    parts: Parts
    which: Ints

    @classmethod
    def of(
        cls, cells: Cells, step: Callable[[], None], parse: Callable[[pa.Array], Parts]
    ) -> "Stamps":
        """Take a column apart, calling `step` often."""
        if cells.words is None or cells.numbered.any():
            which = np.arange(len(cells))
        else:  # a long export repeats each stamp for every tag
            which = cells.words.indices.fill_null(-1).to_numpy()
            texts = pa.concat_arrays([cells.words.dictionary, pa.nulls(1, pa.string())])
            cells = Cells.of_words(texts)
        pieces = []
        for first in range(0, len(cells), _AT_ONCE):
            step()
            piece = cells[first : first + _AT_ONCE]
            # A spreadsheet may have turned only some of the dates into numbers.
            both = dates.from_numbers(piece.numbers), parse(piece.texts)
            pieces.append(np.fmax(*(np.vstack([p.each_order(), p.clock, p.offset]) for p in both)))
        whole = np.hstack(pieces)
        return cls(cells, Parts(whole[:-2], whole[-2], whole[-1]), which)


def settle_order(table: Table, columns: Sequence[Stamps], hints: Hints) -> str | None:
    """The one order in which the table's dates are read, or None where it makes no difference."""
    days = np.hstack([column.parts.days for column in columns])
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
    if len(only[weaker]) > len(only[stronger]) * _MISTYPED:
        raise UnreadableFileError(
            f"{table.file} mixes date orders: {cell(only['dmy'][0])} has its day first, and"
            f" {cell(only['mdy'][0])} its month. Export it again with one date format."
        )
    if len(only[stronger]) and hints.binding and hints.given not in (None, stronger):
        raise UnreadableFileError(
            f"{table.file}: {cell(only[stronger][0])} has its {_ORDER_WORDS[stronger]}, against"
            f" --date-order {hints.given}. Leave the option out, or give --date-order {stronger}.",
            "date_order",
        )
    order = stronger if len(only[stronger]) else _by_period(days, hints)
    if order is None:
        raise UnreadableFileError(
            f"{table.file}: the dates could have the day or the month first, such as"
            f" {cell(differ[0])}. Say which with --date-order dmy or --date-order mdy.",
            "date_order",
        )
    return order


def order_note(order: str) -> str:
    """The date order in words."""
    return f"Dates are read {_ORDER_WORDS[order]}."


def parse_time(text: str, clock: Clock) -> float:
    """One typed date and time, which must leave no doubt of its day and month."""
    parts = dates.parse(pa.array([text.strip()]))
    days = {day for day in parts.days[:2, 0].tolist() if np.isfinite(day)}
    if len(days) != 1 or np.isnan(parts.clock[0]):
        raise UnreadableFileError(
            f"The time '{text}' is not understood. Write it like 2024-03-01 14:05."
        )
    return float(zones.place(days.pop() + parts.clock, parts.offset, clock.zone)[0])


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
