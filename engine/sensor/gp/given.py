"""Holds the dynamic GP to the signs and step-test gains that the engineer has given."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from tuyere.engine.core.arrays import Floats, Ints
from tuyere.engine.sensor.gp.kernel import DynamicKernel, GpPoints, Warp
from tuyere.engine.sensor.gp.posterior import DynamicPosterior
from tuyere.engine.sensor.tags.filters import TimeScaleFeatures, mixes
from tuyere.engine.settings import TagRule

_SETTLED = [0, -1]  # the features that keep a step; those between return to zero
_LATEST = 20  # results: gains hold at their level, and signs are judged at their draws


@dataclass(frozen=True, eq=False)
class GivenGains:
    """The effect of the `tags` whose gain is given. It is the GP's prior mean.

    `mix` weighs each tag's filter stages by its gain and lag. At `centre` a tag has no effect.
    """

    tags: Ints
    mix: Floats
    centre: Floats

    @staticmethod
    def of(rules: Mapping[int, TagRule], constants: Floats, step: float) -> "GivenGains":
        """In the quality's units. A dead time that is set has passed before the filters."""
        given = {tag: r for tag, r in rules.items() if r.gain is not None and not r.excluded}
        gains, lags = np.reshape([(r.gain, r.lag or 0.0) for r in given.values()], (-1, 2)).T
        mix = gains[:, None] * mixes(constants, step, np.zeros(len(lags)), lags)
        return GivenGains(np.array(list(given), dtype=np.intp), mix, np.zeros(len(given)))

    def __call__(self, stages: Floats) -> Floats:
        """Shape (rows, given tags)."""
        return np.asarray(((stages[:, self.tags] - self.centre[:, None]) * self.mix).sum(axis=2))

    def centred(self, stages: Floats) -> "GivenGains":
        return replace(self, centre=stages[:, self.tags, 0].mean(axis=0))

    def warped(self, warp: Warp, results: Floats) -> "GivenGains":
        """In the GP's units, at the level of the latest results."""
        level = np.median(results[-_LATEST:])
        return replace(self, mix=self.mix / (np.hypot(level, warp.knee) * warp.spread))

    def leave_transients(self, features: TimeScaleFeatures) -> TimeScaleFeatures:
        """Features from which the GP can learn how these tags act over time, but no gain."""
        gain = features.gain.copy()
        gain[self.tags[:, None], _SETTLED] = 0.0
        return replace(features, gain=gain)


def held_to_signs(
    kernel: DynamicKernel,
    points: GpPoints,
    warped: Floats,
    features: TimeScaleFeatures,
    rules: Mapping[int, TagRule],
) -> DynamicKernel:
    """The kernel without the tags whose settled effect would go against their sign.

    No effect is the nearest that such a fit can come. The other models follow the GP's weights.
    """
    active = np.flatnonzero(features.active)
    signs = np.array([rules[tag].sign if tag in rules else 0 for tag in active.tolist()])
    step = np.zeros_like(features.gain[active])
    step[:, _SETTLED] = features.gain[active][:, _SETTLED]
    step = (step / step[:, :1].clip(min=1e-300)).ravel()  # one standard deviation of each tag
    latest = points.features[-_LATEST:]
    while signs.any():
        posterior = DynamicPosterior(kernel, points, warped)
        rise = posterior.effects(latest + step / 2, latest - step / 2, len(active)).mean(axis=0)
        if not (wrong := signs * rise < 0).any():
            break
        kept, signs = np.repeat(~wrong, features.gain.shape[1]), signs * ~wrong
        kernel = replace(kernel, linear=kernel.linear * kept, matern=kernel.matern * kept)
    return kernel
