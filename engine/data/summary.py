"""Sum up how a file was read: each column's role and figures, and what was set aside."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.progress import Progress
from tuyere.engine.core.record import PlantData, TagList
from tuyere.engine.data.import_report import Column, ImportReport
from tuyere.engine.data.names import listed
from tuyere.engine.data.roles.column_roles import ColumnRole, content_of
from tuyere.engine.data.roles.labs import result_rows, stamps_are_reports
from tuyere.engine.data.series.splitter import Series, Sheet
from tuyere.engine.data.tables import table
from tuyere.engine.data.tables.table import SkippedCells
from tuyere.engine.data.times.stamps import ORDER_WORDS

_SPARK_POINTS = 120  # stretches of time in a sparkline
_MOST_WORDS = 30  # listed one by one for a column


def summed_up(
    report: ImportReport,
    sheets: Sequence[Sheet],
    column_roles: Mapping[str, ColumnRole],
    progress: Progress,
) -> ImportReport:
    """The report with all that was found in the data file's sheet and any lab file's."""
    data, main = report.data, sheets[0]
    columns: list[Column] = []
    asides: list[SkippedCells] = []
    for sheet in sheets:
        asides += [*sheet.table.asides, *sheet.split.asides]
        own = list(_other_columns(sheet))
        for name, series in sheet.split.series.items():
            progress(1.0, "Summing up the columns")
            own.append(column := _column(series, column_roles[name], data))
            if column.role != "ignored" and column.numeric:
                asides += _worded_cells(series)
            if column.role == "target":
                asides += _lab_asides(series)
        places = {name: place for place, name in enumerate(sheet.table.names)}
        columns += sorted(own, key=lambda column: places.get(column.name, len(places)))
    everything = main.split.series | sheets[-1].split.series
    reported = {
        q.name: stamps_are_reports(report.options, q.held) and everything[q.name].reported is None
        for q in data.qualities
    }
    notes = [note for sheet in sheets for note in sheet.split.notes]
    late = [column for column in columns if column.role == "delayed"]
    like = "the slowest quality" if data.names[1:] else "the target"
    if len(late) == 1:
        notes.append(f"'{late[0].name}' is delayed like {like}: {late[0].reason}.")
    elif late:
        notes.append(f"Delayed like {like}: {listed([column.name for column in late], 6)}.")
    notes += _tag_notes(data.tags)
    for name in data.names:
        lead = f"{name}: " if data.names[1:] else ""
        own_notes = _lab_notes(data, everything[name], reported[name])
        notes += (note if note.startswith("'") else lead + note for note in own_notes)
        notes += [f"'{name}' {fault}."] if (fault := column_roles[name].reason) else []
    questions = [*main.table.questions, *(q for sheet in sheets for q in sheet.split.questions)]
    questions += [q for name in (*data.names, *column_roles) for q in column_roles[name].questions]
    time = main.layout.groups[0].time
    return replace(
        report,
        columns=tuple(columns),
        time=time.name if time else None,
        asides=table.merged(asides),
        notes=tuple(dict.fromkeys(notes)),
        questions=tuple(dict.fromkeys(questions)),
        lab_reported=reported[data.names[0]],
        encoding=main.table.encoding,
        sheet=main.table.sheet,
        sheets=main.table.sheets,
        lab_sheet=sheets[-1].table.sheet if len(sheets) > 1 else None,
        lab_sheets=sheets[-1].table.sheets,
    )


def _other_columns(sheet: Sheet) -> Iterator[Column]:
    layout = sheet.layout
    for group in layout.groups:
        for time, reason in ((group.time, ""), (group.reported, "when results were reported")):
            for name in time.names if time else ():
                count = int(np.count_nonzero(sheet.table[name].filled))
                yield Column(name, "time", reason, count=count, gaps=len(sheet.table) - count)
    for name, reason in layout.unused.items():
        yield Column(name, "ignored", reason, count=int(sheet.table[name].filled.sum()))


def _column(series: Series, role: ColumnRole, data: PlantData) -> Column:
    named = Column(series.name, role.role, role.reason.partition(". ")[0], series.unit)
    span = data.time[0], data.time[-1]
    if role.role == "target" and data.quality(series.name).rounding is not None:
        labs = data.labs[series.name]
        return _with_figures(named, labs.drawn, labs.value, span)
    if role.role == "target":
        rows = result_rows(series, data.quality(series.name).held)
        lost = np.flatnonzero(series.cells.worded & ~series.cells.numbered)
        rows = np.union1d(rows, lost)
        return _with_figures(named, series.time[rows], series.cells.numbers[rows], span)
    if content_of(series.cells) == "numbers":
        return _with_figures(named, series.time, series.cells.numbers, span)
    count = 0 if role.reason == "it has no values" else int(np.count_nonzero(series.cells.filled))
    return Column(series.name, role.role, role.reason, series.unit, count, len(series.time) - count)


def _lab_asides(target: Series) -> Iterator[SkippedCells]:
    numbered = target.cells.numbered
    twice = target.lines[target.copied & numbered]
    yield SkippedCells(target.file, target.name, "repeats the line before, counted once", twice)
    if target.reported is not None:
        wrong = target.lines[numbered & ~(target.reported >= target.time)]
        yield SkippedCells(
            target.file, target.name, "no report time after its draw, delay used", wrong
        )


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


def _lab_notes(data: PlantData, column: Series, reported: bool) -> Iterator[str]:
    name, quality = column.name, data.quality(column.name)
    delay = data.tags.clock.span(quality.delay)
    if quality.held:
        yield f"'{name}' is held at its last value, so each change counts as one result."
    if quality.rounding is not None:
        yield f"'{name}' is interpolated, so each corner counts as one result."
    if column.reported is not None:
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


def _with_figures(named: Column, time: Floats, values: Floats, span: tuple[float, float]) -> Column:
    """A column of numbers with its figures filled in. `span` is that of the sparkline."""
    cells = len(values)
    with np.errstate(over="ignore", invalid="ignore"):
        if not np.isfinite(total := values.sum()):
            time, values = time[known := np.isfinite(values)], values[known]
            total = values.sum()
    count = len(values)
    spark = np.full((_SPARK_POINTS, 2), np.nan)
    low = high = mean = np.nan
    if count:
        starts = np.searchsorted(time, np.linspace(*span, _SPARK_POINTS, endpoint=False))
        starts[0] = 0
        used = np.diff(starts, append=count) > 0
        spark[used, 0] = np.minimum.reduceat(values, starts[used])
        spark[used, 1] = np.maximum.reduceat(values, starts[used])
        low, high = float(np.nanmin(spark)), float(np.nanmax(spark))
        mean = float(total / count if np.isfinite(total) else np.sum(values / count))
    gaps = cells - count
    return replace(named, count=count, gaps=gaps, low=low, high=high, mean=mean, spark=spark)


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
