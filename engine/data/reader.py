"""Read a plant's files into its tags and lab results."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from tuyere.engine.core.blas import one_blas_thread
from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import FileConventions, Labs, Plant, PlantData
from tuyere.engine.core.threads import cancellable
from tuyere.engine.data.assembly import Assembler
from tuyere.engine.data.errors import UnreadableFileError
from tuyere.engine.data.formulas.calculator import calculated, without_calculated
from tuyere.engine.data.formulas.columns import FormulaColumns
from tuyere.engine.data.formulas.definitions import defined_tags
from tuyere.engine.data.import_report import ImportReport
from tuyere.engine.data.names import find, fold
from tuyere.engine.data.roles.assignment import assign_roles
from tuyere.engine.data.roles.column_roles import choose_targets
from tuyere.engine.data.roles.grades import source_of
from tuyere.engine.data.series.timed_table import Series, TimedTable
from tuyere.engine.data.summary import summed_up
from tuyere.engine.data.tables.files import read_table
from tuyere.engine.data.tables.table import Table
from tuyere.engine.data.times.stamps import DateContext

GUESS = ReadOptions()


class TableReader:
    """Reads a table, and the lab file that `options` may name, into its `report`.

    Given a `known` plant, nothing is guessed: the table, however short, is read as that plant's.
    If the file is `growing`, a row made of separately stamped tags waits for a later stamp.
    Calculated tags are in the `report` alone: a live project works out those of later rows.
    """

    @one_blas_thread
    def __init__(
        self,
        path: str,
        table: Table,
        options: ReadOptions,
        progress: Progress,
        known: PlantData | None = None,
        growing: bool = False,
    ) -> None:
        plant = without_calculated(known).plant() if known else None
        table = table.named_for(_column_names(plant))
        seen, lab_sheets = list(table.names), table.sheets[:0]
        try:
            self.timed = _timed_data(table, options, plant, progress)
            tables, seen = [self.timed], [*self.timed.series, *seen]
            if (options.lab_file or options.lab_sheet) and not (known and growing):
                labs = _read_lab_file(path, self.timed, options, progress)
                lab_sheets, seen = labs.sheets, [*seen, *labs.names]
                tables.append(_timed_labs(labs, self.timed, options, known, progress))
                seen += tables[1].series
            from_lab = tables[1].series if tables[1:] else {}
            if known:
                exact, tags, qualities = options, known.tags, known.qualities
            else:
                names = list(dict.fromkeys(seen))
                needed = FormulaColumns(options, names, self.timed.series, from_lab)
                exact = needed.options
                tags, targets, roles = assign_roles(tables, exact, progress)
                qualities = tuple(target.quality for target in targets)
                tags = needed.mark(tags, roles)
                tags = defined_tags(tags, [own.name for own in qualities], options, names)
            read = replace(tags, tags=tuple(tag for tag in tags.tags if not tag.formula))
            self._assembler = Assembler(read, qualities, exact, [*from_lab, *exact.delayed])
            series = self._renamed(self.timed.series, from_lab)
            data = calculated(self._assembler.add(series, not growing, progress), tags, progress)
            self.report = ImportReport(data, path, Path(path).name, options, ())
            if not known:
                _check_overlap(data, table.file)
                self.report = summed_up(self.report, tables, targets, roles, progress)
        except UnreadableFileError as refusal:
            refusal.lab_sheets = refusal.sheets or lab_sheets
            refusal.sheets, refusal.columns = table.sheets, tuple(dict.fromkeys(seen))
            raise

    def read_on(self, rows: Table) -> tuple[PlantData, dict[str, Series]]:
        """The data that rows appended to the table complete, and the rows' own series."""
        series = self.timed.series_in(self.named(rows))
        return self._assembler.add(self._renamed(series, {}), False, silent), series

    def named(self, rows: Table) -> Table:
        """The rows under the plant's column names, where a header can be read in several ways."""
        names = self.timed.table.names
        return rows if rows.names == names else rows.named_for(set(map(fold, names)))

    def _renamed(self, series: dict[str, Series], from_lab: dict[str, Series]) -> dict[str, Series]:
        """The series under the plant's names. A long export need not hold every tag."""
        tags, qualities = self._assembler.tags, self._assembler.qualities
        copies = {fold(quality.name) for quality in qualities if quality.apart}
        series = {name: own for name, own in series.items() if fold(name) not in copies} | from_lab
        named = {fold(name): own for name, own in series.items()}
        wanted = {source_of(tag, series): tag.kind for tag in tags.tags}
        if series and not self.timed.layout.tag:
            for name in (name for name, kind in wanted.items() if kind == "measured"):
                named[fold(name)] = named.get(fold(name)) or series[find(name, list(series))]
        names = (*wanted, *(quality.name for quality in qualities), tags.conventions.grade or "")
        return {name: named[fold(name)] for name in names if fold(name) in named} | series


def read_file(
    path: str | Path, options: ReadOptions, progress: Progress, known: PlantData | None = None
) -> ImportReport:
    """A file's data, with the report of how they were read."""

    def work(report: Progress) -> ImportReport:
        table = read_table(Path(path), options.sheet, options, _between(report, 0.0, 0.8))
        return TableReader(str(path), table, options, _between(report, 0.8, 1.0), known).report

    return cancellable(work, progress, "Opening the file")


def timed_lab_table(table: Table, options: ReadOptions, plant: Plant) -> TimedTable:
    """The series in a known plant's lab file."""
    known = replace(plant.habits, date_order=plant.habits.lab_order or plant.habits.date_order)
    context, table = DateContext(options.date_order, known), table.named_for(_column_names(plant))
    return TimedTable(table, options, context, plant.clock, lab=True)


def _column_names(plant: Plant | None) -> set[str]:
    """The folded names of the columns that a plant is read from."""
    if plant is None:
        return set()
    return {fold(name) for name in (plant.target, *(source_of(tag, {}) for tag in plant.tags))}


def _timed_data(
    table: Table, options: ReadOptions, plant: Plant | None, progress: Progress
) -> TimedTable:
    """The data file's series. A known plant's tags stay tags, even if they look like a status."""
    if plant is None:
        return TimedTable(table, options, DateContext(options.date_order), None, False, progress)
    options = replace(options, live=(*options.live, *_column_names(plant)))
    context = DateContext(options.date_order, plant.habits)
    return TimedTable(table, options, context, plant.clock, False, progress)


def _check_overlap(data: PlantData, file: str) -> None:
    """Refuse data without rows, or whose results were all drawn while no tag was logged."""
    label, time, labs = data.tags.clock.label, data.time, Labs.join(*data.labs.values())
    if not len(time):
        raise UnreadableFileError(f"{file} has no complete row of tags yet.")
    drawn, delay = labs.drawn, max(quality.delay for quality in data.qualities)
    if not np.any((drawn >= time[0] - delay) & (drawn <= time[-1])):
        raise UnreadableFileError(
            f"The lab and tag times never overlap: the lab results run from {label(drawn[0])} to"
            f" {label(drawn[-1])}, and the tags from {label(time[0])} to {label(time[-1])}."
            " Export the same period in both, and check --date-order.",
            "lab_file",
        )


def _read_lab_file(path: str, main: TimedTable, options: ReadOptions, progress: Progress) -> Table:
    if not main.timer.clock.stamped:
        raise UnreadableFileError(
            f"{main.table.file} has no time column, so a lab file cannot be joined to it."
            " Name the column with --time, or put the results in the same file.",
            "time",
        )
    own = replace(options, header_line=None)  # that line is the data file's
    table = read_table(Path(options.lab_file or path), options.lab_sheet, own, progress)
    if options.lab_file is None and not table.sheets:
        raise UnreadableFileError(
            f"{table.file} has no sheets. Leave out --lab-sheet.", "lab_sheet"
        )
    return table


def _timed_labs(
    labs: Table, main: TimedTable, options: ReadOptions, known: PlantData | None, progress: Progress
) -> TimedTable:
    """The lab file's series, on the data file's clock."""
    timer, clock = main.timer, main.timer.clock
    times = [s.time for s in main.series.values() if len(s.time)]
    span = clock.wall(np.array([min(t[0] for t in times), max(t[-1] for t in times)]))
    if known:
        timed = timed_lab_table(labs, options, known.plant())
    else:
        usual = FileConventions(timer.order, month_languages=timer.languages)
        context = DateContext(options.date_order, usual, tuple(span))
        timed = TimedTable(labs, options, context, clock, True, progress)
    if len(timer.offsets) > 1 and not (len(timed.timer.offsets) or options.zone):
        raise UnreadableFileError(
            f"The stamps in {main.table.file} change their offset from UTC, and those in"
            f" {labs.file} give none. Name the plant's time zone with --zone.",
            "zone",
        )
    _settle_shared_names(main, timed, options, known)
    return timed


def _settle_shared_names(
    main: TimedTable, lab: TimedTable, options: ReadOptions, known: PlantData | None
) -> None:
    """Of a column that both files have, keep the lab's if it is a target, and else the tag."""
    tags, labs = main.series, lab.series
    for name in [name for name in labs if name in tags and re.fullmatch(r"c\d+", name)]:
        labs[f"lab {name}"] = replace(labs.pop(name), name=f"lab {name}")
    if known:
        targets = [quality.name for quality in known.qualities if quality.apart]
    else:
        targets = [s.name for s in choose_targets([*labs.values()], [*tags.values()], options)]
    for name in [name for name in labs if name in tags]:
        # A historian's copy of the target would be a live tag that gives the answer away.
        del (tags if name in targets else labs)[name]
        owner = lab if name in targets else main
        main.notes.append(f"'{name}' is in both files, and taken from {owner.table.file}.")


def _between(progress: Progress, start: float, end: float) -> Progress:
    """The progress of one stage, which takes the whole from `start` to `end`."""
    return lambda done, doing: progress(start + (end - start) * done, doing)
