"""What a sensor already holds, so that a source gives nothing twice."""

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats
from tuyere.engine.core.record import Labs, Record


class DuplicateRowFilter:
    """The newest row's time, how many rows bear it, and the values last given for each draw."""

    def __init__(self, known: Record) -> None:
        self.last, self._repeats = -np.inf, 0
        self._labs: dict[float, set[float]] = {}
        self.enter(known.time)
        self.new_labs(known.labs)

    def unseen(self, time: Floats) -> Bools:
        """Which rows of a whole record come after those held."""
        new = time > self.last
        new[np.flatnonzero(time == self.last)[self._repeats :]] = True
        return new

    def enter(self, time: Floats) -> None:
        """These rows are now held too."""
        if len(time):
            earlier = self._repeats if time[-1] == self.last else 0
            self.last = float(time[-1])
            self._repeats = earlier + int(np.sum(time == self.last))

    def held_over(self, first: Labs) -> bool:
        """Whether the `first` result of a held column is only an earlier one, still standing."""
        before = [drawn for drawn in self._labs if drawn <= first.drawn[0]]
        return bool(before) and first.value[0] in self._labs[max(before)]

    def new_labs(self, labs: Labs) -> Labs:
        """The results of each draw time whose values are not those that were last given."""
        values: dict[float, set[float]] = {}
        for drawn, value in zip(labs.drawn.tolist(), labs.value.tolist(), strict=True):
            values.setdefault(drawn, set()).add(value)
        changed = [drawn for drawn, given in values.items() if given != self._labs.get(drawn)]
        self._labs |= values
        return labs[np.isin(labs.drawn, changed)]
