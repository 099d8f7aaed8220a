"""From filter stages to what the models take: scaled bands for the GP, aligned tags for engines."""

from dataclasses import dataclass

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats, Ints
from tuyere.engine.sensor.tags.filters import mixes

FEATURE_LIMIT = 8.0
"""Standard deviations beyond which a feature is clipped."""


@dataclass(frozen=True, eq=False)
class TimeScaleFeatures:
    """The first stage, each stage less the next, and the last stage, standardised.

    The stages are nearly alike; their differences are what a tag did on each time scale. The
    first lets a tag that acts at once do so through one feature instead of all of them. A tag in
    `pinned` has a delay set by the engineer: `pins` mixes its stages into that delay at each lag.
    """

    pinned: Ints
    pins: Floats
    centre: Floats
    gain: Floats

    @staticmethod
    def of(stages: Floats, used: Bools, pinned: Ints, pins: Floats) -> "TimeScaleFeatures":
        """Standardise on these samples. Tags that are not used or never vary give zeros."""
        bands = _split(stages, pinned, pins)
        spread = bands.std(axis=0)
        whole = stages[:, :, 0].std(axis=0)[:, None]
        varies = used[:, None] & (whole > 1e-9 * np.abs(stages[:, :, 0]).max(axis=0)[:, None])
        # A band that has been all but silent is not blown up to the size of the others.
        gain = varies / np.where(varies, np.maximum(spread, 0.003 * whole), 1.0)
        return TimeScaleFeatures(pinned, pins, bands.mean(axis=0), gain)

    @property
    def active(self) -> Bools:
        return np.asarray(self.gain.any(axis=1))

    def __call__(self, stages: Floats) -> Floats:
        """Shape (rows, active tags x bands); one tag of zeros if none is active."""
        if not self.active.any():
            return np.zeros((len(stages), stages.shape[2]))
        scaled = ((_split(stages, self.pinned, self.pins) - self.centre) * self.gain)[
            :, self.active
        ]
        return np.clip(scaled, -FEATURE_LIMIT, FEATURE_LIMIT).reshape(len(stages), -1)


def _split(stages: Floats, pinned: Ints, pins: Floats) -> Floats:
    if len(pinned):
        stages = stages.copy()
        stages[:, pinned] = (stages[:, pinned, None] * pins).sum(axis=3)
    return np.dstack([stages[:, :, :1], stages[:, :, :-1] - stages[:, :, 1:], stages[:, :, -1:]])


@dataclass(frozen=True, eq=False)
class AlignedTags:
    """The relevant tags, each delayed and lagged by its own mix of stages, in its own units."""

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
