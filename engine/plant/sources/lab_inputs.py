"""Results in the lab file that are no quality but an input, such as a feed assay."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.lab_results import LabResult
from tuyere.engine.core.record import Labs, PlantData, Quality
from tuyere.engine.plant.sources.base import Batch


def lab_inputs(known: PlantData) -> list[Quality]:
    """The tags that hold lab results, each described as a quality in a lab file would be."""
    slowest = max(quality.delay for quality in known.qualities)
    rounding = dict(known.tags.conventions.interpolated)
    return [
        Quality(tag.name, tag.unit, delay, apart=True, rounding=rounding.get(tag.name))
        for tag in known.tags.tags
        if tag.kind == "lab" and not tag.formula
        for delay in [slowest if tag.lab_delay is None else tag.lab_delay]
    ]


class LabFileInputs:
    """Puts the lab file's inputs on live rows: each result from its arrival until the next."""

    def __init__(self, known: PlantData) -> None:
        read = [not tag.formula for tag in known.tags.tags]  # a source gives no calculated tags
        names = [tag.name for tag in known.tags.tags if not tag.formula]
        self._columns = {own.name: names.index(own.name) for own in lab_inputs(known)}
        self._results: dict[int, Labs] = {}
        self._last: Floats = known.values[-1][read]

    def take(self, content: Mapping[str, list[LabResult]]) -> dict[str, list[LabResult]]:
        """Keep the inputs' results out of all that the lab file holds, and give the qualities'."""
        for name in content.keys() & self._columns.keys():
            labs = Labs.of([(each.drawn, each.arrived, each.value) for each in content[name]])
            self._results[self._columns[name]] = labs[np.argsort(labs.due, kind="stable")]
        return {name: results for name, results in content.items() if name not in self._columns}

    def fill(self, batch: Batch) -> Batch:
        """The batch with these inputs wherever its source gave none.

        While the file is unread or has been begun anew, the last result stands.
        """
        if not (self._columns and len(batch.time)):
            return batch
        values = batch.values.copy()
        for column in self._columns.values():
            labs = self._results.get(column, Labs())
            standing = np.r_[self._last[column], labs.value]
            held = standing[labs.due.searchsorted(batch.time, "right")]
            values[:, column] = np.where(np.isnan(values[:, column]), held, values[:, column])
        self._last = values[-1]
        return replace(batch, values=values)
