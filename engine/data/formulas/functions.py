"""The operators and functions of formulas.

Each works on signals. A signal is an array of two rows: the values, NaN in gaps, and 1 where a
value rests on a faulty tag. A result depends on the rows within its reach alone, to the bit, so it
is the same however rows are cut into calls.
"""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from tuyere.engine.core.arrays import Floats, Ints

LARGEST = 1e30
"""From this size on a number is an overflow, and so a gap."""
LEAST_HOLD = 86400.0
"""A delay takes a row up to so many seconds too old, or the delay's length if that is more."""
_ROUNDING = 1e-4  # of a time in seconds since 1970, with room to spare


def signal(values: Floats, faulty: Floats | float = 0.0) -> Floats:
    """A signal of these values, with gaps for infinities and overflows."""
    made = np.empty((2, len(values)))
    made[0], made[1] = np.where(np.abs(values) < LARGEST, values, np.nan), faulty
    return made


def _row_by_row(work: Callable[..., Floats], *signals: Floats) -> Floats:
    """A gap or a fault in any argument is one in the result."""
    values = work(*(own[0] for own in signals))
    gap = np.any([np.isnan(own[0]) for own in signals], axis=0)
    return signal(np.where(gap, np.nan, values), np.max([own[1] for own in signals], axis=0))


def choose(condition: Floats, if_true: Floats, if_false: Floats) -> Floats:
    """`if`: a gap or a fault in the branch that is not taken does no harm."""
    undecided = signal(condition[0], np.maximum(if_true[1], if_false[1]))
    chosen = np.where(condition[0] != 0, if_true, if_false)
    chosen = np.where(np.isnan(condition[0]), undecided, chosen)
    return signal(chosen[0], np.maximum(chosen[1], condition[1]))


def _first_in_window(time: Floats, count: int, span: float) -> tuple[Ints, Ints]:
    """The last `count` rows, and for each the first row that is less than `span` before it."""
    rows = np.arange(len(time) - count, len(time))
    return rows, np.minimum(time.searchsorted(time[rows] - span + _ROUNDING, "right"), rows)


def _in_windows(join: np.ufunc, empty: float, values: Floats, first: Ints, last: Ints) -> Floats:
    """`join` over the rows from each `first` to its `last`.

    Each window is made of runs of 1, 2, 4... rows counted back from its end. Unlike a running sum,
    that carries no rounding over from earlier rows.
    """
    result, length, end = np.full(len(last), empty), last - first + 1, last.copy()
    runs, size = values.copy(), 1  # `runs[i]` joins the `size` rows that end at row i
    while size <= length.max(initial=0):
        takes = np.flatnonzero(length & size)
        result[takes] = join(result[takes], runs[end[takes]])
        end[takes] -= size
        runs[size:] = join(runs[size:], runs[:-size])
        size *= 2
    return result


def _moving(join: np.ufunc, time: Floats, past: Floats, count: int, span: float) -> Floats:
    """The average, least or greatest of the last `span`. It has a gap only where its input has."""
    last, first = _first_in_window(time, count, span)
    known = np.isfinite(past[0])

    def counted(marks: Floats) -> Floats:
        running = np.append(0.0, np.cumsum(marks))
        return np.asarray(running[last + 1] - running[first])

    if join is np.add:
        total = _in_windows(join, 0.0, np.where(known, past[0], 0.0), first, last)
        values = total / counted(known * 1.0)
    else:
        values = _in_windows(join, np.nan, past[0], first, last)
    faulty = np.maximum(counted(past[1] * known) > 0, past[1, last])
    return signal(np.where(known[last], values, np.nan), faulty)


def _delayed(time: Floats, past: Floats, count: int, span: float) -> Floats:
    """The last row that is at least `span` old."""
    rows = np.arange(len(time) - count, len(time))
    wanted = time[rows] - span
    found = np.minimum(time.searchsorted(wanted + _ROUNDING, "right") - 1, rows)
    usable = (found >= 0) & (wanted - time[found] < max(span, LEAST_HOLD))
    return np.where(usable, past[:, found], [[np.nan], [0.0]])


def _changed(time: Floats, past: Floats, count: int, span: float) -> Floats:
    return _row_by_row(np.subtract, past[:, len(time) - count :], _delayed(time, past, count, span))


@dataclass(frozen=True)
class Function:
    """A function, with an `example` of its use and its `meaning`, for the editor.

    `work` takes from `least` to `most` signals. `over_time` is the form that takes one signal and a
    length of time: it gets the times and the signal, how many of their rows are new, and the
    length. A function that `holds` may look further back than that length; see `LEAST_HOLD`.
    """

    example: str
    meaning: str
    work: Callable[..., Floats] | None = None
    least: int = 1
    most: int = 1
    over_time: Callable[[Floats, Floats, int, float], Floats] | None = None
    holds: bool = False

    def reach(self, span: float) -> float:
        """How far back `over_time` may look."""
        return span + self.holds * max(span, LEAST_HOLD) + 2 * _ROUNDING


def _simple(name: str, meaning: str, work: Callable[[Floats], Floats]) -> Function:
    return Function(f"{name}([A])", meaning, partial(_row_by_row, work))


def _of_several(name: str, word: str, work: Callable[..., Floats], join: np.ufunc) -> Function:
    meaning = f"The {word} over a time, or of several values: {name}([A], [B])"
    several, moving = partial(_row_by_row, work), partial(_moving, join)
    return Function(f"{name}([A], 2h)", meaning, several, 2, 100, moving)


FUNCTIONS = {
    "average": _of_several(
        "average", "average", lambda *each: reduce(np.add, each) / len(each), np.add
    ),
    "min": _of_several("min", "least", lambda *each: reduce(np.minimum, each), np.fmin),
    "max": _of_several("max", "greatest", lambda *each: reduce(np.maximum, each), np.fmax),
    "delay": Function("delay([A], 30min)", "The value so long ago", over_time=_delayed, holds=True),
    "change": Function(
        "change([A], 1h)", "The value now less that so long ago", over_time=_changed, holds=True
    ),
    "if": Function("if([A] > 5, [B], 0)", "One value or the other, by a condition", choose, 3, 3),
    "clip": Function(
        "clip([A], 0, 100)", "The value, kept within limits", partial(_row_by_row, np.clip), 3, 3
    ),
    "log": _simple("log", "The natural logarithm, as is ln", np.log),
    "log10": _simple("log10", "The decimal logarithm", np.log10),
    "exp": _simple("exp", "e to the power of the value", np.exp),
    "sqrt": _simple("sqrt", "The square root", np.sqrt),
    "abs": _simple("abs", "The value without its sign", np.abs),
}
OTHER_NAMES = {"ln": "log", "avg": "average", "mean": "average", "lag": "delay", "where": "if"}

_OPERATIONS: dict[type[ast.AST], np.ufunc] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.And: np.logical_and,
    ast.Or: np.logical_or,
    ast.Not: np.logical_not,
}
OPERATORS = {kind: partial(_row_by_row, work) for kind, work in _OPERATIONS.items()}
"""A condition gives 1 where it holds and 0 where it does not."""
