"""Dates and times of day in their many spellings.

A column of half a million stamps has a few hundred dates and a few thousand times of day, so each
stamp is cut at its first colon and only the distinct pieces are parsed.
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

from tuyere.engine.arrays import Floats, Ints
from tuyere.engine.data.cells import Cells
from tuyere.engine.data.names import fold

ORDERS = ("dmy", "mdy", "ymd")
DAY = 86400.0

_MONTHS = (
    *("jan|ene|gen|jän", "f[eé][bv]", "m[aä]r|mr[zt]", "a[pbv]r", "ma[yig]|mei", "jui?n|giu"),
    *("jui?l|lug", "aug|ago|aoû", "se[pt]", "o[cktu]t", "nov", "d[eéi][cz]"),
)
_FILLERS = re.compile(
    r"(?<![a-z])(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|st|nd|rd|th|t|at|of|de|[a-z]{1,3}[esd]t)(?![a-z])"
    r"|^d-|uhr|hrs?\b|[年月日]|上午|下午"
)
_HOUR = re.compile(r"(.*?)(?<!\d)(\d{1,2})", re.DOTALL)
_REST = re.compile(
    r"(\d\d?)(?::(\d\d?)(?:[.,:](\d+))?)?(?!\d)\s*(?:([ap])\.? ?m\.?)?\s*"
    r"(z\b|utc|gmt)?\s*(?:([-+])(\d\d?):?(\d\d)?(?![-/.\d]))?(.*)",
    re.DOTALL,
)
_DATE = r"\d[-/.]\d+\.?[-T _]|日 ?"
_NO_COLON = (
    (rf"(^\d{{8}}[T _]?|{_DATE})(\d\d)(\d\d)(\d\d)([^\d]|$)", r"\1 \2:\3:\4\5"),
    (r"(^\d{8}[T _]?|\d[-/.]\d+[-/.]\d+[T _])(\d\d)(\d\d)(Z?)$", r"\1 \2:\3\4"),
    (rf"({_DATE}| )(\d\d?)[-.时](\d\d)[-.分](\d\d)秒?$", r"\1 \2:\3:\4"),
    (r"(\d[-/.]\d+[T _]|日 ?)(\d\d?)[.h时](\d\d)分?$", r"\1\2:\3"),
    (r"(?i)((?:^| )\d\d?) ?([ap]m)$", r"\1:00 \2"),
    (r"(\d[-/.]\d+[-/.]\d+[T ]\d\d)$", r"\1:00"),
)
_SAS = r"^(\d\d?[A-Za-z]{3}\d+):", r"\1 "
CLOCK_FORMS: dict[str, Callable[[Floats], Floats]] = {
    "fraction": lambda numbers: numbers * DAY,
    "hour": lambda numbers: numbers * 3600,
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
class Parts:
    """Stamps taken apart, in seconds, NaN where a part is absent or wrong.

    `days` has a row for each of `ORDERS`: midnight of the date if it is read in that order.
    It may have a single row where the order makes no difference.
    """

    days: Floats
    clock: Floats
    offset: Floats

    def each_order(self) -> Floats:
        """`days` with all its rows."""
        return np.broadcast_to(self.days, (len(ORDERS), len(self.clock)))


def parse(words: pa.Array) -> Parts:
    """Take an array of text apart."""
    absent = np.full(len(words), np.nan)
    with suppress(pa.ArrowInvalid):
        for sample in (words[:4], words):  # a cast that fails on every cell is slow
            micros = sample.cast(pa.timestamp("us")).cast(pa.int64())
        exact = micros.to_numpy(zero_copy_only=False)
        days = np.floor(exact / (DAY * 1e6))
        clock = exact - days * (DAY * 1e6)
        days[(days < _FIRST_DAY) | (days > _LAST_DAY)] = np.nan
        return Parts(days[None] * DAY, clock / 1e6, absent)
    words = words.fill_null("")
    if re.match(_SAS[0], words[0].as_py()):
        words = pc.replace_substring_regex(words, *_SAS)
    if not pc.all(pc.match_substring(words, ":")).as_py():
        for pattern, colons in _NO_COLON:
            words = pc.replace_substring_regex(words, pattern, colons)
        timed = pc.match_substring(words, ":")
        words = pc.if_else(timed, words, pc.binary_join_element_wise(words, "0:00", " "))
    return _parse_halves(pc.split_pattern(words, ":", max_splits=1))


def time_of_day(words: pa.Array) -> Parts:
    """As `parse`, for text that is known to hold no dates. 18.10.05 is then a time."""
    dotted = pc.replace_substring_regex(words, r"^(\d\d?)[-.](\d\d)[-.](\d\d)$", r"\1:\2:\3")
    return parse(pc.replace_substring_regex(dotted, r"^(\d\d?) ?[hH] ?(\d\d)$", r"\1:\2"))


def is_stamp(text: str) -> bool:
    """Whether one cell is a date, a time of day, or both."""
    for pattern, colons in _NO_COLON if ":" not in text else [_SAS]:
        text = re.sub(pattern, colons, text)
    left, colon, right = text.partition(":")
    if not colon:
        return _is_date(left)
    (before, hour), (seconds, _, _, after) = _left(left), _right(right)
    dated = f"{before} {after}".strip()
    return bool(np.isfinite(hour + seconds)) and (not dated or _is_date(dated))


def from_numbers(numbers: Floats) -> Floats:
    """Seconds since 1970 from Excel serials, epoch numbers or yyyymmdd[hhmmss], by their size."""
    seconds = np.full(len(numbers), np.nan)
    serial = (numbers > 25569) & (numbers < 73050)
    seconds[serial] = np.round((numbers[serial] - 25569) * DAY)
    for per_second in (1, 1e3, 1e6, 1e9):
        epoch = (numbers > 3e8 * per_second) & (numbers < 4.1e9 * per_second)
        seconds[epoch] = np.round(numbers[epoch] / per_second, 6)
    for scale in (1, 1e2, 1e4, 1e6):
        packed = np.flatnonzero((numbers > 1970e4 * scale) & (numbers < 2100e4 * scale))
        dated, clock = np.divmod(numbers[packed] * (1e6 / scale), 1e6)
        dates, which = np.unique(dated, return_inverse=True)
        days = np.array([_days(f"{day:.0f}")[0] for day in dates])
        # Epoch seconds from 2032 on have as many digits as yyyymmddhh, but few spell a date.
        if scale != 1e2 or (np.isfinite(days).all() and np.all(clock <= 24e4)):
            seconds[packed] = days[which] + _unpacked(clock)
    return seconds


def _unpacked(hhmmss: Floats) -> Floats:
    return hhmmss // 1e4 * 3600 + hhmmss // 100 % 100 * 60 + hhmmss % 100


def _parse_halves(halves: pa.Array) -> Parts:
    left, lefts = _coded(pc.list_element(halves, 0))
    right, rights = _coded(pc.list_element(halves, 1))
    befores, hours = zip(*map(_left, lefts), strict=True)
    *figures, afters = zip(*map(_right, rights), strict=True)
    seconds, half, offset = np.array(figures)[:, right]
    half = np.fmax(half, np.array([_chinese_half(text) for text in befores])[left])
    hour = np.array(hours)[left]
    clock = np.where(np.isnan(half) | (hour > 12), hour, hour % 12 + half) * 3600 + seconds
    before, before_texts = _coded(pa.array(befores))
    after, after_texts = _coded(pa.array(afters))
    pairs, which = np.unique(before[left] * len(after_texts) + after[right], return_inverse=True)
    texts = [
        f"{before_texts[first]} {after_texts[second]}"
        for first, second in zip(*np.divmod(pairs, len(after_texts)), strict=True)
    ]
    days = np.array([_days(text) for text in texts]).T[:, which]
    garbled = np.array([bool(text.strip()) for text in texts])[which] & np.isnan(days).all(axis=0)
    empty = np.array([text == " 0" for text in lefts])[left]
    return Parts(days, np.where(garbled | empty | (clock > DAY), np.nan, clock), offset)


def _coded(words: pa.Array) -> tuple[Ints, list[str]]:
    return Cells.of_words(words.dictionary_encode()).vocabulary()


def _is_date(text: str) -> bool:
    return not all(map(math.isnan, _days(text)))


def _chinese_half(text: str) -> float:
    return 12 if "下午" in text else 0 if "上午" in text else np.nan


def _left(text: str) -> tuple[str, float]:
    """What stands before the hour, and the hour."""
    found = _HOUR.fullmatch(text)
    return (found[1], float(found[2])) if found else (text, np.nan)


def _right(text: str) -> tuple[float, float, float, str]:
    """Seconds past the hour, 0 for AM or 12 for PM, the offset, and what stands after them."""
    found = _REST.fullmatch(fold(text))
    if not found or int(found[1]) > 59 or int(found[2] or 0) > 60:
        return np.nan, np.nan, np.nan, ""
    minute, second, fraction, half, utc, sign, hours, minutes, after = found.groups()
    seconds = int(minute) * 60 + round(float(f"{second or 0}.{fraction or 0}"), 6)
    offset = 0 if utc else np.nan
    if sign:
        offset = int(f"{sign}1") * (int(hours) * 3600 + int(minutes or 0) * 60)
    if abs(offset) > 15 * 3600:
        seconds = np.nan
    return seconds, {"a": 0, "p": 12}.get(half, np.nan), offset, after


@lru_cache(maxsize=8192)
def _days(text: str) -> tuple[float, ...]:
    """Midnight of a date read in each of `ORDERS`. Those that leave no doubt read alike."""
    tokens = re.findall(r"[0-9]+|[^\W\d_]+", _FILLERS.sub(" ", fold(text)))
    if len(tokens) == 1 and re.fullmatch(r"(?:19|20)\d{6}", tokens[0]):
        tokens = [tokens[0][:4], tokens[0][4:6], tokens[0][6:]]
    figures = [token for token in tokens if token.isdecimal()]
    if len(tokens) != 3 or len(figures) < 2 or max(map(len, figures)) > 4:
        return _NO_DAYS
    if len(figures) == 2:
        name = next(token for token in tokens if token not in figures)
        month = next((n for n, start in enumerate(_MONTHS, 1) if re.match(start, name)), 0)
        day, year = sorted(figures, key=lambda figure: len(figure) > 2)
        return (_midnight(year, str(month), day),) * len(ORDERS)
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
