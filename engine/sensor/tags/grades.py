"""Follows changes to and from grades that the history did not teach."""

from collections import Counter

import numpy as np

from tuyere.engine.core.arrays import Floats, Texts
from tuyere.engine.sensor.history import History

CONFIRMING = 2
"""So many lab results establish a grade's level."""


class GradeChanges:
    """Counts them. The models have no input for such a grade, so each change is a shift of level.

    `names` holds the grade that each change led to.
    """

    def __init__(self, history: History) -> None:
        self.names: list[str] = []
        self._grade = ""
        self._familiar: set[str] = set()
        if history.grade is not None:
            rows = history.time.searchsorted(history.labs.drawn, "right") - 1
            results = Counter(history.grade[rows].tolist())
            self._familiar = {grade for grade, count in results.items() if count >= CONFIRMING}

    def run(self, rows: int, grade: Texts | None) -> Floats:
        """The number of changes up to each row. A row that names no grade changes nothing."""
        changes = np.full(rows, float(len(self.names)))
        if grade is None:
            return changes
        for row in np.flatnonzero(np.r_[True, grade[1:] != grade[:-1]]):
            if grade[row] and grade[row] != self._grade:
                if self._grade and not {self._grade, grade[row]} <= self._familiar:
                    self.names.append(grade[row])
                    changes[row:] += 1
                self._grade = grade[row]
        return changes
