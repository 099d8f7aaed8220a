"""The words of dates and times in the languages that `words.toml` lists, taken from Babel."""

import re
from functools import cache

from babel import Locale, units

from tuyere.engine.data.names import WORDS, fold

LETTERS = re.compile(r"(?:[^\W\d_]|[\u0300-\u036f])+")  # with accents that stand apart
_SHORTEST_MONTH = 3  # letters; with fewer, June and July look alike in most languages
LANGUAGES = tuple(WORDS["languages"].split("|"))
_locale = cache(Locale.parse)


def _names(table: str, languages: tuple[str, ...] = LANGUAGES) -> list[tuple[int, str]]:
    """The number and the name of each of the `months` or `days`."""
    return [
        (number, fold(name).rstrip("."))
        for locale in map(_locale, languages)
        for context in ("format", "stand-alone")
        for width in ("abbreviated", "wide")
        for number, name in getattr(locale, table)[context][width].items()
    ]


@cache
def months_in(*languages: str) -> dict[str, int]:
    """Each month's number by its name or the start of it. Of two languages, the earlier decides."""
    names = [(name, number) for number, name in _names("months", languages)[::-1]]
    starts = {name[:n]: number for name, number in names for n in range(_SHORTEST_MONTH, len(name))}
    return starts | dict(names)


@cache
def month_names(language: str) -> frozenset[str]:
    """A language's month names as it writes them, in full or short."""
    return frozenset(name for _, name in _names("months", (language,)))


@cache
def months(language: str = "en") -> dict[str, int]:
    """Each month's number by its name in any language. Where they differ, `language` decides."""
    return {"mrz": 3} | months_in(*LANGUAGES) | months_in(language)  # German Excel writes Mrz


@cache
def weekdays() -> frozenset[str]:
    """The words in the names of the days."""
    return frozenset(word for _, name in _names("days") for word in LETTERS.findall(name))


@cache
def half_day_marker(half: str) -> str:
    """A regular expression for `am` or `pm`, with or without dots."""
    locales = map(_locale, LANGUAGES)
    names = {fold(locale.day_periods["format"]["abbreviated"][half]) for locale in locales}
    return "|".join(r"\.? ?".join("".join(LETTERS.findall(name))) + r"\.?" for name in names)


@cache
def part_names(part: str) -> str:
    """A regular expression for the name of a column of `year`, `month` and so on to `second`."""
    spelled = (units.format_unit(1, f"duration-{part}", locale=_locale(own)) for own in LANGUAGES)
    return "|".join([WORDS[part], *(re.escape(fold(one.replace("1", ""))) for one in spelled)])
