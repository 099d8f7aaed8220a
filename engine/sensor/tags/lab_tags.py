"""Screens the tags that hold other lab results, which have slips and codes like the target's."""

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats
from tuyere.engine.core.record import Plant
from tuyere.engine.sensor.history import LEAST_LABS
from tuyere.engine.sensor.labs.screening import LabOutlierCheck, ResultValidity
from tuyere.engine.sensor.labs.training_samples import TrainingSample
from tuyere.engine.sensor.tags.activity import hold, readable


class LabTags:
    """Finds the rows on which a lab tag holds a result that is wild against its earlier ones."""

    def __init__(self, plant: Plant, history: Floats) -> None:
        tags = [at for at, tag in enumerate(plant.tags) if tag.kind == "lab"]
        self._checks = {at: _HeldResults(readable(history[:, at])) for at in tags}

    def wild(self, values: Floats) -> Bools:
        """Per row and tag. How the rows are cut into calls makes no difference."""
        wild = np.zeros(values.shape, dtype=bool)
        for at, check in self._checks.items():
            wild[:, at] = check.wild(readable(values[:, at]))
        return wild


class _HeldResults:
    """One lab tag. Each change of its value is a new result."""

    def __init__(self, history: Floats) -> None:
        known = history[np.isfinite(history)]
        self._first: list[float] = known[np.diff(known, prepend=np.nan) != 0].tolist()
        self._checks: tuple[ResultValidity, LabOutlierCheck] | None = None
        self._accepted: float | None = None
        self._value, self._wild = np.full(1, np.nan), np.zeros(1)

    def wild(self, column: Floats) -> Bools:
        known = np.isfinite(column)[:, None]
        value = hold(column[:, None], known, self._value)
        new = known & (np.diff(value, axis=0, prepend=self._value[None]) != 0)
        wild = np.zeros(value.shape)
        wild[new] = [not self._accepts(result) for result in value[new].tolist()]
        wild = hold(wild, new, self._wild)
        self._value, self._wild = value[-1].copy(), wild[-1].copy()
        return np.asarray(wild[:, 0] > 0)

    def _accepts(self, result: float) -> bool:
        if self._checks is None:
            if len(self._first) < LEAST_LABS:  # too few to judge by
                self._first.append(result)
                return True
            first, self._first = np.array(self._first), []
            validity = ResultValidity(first, (-np.inf, np.inf))
            self._checks = validity, LabOutlierCheck(first[~validity.codes(first)])
        validity, outliers = self._checks
        sample = TrainingSample(0.0, 0.0, result)  # with one draw time, none counts as stuck
        if validity.judge(sample) or outliers.judge(sample, self._accepted, None, False).doubt:
            return False
        validity.accept(result)
        self._accepted = result
        return True
