"""Passes the faults of tags on to the tags that are calculated from them."""

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats
from tuyere.engine.core.record import Plant
from tuyere.engine.data.formulas.calculator import valid_values
from tuyere.engine.data.formulas.evaluator import Memory, evaluate
from tuyere.engine.data.formulas.formula import parse_formula
from tuyere.engine.data.formulas.functions import signal


class InheritedFaults:
    """A fault is delayed with its tag, and lasts while an average holds any faulty value.

    Of an `if`, only the condition and the branch that is taken count.
    """

    def __init__(self, plant: Plant) -> None:
        self._plant = plant
        self._memories: list[Memory] = [{} for _ in plant.tags]

    def run(self, time: Floats, values: Floats, lost: Bools) -> Bools:
        """Per row and tag, whether it is calculated from a value that is `lost`."""
        tags, inherited = self._plant.tags, np.zeros(lost.shape, dtype=bool)
        places = {tag.name: at for at, tag in enumerate(tags)}

        def input_signal(name: str) -> Floats:
            if (at := places.get(name)) is None:  # the quality itself
                return signal(np.full(len(time), np.nan))
            faulty = lost[:, at] | inherited[:, at]
            return signal(valid_values(tags[at], values[:, at]), faulty.astype(float))

        for at, tag in enumerate(tags):
            if tag.formula:
                formula = parse_formula(tag.formula, self._plant.clock.stamped)
                signals = {name: input_signal(name) for name in formula.tags}
                inherited[:, at] = evaluate(formula, time, signals, self._memories[at])[1] > 0
        return inherited
