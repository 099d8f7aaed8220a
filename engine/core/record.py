"""A plant's tags and qualities with their data, and the `Record` that one quality learns from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats, Ints, Texts
from tuyere.engine.core.clock import Clock
from tuyere.engine.core.errors import InputError


@dataclass(frozen=True)
class Tag:
    """One input. Only a `measured` tag can be judged frozen, spiking or out of range.

    A `flag`, named like `Grade = A`, is 0 or 1 for one value of a text column. A `lab` tag is
    another lab result, already delayed to its arrival and held. It arrives `lab_delay` after its
    draw, or without one along with the slowest quality. A calculated tag has a `formula`.
    Values outside the `valid` range are faults. A tag that is not `used` is for formulas alone.
    """

    name: str
    unit: str = ""
    kind: Literal["measured", "flag", "lab"] = "measured"
    formula: str = ""
    description: str = field(default="", compare=False)
    valid: tuple[float | None, float | None] = (None, None)
    used: bool = True
    lab_delay: float | None = None


@dataclass(frozen=True)
class FileConventions:
    """How the plant writes its files, as learned from the history. A new day's file is too short
    to show it.

    `lab_held` and `lab_apart` repeat a `Plant`'s `Quality`. `lab_order` is the lab file's.
    `holds` gives the tags logged less often than the rows, each with how long a value stands.
    `grid` is the step of the rows where the tags share no stamps, or else 0. `clock_form` is how a
    column beside the date gives the time of day. `interpolated` gives the lab columns that are read
    by their corners, each with its rounding. `backdated` are delayed columns stamped at the draw,
    whatever the target's stamps mark. `ahead` are those calculated from later results, each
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
    """What a record's numbers stand for: one quality, and the tags from which it is estimated.

    `delay` is the usual time from drawing a sample to its result, in the clock's units.
    """

    tags: tuple[Tag, ...]
    target: str
    unit: str = ""
    clock: Clock = field(default_factory=Clock)
    delay: float = 0.0
    delay_assumed: bool = False
    habits: FileConventions = field(default_factory=FileConventions, compare=False)

    def split(self) -> tuple["TagList", "Quality"]:
        """The tags and the quality of a plant that has no other."""
        habits, lines = self.habits, dict(self.habits.interpolated)
        form = habits.lab_held, habits.lab_apart, lines.pop(self.target, None)
        shared = replace(habits, lab_held=False, lab_apart=False, interpolated=tuple(lines.items()))
        quality = Quality(self.target, self.unit, self.delay, self.delay_assumed, *form)
        return TagList(self.tags, self.clock, shared), quality


@dataclass(frozen=True)
class Quality:
    """A lab result to estimate. `delay` is the usual time from drawing a sample to its result.

    A `held` column repeats its last result until the next. With `apart` the results come in the
    lab file. `rounding` is that of a column in which straight lines join them, and else None.
    """

    name: str
    unit: str = ""
    delay: float = 0.0
    delay_assumed: bool = False
    held: bool = False
    apart: bool = False
    rounding: float | None = None


@dataclass(frozen=True)
class TagList:
    """The tags that all of a plant's qualities share."""

    tags: tuple[Tag, ...]
    clock: Clock = field(default_factory=Clock)
    conventions: FileConventions = field(default_factory=FileConventions, compare=False)

    def plant(self, qualities: Sequence[Quality], name: str = "") -> Plant:
        """The plant of the named quality, or of the first. The others follow as `lab` tags."""
        own = _named(qualities, name)
        others = (Tag(other.name, other.unit, "lab") for other in qualities if other is not own)
        lines = self.conventions.interpolated
        lines = lines if own.rounding is None else ((own.name, own.rounding), *lines)
        habits = replace(
            self.conventions, lab_held=own.held, lab_apart=own.apart, interpolated=lines
        )
        tags = (*self.tags, *others)
        return Plant(tags, own.name, own.unit, self.clock, own.delay, own.delay_assumed, habits)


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


@dataclass(frozen=True, eq=False)
class PlantData:
    """The rows of a plant's tags, as in a `Record`, and each quality's results by its name."""

    tags: TagList
    time: Floats
    values: Floats
    qualities: tuple[Quality, ...]
    labs: Mapping[str, Labs]
    grade: Texts | None = None
    censored: Mapping[str, Floats] = field(default_factory=dict)

    @staticmethod
    def of(record: Record) -> "PlantData":
        """The data of a plant with one quality."""
        tags, quality = record.plant.split()
        labs, censored = {quality.name: record.labs}, {quality.name: record.censored}
        return PlantData(tags, record.time, record.values, (quality,), labs, record.grade, censored)

    @property
    def names(self) -> tuple[str, ...]:
        """The qualities' names."""
        return tuple(quality.name for quality in self.qualities)

    def quality(self, name: str = "") -> Quality:
        """The named quality, or the first."""
        return _named(self.qualities, name)

    def plant(self, name: str = "") -> Plant:
        """What the numbers in `record(name)` stand for."""
        return self.tags.plant(self.qualities, name)

    def record(self, name: str = "") -> Record:
        """The record of the named quality, or of the first. Other results enter once arrived."""
        name = self.quality(name).name
        others = [held_results(self.labs[own], self.time) for own in self.names if own != name]
        values = np.column_stack([self.values, *others]) if others else self.values
        censored = self.censored.get(name, np.empty(0))
        return Record(self.plant(name), self.time, values, self.labs[name], self.grade, censored)


def held_results(labs: Labs, time: Floats) -> Floats:
    """A quality as another's input: at each time, the last drawn result that is due, or NaN.

    Of results with one draw time, such as a correction, the later to arrive stands.
    """
    due = labs.due
    by_draw = np.lexsort((due, labs.drawn))
    arrivals = np.argsort(due[by_draw], kind="stable")
    standing = np.append(np.nan, labs.value[by_draw][np.maximum.accumulate(arrivals)])
    return standing[np.searchsorted(due[by_draw][arrivals], time, "right")]


def _named(qualities: Sequence[Quality], name: str) -> Quality:
    for quality in qualities:
        if name in (quality.name, ""):
            return quality
    names = ", ".join(f"'{quality.name}'" for quality in qualities)
    raise InputError(f"There is no quality named '{name}'. Choose from {names}.")
