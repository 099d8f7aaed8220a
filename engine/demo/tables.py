"""The simulated plants, read as a file would be, so that every option applies to them."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import Record
from tuyere.engine.data.tables.cells import Cells
from tuyere.engine.data.tables.dates import DAY, SERIAL_OF_1970
from tuyere.engine.data.tables.table import Table
from tuyere.engine.demo.plants import DEMOS, simulate

_GRADE = "Grade"


def open_demo(path: str, options: ReadOptions) -> tuple[str, Table, ReadOptions]:
    """The title and table of `demo:furnace` or `demo:polymer`, and options with its true delay."""
    name = path.removeprefix("demo:")
    record = simulate(name)
    known = replace(options, lab_delay=options.lab_delay or f"{record.plant.delay:.0f}s")
    if record.grade is not None and _GRADE not in (*options.inputs, *options.live):
        known = replace(known, ignore=(*options.ignore, _GRADE))  # its tags are the paper's alone
    return DEMOS[name].title, _as_table(path, record), known


def _as_table(path: str, record: Record) -> Table:
    """The tags on one time column and the lab results on another, as a spreadsheet has them."""
    plant, rows = record.plant, len(record.time)

    def padded(values: Floats) -> Cells:
        return Cells(np.pad(values, (0, rows - len(values)), constant_values=np.nan))

    columns = {"Time": (Cells(record.time / DAY + SERIAL_OF_1970), "")}
    for tag, values in zip(plant.tags, record.values.T, strict=True):
        columns[tag.name] = Cells(values), tag.unit
    if record.grade is not None:
        columns[_GRADE] = Cells.of_words(pa.array(record.grade, pa.string())), ""
    columns["Sample time"] = padded(record.labs.drawn / DAY + SERIAL_OF_1970), ""
    columns[plant.target] = padded(record.labs.value), plant.unit
    cells, units = zip(*columns.values(), strict=True)
    return Table(path, tuple(columns), units, cells, np.arange(rows) + 1)
