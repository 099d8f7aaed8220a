"""The simulated plants, read as a file would be, so that every option applies to them."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import PlantData
from tuyere.engine.data.names import find, fold
from tuyere.engine.data.tables.cells import Cells
from tuyere.engine.data.tables.dates import DAY, SERIAL_OF_1970
from tuyere.engine.data.tables.table import Table
from tuyere.engine.demo.plants import DEMOS, simulate_data

_GRADE = "Grade"


def open_demo(path: str, options: ReadOptions) -> tuple[str, Table, ReadOptions]:
    """The title and table of a demo such as `demo:furnace`, and options with its true delays."""
    name = path.removeprefix("demo:")
    data = simulate_data(name)
    table = _as_table(path, data)
    wanted = {*map(fold, (*options.inputs, *options.live, *options.delayed))}
    targets, unused = options.targets, [] if data.grade is None else [_GRADE]  # as in the paper
    if data.names[1:]:
        spoken = wanted | {*map(fold, options.ignore)}
        named = [find(own, table.names, option="target") for own in targets]
        targets = tuple(named or (own for own in data.names if fold(own) not in spoken))
        unused += [own for own in data.names if own not in targets]
    delays = {own.name: f"{own.delay:.0f}s" for own in data.qualities}
    own_delays = [(own, delays[own]) for own in data.names[1:] if own in targets]
    known = replace(
        options.with_targets(targets) if not options.targets else options,
        ignore=(*options.ignore, *(own for own in unused if fold(own) not in wanted)),
        lab_delay=options.lab_delay or delays[data.names[0]],
        lab_delays=(*(() if options.lab_delay else own_delays), *options.lab_delays),
    )
    return DEMOS[name].title, table, known


def _as_table(path: str, data: PlantData) -> Table:
    """The tags on one time column and the lab results on another, as a spreadsheet has them."""
    rows = len(data.time)

    def padded(values: Floats) -> Cells:
        return Cells(np.pad(values, (0, rows - len(values)), constant_values=np.nan))

    columns = {"Time": (Cells(data.time / DAY + SERIAL_OF_1970), "")}
    for tag, values in zip(data.tags.tags, data.values.T, strict=True):
        columns[tag.name] = Cells(values), tag.unit
    if data.grade is not None:
        columns[_GRADE] = Cells.of_words(pa.array(data.grade, pa.string())), ""
    columns["Sample time"] = padded(data.labs[data.names[0]].drawn / DAY + SERIAL_OF_1970), ""
    for quality in data.qualities:
        columns[quality.name] = padded(data.labs[quality.name].value), quality.unit
    cells, units = zip(*columns.values(), strict=True)
    return Table(path, tuple(columns), units, cells, np.arange(rows) + 1)
