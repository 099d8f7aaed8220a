"""The engines' errors for every p, d and number of slow features, on the history alone.

The sensor predicts the history's last results unseen, as a trial. Each choice is scored on those,
so the results after the history stay a fair test of whichever is taken.
"""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.models.enlr_members import Range
from tuyere.engine.models.selection import MOST_FEATURES
from tuyere.engine.sensor.analysis import Analysis
from tuyere.engine.sensor.members.pool import MemberPool
from tuyere.engine.sensor.segment import RowSegment
from tuyere.engine.settings import Settings

LEAST_RESULTS = 10
"""On fewer, the best of some sixty choices would be little more than a draw of lots."""
_TELLING = 0.1  # errors that differ by less than this share get no more than a part of full merit


@dataclass(frozen=True, eq=False)
class ErrorMap:
    """Mean absolute errors on `count` results. One that is not known, or not yet, is NaN.

    `enlr` has a row for each of `clusters` and a column for each of `components`: the whole range
    first, then each number alone. `qsfa_rvr` goes with `features`, of which the first is None.
    """

    count: int
    clusters: tuple[Range, ...]
    components: tuple[Range, ...]
    enlr: Floats
    features: tuple[int | None, ...]
    qsfa_rvr: Floats
    complete: bool = False

    @property
    def usable(self) -> bool:
        return self.count >= LEAST_RESULTS

    @property
    def enlr_ratings(self) -> Floats:
        """For each p and d: the error, its percent above the first, and a merit from 0 to 1."""
        return _ratings(self.enlr)

    @property
    def qsfa_rvr_ratings(self) -> Floats:
        """The same for each number of features."""
        return _ratings(self.qsfa_rvr)

    def covers(self, settings: Settings) -> bool:
        """Whether it is complete, and has every p and d of these settings."""
        ranges = (self.clusters[0], settings.clusters), (self.components[0], settings.components)
        return self.complete and all(a[0] <= b[0] and b[1] <= a[1] for a, b in ranges)

    def best(self, settings: Settings) -> Settings:
        """These settings with each engine's lowest error. A tie goes to a whole range, or Auto."""
        if np.isfinite(self.enlr).any():
            row, column = divmod(int(np.nanargmin(self.enlr)), len(self.components))
            settings = replace(
                settings, clusters=self.clusters[row], components=self.components[column]
            )
        if np.isfinite(self.qsfa_rvr).any():
            settings = replace(settings, features=self.features[int(np.nanargmin(self.qsfa_rvr))])
        return settings


class _Trial:
    """The accepted results that were predicted within the history, and each one's row."""

    def __init__(self, pool: MemberPool, segments: Sequence[RowSegment]) -> None:
        self._pool, self._segments = pool, segments
        times = (time for segment in segments for time in segment.time.tolist())
        row_at = {time: row for row, time in enumerate(times)}
        arrived = (result for segment in segments for result in segment.results)
        results = [result for result in arrived if result.accepted and result.row in row_at]
        self.rows = [row_at[result.row] for result in results]
        self.values = np.array([result.value for result in results])
        self.inputs = max((segment.inputs.shape[1] for segment in segments), default=0)

    def error(
        self, engine: str, settings: Settings, progress: Progress
    ) -> Generator[None, None, float]:
        """The engine's error with its lab feedback. Yields after each segment."""
        member, answers = self._pool.member(engine, settings), []
        for segment in self._segments:
            answer = member.answer(segment, lambda: progress(0.0, "Trying each setting"))
            answers.append(np.full(len(segment.time), np.nan) if answer is None else answer)
            yield
        return float(np.mean(abs(np.concatenate(answers)[self.rows] - self.values)))


def error_maps(
    analysis: Analysis, settings: Settings, progress: Progress = silent
) -> Iterator[ErrorMap | None]:
    """The map as it fills, after a run with these settings. None only lets other work in."""
    trial, usual = _Trial(*analysis.history_trial()), Settings()
    clusters = _choices(usual.clusters, settings.clusters)
    components = _choices(usual.components, settings.components)
    components = components[:1] + tuple(d for d in components[1:] if d[0] <= trial.inputs)
    features = (None, *range(1, min(trial.inputs, MOST_FEATURES) + 1))
    enlr = np.full((len(clusters), len(components)), np.nan)
    qsfa_rvr = np.full(len(features), np.nan)

    def so_far(complete: bool = False) -> ErrorMap:
        count = len(trial.rows)
        return ErrorMap(
            count, clusters, components, enlr.copy(), features, qsfa_rvr.copy(), complete
        )

    if len(trial.rows) >= LEAST_RESULTS:
        for (row, p), (column, d) in product(enumerate(clusters), enumerate(components)):
            tried = replace(settings, clusters=p, components=d)
            enlr[row, column] = yield from trial.error("enlr", tried, progress)
        for place, count in enumerate(features):
            yield so_far()
            tried = replace(settings, features=count)
            qsfa_rvr[place] = yield from trial.error("qsfa-rvr", tried, progress)
    yield so_far(complete=True)


def _ratings(errors: Floats) -> Floats:
    least, most = np.fmin.reduce(errors, axis=None), np.fmax.reduce(errors, axis=None)
    tiny = np.finfo(float).tiny
    percent = 100 * (errors - errors.flat[0]) / max(errors.flat[0], tiny)
    merit = (most - errors) / max(most - least, _TELLING * least, tiny)
    return np.stack([errors, percent, merit], axis=-1)


def _choices(usual: Range, chosen: Range) -> tuple[Range, ...]:
    """The range that holds both, and then each number in it."""
    low, high = min(usual[0], chosen[0]), max(usual[1], chosen[1])
    return ((low, high), *((n, n) for n in range(low, high + 1)))
