"""The report of how a file was read, for people to check."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import PlantData, Record
from tuyere.engine.data.questions import Question
from tuyere.engine.data.tables.table import SkippedCells

Role = Literal["time", "target", "input", "delayed", "ignored"]


@dataclass(frozen=True, eq=False)
class Column:
    """One column or tag. `count` is its values, and `gaps` its cells without one.

    The figures are NaN for a column that is not of numbers. `spark` holds the least and the
    greatest value in each of a few equal stretches of time.
    """

    name: str
    role: Role
    reason: str = ""
    unit: str = ""
    count: int = 0
    gaps: int = 0
    low: float = np.nan
    high: float = np.nan
    mean: float = np.nan
    spark: Floats = field(default_factory=lambda: np.empty((0, 2)))
    description: str = ""
    calculated: bool = False

    @property
    def numeric(self) -> bool:
        return bool(np.isfinite(self.mean))

    def possible_roles(self) -> tuple[Role, ...]:
        """The roles that this column could be given."""
        if self.calculated:
            return "input", "ignored"
        if self.numeric:
            return "target", "input", "delayed", "ignored"
        if self.role == "time" or "time" in self.reason.split():
            return "time", "ignored"
        return "input", "delayed", "ignored"


@dataclass(frozen=True, eq=False)
class ImportReport:
    """The plant's data, and how they came from the file. `options` are as the user gave them.

    `time` names the time column. `questions` are the guesses that are in doubt.
    `lab_reported` says that the first target's stamps were taken as report times.
    """

    data: PlantData
    path: str
    name: str
    options: ReadOptions
    columns: tuple[Column, ...]
    time: str | None = None
    skipped: tuple[SkippedCells, ...] = ()
    notes: tuple[str, ...] = ()
    questions: tuple[Question, ...] = ()
    lab_reported: bool = False
    encoding: str | None = None
    sheet: str | None = None
    sheets: tuple[str, ...] = ()
    lab_sheet: str | None = None
    lab_sheets: tuple[str, ...] = ()

    @cached_property
    def record(self) -> Record:
        """The first quality's record."""
        return self.data.record()
