"""Works out a formula with simpleeval, which walks its tree. Nothing is compiled or run."""

import ast
import time as timer
from collections.abc import Callable, Mapping
from functools import reduce
from itertools import pairwise

import numpy as np
from simpleeval import SimpleEval

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.errors import InputError
from tuyere.engine.data.formulas.formula import Formula, function_name
from tuyere.engine.data.formulas.functions import FUNCTIONS, OPERATORS, signal

MOST_SECONDS = 20.0
"""Of processor time, for one formula on one record. A year of minutes takes under a second."""

Memory = dict[int, Floats]
"""For each of a formula's calls over time: the times and the signal that are still within reach."""
_KEPT_NODES = ast.Name, ast.BinOp, ast.UnaryOp, ast.Call


def evaluate(
    formula: Formula, time: Floats, signals: Mapping[str, Floats], memory: Memory | None
) -> Floats:
    """The formula's signal on rows that follow those in `memory`, which is brought up to date.

    With no `memory`, each row is taken to have stood for ever.
    """
    with np.errstate(all="ignore"):  # a division by zero and the like become gaps
        return _FormulaEvaluator(formula, time, signals, memory).result()


class _FormulaEvaluator(SimpleEval):  # type: ignore[misc]
    """simpleeval without attributes, texts or subscripts, and with conditions for each row.

    Its own comparisons, `and` and `or` ask whether a whole array is true, so they are replaced.
    """

    def __init__(
        self, formula: Formula, time: Floats, signals: Mapping[str, Floats], memory: Memory | None
    ) -> None:
        names = {f"tag{at}": signals[name] for at, name in enumerate(formula.tags)}
        functions = {f"f_{name}": own.work for name, own in FUNCTIONS.items() if own.work}
        super().__init__(OPERATORS, functions, names, allowed_attrs={})
        self._formula, self._time, self._memory = formula, time, memory
        self._deadline = timer.thread_time() + MOST_SECONDS
        self._plain_call = self.nodes[ast.Call]
        self.nodes: dict[type, Callable[..., object]] = {
            kind: self.nodes[kind] for kind in _KEPT_NODES
        } | {
            ast.Constant: lambda node: signal(np.full(len(time), node.value)),
            ast.Compare: self._compare,
            ast.BoolOp: self._and_or,
            ast.Call: self._call,
        }

    def result(self, node: ast.expr | None = None) -> Floats:
        return np.asarray(self.eval("", node or self._formula.tree))

    def _compare(self, node: ast.Compare) -> Floats:
        pairs = pairwise(map(self.result, (node.left, *node.comparators)))
        each = (OPERATORS[type(sign)](*pair) for sign, pair in zip(node.ops, pairs, strict=True))
        return reduce(OPERATORS[ast.And], each)

    def _and_or(self, node: ast.BoolOp) -> Floats:
        return reduce(OPERATORS[type(node.op)], map(self.result, node.values))

    def _call(self, node: ast.Call) -> Floats:
        if timer.thread_time() > self._deadline:
            raise InputError(f"It takes over {MOST_SECONDS:g} seconds on these rows. Simplify it.")
        spans, function = self._formula.spans, FUNCTIONS[function_name(node)]
        if node not in spans or function.over_time is None:
            return np.asarray(self._plain_call(node))
        new, span, place = self.result(node.args[0]), spans[node], list(spans).index(node)
        if self._memory is None:
            return new * [[function_name(node) != "change"], [1]]
        rows = np.hstack([self._memory.get(place, np.empty((3, 0))), np.vstack([self._time, new])])
        first_kept = rows[0].searchsorted(rows[0, -1] - function.reach(span))
        self._memory[place] = rows[:, first_kept:].copy()
        return function.over_time(rows[0], rows[1:], len(self._time), span)
