"""Extra-trees on the latest lab results, the dynamic GP's estimate, and the tags."""

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

from tuyere.engine.core.arrays import Floats
from tuyere.engine.models.scaling import Scaling
from tuyere.engine.sensor.gp.refit import FittedDynamics
from tuyere.engine.sensor.segment import RecentLabs, RowSegment

TREES = 40  # enough for a steady median, and quick enough for a live row
LEAF_GROWS = 400  # results for each one more that a leaf must hold
TRIED = 0.35  # the share of the inputs tried at each split
RESULTS = 8
"""How many of the latest results the trees are shown."""


class Trees:
    """A fitted set of extra-trees.

    Predicting the `change` since the last result, they learn when a move goes on and when it falls
    back. Predicting the level, they learn the grades to which quality returns. They take the tags
    with a plain dead time and lag: they would trust a whole response, fitted on the very same
    results, too much.
    """

    def __init__(self, dynamics: FittedDynamics, change: bool) -> None:
        self._change = change
        samples, inputs = dynamics.samples, dynamics.lagged_inputs
        self._scaling = Scaling.of(inputs[-50:])  # the trees work in float32
        recent = np.maximum(samples.known[:, None] - 1 - np.arange(RESULTS), 0)
        labs = RecentLabs(samples.drawn, samples.value, samples.shifts, inputs, inputs, recent)
        features, last = self._features(dynamics, samples.drawn, inputs, labs, dynamics.foreseen)
        leaf = (2 if change else 1) + len(samples) // LEAF_GROWS
        forest = ExtraTreesRegressor(
            TREES, min_samples_leaf=leaf, max_features=TRIED, random_state=0
        )
        forest.fit(features, dynamics.warp.forward(samples.value) - last)
        self._trees = [tree.tree_ for tree in forest.estimators_]

    def predict(self, segment: RowSegment) -> Floats:
        """The median over the trees, which a few great changes do not sway."""
        features, last = self._features(
            segment.dynamics, segment.time, segment.lagged, segment.labs, segment.mean
        )
        single = np.ascontiguousarray(features, dtype=np.float32)
        moves = np.array([tree.predict(single)[:, 0] for tree in self._trees])
        return segment.unwarp(last + np.median(moves, axis=0))

    def _features(
        self, dynamics: FittedDynamics, time: Floats, inputs: Floats, labs: RecentLabs, gp: Floats
    ) -> tuple[Floats, Floats]:
        """The trees' inputs, and what their answers are added to."""
        newest = labs.recent[:, 0]
        results = dynamics.warp.forward(labs.value)[labs.recent[:, :RESULTS]]
        last = results[:, 0]
        before = results[:, 1:] - last[:, None]
        age = np.minimum((time - labs.drawn[newest]) / dynamics.scaling.interval, 20.0)
        levels = [last, age, before[:, :3], before[:, :3].mean(axis=1), np.median(before, axis=1)]
        tags = [self._scaling.apply(inputs), (inputs - labs.lagged[newest]) / self._scaling.scale]
        return np.column_stack([*levels, gp, gp - last, *tags]).clip(
            -1e30, 1e30
        ), last * self._change
