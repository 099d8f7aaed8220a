"""The tags' filter stages at a later time, from what is known of them on a row."""

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.spacing import SamplingIntervals

KNOWN_STEPS = 24
"""An input whose future is known is followed at this many times up to each horizon."""
EXAMPLES = 1000
"""How the tags usually go on is learned from at most this many rows of the history."""
CAUTION = 20.0
"""With this many independent examples, half of what they suggest is believed."""


def held_for(constants: Floats, step: float, rows: int) -> Floats:
    """The matrix that takes a row of stages `rows` steps on, while the tag holds its value."""
    one = np.eye(len(constants) + 1)
    for stage, kept in enumerate(np.exp(-step / constants), 1):
        one[:, stage] = kept * one[:, stage] + (1 - kept) * one[:, stage - 1]
    return np.linalg.matrix_power(one, rows)


class LaterStages:
    """Carries stages forward by one horizon, `ahead`.

    The filters run on with each tag held, or following its known future. A tag with no known future
    also goes on as it usually did in the history after the same recent moves: a swing continues, a
    blip dies away, and a set point stays. `times` are those for which the known future is needed.
    """

    def __init__(self, ahead: float, constants: Floats, step: float, inputs: int) -> None:
        rows = max(round(ahead / step), 1)
        edges = np.unique(np.linspace(0, rows, KNOWN_STEPS + 1).round().astype(int))
        left = [held_for(constants, ahead / rows, rows - edge) for edge in edges[:-1].tolist()]
        self.ahead, self.times = ahead, edges[1:] * (ahead / rows)
        self._held, self._step_responses = left[0], np.array([matrix[0] for matrix in left])
        moves = len(constants)
        self._squares = np.zeros((inputs, moves, moves))
        self._products = np.zeros((inputs, moves, moves + 1))
        self._examples = 0
        self._usual = np.zeros_like(self._products)

    def add_examples(self, before: Floats, after: Floats) -> None:
        """The stages of some rows, and those of the rows one horizon later."""
        moves = np.diff(before, axis=2).transpose(1, 2, 0)
        self._squares += moves @ moves.transpose(0, 2, 1)
        self._products += moves @ (after - before @ self._held).transpose(1, 0, 2)
        self._examples += len(before)

    def learn(self, period: float) -> None:
        """Fit each tag by ridge regression. The examples were taken over this `period`."""
        independent = max(min(self._examples, period / self.ahead), 1.0)
        sizes = np.einsum("tii->ti", self._squares)
        ridge = np.where(sizes > 0, sizes * CAUTION / independent, 1.0)
        squares = self._squares + ridge[:, :, None] * np.eye(ridge.shape[1])
        self._usual = np.asarray(np.linalg.solve(squares, self._products), dtype=float)

    def __call__(self, stages: Floats, coming: Floats | None = None) -> Floats:
        """`coming` has the inputs at `times`, shape (rows, times, inputs), NaN where not known."""
        added = (np.diff(stages, axis=2).transpose(1, 0, 2) @ self._usual).transpose(1, 0, 2)
        if coming is not None:
            known = ~np.isnan(coming[0, 0])
            steps = np.diff(coming[:, :, known], axis=1, prepend=stages[:, None, known, 0])
            added[:, known] = steps.transpose(0, 2, 1) @ self._step_responses
        return np.asarray(stages @ self._held + added)


class ExampleRows:
    """Pairs rows of the history with later ones as they pass, and gives them to `LaterStages`."""

    def __init__(self, time: Floats, intervals: SamplingIntervals) -> None:
        """`time` has all the rows that may be used."""
        self._time, self._gap = time, intervals.gap
        self._chosen = np.arange(0, len(time), 1 + len(time) // EXAMPLES)
        self._stages, self._passed = np.empty(0), 0
        self.period = float(np.minimum(np.diff(time), intervals.gap).sum())

    def take(self, stages: Floats, learners: list[LaterStages]) -> None:
        """The stages of the next rows of the record."""
        first, last = self._passed, min(self._passed + len(stages), len(self._time))
        if not first:
            self._stages = np.zeros((len(self._chosen), *stages.shape[1:]))
        here = (self._chosen >= first) & (self._chosen < last)
        self._stages[here], self._passed = stages[self._chosen[here] - first], last
        for learner in learners:
            wanted = self._time[self._chosen] + learner.ahead
            later = self._time.searchsorted(wanted)
            due = np.flatnonzero((later >= first) & (later < last))
            due = due[self._time[later[due]] - wanted[due] <= self._gap]
            learner.add_examples(self._stages[due], stages[later[due] - first])
