"""Give each column its role and describe the plant, or refuse with the reason."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tuyere.engine.core.arrays import Ints
from tuyere.engine.core.clock import Clock
from tuyere.engine.core.progress import Progress
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import FileConventions, Plant, Record, Tag
from tuyere.engine.data.errors import UnreadableFileError
from tuyere.engine.data.names import WORDS, find, says
from tuyere.engine.data.questions import Choice, Question
from tuyere.engine.data.roles import column_roles as roles
from tuyere.engine.data.roles import labs
from tuyere.engine.data.roles.column_roles import ColumnRole
from tuyere.engine.data.roles.corners import (
    CornerFinder,
    interpolation,
    looks_interpolated,
    rounding_of,
)
from tuyere.engine.data.roles.grades import FLAG, text_values
from tuyere.engine.data.roles.leaks import ON_LAB_ROWS, Leak, LeakFinder
from tuyere.engine.data.roles.row_spacing import find_row_spacing
from tuyere.engine.data.series.splitter import Series

LEAST_LABS = 3


@dataclass(frozen=True, eq=False)
class ColumnAssignment:
    """The plant, and the role of each column in it."""

    plant: Plant
    parts: dict[str, ColumnRole]


@dataclass(frozen=True, eq=False)
class _Target:
    """The target's results stand in these `rows` of `series`. `rounding` is that of its lines."""

    series: Series
    rows: Ints
    held: bool
    rounding: float | None
    questions: tuple[Question, ...]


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
) -> ColumnAssignment:
    """`from_lab` names the series of the lab file."""
    everything = list(series.values())
    candidates = [series[name] for name in from_lab] or everything
    chosen = roles.choose_target(candidates, everything, options)
    usual = roles.guess_target(candidates, options) or chosen
    target = _read_target(chosen, chosen.name in from_lab, options)
    delay, assumed = labs.find_delay(target.series, target.rows, options.lab_delay, clock)
    reported = stamps_are_reports(options, target.held) and chosen.reported is None

    others = [s for s in everything if s is not chosen]
    end = None if usual.long else roles.last_measured(everything)
    last = set(everything[everything.index(end) + 1 :] if end else ())
    plain = {s.name: roles.plain_role(s, options, s.name in from_lab, s in last) for s in others}
    numeric = [s for s in others if plain[s.name] is None]
    finder = LeakFinder(target.series, target.rows, numeric)
    leaks = finder.find(None if usual is chosen else usual.name, delay * reported, progress)
    if all(s.name in leaks and leaks[s.name].reason in ON_LAB_ROWS for s in numeric):
        leaks = {}  # where every tag is logged only with the results, they are tags all the same
    parts = {s.name: plain[s.name] or _numeric_role(s, leaks.get(s.name), options) for s in others}
    asked = () if from_lab else _ask_target(chosen, usual, everything, options)
    parts[chosen.name] = ColumnRole("target", questions=(*asked, *target.questions))

    tags = tuple(tag for s in others for tag in _tags(s, parts[s.name]))
    if not tags:
        raise UnreadableFileError(
            f"No column is left to estimate '{chosen.name}' from. The data file needs process tags"
            " beside the lab result; give a sheet of lab results with --lab.",
            "ignore",
        )
    late = {s: leaks.get(s.name, Leak("")) for s in numeric if parts[s.name].role == "delayed"}
    grid, holds = find_row_spacing([series[tag.name] for tag in tags if tag.kind == "measured"])
    habits = _lab_habits(target, late, reported)
    habits = replace(habits, lab_apart=chosen.name in from_lab, holds=holds, grid=grid)
    if grade := next((s for s in others if roles.is_grade(s, options)), None):
        habits = replace(habits, grade=grade.name, grades=tuple(text_values(grade.cells)[1]))
    plant = Plant(tags, chosen.name, chosen.unit, clock, delay, assumed, habits)
    return ColumnAssignment(plant, parts)


def check_overlap(record: Record) -> None:
    """Refuse labs that were drawn while no tag was logged."""
    clock, time, drawn = record.plant.clock, record.time, record.labs.drawn
    slack = record.plant.delay
    if not np.any((drawn >= time[0] - slack) & (drawn <= time[-1])):
        raise UnreadableFileError(
            f"The lab and tag times never overlap: the lab results run from {clock.label(drawn[0])}"
            f" to {clock.label(drawn[-1])}, and the tags from {clock.label(time[0])} to"
            f" {clock.label(time[-1])}. Export the same period in both, and check --date-order.",
            "lab_file",
        )


def _read_target(series: Series, lab_file: bool, options: ReadOptions) -> _Target:
    """Find the results in the target's column, however it is filled between them."""
    name, filled = series.name, np.count_nonzero(series.cells.numbered)
    seems_lines = looks_interpolated(series)
    seems_held = not (lab_file or seems_lines) and labs.looks_held(series)
    lines = options.lab_interpolated
    if lines is None:
        lines = seems_lines and not options.lab_held
    held = not lines and (seems_held if options.lab_held is None else options.lab_held)
    rounding = rounding_of(series) if lines else None
    results = series if rounding is None else CornerFinder(rounding).add(series)
    rows = labs.result_rows(results, held)
    _check_target(series, rows, options)
    questions: tuple[Question, ...] = ()
    if interpolation(series) != "no":
        text = f"'{name}' runs in straight lines. Did the historian interpolate between results?"
        choices = (
            Choice("Yes, take the corners", replace(options, lab_interpolated=True, lab_held=None)),
            Choice("No", replace(options, lab_interpolated=False)),
        )
        questions = (Question(text, choices, int(not lines)),)
    elif seems_held and filled < labs.SURELY_HELD * len(labs.result_rows(series, True)):
        text = f"'{name}' often repeats itself. Is it held at its last result until the next?"
        choices = (
            Choice("Yes, take the changes", replace(options, lab_held=True)),
            Choice("No, every row is a result", replace(options, lab_held=False)),
        )
        questions = (Question(text, choices, int(not held)),)
    return _Target(results, rows, held, rounding, questions)


def _lab_habits(target: _Target, late: Mapping[Series, Leak], reported: bool) -> FileConventions:
    """How the target and the delayed columns are written."""
    lines = [(target.series.name, target.rounding)] if target.rounding is not None else []
    ahead = [s for s, leak in late.items() if leak.looks_ahead]
    lines += [(s.name, rounding_of(s)) for s in late if s not in ahead and looks_interpolated(s)]
    longest = float(np.diff(target.series.time[target.rows[: labs.EARLY_LABS]]).max())
    return FileConventions(
        lab_held=target.held,
        interpolated=tuple(lines),
        backdated=tuple(s.name for s, leak in late.items() if reported and not leak.in_step),
        ahead=tuple((s.name, longest) for s in ahead),
    )


def _ask_target(
    chosen: Series, usual: Series, columns: Sequence[Series], options: ReadOptions
) -> tuple[Question, ...]:
    """Ask which is the target, unless the guess is the last column and has no rival."""
    spoken = (*options.ignore, *options.live, *options.delayed)
    columns = [s for s in columns if s.name not in spoken]
    last = roles.last_measured(columns)
    if usual.long or last is None or says(usual.name, WORDS["lab"]):
        return ()
    rivals = [last]
    if not labs.looks_like_lab(usual):
        rivals += [s for s in columns if says(s.name, WORDS["assay"]) or labs.looks_sparse(s)]
        after = [s for s in columns[columns.index(last) :] if not re.fullmatch(r"c\d+", s.name)]
        rivals += [s for s in after if not s.cells.filled.any()]
    offered = list(dict.fromkeys([usual, *rivals]))
    if len(offered) < 2 or chosen not in offered:
        return ()
    choices = tuple(Choice(s.name, replace(options, target=s.name)) for s in offered)
    text = "Which column is the lab result to estimate?"
    return (Question(text, choices, offered.index(chosen)),)


def _numeric_role(series: Series, leak: Leak | None, options: ReadOptions) -> ColumnRole:
    name = series.name
    if name in options.live:
        role = ColumnRole("input", "known at once, by choice")
    elif name in options.delayed:
        role = ColumnRole("delayed", "a lab result, by choice")
    elif leak is None or leak.belief == "unlikely":
        role = ColumnRole("input")
    elif leak.belief == "sure" and name not in options.inputs and roles.is_annotation(series):
        role = ColumnRole("ignored", "a limit or a number printed beside each result")
    else:
        role = ColumnRole("delayed", f"it {leak.reason}")
    if leak is None or leak.belief == "sure":
        return role
    choices = (
        Choice("When the lab reports", options.with_role(name, "delayed")),
        Choice("At once", options.with_role(name, "input")),
    )
    text = f"'{name}' {leak.reason}. When is it known?"
    return replace(role, questions=(Question(text, choices, int(role.role == "input")),))


def _check_target(target: Series, rows: Ints, options: ReadOptions) -> None:
    name, numbers = target.name, target.cells.numbers[target.cells.numbered]
    other = "choose another column with --target"
    if roles.content_of(target.cells) == "text":
        raise UnreadableFileError(
            f"The target '{name}' holds text, not numbers: {other}.", "target"
        )
    if len(numbers) >= LEAST_LABS and numbers.min() == numbers.max():
        raise UnreadableFileError(
            f"The target '{name}' is constant at {numbers[0]:g}, so there is nothing to learn."
            f" Export a period in which it moves, or {other}.",
            "target",
        )
    if len(rows) < LEAST_LABS:
        raise UnreadableFileError(
            f"The target '{name}' has too few lab results: {len(rows)}. Export a longer period,"
            f" give a file of results with --lab, or {other}.",
            "lab_held" if options.lab_held else "target",
        )


def _tags(series: Series, part: ColumnRole) -> list[Tag]:
    if part.role not in ("input", "delayed"):
        return []
    if part.values:
        return [Tag(f"{series.name}{FLAG}{value}", kind="flag") for value in part.values]
    return [Tag(series.name, series.unit, "lab" if part.role == "delayed" else "measured")]
