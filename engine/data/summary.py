"""Sum up how a file was read: each column's role and figures, and what was set aside."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.progress import Progress
from tuyere.engine.core.record import PlantData, TagList
from tuyere.engine.data.formulas.calculator import outside_valid
from tuyere.engine.data.import_report import Column, ImportReport
from tuyere.engine.data.names import listed
from tuyere.engine.data.roles.column_roles import ColumnRole, content_of
from tuyere.engine.data.roles.targets import TargetResults
from tuyere.engine.data.series.timed_table import Series, TimedTable
from tuyere.engine.data.tables.table import SkippedCells, merge_skipped
from tuyere.engine.data.times.stamps import ORDER_WORDS

_SPARK_POINTS = 120  # stretches of time in a sparkline
_MOST_WORDS = 30  # listed one by one for a column


def summed_up(
    report: ImportReport,
    tables: Sequence[TimedTable],
    targets: Sequence[TargetResults],
    column_roles: Mapping[str, ColumnRole],
    progress: Progress,
) -> ImportReport:
    """The report with all that was found in the data file and any lab file."""
    data, main, results = report.data, tables[0], {own.quality.name: own for own in targets}
    columns: list[Column] = []
    skipped: list[SkippedCells] = []
    for timed in tables:
        skipped += timed.skipped
        own = list(_other_columns(timed))
        for name, series in timed.series.items():
            progress(1.0, "Summing up the columns")
            own.append(column := _column(series, column_roles[name], results.get(name), data))
            if column.role != "ignored" and column.numeric:
                skipped += _worded_cells(series)
            if column.role == "target":
                skipped += _skipped_results(series)
        places = {name: place for place, name in enumerate(timed.table.names)}
        columns += sorted(own, key=lambda column: places.get(column.name, len(places)))
    columns = _with_defined_tags(columns, data)
    notes = [note for timed in tables for note in timed.notes]
    late = [column for column in columns if column.role == "delayed"]
    like = "the slowest quality" if data.names[1:] else "the target"
    if len(late) == 1:
        notes.append(f"'{late[0].name}' is delayed like {like}: {late[0].reason}.")
    elif late:
        notes.append(f"Delayed like {like}: {listed([column.name for column in late], 6)}.")
    notes += (*_tag_notes(data.tags), *_valid_range_notes(data))
    for name, target in results.items():
        lead = f"{name}: " if targets[1:] else ""
        notes += (n if n.startswith("'") else lead + n for n in _lab_notes(data, target))
    questions = [*main.table.questions, *(q for timed in tables for q in timed.questions())]
    questions += [q for name in (*data.names, *column_roles) for q in column_roles[name].questions]
    time = main.layout.groups[0].time
    return replace(
        report,
        columns=tuple(columns),
        time=time.name if time else None,
        skipped=merge_skipped(skipped),
        notes=tuple(dict.fromkeys(notes)),
        questions=tuple(dict.fromkeys(questions)),
        lab_reported=targets[0].reported,
        encoding=main.table.encoding,
        sheet=main.table.sheet,
        sheets=main.table.sheets,
        lab_sheet=tables[-1].table.sheet if len(tables) > 1 else None,
        lab_sheets=tables[-1].table.sheets,
    )


def _with_defined_tags(columns: list[Column], data: PlantData) -> list[Column]:
    """The columns with their tags' units and descriptions, and then the calculated tags."""
    by_name, added = {tag.name: tag for tag in data.tags.tags}, []
    for tag, values in zip(data.tags.tags, data.values.T, strict=True):
        if tag.formula:
            named = Column(tag.name, "input" if tag.used else "ignored", f"= {tag.formula}")
            span = data.time[0], data.time[-1]
            added.append(_with_figures(replace(named, calculated=True), data.time, values, span))
    return [
        replace(column, unit=own.unit, description=own.description)
        if (own := by_name.get(column.name))
        else column
        for column in (*columns, *added)
    ]


def _valid_range_notes(data: PlantData) -> Iterator[str]:
    for tag, values in zip(data.tags.tags, data.values.T, strict=True):
        if count := np.count_nonzero(outside_valid([tag], values[:, None])):
            yield f"Values of '{tag.name}' outside its valid range, which are faults: {count}."
        if tag.formula and not np.isfinite(values).any():
            yield f"The formula of '{tag.name}' gives no value on any row."


def _other_columns(timed: TimedTable) -> Iterator[Column]:
    layout = timed.layout
    for group in layout.groups:
        for time, reason in ((group.time, ""), (group.reported, "when results were reported")):
            for name in time.names if time else ():
                count = int(np.count_nonzero(timed.table[name].filled))
                yield Column(name, "time", reason, count=count, gaps=len(timed.table) - count)
    for name, reason in layout.unused.items():
        yield Column(name, "ignored", reason, count=int(timed.table[name].filled.sum()))


def _column(series: Series, role: ColumnRole, lab: TargetResults | None, data: PlantData) -> Column:
    named = Column(series.name, role.role, role.reason.partition(". ")[0], series.unit)
    span = data.time[0], data.time[-1]
    if lab:
        cells = lab.series.cells
        rows = np.union1d(lab.rows, np.flatnonzero(cells.worded & ~cells.numbered))
        return _with_figures(named, lab.series.time[rows], cells.numbers[rows], span)
    if content_of(series.cells) == "numbers":
        return _with_figures(named, series.time, series.cells.numbers, span)
    count = 0 if role.reason == "it has no values" else int(np.count_nonzero(series.cells.filled))
    return replace(named, reason=role.reason, count=count, gaps=len(series.time) - count)


def _skipped_results(target: Series) -> Iterator[SkippedCells]:
    skipped, numbered = partial(SkippedCells, target.file, target.name), target.cells.numbered
    yield skipped("repeats the line before, counted once", target.lines[target.copied & numbered])
    if target.reported is not None:
        wrong = target.lines[numbered & ~(target.reported >= target.time)]
        yield skipped("no report time after its draw, delay used", wrong)


def _tag_notes(tags: TagList) -> Iterator[str]:
    clock, known = tags.clock, tags.conventions
    if not clock.stamped:
        yield "There is no clock: time is the row number, and the lab delay a number of rows."
    if known.date_order:
        yield f"Dates are read {ORDER_WORDS[known.date_order]}."
    if known.grid:
        yield f"The tags share no stamps, so they are put on a row every {clock.span(known.grid)}."
    if known.holds:
        yield f"Tags logged less often than the rows keep their last value: {len(known.holds)}."


def _lab_notes(data: PlantData, target: TargetResults) -> Iterator[str]:
    name, quality, reported = target.quality.name, target.quality, target.reported
    delay = data.tags.clock.span(quality.delay)
    if quality.held:
        yield f"'{name}' is held at its last value, so each change counts as one result."
    if quality.rounding is not None:
        yield f"'{name}' is interpolated, so each corner counts as one result."
    if target.series.reported is not None:
        yield "Each result arrives at its own report time."
    elif reported:
        yield f"A result's stamp is its report time: it was drawn {delay} before."
    if quality.delay_assumed:
        yield f"The lab delay is assumed to be one lab interval, {delay}."
    if limits := len(data.censored[name]):
        yield f"Results given as a limit are kept at that limit: {limits}."
    drawn = data.labs[name].drawn + (quality.delay if reported else 0)
    if outside := np.count_nonzero((drawn < data.time[0]) | (drawn > data.time[-1])):
        yield f"Lab results drawn before or after the tags were logged: {outside}."
    if target.fault:
        yield f"'{name}' {target.fault}."


def _with_figures(named: Column, time: Floats, values: Floats, span: tuple[float, float]) -> Column:
    """A column of numbers with its figures filled in. `span` is that of the sparkline."""
    known = np.isfinite(values)
    time, values, spark = time[known], values[known], np.full((_SPARK_POINTS, 2), np.nan)
    named = replace(named, count=len(values), gaps=len(known) - len(values), spark=spark)
    if not len(values):
        return named
    starts = np.searchsorted(time, np.linspace(*span, _SPARK_POINTS, endpoint=False))
    starts[0] = 0
    used = np.diff(starts, append=len(values)) > 0
    spark[used] = np.transpose([f.reduceat(values, starts[used]) for f in (np.minimum, np.maximum)])
    scale = 2.0**-40  # exact, and keeps the sum of the largest numbers finite
    mean = float(np.mean(values * scale) / scale)
    return replace(named, low=float(values.min()), high=float(values.max()), mean=mean)


def _worded_cells(series: Series) -> Iterator[SkippedCells]:
    """The cells of a column of numbers that hold words, by word."""
    if series.cells.words is None:
        return
    skipped = partial(SkippedCells, series.file, series.name)
    codes, words = series.cells.vocabulary()
    rows = np.flatnonzero(codes >= 0)
    limit = series.cells.numbered[rows]
    yield skipped("a limit, kept at its value", series.lines[rows[limit]])
    rows = rows[~limit]
    for code in np.argsort(-np.bincount(codes[rows]), kind="stable")[:_MOST_WORDS]:
        word, own = words[code], codes[rows] == code
        reason = word if word.startswith(("missing code", "bad quality")) else f"'{word[:60]}'"
        yield skipped(f"{reason}, read as a gap", series.lines[rows[own]])
        rows = rows[~own]
    yield skipped("other text, read as a gap", series.lines[rows])
