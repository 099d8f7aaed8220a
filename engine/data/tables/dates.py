"""Dates and times of day in their many spellings.

Arrow cuts the time of day out of each stamp. What is left is mostly the date, and takes few
distinct values, which are parsed one by one.
"""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tuyere.engine.core.arrays import Floats
from tuyere.engine.data.names import WORDS, fold
from tuyere.engine.data.tables import locales

ORDERS = ("dmy", "mdy", "ymd")
HOUR, DAY = 3600.0, 86400.0
SERIAL_OF_1970 = 25569  # as Excel numbers the days
STEP_ERROR = 0.1  # share by which a logger's step may vary
_LAST_SERIAL = 73050  # the year 2100
_EPOCHS = 3e8, 4.1e9  # 1979 and 2100, in seconds

_STAMP = (
    r"^(?P<before>(?:[^:]*[^:\d])?|\d\d?[A-Za-z]{3}\d+:)(?P<hour>\d\d?)"
    r":(?P<minute>[0-5]?\d)(?::(?P<second>[0-5]?\d|60)(?:[.,:](?P<fraction>\d+))?)?"
    r"(?P<after>(?:[^\d:].*)?)$"
)
_OFFSET = re.compile(r" ?(z\b|utc|gmt)? ?(?:([-+])(0?\d|1[0-4]):?(\d\d)?(?![-/.\d])(?: utc)?)?")
_DATE = r"\d[-/.]\d+\.?[-T _]"
_H, _MIN, _S = (f"(?:{WORDS[part + '_sign']})" for part in ("hour", "minute", "second"))
_WITH_COLONS = (
    (rf"(^\d{{8}}[T _]?|{_DATE}|日 ?)(\d\d)(\d\d)(\d\d)([^\d]|$)", r"\1 \2:\3:\4\5"),
    (r"(^\d{8}[T _]?|\d[-/.]\d+[-/.]\d+[T _])(\d\d)(\d\d)(Z?)$", r"\1 \2:\3\4"),
    (rf"({_DATE}|日| )(\d\d?)[-.](\d\d)[-.](\d\d)$", r"\1 \2:\3:\4"),
    (r"(\d[-/.]\d+[.,]?[T _](?:[a-z]+\.? )?|日 ?)(\d\d?)\.(\d\d)( \D+)?$", r"\1\2:\3\4"),
    (rf"(?i)(\d) ?{_H} ?(\d\d?) ?{_MIN} ?(\d\d?) ?{_S}$", r"\1:\2:\3"),
    (rf"(?i)(\d) ?{_H} ?(\d\d?) ?{_MIN}?$", r"\1:\2"),
    (r"(?i)((?:^| )\d\d?) ?([ap]m)$", r"\1:00 \2"),
    (rf"(?i)(\d[-/.]\d+[-/.]\d+[T ]\d\d|[日일] ?\d\d?) ?{_H}?$", r"\1:00"),
)
"""Each spelling of a time without a colon, and how to write it with one."""
_LONE_TIMES = (
    (r"^(\d\d?)[-.](\d\d)[-.](\d\d)$", r"\1:\2:\3"),
    (r"^([a-z]+\.? )?(\d\d?)[-.](\d\d)( \D+)?$", r"\1\2:\3\4"),
    (rf"(?i)^(\d\d?) ?{_H}$", r"\1:00"),
)
"""The same for spellings that are a time only where no date is expected."""
CLOCK_FORMS: dict[str, Callable[[Floats], Floats]] = {
    "fraction": lambda numbers: numbers * DAY,
    "hour": lambda numbers: numbers * HOUR,
    "minute": lambda numbers: numbers * 60,
    "second": lambda numbers: numbers,
    "h.mm": lambda numbers: _unpacked(np.round(numbers * 100) * 100),
    "hhmm": lambda numbers: _unpacked(numbers * 100),
    "hhmmss": lambda numbers: _unpacked(numbers),
}
"""Seconds from the numbers in a column that holds the time of day, or a part of it."""
_FIRST_DAY, _LAST_DAY = -7305, 84006  # 1950 to 2200; 1900 and 9999 stand for no date
_NO_DAYS = (np.nan,) * len(ORDERS)


@dataclass(frozen=True, eq=False)
class StampParts:
    """Stamps taken apart, in seconds, NaN where a part is absent or wrong.

    `days` has a row for each of `ORDERS`: midnight of the date if it is read in that order.
    """

    days: Floats
    clock: Floats
    offset: Floats


def parse(texts: pa.Array, language: str = "en") -> StampParts:
    """Take an array of stamps, dates or times of day apart. `language` names the months."""
    with suppress(pa.ArrowInvalid):
        for sample in (texts[:4], texts):  # a cast that fails on every cell is slow
            micros = sample.cast(pa.timestamp("us")).cast(pa.int64())
        days, clock = np.divmod(micros.to_numpy(zero_copy_only=False), DAY * 1e6)
        days[(days < _FIRST_DAY) | (days > _LAST_DAY)] = np.nan
        days = np.tile(days * DAY, (len(ORDERS), 1))
        return StampParts(days, clock / 1e6, np.full(len(texts), np.nan))
    texts = texts.fill_null("")
    if not pc.all(timed := pc.match_substring(texts, ":")).as_py():
        spelled = _rewritten(texts, _WITH_COLONS)
        # The question mark is passed over beside a date, but keeps other text from being a time.
        at_midnight = pc.replace_substring_regex(spelled, r"^([^:]+)$", r"\1 0:00 ?")
        texts = pc.if_else(timed, texts, at_midnight)
    before, *figures, after = pc.extract_regex(texts, _STAMP).flatten()
    figures[-1] = pc.binary_join_element_wise("0", figures[-1], ".")
    hour, minute, second, fraction = (
        pc.utf8_lpad(own, 1, "0").cast(pa.float64()).to_numpy(zero_copy_only=False)
        for own in figures
    )
    around = pc.binary_join_element_wise(before, after, "|").fill_null("?|").dictionary_encode()
    distinct = np.array([_around(text, language) for text in around.dictionary.tolist()])
    *dated, half, offset, readable = distinct[around.indices.to_numpy()].T
    hour = np.where(np.isnan(half) | (hour > 12), hour, hour % 12 + half)
    clock = hour * HOUR + minute * 60 + second + fraction.round(6)
    clock = np.where((readable > 0) & (hour <= 24), clock, np.nan)
    return StampParts(np.array(dated), clock, offset)


def time_of_day(texts: pa.Array) -> StampParts:
    """As `parse`, for text that is known to hold no dates. 18.10.05 is then a time."""
    return parse(_rewritten(texts, _LONE_TIMES))


def is_stamp(text: str) -> bool:
    """Whether one cell is a date, a time of day, or both."""
    for pattern, colons in _WITH_COLONS if ":" not in text else ():
        text = re.sub(pattern, colons, text)
    if found := re.match(_STAMP, text):
        return int(found["hour"]) <= 24 and bool(_around(f"{found['before']}|{found['after']}")[-1])
    return ":" not in text and not all(map(math.isnan, _days(fold(text))))


def offset_in(text: str) -> tuple[float, str]:
    """The offset from UTC in seconds with which a folded text starts, or NaN, and the rest."""
    found = _OFFSET.match(text)
    assert found  # every part of it is optional
    utc, sign, hours, minutes = found.groups()
    offset = int(f"{sign}1") * (int(hours) * HOUR + int(minutes or 0) * 60) if sign else 0.0
    return offset if sign or utc else np.nan, text[found.end() :]


def from_numbers(numbers: Floats) -> StampParts:
    """Excel serials, epoch numbers, which are in UTC, or yyyymmdd[hhmmss], told by their size."""
    seconds, offset = np.full((2, len(numbers)), np.nan)
    serial = (numbers > SERIAL_OF_1970) & (numbers < _LAST_SERIAL)
    seconds[serial] = np.round((numbers[serial] - SERIAL_OF_1970) * DAY)
    for per_second in (1, 1e3, 1e6, 1e9):
        epoch = (numbers > _EPOCHS[0] * per_second) & (numbers < _EPOCHS[1] * per_second)
        seconds[epoch], offset[epoch] = np.round(numbers[epoch] / per_second, 6), 0
    for scale in (1, 1e2, 1e4, 1e6):
        packed = np.flatnonzero((numbers > 1970e4 * scale) & (numbers < 2100e4 * scale))
        dated, clock = np.divmod(numbers[packed] * (1e6 / scale), 1e6)
        dates, which = np.unique(dated, return_inverse=True)
        days = np.array([_days(f"{day:.0f}")[0] for day in dates])
        # Epoch seconds from 2032 on have as many digits as yyyymmddhh, but few spell a date.
        if scale != 1e2 or (np.isfinite(days).all() and np.all(clock <= 24e4)):
            seconds[packed], offset[packed] = days[which] + _unpacked(clock), np.nan
    return StampParts(np.tile(seconds - seconds % DAY, (len(ORDERS), 1)), seconds % DAY, offset)


def _unpacked(hhmmss: Floats) -> Floats:
    return hhmmss // 1e4 * 3600 + hhmmss // 100 % 100 * 60 + hhmmss % 100


def _rewritten(texts: pa.Array, rules: tuple[tuple[str, str], ...]) -> pa.Array:
    for pattern, replacement in rules:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts


@lru_cache(maxsize=8192)
def _around(text: str, language: str = "en") -> tuple[float, ...]:
    """Read what stands before and after a time of day, given with a bar between.

    Gives the date in each of `ORDERS`, 0 for AM or 12 for PM, the offset, and whether all of the
    text could be read.
    """
    before, _, after = (part.strip() for part in fold(text).rpartition("|"))
    half = np.nan
    for name, hours in (("am", 0), ("pm", 12)) if locales.LETTERS.search(before + after) else ():
        marker = locales.half_day_marker(name)
        if found := re.match(rf"(?:{marker})(?!\w)", after):
            half, after = hours, after[found.end() :]
        elif found := re.search(rf"(?![a-z])(?:{marker})$", before):  # Latin ones come after
            half, before = hours, before[: found.start()]
    offset, after = offset_in(after)
    days = _days(rest := f"{before} {after}", language)
    blank = all(re.fullmatch(WORDS["date_filler"], word.strip(".")) for word in rest.split())
    return *days, half, offset, blank or not all(map(math.isnan, days))


@lru_cache(maxsize=8192)
def _days(text: str, language: str = "en") -> tuple[float, ...]:
    """Midnight of a folded date read in each of `ORDERS`. Those that leave no doubt read alike."""
    figures = re.findall("[0-9]+", text)
    if len(figures) == 1 and re.fullmatch(r"(?:19|20)\d{6}", figures[0]):
        figures = [figures[0][:4], figures[0][4:6], figures[0][6:]]
    if len(figures) not in (2, 3) or max(map(len, figures)) > 4:
        return _NO_DAYS
    words = locales.LETTERS.findall(text.removeprefix("d-"))
    named = [word for word in words if word in locales.months()][-1:] if len(figures) == 2 else []
    for word in (word for word in words if word not in named):
        tag_like = re.match(rf"{word}[-_\d]", text)  # TI-10-11-12 is no Finnish Tuesday
        filler = re.fullmatch(WORDS["date_filler"], word)
        if not filler and (tag_like or word not in locales.weekdays()):
            return _NO_DAYS
    if named:
        day, year = sorted(figures, key=lambda figure: len(figure) > 2)
        return (_midnight(year, str(locales.months(language)[named[0]]), day),) * len(ORDERS)
    if len(figures) == 2:
        return _NO_DAYS
    first, second, third = figures
    if len(first) == 4:
        return (_midnight(first, second, third),) * len(ORDERS)
    return _midnight(third, second, first), _midnight(third, first, second), _midnight(*figures)


def _midnight(year: str, month: str, day: str) -> float:
    number = int(year) + (0 if len(year) != 2 else 2000 if int(year) < 70 else 1900)
    with suppress(ValueError):
        days = (date(number, int(month), int(day)) - date(1970, 1, 1)).days
        if _FIRST_DAY <= days <= _LAST_DAY:
            return days * DAY
    return np.nan
