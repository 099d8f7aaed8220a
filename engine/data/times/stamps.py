"""A column of stamps taken apart, and the order of day and month in it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from tuyere.engine.core.arrays import Floats, Ints
from tuyere.engine.core.clock import Clock
from tuyere.engine.core.record import FileConventions
from tuyere.engine.core.spacing import usual_spacing
from tuyere.engine.data.errors import UnreadableFileError
from tuyere.engine.data.names import fold, listed
from tuyere.engine.data.tables import dates, locales
from tuyere.engine.data.tables.cells import Cells
from tuyere.engine.data.tables.dates import DAY, StampParts
from tuyere.engine.data.tables.table import Table
from tuyere.engine.data.times import zones

_AT_ONCE = 25_000  # stamps parsed in one call, which holds up other threads
_MISTYPED = 1 / 50  # up to this share of dates in the other order are slips, and are set aside
_LEAP = 10  # times the step between dates, which reading them in a wrong order exceeds
_MONTH_SAMPLE = 200  # stamps, spread over a column, in which month names are looked for
ORDER_WORDS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


@dataclass(frozen=True)
class DateContext:
    """What else is known of a table's dates, for where their own figures leave doubt.

    `given` is the user's order of day and month. `known` is how the plant's other files are
    written, and `period` the wall-clock span in which the stamps should lie.
    """

    given: str | None = None
    known: FileConventions | None = None
    period: tuple[float, float] = (0, 0)

    def count_in_period(self, days: Floats) -> int:
        """How many of these midnights begin a day of the period."""
        return int(np.sum((days > self.period[0] - DAY) & (days <= self.period[1])))


@dataclass(frozen=True, eq=False)
class StampColumn:
    """A column of stamps: its distinct `cells`, their `parts`, and `which` one each row has."""

    cells: Cells
    parts: StampParts
    which: Ints

    @classmethod
    def of(cls, cells: Cells, parse: Callable[[pa.Array], StampParts]) -> "StampColumn":
        """Take a column apart with `parse`."""
        if cells.words is None or cells.numbered.any():
            which = np.arange(len(cells))
        else:  # a long export repeats each stamp for every tag
            which = cells.words.indices.fill_null(-1).to_numpy()
            texts = pa.concat_arrays([cells.words.dictionary, pa.nulls(1, pa.string())])
            cells = Cells.of_words(texts)
        pieces = []
        for first in range(0, len(cells), _AT_ONCE):
            piece = cells[first : first + _AT_ONCE]
            # A spreadsheet may have turned only some of the dates into numbers.
            both = dates.from_numbers(piece.numbers), parse(piece.texts)
            pieces.append(np.fmax(*(np.vstack([p.days, p.clock, p.offset]) for p in both)))
        whole = np.hstack(pieces)
        return cls(cells, StampParts(whole[:-2], whole[-2], whole[-1]), which)


def settle_languages(
    table: Table, columns: Sequence[Cells], known: Sequence[str], context: DateContext
) -> tuple[str, ...]:
    """The languages that the month names fit, all of which read them alike. `known` go first.

    `lip` is July in Polish and June in Croatian. The other months decide, or else a 31st day, or
    the period.
    """
    distinct = [cells.words.dictionary for cells in columns if cells.words is not None]
    texts = [t for own in distinct for t in own[:: len(own) // _MONTH_SAMPLE + 1].tolist()]
    words = {word for text in texts for word in locales.LETTERS.findall(fold(text))}
    names = sorted(word for word in words if len(word) > 1 and word in locales.months())
    if not names:
        return tuple(known)

    def likeness(language: str) -> tuple[int, bool, int]:
        own = locales.months_in(language)  # the start of a name counts for less: fi has marraskuu
        fits = sum(name in own for name in names)
        return fits, language in known, sum(name in locales.month_names(language) for name in names)

    def meaning(language: str) -> tuple[int, ...]:
        return tuple(locales.months(language)[name] for name in names)

    def sense(language: str) -> tuple[int, int]:
        parse = partial(dates.parse, language=language)
        days = np.hstack([StampColumn.of(cells, parse).parts.days[0] for cells in columns])
        return int(np.isfinite(days).sum()), context.count_in_period(days)

    fitting = locales.LANGUAGES
    for score in (likeness, sense):
        scores = {language: score(language) for language in fitting}
        fitting = tuple(own for own in fitting if scores[own] == max(scores.values()))
        if len(set(map(meaning, fitting))) == 1:
            return fitting
    raise UnreadableFileError(
        f"{table.file}: {listed(names)} names different months in different languages. Export the"
        " dates like 2024-03-01 14:05, or a period that reaches into another month."
    )


def settle_order(table: Table, columns: Sequence[StampColumn], context: DateContext) -> str | None:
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

    given, usual = context.given, context.known.date_order if context.known else None
    if given is None and np.all(ymd >= dmy | mdy) and _year_first(days[:, ymd], usual):
        return "ymd"
    if not len(differ):
        return None
    only = {"dmy": np.flatnonzero(dmy & ~mdy), "mdy": np.flatnonzero(mdy & ~dmy)}
    weaker, stronger = sorted(only, key=lambda order: (len(only[order]), order == given))
    if len(only[weaker]) > len(only[stronger]) * _MISTYPED:
        raise UnreadableFileError(
            f"{table.file} mixes date orders: {cell(only['dmy'][0])} has its day first, and"
            f" {cell(only['mdy'][0])} its month. Export it again with one date format."
        )
    if len(only[stronger]) and not context.known and given not in (None, stronger):
        raise UnreadableFileError(
            f"{table.file}: {cell(only[stronger][0])} has its {ORDER_WORDS[stronger]}, against"
            f" --date-order {given}. Leave the option out, or give --date-order {stronger}.",
            "date_order",
        )
    as_dmy, as_mdy = map(context.count_in_period, days[:2])
    by_period = "dmy" if as_dmy > 2 * as_mdy else "mdy" if as_mdy > 2 * as_dmy else None
    order = stronger if len(only[stronger]) else given or by_period or usual
    if order is None:
        raise UnreadableFileError(
            f"{table.file}: the dates could have the day or the month first, such as"
            f" {cell(differ[0])}. Say which with --date-order dmy or --date-order mdy.",
            "date_order",
        )
    return order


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
    """Whether dates like 24-03-10 start with the year: otherwise they leap a year each night."""
    if not days.size or np.array_equal(days[0], days[2]):
        return False
    spans = np.nan_to_num(np.ptp(days, axis=1), nan=np.inf)
    steps = np.array([usual_spacing(row, 0) for row in days])
    others = np.where(spans[:2] < np.inf, steps[:2], np.inf).min()
    return usual == "ymd" or bool(0 < _LEAP * steps[2] < others and spans[2] < spans[:2].min())
