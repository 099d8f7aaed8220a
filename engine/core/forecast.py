"""Forecasts of a quality: for each row, the result of a sample drawn at several later times."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Forecast:
    """What was expected on each row, from what was known at the row's `time`.

    `ahead` are the horizons in the clock's units, rising from 0. `value` and the bands have a row
    for each time and a column for each horizon; the first column is the row's own estimate.
    `informed` is true where the forecast has lately done better than holding that estimate.
    `status` is the row's. `last` is the column at which the fan ends on each row: by then the
    moves already made have been felt. `reported` is the column that files and outputs get.
    """

    ahead: Floats
    time: Floats
    status: Ints
    last: Ints
    reported: Ints
    value: Floats
    lower: Floats
    upper: Floats
    lower50: Floats
    upper50: Floats
    informed: Bools

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: slice | Bools | Ints) -> "Forecast":
        cut: dict[str, Any] = {name: getattr(self, name)[rows] for name in _BY_ROW}
        return replace(self, **cut)

    @staticmethod
    def join(parts: Sequence["Forecast | None"]) -> "Forecast | None":
        """Consecutive parts as one. None unless all of them have the same horizons."""
        made = [part for part in parts if part is not None]
        if not made or len(made) < len(parts):
            return None
        if not all(np.array_equal(part.ahead, made[0].ahead) for part in made):
            return None
        whole: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in made]) for name in _BY_ROW
        }
        return replace(made[0], **whole)

    def at(self, columns: Ints | None = None) -> tuple[Floats, Floats, Floats]:
        """Each row's forecast and 95% band in these columns, by default the `reported` ones."""
        cells = np.arange(len(self)), self.reported if columns is None else columns
        return self.value[cells], self.lower[cells], self.upper[cells]

    def settled(self) -> tuple[float, float, float]:
        """The newest row's forecast and 95% band once the moves already made have been felt."""
        value, lower, upper = (float(each[-1]) for each in self.at(self.last))
        return value, lower, upper


_BY_ROW = [field.name for field in fields(Forecast) if field.name != "ahead"]
