"""First-order filters in series on each tag, and the models' inputs that are made from them."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack

from tuyere.engine.core.arrays import Bools, Floats, Ints
from tuyere.engine.core.spacing import SamplingIntervals

FILTERS = 6  # each is about 2.5 times slower than the one before
FEATURE_LIMIT = 8.0
"""Standard deviations beyond which a feature is clipped, so that a wild tag does limited harm."""


def time_constants(intervals: SamplingIntervals) -> Floats:
    """From half a row to a lab interval and a half."""
    first = max(intervals.step / 2, intervals.interval / 60)
    return np.geomspace(first, max(8 * intervals.step, 1.5 * intervals.interval), FILTERS)


class FilterCascade:
    """Filters rows as they come, by the real time between them."""

    def __init__(self, constants: Floats) -> None:
        self._constants = constants
        self._time = -np.inf
        self._last: Floats | None = None

    def run(self, time: Floats, values: Floats) -> Floats:
        """Shape (rows, tags, stages). Stage 0 is the tag itself.

        Each filter `y[i] - a[i] y[i-1] = (1 - a[i]) x[i]` is a bidiagonal system that LAPACK solves
        row by row, so the result is the same to the bit however the rows are cut into calls.
        """
        if self._last is None and not values.any():  # as for a kind of fault that has never come
            self._time = time[-1]
            return np.zeros((*values.shape, len(self._constants) + 1))
        stages = np.empty((len(self._constants) + 1, values.shape[1], len(time) + 1))
        stages[:, :, 0] = 0.0 if self._last is None else self._last
        stages[0, :, 1:] = values.T
        elapsed = np.diff(time, prepend=self._time)
        bands = np.ones((2, len(time) + 1), order="F")
        for stage, constant in enumerate(self._constants if values.shape[1] else (), 1):
            kept = np.exp(-elapsed / constant)
            bands[1, :-1] = -kept
            np.multiply(stages[stage - 1, :, 1:], 1 - kept, out=stages[stage, :, 1:])
            stages[stage] = lapack.dtbtrs(bands, stages[stage].T, uplo="L", diag="U")[0].T
        self._time, self._last = time[-1], stages[:, :, -1].copy()
        return np.ascontiguousarray(stages[:, :, 1:].T)


def mixes(constants: Floats, step: float, delays: Floats, lags: Floats) -> Floats:
    """For each dead time and lag, the mix of stages (summing to 1) with the nearest step response.

    Shape (len(delays), stages).
    """
    since = np.geomspace(step, 6 * constants.sum() + step, 200) - step
    before_and_since = np.r_[-step, since]
    unit_step = np.r_[0.0, np.ones(len(since))][:, None]
    responses = FilterCascade(constants).run(before_and_since, unit_step)[1:, 0]
    moving = np.maximum(since[:, None] + step - delays, 0.0)
    wanted = 1 - np.exp(-moving / np.maximum(lags, 1e-3 * step))
    # The ridge keeps the mix from amplifying noise for the sake of a sharp edge.
    gram = responses.T @ responses + 0.1 * np.eye(responses.shape[1])
    mix = np.linalg.solve(gram, responses.T @ wanted).T
    return np.asarray(mix / mix.sum(axis=1, keepdims=True))


@dataclass(frozen=True, eq=False)
class TimeScaleFeatures:
    """The GP's features: the first stage, each stage less the next, and the last, standardised.

    The stages are nearly alike; their differences are what a tag did on each time scale. The
    first lets a tag that acts at once do so through one feature instead of all of them.
    """

    centre: Floats
    gain: Floats

    @staticmethod
    def of(stages: Floats, used: Bools) -> "TimeScaleFeatures":
        """Standardise on these samples. Tags that are not used or never vary give zeros."""
        features = _split(stages)
        spread = features.std(axis=0)
        whole = stages[:, :, 0].std(axis=0)[:, None]
        varies = used[:, None] & (whole > 1e-9 * np.abs(stages[:, :, 0]).max(axis=0)[:, None])
        # A feature that has hardly moved is not blown up to the size of the others.
        gain = varies / np.where(varies, np.maximum(spread, 0.003 * whole), 1.0)
        return TimeScaleFeatures(features.mean(axis=0), gain)

    @property
    def active(self) -> Bools:
        return np.asarray(self.gain.any(axis=1))

    def __call__(self, stages: Floats) -> Floats:
        """Shape (rows, active tags x time scales); one tag of zeros if none is active."""
        active = np.flatnonzero(self.active)
        if not len(active):
            return np.zeros((len(stages), stages.shape[2] + 1))
        scaled = (_split(stages[:, active]) - self.centre[active]) * self.gain[active]
        return np.clip(scaled, -FEATURE_LIMIT, FEATURE_LIMIT).reshape(len(stages), -1)

    def only(self, tags: Bools) -> "TimeScaleFeatures":
        """With no other tag active."""
        return replace(self, gain=self.gain * tags[:, None])

    def by_stage(self, slopes: Floats) -> Floats:
        """Slopes by the features, as slopes by each tag's stages."""
        scaled = np.zeros_like(self.gain)
        scaled[self.active] = slopes.reshape(-1, scaled.shape[1])[: self.active.sum()]
        return np.asarray((scaled * self.gain) @ _split(np.eye(FILTERS + 1)[:, None])[:, 0].T)


def _split(stages: Floats) -> Floats:
    return np.dstack([stages[:, :, :1], stages[:, :, :-1] - stages[:, :, 1:], stages[:, :, -1:]])


@dataclass(frozen=True, eq=False)
class AlignedTags:
    """The relevant tags, each as a mix of its filter stages, in its own units."""

    tags: Ints
    mix: Floats

    def __call__(self, stages: Floats) -> Floats:
        """Shape (rows, inputs); one input of zeros if no tag is relevant."""
        if not len(self.tags):
            return np.zeros((len(stages), 1))
        return np.asarray((stages[:, self.tags] * self.mix).sum(axis=2))


def best_alignment(
    stages: Floats, effects: Floats, delays: Floats, constants: Floats, step: float
) -> tuple[Floats, Floats, Floats]:
    """Per tag, the one of `delays`, the lag and the mix of stages that best follow its effect."""
    lags = np.r_[0.0, np.geomspace(constants[0], constants.sum(), 10)]
    delays, lags = (grid.ravel() for grid in np.meshgrid(delays, lags))
    candidates = mixes(constants, step, delays, lags)
    centred = (stages - stages.mean(axis=0)).transpose(1, 0, 2)
    shared = np.einsum("tns,nt->ts", centred, effects - effects.mean(axis=0)) @ candidates.T
    own = ((candidates @ (centred.transpose(0, 2, 1) @ centred)) * candidates).sum(axis=2)
    best = (shared**2 / np.maximum(own, np.finfo(float).tiny)).argmax(axis=1)
    return delays[best], lags[best], candidates[best]
