"""A column of stamps taken apart, and the order of day and month in it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from tuyere.engine.core.arrays import Floats, Ints
from tuyere.engine.core.clock import Clock
from tuyere.engine.core.record import FileConventions
from tuyere.engine.data.errors import UnreadableFileError
from tuyere.engine.data.names import fold, listed
from tuyere.engine.data.tables import dates, locales
from tuyere.engine.data.tables.cells import Cells
from tuyere.engine.data.tables.dates import DAY, StampParts
from tuyere.engine.data.tables.table import Table
from tuyere.engine.data.times import zones

_AT_ONCE = 25_000  # stamps parsed in one call, which holds up other threads
_MISTYPED = 1 / 50  # up to this share of dates in the other order are slips, and are set aside
_MONTH_SAMPLE = 200  # stamps, spread over a column, in which month names are looked for
ORDER_WORDS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


@dataclass(frozen=True)
class DateHints:
    """What may settle how dates are read where a column does not.

    `given` is the user's order of day and month. `known` is how the plant's other files are
    written, and `period` the wall-clock span in which the stamps should lie.
    """

    given: str | None = None
    known: FileConventions | None = None
    period: tuple[float, float] | None = None


@dataclass(frozen=True, eq=False)
class Stamps:
    """The `parts` of a column's distinct `cells`. `which` gives each row's place among them."""

    cells: Cells
    parts: StampParts
    which: Ints

    @classmethod
    def of(cls, cells: Cells, parse: Callable[[pa.Array], StampParts]) -> "Stamps":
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
    table: Table, columns: Sequence[Cells], known: Sequence[str], hints: DateHints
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
        parse, (start, end) = partial(dates.parse, language=language), hints.period or (0, 0)
        days = np.hstack([Stamps.of(cells, parse).parts.days[0] for cells in columns])
        return int(np.isfinite(days).sum()), int(np.sum((days > start - DAY) & (days <= end)))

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


def settle_order(table: Table, columns: Sequence[Stamps], hints: DateHints) -> str | None:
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

    usual = hints.known.date_order if hints.known else None
    if hints.given is None and np.all(ymd >= dmy | mdy) and _year_first(days[:, ymd], usual):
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
    if len(only[stronger]) and not hints.known and hints.given not in (None, stronger):
        raise UnreadableFileError(
            f"{table.file}: {cell(only[stronger][0])} has its {ORDER_WORDS[stronger]}, against"
            f" --date-order {hints.given}. Leave the option out, or give --date-order {stronger}.",
            "date_order",
        )
    order = stronger if len(only[stronger]) else _by_period(days, hints) or usual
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
    """Dates like 24-03-10, 24-03-11 would, in any other order, leap a year at every midnight."""
    if not days.size or np.array_equal(days[0], days[2]):
        return False
    spans = np.nan_to_num(np.ptp(days, axis=1), nan=np.inf)
    steps = [np.median(np.diff(np.unique(row))) if len(np.unique(row)) > 1 else 0 for row in days]
    others = min(
        step if span < np.inf else np.inf for step, span in zip(steps[:2], spans, strict=False)
    )
    return usual == "ymd" or bool(0 < 10 * steps[2] < others and spans[2] < spans[:2].min())


def _by_period(days: Floats, hints: DateHints) -> str | None:
    if hints.period:
        start, end = hints.period
        dmy, mdy = np.count_nonzero((days[:2] > start - DAY) & (days[:2] <= end), axis=1)
        if max(dmy, mdy) > 2 * min(dmy, mdy) and not hints.given:
            return "dmy" if dmy > mdy else "mdy"
    return hints.given
