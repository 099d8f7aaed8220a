"""From series to the description of a plant, or to the reason that they make none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tuyere.engine.arrays import Ints
from tuyere.engine.data import labs, roles
from tuyere.engine.data.assembly import FLAG, find_pace
from tuyere.engine.data.clock import Clock
from tuyere.engine.data.names import find
from tuyere.engine.data.options import ReadOptions
from tuyere.engine.data.record import Habits, Plant, Record, Tag
from tuyere.engine.data.refusal import Refusal
from tuyere.engine.data.roles import Part
from tuyere.engine.data.series import Series
from tuyere.engine.progress import Progress

LEAST_LABS = 3


@dataclass(frozen=True, eq=False)
class Plan:
    """The plant, and the part that each column plays in it."""

    plant: Plant
    parts: dict[str, Part]


def exact_names(options: ReadOptions, names: Sequence[str]) -> ReadOptions:
    """The options with each column named as the file names it."""

    def each(field: str) -> tuple[str, ...]:
        return tuple(find(name, names, option=field) for name in getattr(options, field))

    timed = options.time is not None and options.time.strip().lower() != "none"
    return replace(
        options,
        ignore=each("ignore"),
        inputs=each("inputs"),
        live=each("live"),
        delayed=each("delayed"),
        time=find(options.time, names, option="time") if timed and options.time else options.time,
        grade=options.grade and find(options.grade, names, option="grade"),
    )


def stamps_are_reports(options: ReadOptions, held: bool) -> bool:
    """Whether a lab value's stamp marks its report. It does in a held column, unless overruled."""
    return held if options.lab_stamp is None else options.lab_stamp == "reported"


def make_plan(
    series: Mapping[str, Series],
    from_lab: Sequence[str],
    clock: Clock,
    options: ReadOptions,
    progress: Progress,
) -> Plan:
    """`from_lab` names the series of the lab file."""
    everything = list(series.values())
    target = roles.choose_target([series[n] for n in from_lab] or everything, everything, options)
    held, lab_apart = options.lab_held, target.name in from_lab
    if held is None:
        held = not lab_apart and labs.looks_held(target)
    rows = labs.result_rows(target, held)
    _check_target(target, rows, options)
    results = roles.early_results(target, rows, everything)
    parts = {target.name: Part("target")}
    for name in (name for name in series if name != target.name):
        progress(1.0, "Judging the columns")
        parts[name] = roles.part_of(series[name], results, options, name in from_lab)
    parts = _keep_some_live(parts)
    tags = tuple(tag for name, part in parts.items() for tag in _tags(series[name], part))
    if not tags:
        raise Refusal(
            f"No column is left to estimate '{target.name}' from. The data file needs process tags"
            " beside the lab result; give a sheet of lab results with --lab.",
            "ignore",
        )
    grid, holds = find_pace([series[tag.name] for tag in tags if tag.kind == "measured"])
    grades = (s.name for s in everything if s is not target and roles.is_grade(s, options))
    delay, assumed = labs.find_delay(target, rows, options.lab_delay, clock)
    habits = Habits(
        lab_held=held, lab_apart=lab_apart, grade=next(grades, None), holds=holds, grid=grid
    )
    return Plan(Plant(tags, target.name, target.unit, clock, delay, assumed, habits), parts)


def check_overlap(record: Record) -> None:
    """Refuse labs that were drawn while no tag was logged."""
    clock, time, drawn = record.plant.clock, record.time, record.labs.drawn
    slack = record.plant.delay
    if not np.any((drawn >= time[0] - slack) & (drawn <= time[-1])):
        raise Refusal(
            f"The lab and tag times never overlap: the lab results run from {clock.label(drawn[0])}"
            f" to {clock.label(drawn[-1])}, and the tags from {clock.label(time[0])} to"
            f" {clock.label(time[-1])}. Export the same period in both, and check --date-order.",
            "lab_file",
        )


def _check_target(target: Series, rows: Ints, options: ReadOptions) -> None:
    name, numbers = target.name, target.cells.numbers[target.cells.numbered]
    other = "choose another column with --target"
    if roles.content_of(target.cells) == "text":
        raise Refusal(f"The target '{name}' holds text, not numbers: {other}.", "target")
    if len(numbers) >= LEAST_LABS and numbers.min() == numbers.max():
        raise Refusal(
            f"The target '{name}' is constant at {numbers[0]:g}, so there is nothing to learn."
            f" Export a period in which it moves, or {other}.",
            "target",
        )
    if len(rows) < LEAST_LABS:
        raise Refusal(
            f"The target '{name}' has too few lab results: {len(rows)}. Export a longer period,"
            f" give a file of results with --lab, or {other}.",
            "lab_held" if options.lab_held else "target",
        )


def _keep_some_live(parts: dict[str, Part]) -> dict[str, Part]:
    """Where every tag is logged with the lab results and only then, they are tags all the same."""
    if any(part.role == "input" and not part.values for part in parts.values()):
        return parts
    return {
        name: Part("input") if part.reason.endswith("on lab rows") else part
        for name, part in parts.items()
    }


def _tags(series: Series, part: Part) -> list[Tag]:
    if part.role not in ("input", "delayed"):
        return []
    if part.values:
        return [Tag(f"{series.name}{FLAG}{value}", kind="flag") for value in part.values]
    return [Tag(series.name, series.unit, "lab" if part.role == "delayed" else "measured")]
