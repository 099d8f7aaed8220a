"""Which columns of a table give the time: one of stamps, or several that each hold a part."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats, Ints
from tuyere.engine.data.errors import UnreadableFileError
from tuyere.engine.data.names import BRACKETED, WORDS, find, fold, says
from tuyere.engine.data.tables import dates, locales
from tuyere.engine.data.tables.cells import MOSTLY, NEARLY_ALL, Cells, joined
from tuyere.engine.data.tables.dates import DAY, HOUR, STEP_ERROR
from tuyere.engine.data.tables.table import Table

_TIME_LIKE = re.compile(r"(?:.*\D)?\d\d?:[0-5]\d(?:\D.*)?")
_COUNTED = f"{WORDS['counter']}|{WORDS['batch']}|{WORDS['elapsed']}|total\\w*"
_YEAR = 366 * DAY
_SERIALS = 32874, 54789  # 1990 and 2050, as Excel numbers the days
_LEAST_SERIALS = 8  # fewer numbers can step evenly by chance
_ONE_WAY = 0.75  # of the steps in numbered stamps; the others may be results entered late
_SERIALS_ONE_WAY = 0.95  # the same where no name says that they are stamps
_SERIAL_ERROR = 2  # seconds between two steps: five decimals of a day are within one
_OFF_MINUTE = 0.02  # minutes by which such a serial may miss a whole one
_YEARS = 1950, 2100  # a column of whole numbers between these may hold the year
_FIRST_ROWS = 50  # show whether a day has several rows
_EVIDENCE_ROWS = 200_000  # enough for two midnights at a row a second
_Samples = Mapping[str, Cells]
_Forms = list[tuple[str, str]]  # as `TimeColumn.clock`


@dataclass(frozen=True)
class TimeColumn:
    """The one or more columns that give a row's time.

    `calendar` names one column of stamps or dates, or three of years, months and days.
    `clock` lists the columns that add up to the time of day, each with its form: one of
    `dates.CLOCK_FORMS`, or `am/pm`.
    """

    calendar: tuple[str, ...]
    clock: tuple[tuple[str, str], ...] = ()

    @property
    def name(self) -> str:
        return self.calendar[0]

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.calendar, *(name for name, _ in self.clock))

    def dated(self, table: Table) -> Cells:
        """The cells that hold the date."""
        first, *others = (table[name] for name in self.calendar)
        if others and _is_named(self.name, locales.part_names("year")):
            year = first.numbers
            first = Cells(year + np.select([year < 70, year < 100], [2000, 1900]))
        return joined([first, *others], "-") if others else first

    def named_offset(self, table: Table) -> float:
        """The offset from UTC in a header such as `Time (UTC)` or `Date, GMT+02:00`, or NaN."""
        header = " ".join(f"{name} {table.units[table.names.index(name)]}" for name in self.names)
        if not says(header, WORDS["utc"]):
            return np.nan
        return dates.offset_in("utc" + re.split(WORDS["utc"], fold(header))[-1])[0]


@dataclass(frozen=True)
class ColumnGroup:
    """Columns that share a time column. `reported` is when their lab results came."""

    time: TimeColumn | None
    columns: tuple[str, ...]
    reported: TimeColumn | None = None


def is_half_day(cells: Cells, half: str) -> Bools:
    """Which cells say `am`, or `pm`, in some language."""
    return cells.matches(re.compile(locales.half_day_marker(half), re.IGNORECASE))


def find_times(
    table: Table, samples: _Samples, chosen: str | None, lab: bool, known: list[str] | None
) -> tuple[list[TimeColumn], dict[str, str]]:
    """The time columns, the main one first, and why each other column of times has no part.

    `samples` are the first cells of the columns that may be used, and `chosen` is `--time`.
    `known` is None unless the table joins a record, so that it must have a time however short it
    is. It then lists the forms in which the plant's earlier files gave the time of day.
    """
    kinds = _kinds(samples, table.names[0])
    if chosen is not None and fold(chosen) == "none" and "none" not in map(fold, table.names):
        return [], _unused(kinds, [])
    chosen = chosen and find(chosen, table.names, option="time")
    if chosen and chosen in samples and (kind := _kind("time", samples[chosen], True)):
        kinds = {n: kinds.get(n, kind) for n in samples if n in kinds or n == chosen}
    columns = _time_columns(table, samples, kinds, lab, known)
    first = next((n for n, column in enumerate(columns) if chosen in column.names), None)
    if chosen is None:
        _require_readable(table, samples, kinds, columns)
    elif first is None and chosen not in kinds:
        if table[chosen].numbered.any():  # a count of rows or hours, with no date to be a clock
            return [], _unused(kinds, [])
        raise UnreadableFileError(
            f"The column '{chosen}' holds no dates and times. Choose another with --time, or"
            " --time none to number the rows.",
            "time",
        )
    if first is None:  # a lab system also stamps when a sample was booked and received
        draws = (n for n, c in enumerate(columns) if lab and says(c.name, WORDS["draw"]))
        first = next((n for n in draws if not says(columns[n].name, WORDS["report"])), 0)
    reports = [column for column in columns[:first] if says(column.name, WORDS["report"])]
    others = [c for c in columns[first + 1 :] if lab or _is_own_clock(c, samples[c.name])]
    times = [*columns[first : first + 1], *others, *reports]
    return times, _unused(dict.fromkeys((n for c in columns for n in c.names), "") | kinds, times)


def _unused(kinds: dict[str, str], times: list[TimeColumn]) -> dict[str, str]:
    return {
        name: "a time of day without a date" if kind == "clock" else "another time column"
        for name, kind in kinds.items()
        if not any(name in column.names for column in times)
    }


def _require_readable(
    table: Table, samples: _Samples, kinds: dict[str, str], columns: list[TimeColumn]
) -> None:
    """Refuse times that cannot be read, which would pass for no clock at all or for midnights."""
    if "stamp" in kinds.values() or any(column.clock for column in columns):
        return
    for name, cells in samples.items():
        timelike = _is_named(name, WORDS["time"]) or cells.matches(_TIME_LIKE).all()
        if name not in kinds and timelike and len(cells) and cells.remarks().all():
            raise UnreadableFileError(
                f"{table.file}: the times in '{name}', such as '{cells.text(0)}', are not"
                " understood. Export them like 2024-03-01 14:05, leave them out with --ignore, or"
                " number the rows with --time none.",
                "time",
            )


def _is_named(name: str, words: str) -> bool:
    return re.fullmatch(words, fold(BRACKETED.sub("", name)).lstrip("# ")) is not None


def _kinds(samples: _Samples, first: str) -> dict[str, str]:
    """Each time column's `_kind`. Numbers a year off the other dates are running hours."""
    kinds = {n: kind for n, cells in samples.items() if (kind := _kind(n, cells, n == first))}
    if set(kinds.values()) <= {"clock"}:
        serials = (n for n, cells in samples.items() if _are_serials(n, cells, n == first))
        kinds |= {n: _kind("time", samples[n], True) or "date" for n in islice(serials, 1)}
    starts = {}
    for name in (name for name, kind in kinds.items() if kind != "clock"):
        cells = samples[name]
        worded = cells.worded.mean() > 0.5
        parts = dates.parse(cells.texts) if worded else dates.from_numbers(cells.numbers)
        starts[name] = worded, np.nanmin(parts.days[:2], initial=np.inf)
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
        if dated.sum() >= max(0.5 * cells.worded.sum(), MOSTLY * timed.sum()):
            return "stamp" if np.any(parts.clock[dated] > 0) else "date"
        return "clock" if timed.mean() >= 0.5 else None
    named = says(name, WORDS["time"])
    if not (named or first):
        return None
    parts = dates.from_numbers(cells.numbers)
    steps = np.diff(seconds := parts.days[0] + parts.clock)
    running = max(np.sum(steps >= 0), np.sum(steps <= 0)) >= _ONE_WAY * len(steps)
    least = np.nanmin(cells.numbers)  # epoch numbers and yyyymmdd need no name, unlike serials
    unnamed = re.fullmatch(r"c\d+|t", fold(name)) or least > 1e9 or 1e7 < least < 1e8
    expected = (named and first) or (running and (named or unnamed))
    if expected and np.isfinite(seconds).mean() > MOSTLY:
        return "stamp" if np.any(parts.clock > 0) else "date"
    fraction = np.all((cells.numbers >= 0) & (cells.numbers < 1))
    return "clock" if fraction and _is_named(name, WORDS["time_of_day"]) else None


def _are_serials(name: str, cells: Cells, first: bool) -> bool:
    """Whether numbers are Excel's dates, whatever their name.

    They go one way by an even step or, in the first column, fall on whole minutes. A totaliser
    does neither, and a count or a meter of hours says so in its name.
    """
    days = cells.numbers
    if len(days) < _LEAST_SERIALS or not np.all((days > _SERIALS[0]) & (days < _SERIALS[1])):
        return False
    steps, minutes = np.diff(days) * DAY, days * DAY / 60
    steps, usual = steps[steps != 0], np.median(steps[steps != 0]) if steps.any() else 0
    if not usual or says(name, _COUNTED) or np.mean(steps * usual > 0) < _SERIALS_ONE_WAY:
        return False
    even = np.mean(np.abs(steps - usual) < _SERIAL_ERROR) > MOSTLY
    on_minutes = np.all(np.abs(minutes - minutes.round()) < _OFF_MINUTE)
    on_minutes &= np.any(days.round(2) != days)
    return bool(even or on_minutes) if first else bool(even and on_minutes)


def _time_columns(
    table: Table, samples: _Samples, kinds: dict[str, str], lab: bool, known: list[str] | None
) -> list[TimeColumn]:
    """Each column of stamps, and each date with the columns that complete it."""
    table, free = table.top(_EVIDENCE_ROWS), [name for name in samples if len(samples[name])]
    columns = [TimeColumn((name,)) for name, kind in kinds.items() if kind != "clock"]
    columns = columns or _date_columns(table, samples, known is not None)
    free = [name for name in free if not any(name in column.names for column in columns)]
    for place, column in enumerate(columns):
        if kinds.get(column.name) != "stamp":
            near = _beside(column.names, table.names, free) + (free if len(columns) < 2 else [])
            clock = _hours(table, column, {n: kinds.get(n) for n in near}, lab, known or [])
            clock = _with_minutes(table, column, clock, free, known or [])
            free = [name for name in free if name not in dict(clock)]
            columns[place] = replace(column, clock=tuple(clock))
    return columns


def _date_columns(table: Table, samples: _Samples, expected: bool) -> list[TimeColumn]:
    """Year, month and day: by their names, or as three neighbours that spell a run of dates."""
    whole = [n for n, c in samples.items() if len(c) and not np.any(c.numbers % 1 > 0)]
    if len(whole) < 3:
        return []
    parts = map(locales.part_names, ("year", "month", "day"))
    named = [name for words in parts for name in [n for n in whole if _is_named(n, words)][:1]]
    if len(named) == 3:
        return [TimeColumn(tuple(named))]
    years = {n for n in whole if np.all(np.digitize(samples[n].numbers, _YEARS) == 1)}
    for three in zip(table.names, table.names[1:], table.names[2:], strict=False):
        if {three[0], three[2]} & years and set(three) <= set(whole):
            days = dates.parse(TimeColumn(three).dated(table).texts).days
            for steps in np.diff(days[np.isfinite(days).mean(axis=1) > NEARLY_ALL]):
                onward = np.sign(steps[np.abs(steps) > 0])
                if expected or abs(onward.sum()) > MOSTLY * len(onward):
                    return [TimeColumn(three)]
    return []


def _hours(
    table: Table, column: TimeColumn, near: dict[str, str | None], lab: bool, known: list[str]
) -> _Forms:
    """The column `near` a date that gives its time of day, by its kind, name, count or place."""
    dated = column.dated(table).as_words().vocabulary()[0]
    day = dated[np.maximum.accumulate(np.where(dated < 0, 0, np.arange(len(dated))))]
    # With one row a day, a number named Time is more likely a duration.
    trusted = lab or known or np.any(np.diff(day[:_FIRST_ROWS]) == 0)
    names = f"{WORDS['time_of_day']}|{locales.part_names('hour')}|seconds"
    forms = {name: "".join(known[:1]) or _clock_form(name, table[name], day) for name in near}
    return [
        *((n, "".join(known[:1]) or "fraction") for n in near if near[n] == "clock"),
        *((n, form) for n, form in forms.items() if form and trusted and _is_named(n, names)),
        *((n, form) for n, form in forms.items() if form and _goes_round(table[n], form, day, DAY)),
        *zip(near, known[:1], strict=False),
    ][:1]


def _with_minutes(
    table: Table, column: TimeColumn, clock: _Forms, free: list[str], known: list[str]
) -> _Forms:
    """A column of hours, with those beside it that give the minutes, seconds, and AM or PM."""
    for form, under, period in (("minute", "hour", HOUR), ("second", "minute", 60)):
        if clock and clock[-1][1] == under:
            coarse = table[clock[-1][0]].numbers
            clock += [
                (name, form)
                for name in _beside((*column.names, *dict(clock)), table.names, free)
                if _is_named(name, locales.part_names(form))
                or form in known
                or _goes_round(table[name], form, coarse, period)
            ][:1]
    for name in _beside(tuple(dict(clock)), table.names, free):
        if np.all(is_half_day(table[name], "am") | is_half_day(table[name], "pm")):
            clock.append((name, "am/pm"))
    return clock


def _goes_round(cells: Cells, form: str, coarse: Floats | Ints, period: float) -> bool:
    """Whether a column counts up through a `period`, and starts again as the `coarse` one changes.

    The step across that change is the usual one, unlike that of a count of shifts or samples.
    """
    seconds = dates.CLOCK_FORMS[form](cells.numbers)
    steps, changes = np.diff(seconds), np.diff(coarse) != 0
    within, across = steps[~changes & (np.abs(steps) > 0)], steps[changes & np.isfinite(steps)]
    if not len(within) or not len(across) or np.nanmax(seconds) > period * 25 / 24:  # hour 24
        return False
    usual = np.median(within)
    even = np.isclose(np.median(across * np.sign(usual) % period), abs(usual), STEP_ERROR)
    return bool(even and np.mean(within * usual > 0) > NEARLY_ALL)


def _beside(own: tuple[str, ...], names: tuple[str, ...], among: list[str]) -> list[str]:
    """The neighbours of some columns, the one on the right first."""
    places = {names.index(name) + side for name in own for side in (-1, 1)}
    return [name for name in among[::-1] if name not in own and names.index(name) in places]


def _clock_form(name: str, cells: Cells, day: Ints) -> str | None:
    """How numbers give the time of day, if they do. It is decided once for the whole column."""
    numbers = cells.numbers[cells.numbered]
    if not len(numbers) or numbers.min() < 0:
        return None
    most, cents = numbers.max(), np.round(numbers % 1 * 100, 6)
    if 0 < most < 1:
        return "fraction"
    if most < 25:
        decimal = np.any((cents >= 60) | (cents % 1 > 0)) or np.all(cents % 25 == 0)
        return "hour" if decimal else "h.mm"
    sixty = (numbers % 100 >= 60) | ((numbers // 100 % 100 >= 60) & (most >= 2500))
    unpacked = cents.any() or sixty.any() or most >= 250000
    packed = [] if unpacked else ["hhmm" if most < 2500 else "hhmmss"]
    for form in (*packed, "minute", "second"):
        if _goes_round(cells, form, day, DAY):
            return form
    # Less than a day of them can only be told by the name, and by never going back.
    onward = np.all((np.diff(cells.numbers) >= 0) | (np.diff(day) != 0)) and most <= DAY
    units = (own for own in ("second", "minute") if says(name, f"{own}s?|{own[:3]}s?|{own[0]}"))
    counted = next(units, "second" if most > DAY / 60 and not packed else None)
    return counted if counted and onward else next(iter(packed), None)


def _is_own_clock(column: TimeColumn, cells: Cells) -> bool:
    """Whether a further time column times values. One such as a batch's start seldom changes."""
    codes, words = cells.as_words().vocabulary()
    named = says(column.name, f"{WORDS['report']}|{WORDS['draw']}|lab")
    return named or bool(column.clock) or len(words) > len(codes) / 2
