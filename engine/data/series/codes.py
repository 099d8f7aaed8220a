"""Numbers that stand for no value, such as -9999 or an overflow.

A number is such a code if it is written like one and lies far from the tag's latest true values.
Later rows have no say, except for a tag's very first values, which are judged by each other.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from tuyere.engine.core.arrays import Bools, Floats
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.data.errors import UnreadableFileError
from tuyere.engine.data.names import WORDS, fold, listed
from tuyere.engine.data.questions import Choice, Question
from tuyere.engine.data.tables.cells import Cells

_NINES = [float(f"{'9' * n}.{'9' * decimals}") for n in range(2, 11) for decimals in range(5)]
_INTEGER_ENDS = [32767, 32768, 65535, 2**31 - 1, 2**31, 2**32 - 1]
_SCALED_ENDS = [327.67, 327.68, 655.35, 3276.7, 3276.8, 6553.5]
_SIZES = np.array([*_NINES, *_INTEGER_ENDS, *_SCALED_ENDS, 999.25, 6999, 7999, 8888])
_CODES = np.append(-_SIZES, _SIZES[_SIZES > 100])  # 99.9 is an everyday percentage
_ROUND_CODES = [-100, -200, -1000, -10000]  # codes only in a tag that moves and stays above 0
_OVERFLOWS = (1e20, 1e20), (1e29, 3.5e38), (9e98, 1e100), (1e307, np.inf)  # sizes, from and to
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
            cells = cells.blanked(cells.numbers == code, f"missing code {_written(code)}")
        if fold(name) == fold(self._options.grade or "") or fold(name) in WORDS["grade"].split("|"):
            return cells  # 999 may be a grade's name
        rows = np.flatnonzero(cells.numbered)
        rows = rows[self._are_codes(name, cells.numbers[rows])]
        for code in np.unique(numbers := cells.numbers[rows]):
            self._found[code] = list(dict.fromkeys([*self._found.get(code, []), name]))
            if code not in self._keep:
                own = np.bincount(rows[numbers == code], minlength=len(cells)) > 0
                cells = cells.blanked(own, f"missing code {_written(code)}")
        return cells

    def questions(self) -> Iterator[Question]:
        """For each code found so far, whether it is a true value after all."""
        for code, names in self._found.items():
            others = tuple(_written(other) for other in self._keep if other != code)
            gap = Choice(_GAP, replace(self._options, keep=others))
            true = Choice(_TRUE, replace(self._options, keep=(*others, _written(code))))
            if abs(code) < _OVERFLOWS[0][0]:
                text = f"What does {_written(code)} stand for in {listed(names, 3)}?"
                yield Question(text, (gap, true), int(code in self._keep))

    def _are_codes(self, name: str, numbers: Floats) -> Bools:
        if not len(numbers):
            return np.zeros(0, bool)
        is_round, size = np.isin(numbers, _ROUND_CODES), np.abs(numbers)
        huge = np.any([(size >= least) & (size <= most) for least, most in _OVERFLOWS], axis=0)
        alike = np.isin(numbers, _CODES) | is_round | huge
        earlier = self._latest.get(name, numbers[:_FIRST][~alike[:_FIRST]])
        true = np.concatenate([[np.nan], earlier, numbers[~alike]])
        self._latest[name] = true[1:][-_LATEST:].copy()
        if not alike.any():
            return np.asarray(alike)
        window = pd.Series(true).rolling(_LATEST, min_periods=1)
        ends = len(earlier) + np.cumsum(~alike)
        low, high = window.min().to_numpy()[ends], window.max().to_numpy()[ends]
        distance = np.maximum(low - numbers, numbers - high)
        near = distance <= (high - low) / 2 + _NEAR * size
        far = ~near | ((numbers < 0) & (low >= 0))
        far = np.where(is_round, (low > 0) & (high > low), far)
        return np.asarray(alike & far)


def zero_question(name: str, results: Floats, options: ReadOptions) -> Iterator[Question]:
    """Whether the target's zeros, where they lie far below its other results, mean no sample."""
    others = results[np.isfinite(results) & (results != 0)]
    if np.any(results == 0) and len(others) and others.min() > np.ptp(others) / 2:
        gap = Choice(f"{_GAP}, in every column", replace(options, missing=(*options.missing, "0")))
        yield Question(f"What does 0 stand for in '{name}'?", (Choice(_TRUE, options), gap))


def _numbers(options: ReadOptions, field: str) -> list[float]:
    codes = getattr(options, field)
    try:
        return [float(str(code).replace(",", ".")) for code in codes]
    except ValueError:
        raise UnreadableFileError(
            f"The codes {' '.join(codes)} after --{field} are not all numbers. Words need not be"
            " declared: they are always gaps.",
            field,
        ) from None


def _written(code: float) -> str:
    return repr(float(code)).removesuffix(".0")
