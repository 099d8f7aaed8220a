"""Write a live sensor's estimates as shown, and its lab results, without holding it up."""

import math
from collections.abc import Iterator
from pathlib import Path

from tuyere.engine.core.export import atomic_write, write_estimates
from tuyere.engine.evaluation.thinning import gap_length
from tuyere.engine.service import Snapshot
from tuyere.engine.service.messages import ReadEstimates
from tuyere.gui.plant.runner import Send

_GAPS_AT_ONCE = 100  # of the shortest gaps to a part: about 500 rows, which delay no estimate


def export(path: Path, snapshot: Snapshot, project_file: Path, send: Send) -> Iterator[str]:
    """Yields words for the user after each part."""
    times, count = snapshot.trend.estimates.time, 0
    span = _GAPS_AT_ONCE * gap_length(times)
    with (
        atomic_write(path, protect=[project_file, *snapshot.setup.files]) as scratch,
        scratch.open("w", encoding="utf-8", newline="") as stream,
    ):
        after, until = -math.inf, snapshot.setup.history_end
        while after < math.inf:
            until = until + span if until + span < times[-1] else math.inf
            rows = send(ReadEstimates(after, until))
            write_estimates(rows, snapshot.plant, stream, header=after == -math.inf)
            after, count = until, count + len(rows)
            yield f"Saving {path}"
    yield f"Saved {count:,} estimates to {path}"
