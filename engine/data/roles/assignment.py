"""Give each column its role and describe the plant, or refuse with the reason."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tuyere.engine.core.arrays import Ints
from tuyere.engine.core.progress import Progress
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import FileConventions, Plant, Tag
from tuyere.engine.data.errors import UnreadableFileError
from tuyere.engine.data.names import WORDS, find, says
from tuyere.engine.data.questions import Question, ask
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
from tuyere.engine.data.series.codes import zero_question
from tuyere.engine.data.series.splitter import Series, Sheet

LEAST_LABS = 3  # two to learn from and one to test


@dataclass(frozen=True, eq=False)
class _TargetResults:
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


def assign_roles(
    sheets: Sequence[Sheet], options: ReadOptions, given: ReadOptions, progress: Progress
) -> tuple[Plant, dict[str, ColumnRole]]:
    """The plant in the data file's sheet and any lab file's, and the role of each column."""
    clock, from_lab = sheets[0].splitter.timer.clock, sheets[1].split.series if sheets[1:] else {}
    series = sheets[0].split.series | from_lab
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
    column_roles = {
        s.name: plain[s.name] or _numeric_role(s, leaks.get(s.name), options) for s in others
    }
    asked = () if from_lab else _ask_target(chosen, usual, everything, options)
    asked += tuple(zero_question(chosen.name, chosen.cells.numbers, given))
    column_roles[chosen.name] = ColumnRole("target", questions=(*asked, *target.questions))

    tags = tuple(tag for s in others for tag in _tags(s, column_roles[s.name]))
    if not tags:
        raise UnreadableFileError(
            f"No column is left to estimate '{chosen.name}' from. The data file needs process tags"
            " beside the lab result; give a sheet of lab results with --lab.",
            "ignore",
        )
    late = {
        s: leaks.get(s.name, Leak("")) for s in numeric if column_roles[s.name].role == "delayed"
    }
    grid, holds = find_row_spacing([series[tag.name] for tag in tags if tag.kind == "measured"])
    habits = _with_spelling(_lab_habits(target, late, reported), sheets[0], sheets[-1])
    habits = replace(habits, lab_apart=chosen.name in from_lab, holds=holds, grid=grid)
    if grade := next((s for s in others if roles.is_grade(s, options)), None):
        habits = replace(habits, grade=grade.name, grades=tuple(text_values(grade.cells)[1]))
    plant = Plant(tags, chosen.name, chosen.unit, clock, delay, assumed, habits)
    return plant, column_roles


def _with_spelling(habits: FileConventions, main: Sheet, lab: Sheet) -> FileConventions:
    """With how the data file and the lab file write dates and numbers."""
    timer, lab_timer, times = main.splitter.timer, lab.splitter.timer, main.splitter.layout.times
    return replace(
        habits,
        date_order=timer.order,
        lab_order=lab_timer.order,
        month_languages=tuple(dict.fromkeys((*timer.languages, *lab_timer.languages))),
        decimal=main.table.decimal,
        clock_form=" ".join(form for time in times[:1] for _, form in time.clock) or None,
    )


def _read_target(series: Series, lab_file: bool, options: ReadOptions) -> _TargetResults:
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
        yes = replace(options, lab_interpolated=True, lab_held=None)
        no = replace(options, lab_interpolated=False)
        questions = (ask(text, {"Yes, take the corners": yes, "No": no}, not lines),)
    elif seems_held and filled < labs.SURELY_HELD * len(labs.result_rows(series, True)):
        text = f"'{name}' often repeats itself. Is it held at its last result until the next?"
        yes, no = replace(options, lab_held=True), replace(options, lab_held=False)
        answers = {"Yes, take the changes": yes, "No, every row is a result": no}
        questions = (ask(text, answers, not held),)
    return _TargetResults(results, rows, held, rounding, questions)


def _lab_habits(
    target: _TargetResults, late: Mapping[Series, Leak], reported: bool
) -> FileConventions:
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
    answers = {s.name: replace(options, target=s.name) for s in offered}
    return (ask("Which column is the lab result to estimate?", answers, offered.index(chosen)),)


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
    later, now = options.with_role(name, "delayed"), options.with_role(name, "input")
    text, answers = f"'{name}' {leak.reason}. When is it known?", {"When the lab reports": later}
    return replace(role, questions=(ask(text, answers | {"At once": now}, role.role == "input"),))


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


def _tags(series: Series, role: ColumnRole) -> list[Tag]:
    if role.role not in ("input", "delayed"):
        return []
    if role.values:
        return [Tag(f"{series.name}{FLAG}{value}", kind="flag") for value in role.values]
    return [Tag(series.name, series.unit, "lab" if role.role == "delayed" else "measured")]
