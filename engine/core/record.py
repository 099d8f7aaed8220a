"""A Record: tags on a clock, plus lab results."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats, Ints, Texts
from tuyere.engine.core.clock import Clock


@dataclass(frozen=True)
class Tag:
    """One input. Only a `measured` tag can be judged frozen, spiking or out of range.

    A `flag`, named like `Grade = A`, is 0 or 1 for one value of a text column. A `lab` tag is
    another lab result, already delayed to its arrival and held.
    """

    name: str
    unit: str = ""
    kind: Literal["measured", "flag", "lab"] = "measured"


@dataclass(frozen=True)
class FileConventions:
    """How the plant writes its files, as learned from the history. A new day's file is too short
    to show it.

    With `lab_apart` the results come in a file of their own, whose date order is `lab_order`.
    `holds` gives the tags logged less often than the rows, each with how long a value stands.
    `grid` is the step of the rows where the tags share no stamps, or else 0. `clock_form` is how a
    column beside the date gives the time of day. `interpolated` gives the lab columns that are read
    by their corners, each with its rounding. `backdated` are delayed columns stamped at the draw,
    whatever the target's stamps mark. `ahead` are those calculated from interpolated results, each
    with how far ahead it may see. `grades` are spelt as in the history. `month_languages` are
    those that the history's month names fit. With `bare_stamps`, as in the first file format, epoch
    numbers and a header such as `Time (UTC)` say nothing of the zone.
    """

    date_order: str | None = None
    lab_order: str | None = None
    decimal: Literal["point", "comma"] | None = None
    lab_held: bool = False
    lab_apart: bool = False
    grade: str | None = None
    holds: tuple[tuple[str, float], ...] = ()
    grid: float = 0.0
    clock_form: str | None = None
    interpolated: tuple[tuple[str, float], ...] = ()
    backdated: tuple[str, ...] = ()
    ahead: tuple[tuple[str, float], ...] = ()
    grades: tuple[str, ...] = ()
    month_languages: tuple[str, ...] = ()
    bare_stamps: bool = False


@dataclass(frozen=True)
class Plant:
    """What a record's numbers stand for.

    `delay` is the usual time from drawing a sample to its result, in the clock's units.
    """

    tags: tuple[Tag, ...]
    target: str
    unit: str = ""
    clock: Clock = field(default_factory=Clock)
    delay: float = 0.0
    delay_assumed: bool = False
    habits: FileConventions = field(default_factory=FileConventions, compare=False)


@dataclass(frozen=True, eq=False)
class Labs:
    """Lab results in order of drawing. All values are finite and `arrived >= drawn`.

    `id` is each result's number in the lab journal, or 0 where it has none yet.
    """

    drawn: Floats = field(default_factory=lambda: np.empty(0))
    arrived: Floats = field(default_factory=lambda: np.empty(0))
    value: Floats = field(default_factory=lambda: np.empty(0))
    id: Ints = field(default_factory=lambda: np.empty(0, np.intp))

    def __post_init__(self) -> None:
        if len(self.id) != len(self.value):
            object.__setattr__(self, "id", np.zeros(len(self.value), np.intp))

    @staticmethod
    def of(results: Sequence[Sequence[float]]) -> "Labs":
        """From each result's draw time, arrival time, value and perhaps id."""
        columns = np.array([(*result, 0)[:4] for result in results], float).reshape(-1, 4)
        drawn, arrived, value, ids = columns.T.copy()
        return Labs(drawn, arrived, value, ids.astype(np.intp))

    @staticmethod
    def join(*parts: "Labs") -> "Labs":
        """All these results, in order of drawing."""
        labs = Labs(
            np.concatenate([part.drawn for part in parts]),
            np.concatenate([part.arrived for part in parts]),
            np.concatenate([part.value for part in parts]),
            np.concatenate([part.id for part in parts]),
        )
        return labs[np.argsort(labs.drawn, kind="stable")]

    @property
    def due(self) -> Floats:
        """The first time at which each may be used: on arrival, and after its own draw."""
        return np.maximum(self.arrived, np.nextafter(self.drawn, np.inf))

    def __len__(self) -> int:
        return len(self.value)

    def __getitem__(self, which: slice | Bools | Ints) -> "Labs":
        return Labs(self.drawn[which], self.arrived[which], self.value[which], self.id[which])


@dataclass(frozen=True, eq=False)
class Record:
    """`time` never decreases. `values` has a row per time and a column per tag, NaN in gaps.

    A lab may be drawn between rows. `grade` names each row's grade, where the file does.
    `censored` lists the draw times of results given as a limit, such as `<0.05`.
    """

    plant: Plant
    time: Floats
    values: Floats
    labs: Labs
    grade: Texts | None = None
    censored: Floats = field(default_factory=lambda: np.empty(0))
