"""Write a study's estimates as CSV: every quality's, as `tuyere predict` does."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import Estimates
from tuyere.engine.core.export import atomic_write, write_qualities
from tuyere.engine.core.progress import Progress
from tuyere.engine.core.record import Record
from tuyere.engine.settings import Settings
from tuyere.gui.study.choices import StudyChoices
from tuyere.gui.study.jobs import StudyEstimates

_ROWS_AT_ONCE = 1000  # few enough to cancel at once, and not to hold the GIL


def export_study(
    path: Path,
    run: StudyEstimates,
    choices: StudyChoices,
    in_use: Sequence[str | None],
    progress: Progress,
) -> str:
    """The qualities other than that of `run` are predicted first. Gives words for the user."""
    data, inputs = run.subject.data, (run.subject.path, run.settings.reading.lab_file, *in_use)
    with (
        atomic_write(path, protect=inputs) as scratch,
        scratch.open("w", encoding="utf-8", newline="") as stream,
    ):
        estimates, failures = dict.fromkeys(data.names, run.estimates), []
        for name in (name for name in data.names if name != run.subject.quality):
            try:
                estimates[name] = _predict(data.record(name), choices.of(name), progress)
            except InputError as error:
                estimates[name] = run.estimates[:0]
                failures.append(f"'{name}' has no estimates: {error}")
        cuts = max(estimates.values(), key=len).time[_ROWS_AT_ONCE::_ROWS_AT_ONCE]
        edges = {
            n: np.r_[0, rows.time.searchsorted(cuts), len(rows)] for n, rows in estimates.items()
        }
        for k in range(len(cuts) + 1):
            progress(k / (len(cuts) + 1), f"Writing {path.name}")
            part = {n: rows[edges[n][k] : edges[n][k + 1]] for n, rows in estimates.items()}
            write_qualities(part, data.tags.clock, stream, header=not k)
    saved = f"Saved {sum(map(len, estimates.values())):,} estimates to {path}"
    return ". ".join([saved, " ".join(failures)]) if failures else saved


def _predict(record: Record, settings: Settings, progress: Progress) -> Estimates:
    from tuyere.engine.sensor.sensor import start

    name = record.plant.target
    sensor, parts = start(record, settings, lambda done, _: progress(done, f"Predicting {name}"))
    with closing(sensor):
        return Estimates.join([replace(part, traces={}, weights={}) for part in parts])
