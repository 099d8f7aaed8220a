"""Write a live sensor's estimates as shown, and its lab results, without holding it up."""

import math
from collections.abc import Iterator
from pathlib import Path

from tuyere.engine.core.export import atomic_write, write_estimates
from tuyere.engine.evaluation.thinning import gap_length
from tuyere.engine.plant.live_project import LiveProject
from tuyere.engine.plant.snapshot import Snapshot
from tuyere.engine.project.config.connection import OpcUa

_GAPS_AT_ONCE = 100
"""A part spans this many of the shortest gaps: about 500 rows."""


def export(path: Path, snapshot: Snapshot, session: LiveProject) -> Iterator[str]:
    """Yields after each part, and at last the words for the user."""
    times, count = snapshot.trend.estimates.time, 0
    span = _GAPS_AT_ONCE * gap_length(times)
    with (
        atomic_write(path, protect=_in_use(session)) as scratch,
        scratch.open("w", encoding="utf-8", newline="") as stream,
    ):
        after, until = -math.inf, session.setup.history_end
        while after < math.inf:
            until = until + span if until + span < times[-1] else math.inf
            rows = session.estimates(after, until)
            write_estimates(rows, session.plant, stream, header=after == -math.inf)
            after, count = until, count + len(rows)
            yield ""
    yield f"Saved {count:,} estimates to {path}"


def _in_use(session: LiveProject) -> list[str | Path | None]:
    connection = session.setup.connection
    return [
        session.path,
        None if isinstance(connection.source, OpcUa) else connection.source.path,
        connection.lab_file,
        connection.csv.path if connection.csv else None,
        session.setup.settings.reading.lab_file,
    ]
