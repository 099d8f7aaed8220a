"""Read a plant's files into a Record."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from tuyere.engine.core.progress import Progress
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.threads import cancellable
from tuyere.engine.data import account
from tuyere.engine.data.assembly import Assembler
from tuyere.engine.data.errors import UnreadableFileError
from tuyere.engine.data.import_report import ImportReport
from tuyere.engine.data.roles.assignment import (
    check_overlap,
    exact_names,
    make_plan,
    stamps_are_reports,
)
from tuyere.engine.data.roles.column_roles import choose_target
from tuyere.engine.data.series.codes import zero_question
from tuyere.engine.data.series.splitter import Series, Sheet, open_sheet
from tuyere.engine.data.tables.files import read_table
from tuyere.engine.data.tables.table import Table
from tuyere.engine.data.times.stamps import Hints

GUESS = ReadOptions()


@dataclass(frozen=True, eq=False)
class Understanding:
    """A reading, with what it takes to read on where the file grows."""

    reading: ImportReport
    sheet: Sheet
    assembler: Assembler


def read_file(path: str | Path, options: ReadOptions, progress: Progress) -> ImportReport:
    """A file's record, and all that was understood on the way to it."""

    def work(report: Progress) -> ImportReport:
        table = read_table(Path(path), options.sheet, options, _between(report, 0.0, 0.8))
        return understand(str(path), table, options, _between(report, 0.8, 1.0)).reading

    return cancellable(work, progress, "Opening the file")


def understand(
    path: str, table: Table, options: ReadOptions, progress: Progress, growing: bool = False
) -> Understanding:
    """Make a record of a table, and of the lab file that `options` may name."""
    seen, lab_sheets = list(table.names), table.sheets[:0]
    try:
        hints = Hints(options.date_order)
        sheets = [open_sheet(table, options, hints, None, progress)]
        seen = list(dict.fromkeys([*sheets[0].split.series, *table.names]))
        if options.lab_file or options.lab_sheet:
            labs = _lab_table(path, sheets[0], options, progress)
            lab_sheets, seen = labs.sheets, list(dict.fromkeys([*seen, *labs.names]))
            sheets.append(_lab_sheet(labs, sheets[0], options, progress))
            seen = list(dict.fromkeys([*seen, *sheets[1].split.series]))
        return _join(path, sheets, options, exact_names(options, seen), progress, growing)
    except UnreadableFileError as refusal:
        refusal.lab_sheets = refusal.sheets or lab_sheets
        refusal.sheets, refusal.columns = table.sheets, tuple(seen)
        raise


def _join(
    path: str,
    sheets: list[Sheet],
    given: ReadOptions,
    options: ReadOptions,
    progress: Progress,
    growing: bool,
) -> Understanding:
    main = sheets[0]
    from_lab: dict[str, Series] = sheets[1].split.series if len(sheets) > 1 else {}
    series = {**main.split.series, **from_lab}
    plan = make_plan(series, list(from_lab), main.splitter.timer.clock, options, progress)
    times, target = main.splitter.shape.times, series[plan.plant.target]
    main.split.questions += zero_question(target.name, target.cells.numbers, given)
    habits = replace(
        plan.plant.habits,
        date_order=main.splitter.timer.order,
        lab_order=sheets[-1].splitter.timer.order,
        decimal=main.table.decimal,
        clock_form=" ".join(form for time in times[:1] for _, form in time.clock) or None,
    )
    plant = replace(plan.plant, habits=habits)
    reported = stamps_are_reports(options, plant.habits.lab_held)
    assembler = Assembler(plant, reported, late=(*from_lab, *options.delayed))
    record = assembler.add(series, not growing, progress)
    if not len(record.time):
        raise UnreadableFileError(f"{main.table.file} has no complete row of tags yet.")
    check_overlap(record)
    reading = account.give(path, record, sheets, plan.parts, given, progress)
    return Understanding(reading, main, assembler)


def _lab_table(path: str, main: Sheet, options: ReadOptions, progress: Progress) -> Table:
    if not main.splitter.timer.clock.stamped:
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


def _lab_sheet(table: Table, main: Sheet, options: ReadOptions, progress: Progress) -> Sheet:
    """The lab file's series, on the data file's clock."""
    clock = main.splitter.timer.clock
    times = [s.time for s in main.split.series.values() if len(s.time)]
    span = clock.wall(np.array([min(t[0] for t in times), max(t[-1] for t in times)]))
    hints = Hints(options.date_order, False, main.splitter.timer.order, (span[0], span[1]))
    sheet = open_sheet(table, options, hints, clock, progress, lab=True)
    if len(main.splitter.timer.offsets) > 1 and not (
        len(sheet.splitter.timer.offsets) or options.zone
    ):
        raise UnreadableFileError(
            f"The stamps in {main.table.file} change their offset from UTC, and those in"
            f" {table.file} give none. Name the plant's time zone with --zone.",
            "zone",
        )
    _settle_shared_names(main, sheet, options)
    return sheet


def _settle_shared_names(main: Sheet, lab: Sheet, options: ReadOptions) -> None:
    """Of a column that both files have, keep the lab's if it is the target, and else the tag."""
    tags, labs = main.split.series, lab.split.series
    for name in [name for name in labs if name in tags and re.fullmatch(r"c\d+", name)]:
        labs[f"lab {name}"] = replace(labs.pop(name), name=f"lab {name}")
    target = choose_target(list(labs.values()), list(tags.values()), options).name
    for name in [name for name in labs if name in tags]:
        # A historian's copy of the target would be a live tag that gives the answer away.
        del (tags if name == target else labs)[name]
        owner = lab if name == target else main
        main.split.notes.append(f"'{name}' is in both files, and taken from {owner.table.file}.")


def _between(progress: Progress, start: float, end: float) -> Progress:
    """One stage of the work."""
    return lambda done, doing: progress(start + (end - start) * done, doing)
