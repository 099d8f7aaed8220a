"""What each tag does in a fitted dynamic GP, and the engines' inputs that follow from that."""

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.sensor.gp.posterior import DynamicPosterior
from tuyere.engine.sensor.tags.filters import AlignedTags, TimeScaleFeatures

EFFECTS_ON = 200
"""For speed, tags' effects are measured on so many of the latest results."""
MOST_INPUTS = 8
"""The engines take no more than this many tags."""
LEAST_WEIGHT = 0.1
"""Nor do they take a tag with less than this share of the greatest weight."""
_LEAST_SETTLED = 0.01  # of a response that dies away again, which cannot be scaled to settle at 1


def tag_responses(
    posterior: DynamicPosterior, features: TimeScaleFeatures
) -> tuple[Floats, Floats]:
    """Each tag's effect on the latest samples, against its mean, and its whole response.

    That is the GP's slope by each of the tag's filter stages, on average over those samples.
    """
    latest, active = posterior.points.features[-EFFECTS_ON:], np.flatnonzero(features.active)
    effects = np.zeros((len(latest), len(features.gain)))
    if len(active):
        effects[:, active] = posterior.effects(latest, np.zeros_like(latest), len(active))
    return effects, features.by_stage(posterior.slopes(latest))


def engine_inputs(whole: Floats, weight: Floats) -> AlignedTags:
    """The weightiest tags, each through its `whole` response, scaled to settle in its own units."""
    relevant = np.count_nonzero(weight > LEAST_WEIGHT * weight.max(initial=0.0))
    chosen = np.sort(np.argsort(-weight, kind="stable")[: min(MOST_INPUTS, relevant)])
    mix, settled = whole[chosen], whole[chosen].sum(axis=1, keepdims=True)
    size = np.maximum(np.abs(settled), _LEAST_SETTLED * np.abs(mix).max(axis=1, keepdims=True))
    return AlignedTags(chosen, mix / np.copysign(np.maximum(size, 1e-300), settled))


def tag_sensitivity(effects: Floats, scores: Floats) -> Floats:
    """Each tag's effect for one standard deviation of it. `scores` are in those, about its mean."""
    moved = np.sqrt((scores[-len(effects) :] ** 2).mean(axis=0))
    return np.asarray(np.sqrt((effects**2).mean(axis=0)) / np.maximum(moved, 0.5))
