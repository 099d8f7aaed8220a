"""Names of columns and sheets, as people type them."""

import re
import tomllib
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import lru_cache
from importlib.resources import files
from typing import TypeVar

from tuyere.engine.core.read_options import fold as fold
from tuyere.engine.data.errors import UnreadableFileError

T = TypeVar("T")
BRACKETED = re.compile(r"\s*[(\[]([^()\[\]]+)[)\]]$")
_WORD_LISTS = tomllib.loads(files("tuyere.resources").joinpath("words.toml").read_text("utf-8"))
WORDS: dict[str, str] = {key: "|".join(words) for key, words in _WORD_LISTS.items()}
"""Each list in `resources/words.toml`, as alternatives of a regular expression."""


def find(name: str, names: Sequence[str], what: str = "column", option: str | None = None) -> str:
    """The one of `names` that is meant. A unit in brackets may be left off."""
    for form in (str.strip, fold, lambda text: fold(BRACKETED.sub("", text))):
        for known in names:
            if form(known) in (name.strip(), None if form is str.strip else fold(name)):
                return known
    folded = {fold(known): known for known in names}
    if nearest := get_close_matches(fold(name), folded, n=1, cutoff=0.5):
        remedy = f"Did you mean '{folded[nearest[0]]}'?"
    else:
        remedy = f"Choose from {listed(names)}."
    raise UnreadableFileError(f"There is no {what} named '{name}'. {remedy}", option)


def for_quality(said: Iterable[tuple[str, T]], name: str, qualities: Sequence[str]) -> T | None:
    """The last value that was given for one of the qualities. An unknown name is refused."""
    return {find(own, qualities, "quality", "target"): value for own, value in said}.get(name)


def listed(names: Sequence[str], most: int = 12) -> str:
    """Names for a message."""
    shown = ", ".join(f"'{name}'" for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def distinct(names: Iterable[str], taken: Iterable[str] = ()) -> tuple[str, ...]:
    """The names with repeats numbered: `Flow`, `Flow (2)`."""
    used = set(taken)
    result = []
    for name in names:
        unique, number = name, 1
        while unique in used:
            number += 1
            unique = f"{name} ({number})"
        used.add(unique)
        result.append(unique)
    return tuple(result)


@lru_cache(maxsize=2**16)
def says(name: str, words: str) -> bool:
    """Whether a name holds one of the `|`-separated words, as `SampleTime` holds `time`."""
    return re.search(rf"(?<![a-z])(?:{words})(?![a-z])", spaced(name)) is not None


def spaced(name: str) -> str:
    """A folded name with blanks between words that only capitals part, as in `UTCTimeStamp`."""
    return fold(re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", name))
