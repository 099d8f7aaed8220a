"""How often each tag is logged, and so which rows the record has."""

from collections.abc import Sequence

import numpy as np

from tuyere.engine.data.roles.column_roles import EARLY_ROWS
from tuyere.engine.data.series.timed_table import Series

FOR_EVER = 1e12  # seconds for which a value is held; finite, so that it can be saved as JSON
_UNSHARED = 3  # with so many stamps for each of the fastest tag's, the tags share hardly any
_SLOWER = 1.3  # rows for each value, beyond which a tag is slower and not just missing at times
_OVERDUE = 3  # a slow tag's value stands for so many of its longer intervals
_LONGER = 0.95  # the quantile of the intervals that is meant
_OUTAGE = 10  # rows; a longer gap counts as so many, or it would make any tag look slow
_ROUND_STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600)


def share_rows(tags: Sequence[Series]) -> bool:
    """Whether the tags stand on the rows of one table."""
    return bool(tags) and all(s.time is tags[0].time and not s.long for s in tags)


def find_row_spacing(tags: Sequence[Series]) -> tuple[float, tuple[tuple[str, float], ...]]:
    """The `grid` and `holds` of `FileConventions`, from each tag's first values.

    A tag that is missing from the odd row has a gap there. One that is logged less often than the
    rows stands until its next value is well overdue.
    """
    times = {s.name: np.unique(s.time[s.cells.first_filled(EARLY_ROWS)]) for s in tags}
    shared, grid = share_rows(tags), 0.0
    if not any(len(time) > 1 for time in times.values()):
        return grid, ()
    if shared:
        end = max(time[-1] for time in times.values() if len(time))
        rows = np.unique(tags[0].time[: np.searchsorted(tags[0].time, end, "right")])
    else:
        end = min(time[-1] for time in times.values() if len(time) == max(map(len, times.values())))
        early = [time[time <= end] for time in times.values()]
        rows = np.unique(np.concatenate(early))
        if len(rows) > _UNSHARED * max(map(len, early)):
            grid = min(float(np.median(np.diff(time))) for time in times.values() if len(time) > 1)
            grid = float(min(_ROUND_STEPS, key=lambda step: abs(np.log(step / grid))))
        rows = np.unique(np.concatenate(list(times.values())))
    holds = []
    for name, time in times.items():
        apart = np.minimum(np.diff(np.searchsorted(rows, time)), _OUTAGE)
        if len(time) < 2:
            holds += [] if shared else [(name, FOR_EVER)]
        elif grid or (np.median(apart) > 1 if shared else np.mean(apart) > _SLOWER):
            holds.append((name, max(grid, _OVERDUE * float(np.quantile(np.diff(time), _LONGER)))))
    return grid, tuple(holds)
