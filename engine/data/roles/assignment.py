"""Give each column its role and describe the plant, or refuse with the reason."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

import numpy as np

from tuyere.engine.core.clock import Clock
from tuyere.engine.core.progress import Progress
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import FileConventions, Tag, TagList
from tuyere.engine.data.errors import UnreadableFileError
from tuyere.engine.data.names import WORDS, find, fold, says
from tuyere.engine.data.questions import Question, ask
from tuyere.engine.data.roles import column_roles as roles
from tuyere.engine.data.roles import labs
from tuyere.engine.data.roles.column_roles import ColumnRole
from tuyere.engine.data.roles.corners import looks_interpolated, rounding_of
from tuyere.engine.data.roles.grades import FLAG, text_values
from tuyere.engine.data.roles.leaks import Belief, Leak, find_leaks
from tuyere.engine.data.roles.row_spacing import find_row_spacing
from tuyere.engine.data.roles.targets import TargetResults, read_targets
from tuyere.engine.data.series.timed_table import Series, TimedTable

_Leaks = Mapping[TargetResults, Mapping[str, Leak]]


def exact_names(options: ReadOptions, names: Sequence[str]) -> ReadOptions:
    """The options with each column named as the file names it."""
    exact: dict[str, Any] = {}
    for field in ("ignore", "inputs", "live", "delayed"):
        exact[field] = tuple(find(name, names, option=field) for name in getattr(options, field))
    for field, name in (("time", options.time), ("grade", options.grade)):
        if name and (field, fold(name)) != ("time", "none"):
            exact[field] = find(name, names, option=field)
    return replace(options, **exact)


def assign_roles(
    tables: Sequence[TimedTable], options: ReadOptions, progress: Progress
) -> tuple[TagList, list[TargetResults], dict[str, ColumnRole]]:
    """The tags, each quality's results and each column's role, from the data and any lab file."""
    clock, from_lab = tables[0].timer.clock, tables[1].series if tables[1:] else {}
    series = tables[0].series | from_lab
    everything = list(series.values())
    candidates = list(from_lab.values()) or everything
    chosen = roles.choose_targets(candidates, everything, options)
    options, delays = _inputs_with_delays(options, series, chosen, clock)
    usual = roles.guess_target(candidates, options) or chosen[0]
    targets = read_targets(chosen, from_lab, options, clock)

    others = [s for s in everything if s not in chosen]
    end = None if usual.long else roles.last_measured(everything)
    last = set(everything[everything.index(end) + 1 :] if end else ())
    obvious = {
        s.name: roles.obvious_role(s, options, s.name in from_lab, s in last) for s in others
    }
    numeric = [s for s in others if obvious[s.name] is None]
    rival = None if usual in chosen else usual.name
    leaks = find_leaks([own for own in targets if not own.fault], numeric, rival, progress)
    found = {s.name: obvious[s.name] or _numeric_role(s, leaks, options) for s in others}
    asked = () if from_lab or chosen[1:] else _ask_target(chosen[0], usual, everything, options)
    for own in targets:
        questions = (*asked, *own.questions)
        found[own.quality.name] = ColumnRole("target", own.fault, questions=questions)

    tags = tuple(tag for s in others for tag in _tags(s, found[s.name], delays.get(s.name)))
    if not tags:
        raise UnreadableFileError(
            f"No column is left to estimate '{chosen[0].name}' from. The data file needs process"
            " tags beside the lab result; give a sheet of lab results with --lab.",
            "ignore",
        )
    late = [s for s in numeric if found[s.name].role == "delayed"]
    grid, holds = find_row_spacing([series[tag.name] for tag in tags if tag.kind == "measured"])
    known = replace(_conventions(tables[0], tables[-1], late, leaks), holds=holds, grid=grid)
    if grade := next((s for s in others if roles.is_grade(s, options)), None):
        known = replace(known, grade=grade.name, grades=tuple(text_values(grade.cells)[1]))
    return TagList(tags, clock, known), targets, found


def _inputs_with_delays(
    options: ReadOptions, series: Mapping[str, Series], targets: Sequence[Series], clock: Clock
) -> tuple[ReadOptions, dict[str, float]]:
    """A column with a lab delay of its own is a lab result: if no quality, then a delayed input.

    Gives the options that say so, and those inputs' delays.
    """
    given = {find(name, list(series), option="lab_delay"): own for name, own in options.lab_delays}
    of_targets = tuple((s.name, given.pop(s.name)) for s in targets if s.name in given)
    delays = {name: labs.stated_delay(text, clock) for name, text in given.items()}
    return replace(options, lab_delays=of_targets, delayed=(*options.delayed, *delays)), delays


def _conventions(
    main: TimedTable, lab: TimedTable, late: list[Series], leaks: _Leaks
) -> FileConventions:
    """How the files write dates and numbers, and how the `late` columns are stamped and filled."""
    ahead, backdated, times = dict[str, float](), list[str](), main.layout.times
    for target, own in leaks.items():
        longest = float(np.diff(target.series.time[target.rows[: labs.EARLY_LABS]]).max())
        for name, leak in ((s.name, own.get(s.name, Leak(""))) for s in late):
            if intervals := leak.later or leak.looks_ahead:
                ahead[name] = max(intervals * longest, ahead.get(name, 0))
            if target.reported and not leak.in_step and name not in backdated:
                backdated.append(name)
    lines = [s for s in late if s.name not in ahead and looks_interpolated(s)]
    return FileConventions(
        date_order=main.timer.order,
        lab_order=lab.timer.order,
        month_languages=tuple(dict.fromkeys((*main.timer.languages, *lab.timer.languages))),
        decimal=main.table.decimal,
        clock_form=" ".join(form for time in times[:1] for _, form in time.clock) or None,
        interpolated=tuple((s.name, rounding_of(s)) for s in lines),
        backdated=tuple(backdated),
        ahead=tuple(ahead.items()),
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


def _numeric_role(series: Series, leaks: _Leaks, options: ReadOptions) -> ColumnRole:
    """Live, delayed or ignored, as the user says or else by the worst leak of any quality."""
    name, found = series.name, (own[series.name] for own in leaks.values() if series.name in own)
    beliefs = get_args(Belief)
    leak = min(found, key=lambda leak: (-leak.later, beliefs.index(leak.belief)), default=None)
    if name in options.live:
        role = ColumnRole("input", "known at once, by choice")
    elif name in options.delayed:
        role = ColumnRole("delayed", "a lab result, by choice")
    elif leak is None or leak.belief == "unlikely":
        role = ColumnRole("input")
    elif leak.later and name not in options.inputs:
        role = ColumnRole("ignored", f"it {leak.reason}")
    elif leak.belief == "sure" and name not in options.inputs and roles.is_annotation(series):
        role = ColumnRole("ignored", "a limit or a number printed beside each result")
    else:
        role = ColumnRole("delayed", f"it {leak.reason}")
    if leak is None or leak.belief == "sure":
        return role
    text, now = f"'{name}' {leak.reason}. When is it known?", options.with_role(name, "input")
    if role.role == "ignored":
        answers = {"Too late to use": options.with_role(name, "ignored")}
    else:
        answers = {"When the lab reports": options.with_role(name, "delayed")}
    return replace(role, questions=(ask(text, answers | {"At once": now}, role.role == "input"),))


def _tags(series: Series, role: ColumnRole, delay: float | None) -> list[Tag]:
    if role.role not in ("input", "delayed"):
        return []
    if role.values:
        return [Tag(f"{series.name}{FLAG}{value}", kind="flag") for value in role.values]
    if role.role == "delayed":
        return [Tag(series.name, series.unit, "lab", lab_delay=delay)]
    return [Tag(series.name, series.unit)]
