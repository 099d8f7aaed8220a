"""What a sensor already holds, so that a source gives nothing twice."""

import numpy as np

from tuyere.engine.arrays import Bools, Floats
from tuyere.engine.data.record import Labs, Record


class Ledger:
    """The newest row's time, how many rows bear it, and every lab result."""

    def __init__(self, known: Record) -> None:
        self.last, self._repeats = -np.inf, 0
        self._labs: set[tuple[float, float]] = set()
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
        before = [result for result in self._labs if result[0] <= first.drawn[0]]
        return bool(before) and max(before)[1] == first.value[0]

    def new_labs(self, labs: Labs) -> Labs:
        """Those of these results that have not been met before."""
        results = list(zip(labs.drawn.tolist(), labs.value.tolist(), strict=True))
        new = np.array([result not in self._labs for result in results], dtype=bool)
        self._labs.update(results)
        return labs[new]
