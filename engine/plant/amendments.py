"""Changes to a live project's data: new or calculated tags, a lab delay, a longer history.

Each function is one entry. The caller then has the sensors learn again.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec import structs

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.lab_results import Corrected, LabEvent, LabResult, Listed, Reported
from tuyere.engine.core.read_options import ReadOptions, TagDetails, fold
from tuyere.engine.core.record import PlantData, Tag
from tuyere.engine.data.formulas.definitions import defined_tags, formulas_of
from tuyere.engine.data.roles.labs import stamps_are_reports
from tuyere.engine.plant.calculation import OUTDATED, store_columns
from tuyere.engine.plant.context import ProjectContext
from tuyere.engine.plant.labs import LiveLabs, results_of
from tuyere.engine.project.config.connection import OpcUa
from tuyere.engine.project.config.setup import changes
from tuyere.engine.records import read

_ROUNDING = 1e-4  # of a time in seconds since 1970, with room to spare


def read_tag(context: ProjectContext, name: str, path: str) -> tuple[Floats, Floats]:
    """A new tag's times and values in a file."""
    tags = replace(context.tags, tags=(Tag(name),))
    known = replace(context.newest_data({}), tags=tags)
    data = read(path, _with_input(context.setup.reading, name), known=known).data
    if not np.isfinite(data.values).any():
        raise InputError(f"{path} has no numbers for {name!r}. Check the name.")
    return data.time, data.values[:, 0]


def add_tag(
    context: ProjectContext, tag: Tag, node: str, past: tuple[Floats, Floats] | None
) -> None:
    """A followed or replayed file must have the tag, and gives its past as far as it goes back."""
    taken = [*(old.name for old in context.tags.tags), *context.setup.names]
    if not tag.name.strip() or fold(tag.name) in map(fold, taken):
        raise InputError(f"The project has {tag.name!r} already." if tag.name else "Name the tag.")
    connection, file = context.connection, context.file
    if isinstance(source := connection.source, OpcUa):
        if not node:
            raise InputError(f"Choose the server's node for {tag.name!r}.")
        source = structs.replace(source, nodes=(*source.nodes, (tag.name, node)))
        connection = replace(connection, source=source)
    parts = [] if past is None else [past]
    if not isinstance(source, OpcUa):
        parts.append(read_tag(context, tag.name, source.path))
    time = file.rows.read(tags=()).time
    column = np.full(len(time), np.nan)
    for times, values in parts:  # each stored row takes the last value up to its time
        covered = (time >= times.min(initial=np.inf)) & (time <= times.max(initial=-np.inf))
        column[covered] = values[times.searchsorted(time[covered], "right") - 1]
    reading = _with_input(context.setup.reading, tag.name)
    with context.entry(f"Added the tag {tag.name}"):
        context.change_setup(replace(context.setup, reading=reading, connection=connection))
        file.put_tags(replace(context.tags, tags=(*context.tags.tags, tag)))
        file.rows.fill(tag.name, column)
        _drop_checkpoints(context)


def define_tags(
    context: ProjectContext,
    labs: Sequence[LiveLabs],
    calc: tuple[str, ...],
    details: tuple[TagDetails, ...],
    unused: tuple[str, ...],
) -> None:
    """Replace the formulas, and the tags' descriptions, units and valid ranges."""
    setup, old = context.setup, context.setup.reading
    reading = replace(old, calc=calc, tag_details=details)
    calculated = {fold(name) for each in (old, reading) for name in formulas_of(each)}
    columns = [name for name in old.ignore if fold(name) not in calculated]
    reading = replace(reading, ignore=(*columns, *(n for n in unused if fold(n) in calculated)))
    # The study may have described columns that the project does not have.
    absent = {each.name for each in old.tag_details} - {tag.name for tag in context.tags.tags}
    tags = defined_tags(context.tags, setup.names, reading, absent)
    gone = {tag.name for tag in context.tags.tags} - {tag.name for tag in tags.tags}
    for own in setup.qualities:
        setup = setup.with_quality(own.without_tags(gone))
    with context.entry(f"Changed the tags: {changes(old, reading) or 'no change'}"):
        context.change_setup(replace(setup, reading=reading))
        store_columns(context, tags, labs)
        context.file.put_tags(tags)
        _drop_checkpoints(context)


def add_history(context: ProjectContext, path: str) -> None:
    """Put in front the rows and results of an export that come before the project's first row."""
    data, first = _read_export(context, path), context.first_row
    rows = slice(int(data.time.searchsorted(first)))
    if not rows.stop:
        raise InputError(f"{path} has no rows before {context.clock.label(first)}, the first one.")
    text = f"Added {rows.stop} rows of history from {context.clock.label(data.time[0])}"
    stores = {name: context.file.quality(name) for name in context.setup.names}
    journals = {name: store.journal() for name, store in stores.items()}
    with context.entry(text):
        grade = None if data.grade is None else data.grade[rows]
        context.file.rows.prepend(data.time[rows], data.values[rows], grade)
        for name, journal in journals.items():
            early = data.labs[name]
            early = early[early.drawn < min([first, *journal.labs.drawn[:1]])]
            results = enumerate(results_of(early, "history"), journal.next_id)
            events = [Reported(id, None, replace(result, id=id)) for id, result in results]
            stores[name].add_lab_events(journal, events, context.real_time(), context.author)
        context.file.put(OUTDATED, True)
        _drop_checkpoints(context)


def set_lab_delay(context: ProjectContext, labs: LiveLabs, delay: float) -> None:
    """Work out again the time that each result's stamp did not give: its draw or its report.

    A server's stamp marks the report unless the read options say otherwise.
    """
    if not 0 <= delay < math.inf:
        raise InputError("The lab delay must be zero or more.")
    name, clock, reading = labs.name, context.clock, context.setup.reading
    old = next(quality for quality in context.qualities if quality.name == name)
    journal, own = labs.whole(), context.setup.quality(name).settings

    def usual(result: LabResult) -> bool:
        return math.isclose(result.arrived - result.drawn, old.delay, abs_tol=_ROUNDING)

    history = [lab.given["history"] for lab in journal.results.values() if "history" in lab.given]
    one_stamp = 2 * sum(map(usual, history)) >= len(history)  # else the file gave both times
    shift = old.delay - delay if one_stamp and stamps_are_reports(reading, old.held) else 0.0

    def retimed(result: LabResult) -> LabResult:
        moved = shift
        if result.origin == "source" and isinstance(context.connection.source, OpcUa):
            moved = 0.0 if reading.lab_stamp == "drawn" else old.delay - delay
        elif result.origin == "form" or not one_stamp:
            return result
        drawn, seen = result.drawn + moved, -math.inf if usual(result) else result.arrived
        return replace(result, drawn=drawn, arrived=max(drawn + delay, seen))

    events: list[LabEvent] = [
        structs.replace(event, result=retimed(event.result))
        if isinstance(event, Reported | Corrected | Listed) and event.result
        else event
        for event in journal.events
    ]
    new = replace(old, delay=delay, delay_assumed=False)
    text = f"Changed the lab delay from {clock.span(old.delay)} to {clock.span(delay)}"
    with context.entry(text, name):
        verdicts = tuple(replace(v, drawn=v.drawn + shift) for v in own.verdicts)
        context.change_quality(name, settings=replace(own, verdicts=verdicts))
        reading = reading.with_lab_delay(name, f"{delay:.3f}{'s' if clock.stamped else ''}")
        context.change_setup(replace(context.setup, reading=reading))
        context.file.put_qualities([new if each is old else each for each in context.qualities])
        context.file.quality(name).replace_journal(events, context.real_time(), context.author)
        context.file.put(OUTDATED, True)
        _drop_checkpoints(context)


def _read_export(context: ProjectContext, path: str) -> PlantData:
    if not context.clock.stamped:
        raise InputError("These rows have no time stamps, so earlier ones cannot be placed.")
    return read(path, context.setup.reading, known=context.newest_data({})).data


def _with_input(reading: ReadOptions, name: str) -> ReadOptions:
    inputs = (*reading.inputs, name) if reading.inputs else ()
    return replace(reading.with_role(name, "input"), inputs=inputs)


def _drop_checkpoints(context: ProjectContext) -> None:
    for name in context.setup.names:
        context.file.quality(name).drop_checkpoint()
