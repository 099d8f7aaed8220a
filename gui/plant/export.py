"""Write a live project's estimates as shown, and its lab results, without holding it up."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from tuyere.engine.core.export import atomic_write, write_qualities
from tuyere.engine.evaluation.thinning import gap_length
from tuyere.engine.service import Snapshot
from tuyere.engine.service.messages import ReadEstimates
from tuyere.gui.plant.runner import Send

_GAPS_AT_ONCE = 100  # of the shortest gaps to a part: about 500 rows, which delay no estimate


def export(
    path: Path, qualities: Sequence[Snapshot], project_file: Path, send: Send
) -> Iterator[str]:
    """Yields words for the user after each part. One of the `qualities` must have an estimate."""
    longest = max(qualities, key=lambda each: len(each.trend))
    times, count = longest.trend.estimates.time, 0
    span = _GAPS_AT_ONCE * gap_length(times)
    with (
        atomic_write(path, protect=[project_file, *longest.setup.files]) as scratch,
        scratch.open("w", encoding="utf-8", newline="") as stream,
    ):
        after, until = -math.inf, min(each.setup.history_end for each in qualities)
        while after < math.inf:
            until, rows = until + span if until + span < times[-1] else math.inf, {}
            for each in qualities:
                rows[each.name] = send(ReadEstimates(after, until, quality=each.name))
                yield f"Saving {path}"
            write_qualities(rows, longest.plant.clock, stream, header=after == -math.inf)
            after, count = until, count + sum(map(len, rows.values()))
    yield f"Saved {count:,} estimates to {path}"
