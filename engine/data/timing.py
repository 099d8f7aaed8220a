"""Which columns of a table give the time: one of stamps, or several that each hold a part."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from tuyere.engine.arrays import Floats
from tuyere.engine.data import dates
from tuyere.engine.data.cells import Cells, joined
from tuyere.engine.data.names import BRACKETED, TIME_WORDS, find, fold, says
from tuyere.engine.data.refusal import Refusal
from tuyere.engine.data.table import Table

REPORT_WORDS = (
    r"report\w*|result\w*|approv\w*|releas\w*|authori\w*|arriv\w*|enter\w*|complet\w*|analy[sz]ed"
    r"|avail\w*|review\w*|报告"
)
_CALENDAR = (
    "year|yr|yyyy|yy|jahr|année|año|年",
    "month|mon|mo|mm|monat|mois|mes|月",
    "day|dy|dd|tag|jour|d[ií]a|日",
)
_HOUR = "hour|hr|hh|stunde|时"
_FINER = {"minute": "minute|min|mn|mi|mm|分", "second": "second|sec|ss|sekunde|秒"}
_TIME_OF_DAY = rf"(?:sampl\w+ ?)?time(?: of day)?|(?:uhr)?zeit|heure|hora|hhmm(?:ss)?|时间|{_HOUR}"
_HALF = re.compile(r"(?i)[ap]\.?m\.?")
_YEAR = 366 * dates.DAY


@dataclass(frozen=True)
class TimeColumn:
    """`name` holds stamps, dates or, with `month_and_day`, years.

    `clock` lists the columns that add up to the time of day, each with its form: one of
    `dates.CLOCK_FORMS`, or `am/pm`.
    """

    name: str
    month_and_day: tuple[str, ...] = ()
    clock: tuple[tuple[str, str], ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, *self.month_and_day, *(name for name, _ in self.clock))

    def dated(self, table: Table) -> Cells:
        """The cells that hold the date."""
        if not self.month_and_day:
            return table[self.name]
        year = table[self.name].numbers
        year = year + np.select([year < 70, year < 100], [2000, 1900])
        return joined([Cells(year), *(table[name] for name in self.month_and_day)], "-")


def find_times(
    table: Table, samples: Mapping[str, Cells], chosen: str | None, lab: bool, habit: str | None
) -> tuple[list[TimeColumn], dict[str, str]]:
    """The time columns, the main one first, and why each other column of times has no part.

    `samples` are the first cells of the columns that may be used, and `chosen` is the user's word.
    `habit` is the form in which the plant's earlier files gave the time of day.
    """
    kinds = _kinds(samples, table.names[0])
    if chosen is not None and fold(chosen) == "none" and "none" not in map(fold, table.names):
        return [], _unused(kinds, [])
    chosen = chosen and find(chosen, table.names, option="time")
    if chosen and chosen in samples and (kind := _kind("time", samples[chosen], True)):
        kinds = {n: kinds.get(n, kind) for n in samples if n in kinds or n == chosen}
    columns = _columns(table, samples, kinds, lab, habit)
    first = next((n for n, column in enumerate(columns) if chosen in column.names), None)
    if chosen is None:
        _require_understood(table, samples, kinds, columns)
    elif first is None and chosen not in kinds:
        if table[chosen].numbered.any():  # a count of rows or hours, with no date to be a clock
            return [], _unused(kinds, [])
        raise Refusal(
            f"The column '{chosen}' holds no dates and times. Choose another with --time, or"
            " --time none to number the rows.",
            "time",
        )
    if first is None:  # a lab system also stamps when a sample was booked and received
        first = next((n for n, c in enumerate(columns) if lab and _is_draw(c.name)), 0)
    reports = [column for column in columns[:first] if says(column.name, REPORT_WORDS)]
    others = [c for c in columns[first + 1 :] if lab or _is_own_clock(c, samples[c.name])]
    times = [*columns[first : first + 1], *others, *reports]
    return times, _unused(dict.fromkeys((n for c in columns for n in c.names), "") | kinds, times)


def _is_draw(name: str) -> bool:
    return says(name, r"sampl\w*|drawn?|collect\w*") and not says(name, REPORT_WORDS)


def _unused(kinds: dict[str, str], times: list[TimeColumn]) -> dict[str, str]:
    return {
        name: "a time of day without a date" if kind == "clock" else "another time column"
        for name, kind in kinds.items()
        if not any(name in column.names for column in times)
    }


def _require_understood(
    table: Table, samples: Mapping[str, Cells], kinds: dict[str, str], columns: list[TimeColumn]
) -> None:
    """Times that cannot be read must not pass for a record without a clock, or one of midnights."""
    if "stamp" in kinds.values() or any(column.clock for column in columns):
        return
    for name, cells in samples.items():
        if name not in kinds and _is(name, TIME_WORDS) and len(cells) and cells.remarks().all():
            raise Refusal(
                f"{table.file}: the times in '{name}', such as '{cells.text(0)}', are not"
                " understood. Export them like 2024-03-01 14:05, leave them out with --ignore, or"
                " number the rows with --time none.",
                "time",
            )


def _is(name: str, words: str) -> bool:
    return re.fullmatch(words, fold(BRACKETED.sub("", name)).lstrip("# ")) is not None


def _kinds(samples: Mapping[str, Cells], first: str) -> dict[str, str]:
    """The columns of times. Running hours can pass for dates, but not for those of the others."""
    kinds = {n: kind for n, cells in samples.items() if (kind := _kind(n, cells, n == first))}
    starts = {}
    for name in (name for name, kind in kinds.items() if kind != "clock"):
        cells = samples[name]
        worded = cells.worded.mean() > 0.5
        days = dates.parse(cells.texts).days if worded else dates.from_numbers(cells.numbers)
        starts[name] = worded, np.nanmin(np.atleast_2d(days)[:2], initial=np.inf)
    _, reference = max(starts.values(), key=lambda start: start[0], default=(True, 0.0))
    strays = [
        n for n, (worded, day) in starts.items() if not worded and abs(day - reference) > _YEAR
    ]
    return {name: kind for name, kind in kinds.items() if name not in strays}


def _kind(name: str, cells: Cells, first: bool) -> str | None:
    """`stamp`, `date` (all at midnight), `clock` (a time of day) or None."""
    if not len(cells):
        return None
    if cells.worded.mean() > 0.5:
        parts = dates.parse(cells.texts)
        dated = np.isfinite(parts.days).any(axis=0)
        timed = np.isfinite(dates.time_of_day(cells.texts).clock)
        if dated.sum() >= max(0.5 * cells.worded.sum(), 0.8 * timed.sum()):
            return "stamp" if np.any(parts.clock[dated] > 0) else "date"
        return "clock" if timed.mean() >= 0.5 else None
    named = says(name, TIME_WORDS)
    if not (named or first):
        return None
    seconds = dates.from_numbers(cells.numbers)
    steps = np.diff(seconds)
    running = max(np.sum(steps >= 0), np.sum(steps <= 0)) >= 0.75 * len(steps)
    unnamed = re.fullmatch(r"c\d+|t", fold(name)) or np.nanmin(cells.numbers) > 1e9
    if np.isfinite(seconds).mean() > 0.8 and (
        (named and first) or (running and (named or unnamed))
    ):
        return "stamp" if np.any(seconds % dates.DAY > 0) else "date"
    fraction = np.all((cells.numbers >= 0) & (cells.numbers < 1))
    return "clock" if fraction and _is(name, "time|zeit|uhrzeit") else None


def _columns(
    table: Table, samples: Mapping[str, Cells], kinds: dict[str, str], lab: bool, habit: str | None
) -> list[TimeColumn]:
    """Each column of stamps, and each date with the columns that complete it."""
    free = [name for name, cells in samples.items() if len(cells)]
    columns = [TimeColumn(name) for name, kind in kinds.items() if kind != "clock"]
    calendar = [name for words in _CALENDAR for name in [n for n in free if _is(n, words)][:1]]
    if not columns and len(calendar) == len(_CALENDAR):
        columns = [TimeColumn(calendar[0], tuple(calendar[1:]))]
    for place, column in enumerate(columns):
        if kinds.get(column.name) == "stamp":
            continue
        near = _beside(column.names[-1], table.names, free) + (free if len(columns) < 2 else [])
        timed = [(name, habit or "fraction") for name in near if kinds.get(name) == "clock"]
        # With one row a day, a number named Time is more likely a duration.
        codes, days = column.dated(table.top(50)).as_words().vocabulary()
        if lab or habit or len(days) < len(codes):
            named = [name for name in near if _is(name, _TIME_OF_DAY) and name not in kinds]
            timed += [
                (name, form)
                for name in named
                if (form := habit or _clock_form(table[name].numbers))
            ]
        clock = timed[:1]
        for form, words in _FINER.items() if clock and clock[0][1] == "hour" else ():
            clock += [(n, form) for n in _beside(clock[-1][0], table.names, free) if _is(n, words)]
        after = _beside(clock[-1][0], table.names, free) if clock else []
        clock += [(name, "am/pm") for name in after if samples[name].matches(_HALF).all()]
        free = [name for name in free if name not in dict(clock)]
        columns[place] = replace(column, clock=tuple(clock))
    return columns


def _beside(name: str, names: tuple[str, ...], among: list[str]) -> list[str]:
    return [other for other in among if abs(names.index(other) - names.index(name)) == 1]


def _clock_form(numbers: Floats) -> str | None:
    """How numbers give the time of day, if they do. It is decided once for the whole column."""
    numbers = numbers[np.isfinite(numbers)]
    if not len(numbers) or numbers.min() < 0:
        return None
    most, cents = numbers.max(), np.round(numbers % 1 * 100, 6)
    if most <= 24:
        decimal = np.any((cents >= 60) | (cents % 1 > 0)) or np.all(cents % 25 == 0)
        return "hour" if decimal else "h.mm"
    if cents.any() or np.any(numbers % 100 >= 60) or most > 240000:
        return None
    return "hhmm" if most <= 2400 else "hhmmss"


def _is_own_clock(column: TimeColumn, cells: Cells) -> bool:
    """A further time column that seldom changes, such as a batch's start, times nothing."""
    codes, words = cells.as_words().vocabulary()
    named = says(column.name, f"{REPORT_WORDS}|sampl\\w*|drawn?|lab")
    return named or bool(column.clock) or len(words) > len(codes) / 2
