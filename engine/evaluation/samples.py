"""A record as the papers see it: one row of tags for each lab result."""

from dataclasses import dataclass

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats, Ints
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.record import Labs, Record
from tuyere.engine.evaluation.plan import Plan
from tuyere.engine.evaluation.thinning import gap_length
from tuyere.engine.models.scaling import Scaling
from tuyere.engine.sensor.tags.shutdown import plant_runs
from tuyere.engine.settings import Settings

LEAST_SAMPLES = 5  # one for each fold of the engines' cross-validation


@dataclass(frozen=True, eq=False)
class ComparisonSamples:
    """Lab results in order of drawing, with `inputs` free of gaps. `notes` say what is left out."""

    names: tuple[str, ...]
    inputs: Floats
    labs: Labs
    notes: tuple[str, ...]

    def breaks(self, rows: Ints) -> Bools:
        """Which of these rows follows a gap in time."""
        time = self.labs.drawn
        return np.diff(time[rows], prepend=-np.inf) > gap_length(time)


def samples_of(record: Record, settings: Settings, plan: Plan) -> ComparisonSamples:
    """The tags as they stood when each sample was drawn, thinned as the plan asks."""
    labs, tags = record.labs, record.plant.tags
    unwanted = {rule.name for rule in settings.rules if rule.excluded}
    wanted = np.array([tag.used and tag.name not in unwanted for tag in tags], dtype=bool)
    inputs, notes = _inputs_at_draws(record, wanted)
    present = np.isfinite(inputs).mean(axis=0) >= 0.5
    if absent := [tags[column].name for column in np.flatnonzero(wanted & ~present)]:
        notes.append(f"Left out as mostly missing: {', '.join(absent)}.")
    used = [tags[column] for column in np.flatnonzero(wanted & present)]
    if not used:
        raise InputError("No tag has values when the samples were drawn. Check the tags and times.")
    inputs, kept = inputs[:, wanted & present], np.ones(len(labs), dtype=bool)

    def keep(good: Bools, why: str) -> None:
        if lost := int((kept & ~good).sum()):
            notes.append(f"Left out {why}: {lost:,} of {kept.sum():,} samples.")
        kept[~good] = False

    keep(np.isfinite(inputs.sum(axis=1)), "for a missing tag")
    for start, end in settings.excluded:
        keep((labs.drawn < start) | (labs.drawn > end), "in an excluded period")
    stopped = ~plant_runs(record.values, record.plant, settings.running)
    at_draws = _latest(record.time, stopped.astype(float), labs.drawn)
    keep(at_draws != 1, "as drawn while the plant was not running")
    if plan.target_range:
        low, high = plan.target_range
        keep((labs.value >= low) & (labs.value <= high), f"as outside {low:g} to {high:g}")
    if plan.clean and kept.any():
        table = np.column_stack([inputs[:, [tag.kind != "flag" for tag in used]], labs.value])
        scores = Scaling.of(table[kept]).apply(table)
        keep(abs(scores).max(axis=1) <= 3, "as beyond 3 sigma of the whole record")
    rows = np.flatnonzero(kept)[: plan.first]
    if len(rows) < LEAST_SAMPLES:
        raise InputError(
            " ".join([f"Too few samples are left to compare on: {len(rows)}.", *notes])
            + " Leave out fewer, or use a longer record."
        )
    return ComparisonSamples(
        tuple(tag.name for tag in used), inputs[rows], labs[rows], tuple(notes)
    )


def _inputs_at_draws(record: Record, wanted: Bools) -> tuple[Floats, list[str]]:
    """The last row at each draw, or each tag's last value if most such rows have a gap."""
    inputs = _latest(record.time, record.values, record.labs.drawn)
    if np.isfinite(inputs[:, wanted]).all(axis=1).mean() >= 0.5:
        return inputs, []
    for column, values in enumerate(record.values.T):
        known = np.isfinite(values)
        inputs[:, column] = _latest(record.time[known], values[known], record.labs.drawn)
    return inputs, ["Most samples lack some tag, so each tag's last value is held over its gaps."]


def _latest(time: Floats, values: Floats, draws: Floats) -> Floats:
    row = np.searchsorted(time, draws, "right") - 1
    latest = np.full((len(draws), *values.shape[1:]), np.nan)
    latest[row >= 0] = values[row[row >= 0]]
    return latest
