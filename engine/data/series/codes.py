"""Numbers that stand for no value, such as -9999 or an overflow.

A number is such a code if it is written like one and lies far from the tag's latest true values.
Later rows have no say, except for a tag's very first values, which are judged by each other.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tuyere.engine.core.arrays import Bools, Floats, Ints
from tuyere.engine.core.numbers import NO_VALUE_CODES, OVERFLOWS, written
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.data.errors import UnreadableFileError
from tuyere.engine.data.names import WORDS, fold, listed
from tuyere.engine.data.questions import Question, ask
from tuyere.engine.data.tables.cells import Cells

_ROUND_CODES = [-100, -200, -1000, -10000]  # codes only in a tag that moves and stays above 0
_HUGE = [float(f"{lead}e{power}") for lead in (1, 9.9, 9.99, 9.999) for power in range(9, 29)]
_ALL_CODES = np.sort([*NO_VALUE_CODES, *_ROUND_CODES, -1e5, -1e6, *_HUGE, *np.negative(_HUGE)])
_FIRST, _LATEST = 20, 50  # how many values show where a tag lies
_NEAR = 0.05  # a tag within this share of a code's size may truly reach it, however calm it is
_GAP, _TRUE = "No value: read it as a gap", "A true value"


class CodeFilter:
    """Turns the codes in each tag's successive cells into gaps."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._missing, self._keep = _numbers(options, "missing"), _numbers(options, "keep")
        self._latest: dict[str, Floats] = {}
        self._found: dict[float, list[str]] = {}

    def cleaned(self, name: str, cells: Cells) -> Cells:
        """The tag's next cells, in time order, with a word in place of each code."""
        for code in self._missing:
            cells = cells.blanked(cells.numbers == code, f"missing code {written(code)}")
        if fold(name) == fold(self._options.grade or "") or fold(name) in WORDS["grade"].split("|"):
            return cells  # 999 may be a grade's name
        known = cells.numbered
        found = self._code_places(name, cells.numbers if known.all() else cells.numbers[known])
        rows = np.flatnonzero(known)[found] if len(found) else found
        for code in np.unique(numbers := cells.numbers[rows]):
            self._found[code] = list(dict.fromkeys([*self._found.get(code, []), name]))
            if code not in self._keep:
                own = np.bincount(rows[numbers == code], minlength=len(cells)) > 0
                cells = cells.blanked(own, f"missing code {written(code)}")
        return cells

    def questions(self) -> Iterator[Question]:
        """For each code found so far, whether it is a true value after all."""
        for code, names in self._found.items():
            others = tuple(text for other, text in self._keep.items() if other != code)
            gap = replace(self._options, keep=others)
            true = replace(self._options, keep=(*others, written(code)))
            if abs(code) < OVERFLOWS[0][0]:
                text = f"What does {written(code)} stand for in {listed(names, 3)}?"
                yield ask(text, {_GAP: gap, _TRUE: true}, code in self._keep)

    def _code_places(self, name: str, numbers: Floats) -> Ints:
        """The places of the codes among a tag's next numbers."""
        if not len(numbers):
            return np.empty(0, np.intp)
        alike = _look_like_codes(numbers)
        earlier = self._latest.get(name, numbers[:_FIRST][~alike[:_FIRST]])
        true = np.concatenate([[np.nan], earlier, numbers[~alike]])
        self._latest[name] = true[1:][-_LATEST:].copy()
        places = np.flatnonzero(alike)
        if not len(places):
            return places
        numbers, ends = numbers[places], len(earlier) + places - np.arange(len(places))
        windows = sliding_window_view(np.pad(true, (_LATEST - 1, 0), "edge"), _LATEST)
        ends, which = np.unique(ends, return_inverse=True)
        low, high = (f.reduce(windows[ends], axis=1)[which] for f in (np.fmin, np.fmax))
        distance = np.maximum(low - numbers, numbers - high)
        near = distance <= (high - low) / 2 + _NEAR * np.abs(numbers)
        far = ~near | ((numbers < 0) & (low >= 0))
        far = np.where(np.isin(numbers, _ROUND_CODES), (low > 0) & (high > low), far)
        return places.compress(far)


def _look_like_codes(numbers: Floats) -> Bools:
    """Which numbers are written like a code. For speed, only codes in their range are sought."""
    low, high = numbers.min(), numbers.max()
    alike = np.isin(numbers, _ALL_CODES[(low <= _ALL_CODES) & (high >= _ALL_CODES)])
    for least, most in OVERFLOWS if max(high, -low) >= OVERFLOWS[0][0] else ():
        alike |= (np.abs(numbers) >= least) & (np.abs(numbers) <= most)
    return alike


def zero_question(name: str, results: Floats, options: ReadOptions) -> Iterator[Question]:
    """Whether the target's zeros, where they lie far below its other results, mean no sample."""
    others = results[np.isfinite(results) & (results != 0)]
    if np.any(results == 0) and len(others) and others.min() > np.ptp(others) / 2:
        gap = {f"{_GAP}, in every column": replace(options, missing=(*options.missing, "0"))}
        yield ask(f"What does 0 stand for in '{name}'?", {_TRUE: options} | gap)


def _numbers(options: ReadOptions, field: str) -> dict[float, str]:
    """The codes in one of the options, each with its text."""
    codes = getattr(options, field)
    try:
        return {float(str(code).replace(",", ".")): code for code in codes}
    except ValueError:
        raise UnreadableFileError(
            f"The codes {' '.join(codes)} after --{field} are not all numbers. Words need not be"
            " declared: they are always gaps.",
            field,
        ) from None
