"""Corrects a static model by its recent lab errors, as far as that has lately paid."""

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.sensor.combine.blend import Blend, Blended
from tuyere.engine.sensor.segment import RECENT, RowSegment

_FADES = np.array([0.0, 0.6, 0.95])[:, None] ** np.arange(RECENT)
"""Three filters on the latest results: the last alone, a quick average and a slow one."""


def filtered(step: RowSegment, at_anchors: Floats) -> Floats:
    """Shape (rows, filters): averages over the results since the last shift of level."""
    recent = step.anchors.recent
    shifts = step.anchors.shifts[recent]
    counts = (shifts == shifts[:, :1]).astype(float)
    return np.asarray((counts * at_anchors[recent]) @ _FADES.T / (counts @ _FADES.T))


class Feedback:
    """Blends the model plus each filtered error with the filtered results themselves.

    So the filter's gain is learned, and so is how much of the model's movement to believe.
    """

    def __init__(self, patience: float) -> None:
        self._blend = Blend(np.array([1.0, 1.0, 1.0, 3.0, 3.0, 3.0]), patience)

    def run(self, step: RowSegment, warped: Floats) -> Floats:
        """`warped` is the model's answer for the step's rows and then for its anchors."""
        now, then = warped[: len(step.time)], warped[len(step.time) :]
        results = step.basis.warp.forward(step.anchors.value)
        rivals = np.hstack([filtered(step, results), now[:, None] + filtered(step, results - then)])
        return self._blend.run(step, step.unwarp(rivals)).estimate


class LabsAlone:
    """The best that can be done without any tag: the measure of what the tags add."""

    def __init__(self, patience: float) -> None:
        self._blend = Blend(np.ones(len(_FADES)), patience)

    def run(self, step: RowSegment) -> Blended:
        return self._blend.run(step, filtered(step, step.anchors.value))
