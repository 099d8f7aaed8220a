"""Columns that say whether a tag's values are good: OPC status codes, flags and words."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats
from tuyere.engine.data.names import BRACKETED, WORDS, fold, says, spaced
from tuyere.engine.data.tables.cells import MOSTLY, NO_VALUE, Cells
from tuyere.engine.data.tables.locales import LETTERS

STATUS_WORDS = "|".join(WORDS[key] for key in ("status", "true_is_good", "true_is_bad"))
_GOOD, _VERDICT = (re.compile(WORDS[key], re.IGNORECASE) for key in ("good_status", "verdict"))
_BAD = re.compile(f"{WORDS['bad_status']}|{NO_VALUE.pattern}", re.IGNORECASE)
_HEX = re.compile(r"(?:0x|16#|&h)([0-9a-f]{1,16})|(c0|d8|[48][0-9a-f]{7})h?", re.IGNORECASE)
_CLASSIC_GOOD = 192, 219  # classic OPC: Good to Good, local override, with their limit bits
_GOOD_FLAGS = 0, 1, 100, 128  # no fault; true; per cent; Profibus PA
_CLASSIC_CODES = *range(32), *range(64, 92), 192, 216  # Bad, Uncertain and Good, with causes
_UA_NOT_GOOD = 2**30  # OPC UA: the top two bits of 32 mark Uncertain and Bad
_UA_INFO = 2**10  # a UA code's lower 16 bits are 0, or this bit with any of the ten below it


@dataclass(frozen=True)
class StatusScale:
    """How one column writes a good status: as the number `good`, or as one of the good `words`."""

    good: int
    words: bool

    @classmethod
    def of(cls, name: str, cells: Cells) -> "StatusScale":
        """The scale that a column's name and first cells show."""
        numbers = _numbers(cells)
        if _is_classic_good(numbers).any():
            good = _CLASSIC_GOOD[0]
        elif says(name, WORDS["true_is_bad"]) or np.any(np.abs(numbers) >= _UA_NOT_GOOD):
            good = 0
        else:
            codes = _GOOD_FLAGS[1:] if says(name, WORDS["true_is_good"]) else _GOOD_FLAGS
            good = max(codes, key=lambda code: np.count_nonzero(numbers == code))
        return cls(good, bool(cells.matches(_GOOD).any()))

    def is_bad(self, cells: Cells) -> Bools:
        """Which cells mark a value as bad or uncertain. An empty cell marks nothing."""
        numbers = _numbers(cells)
        good = (numbers == self.good) | _is_classic_good(numbers)
        if self.good == 0:  # OPC UA has further good codes, such as 0x00960000
            good |= (numbers >= _UA_INFO) & (numbers < _UA_NOT_GOOD) & _is_ua_code(numbers)
        other = cells.worded & ~cells.matches(_GOOD) & ~cells.matches(_VERDICT) & self.words
        return np.where(np.isfinite(numbers), ~good, cells.matches(_BAD) | other)


def is_surely_status(name: str, cells: Cells) -> bool:
    """Whether the cells are of a kind that no process tag has."""
    if not len(cells):
        return False
    numbers, good = _numbers(cells), cells.matches(_GOOD)
    if cells.matches(_HEX).all() and np.mean(_is_classic_good(numbers)) > 0.5:
        return True
    ua = _is_ua_code(numbers).all() and np.any(numbers % 2**32 < _UA_NOT_GOOD)
    if ua and (cells.matches(_HEX).all() or np.any(np.abs(numbers) >= _UA_NOT_GOOD)):
        return True
    judged = good | cells.matches(_BAD)
    if cells.matches(re.compile("(?i)good.*")).any() and judged.mean() > MOSTLY:
        return True
    usual = np.mean(numbers == _CLASSIC_GOOD[0]) > 0.5 or (good.any() and judged.all())
    return bool(usual and says(name, STATUS_WORDS))


def find_statuses(samples: Mapping[str, Cells]) -> dict[str, str]:
    """The status columns of a wide table, each with its tag. `samples` hold the first cells.

    A column of plain flags must be named for its tag, as `FIC101.Status` is and `Pump status`
    beside `Pump speed` is not, or have a bare name that stands beside several tags.
    """
    stems = {name: _stem(name) for name in samples} | {"": ""}
    named = {name for name in samples if says(name, STATUS_WORDS)}
    tags = {stems[n]: n for n in samples if n not in named and samples[n].numbered.any()}
    bare = {name: LETTERS.findall(fold(name)) for name in named if not stems[name]}
    owners, left = {}, ""
    for name, cells in samples.items():
        stem = stems[name]
        namesake = stem and name in named and (left if stems[left] == stem else tags.get(stem))
        flags = namesake or (name in bare and list(bare.values()).count(bare[name]) > 1)
        heading = name
        related = name in bare or (stems[left] and stem.startswith(stems[left]))
        if not cells.numbered.any():  # OK is the left tag's status only under that tag's name
            heading = "status" if related else ""
        elif related and np.isin(cells.numbers[cells.numbered], _CLASSIC_CODES).all():
            heading = name if says(name, WORDS["set_point"]) else "status"  # in any language
        if is_surely_status(heading, cells) or (flags and _are_flags(cells)):
            owners[name] = namesake or left
        else:
            left = name if cells.numbered.any() else ""
    return {name: tag for name, tag in owners.items() if tag}


def _stem(name: str) -> str:
    """A name without its unit, its repeat number, and the words that tell status from value."""
    words = rf"(?<![a-z])(?:{STATUS_WORDS}|{WORDS['status_affix']})(?![a-z])"
    return re.sub(r"^\.\d+$|[\W_]", "", re.sub(words, "", spaced(BRACKETED.sub("", name))))


def _are_flags(cells: Cells) -> bool:
    """Whether the cells are mostly one of the codes for good, and not a measured quality."""
    numbers = _numbers(cells)
    if np.isnan(numbers).all():
        return bool(np.all(cells.matches(_BAD)) or cells.matches(_GOOD).any())
    whole = not np.any(numbers[np.isfinite(numbers)] % 1)
    return whole and bool(np.mean(np.isin(numbers, (*_GOOD_FLAGS, _CLASSIC_GOOD[0]))) > MOSTLY)


def _numbers(cells: Cells) -> Floats:
    """Each cell as a number, be it written in decimal, in hex, or as True or False."""
    codes, words = cells.vocabulary()
    values = [
        int(found[1] or found[2], 16)
        if (found := _HEX.fullmatch(word))
        else {"false": 0, "no": 0, "true": 1, "yes": 1}.get(word.lower(), np.nan)
        for word in words
    ]
    return np.where(cells.numbered, cells.numbers, np.array([*values, np.nan], float)[codes])


def _is_classic_good(numbers: Floats) -> Bools:
    return (numbers >= _CLASSIC_GOOD[0]) & (numbers <= _CLASSIC_GOOD[1])


def _is_ua_code(numbers: Floats) -> Bools:
    lower = numbers % 2**16
    return np.asarray(((lower == 0) | (lower // _UA_INFO == 1)) & (np.abs(numbers) < 2**32))
