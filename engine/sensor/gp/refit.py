"""A refit: everything that is learned from the remembered lab results at one go."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats, Ints
from tuyere.engine.core.estimates import TagFit
from tuyere.engine.core.progress import Progress
from tuyere.engine.core.record import Plant
from tuyere.engine.sensor.gp.given import GivenGains, held_to_signs
from tuyere.engine.sensor.gp.kernel import DynamicKernel, GpPoints, HyperparameterFit, Warp
from tuyere.engine.sensor.gp.posterior import DynamicPosterior
from tuyere.engine.sensor.history import History
from tuyere.engine.sensor.labs.training_samples import (
    TrainingSample,
    TrainingSamples,
    recent_and_varied,
)
from tuyere.engine.sensor.tags.filters import AlignedTags, TimeScaleFeatures, best_alignment, mixes
from tuyere.engine.sensor.tags.shutdown import SampledRange, tag_index
from tuyere.engine.settings import TagRule

TUNED_ON = 600
"""The latest results on which the GP's hyperparameters are fitted."""

CONDITIONED_ON = (600, 150)
REMEMBERED = (1200, 300)
"""Recent and varied older results: that the GP is conditioned on, and that are kept at all."""

NEGLIGIBLE = 0.01
"""Lost tags whose effect is below this share of the results' spread are left out of the sums."""
BLIND, OUTAGE_SHARE = 0.3, 0.1
"""Where lost tags hid this much of the spread at over this share of the draws, the GP is tuned on
the other results. Faults that are always there leave the better two fifths at least."""
MOST_INPUTS = 8
"""The engines take no more than this many tags."""
LEAST_WEIGHT = 0.03
"""Nor do they take a tag with less than this share of the average weight."""
FIRST_EVALUATIONS, LATER_EVALUATIONS = 30, 10
"""The optimiser's effort from the prior, and from the last fit. It bounds a refit's time."""
EFFECTS_ON, LEVELS_ON = 200, 800
"""For speed, tags' effects are measured on so many results, and drift on so many at a time."""


@dataclass(frozen=True, eq=False)
class GpInputScaling:
    """How stages and times become the GP's points, and results its targets.

    `sensitivity` is how far one unit of each tag usually moves the warped estimate.
    """

    features: TimeScaleFeatures
    interval: float
    origin: float
    first_shift: float
    sensitivity: Floats
    given: GivenGains

    def points(
        self, stages: Floats, time: Floats, shifts: Floats, unseen: Floats | None = None
    ) -> GpPoints:
        """`unseen` is as in `JudgedTags`. Without it no tag is lost."""
        since = np.maximum(shifts - self.first_shift, 0.0)
        effect = np.zeros(len(time))
        if unseen is not None:
            effect = np.sqrt(((unseen * self.sensitivity) ** 2).sum(axis=1)).clip(max=1.5)
            effect[effect < NEGLIGIBLE] = 0.0
        time, given = (time - self.origin) / self.interval, self.given(stages).sum(axis=1)
        return GpPoints(self.features(stages), time, since, effect, given)

    def of(self, samples: TrainingSamples) -> GpPoints:
        return self.points(samples.stages, samples.drawn, samples.shifts, samples.unseen)


@dataclass(frozen=True, eq=False)
class FittedDynamics:
    """All that a refit learns. It stays in force until the next one.

    `remembered` and `conditioned` index the samples it was fitted on. `samples` are the remembered
    ones without their tags. The engines learn their aligned `inputs` and their `targets`: the
    warped result less drift and shifts.
    `responses` aligns every tag, and `aligned` those that the engines take.
    `weight` is each plant tag's share of the relevance; `deviations` start the next refit.
    """

    scaling: GpInputScaling
    kernel: DynamicKernel
    warp: Warp
    aligned: AlignedTags
    responses: AlignedTags
    sampled: SampledRange
    tags: tuple[TagFit, ...]
    weight: Floats
    remembered: Ints
    conditioned: Ints
    samples: TrainingSamples
    inputs: Floats
    targets: Floats
    deviations: Floats


class Refitter:
    """Makes a `FittedDynamics`, under the engineer's rules."""

    def __init__(
        self, plant: Plant, rules: tuple[TagRule, ...], history: History, constants: Floats
    ) -> None:
        intervals = history.intervals
        self._plant, self._intervals, self._constants = plant, intervals, constants
        ruled = {tag_index(plant, rule.name): rule for rule in rules}
        self._used = _known_inputs(plant, history)
        self._used[[tag for tag, r in ruled.items() if r.excluded or r.weight == 0]] = False
        self._rules, self._given = ruled, GivenGains.of(ruled, constants, intervals.step)
        self._shares = {tag: r.weight for tag, r in ruled.items() if r.weight}
        delays = {tag: r.delay for tag, r in ruled.items() if r.delay is not None}
        self._pinned = np.array(list(delays), dtype=np.intp)
        self._delays = np.array(list(delays.values()), dtype=float)
        lags = np.r_[0.0, constants]
        self._pins = np.array(
            [
                mixes(constants, intervals.step, np.full(len(lags), delay), lags)
                for delay in self._delays
            ]
        )

    def fit(
        self, results: list[TrainingSample], earlier: FittedDynamics | None, progress: Progress
    ) -> FittedDynamics:
        samples = TrainingSamples.of(results)
        features = TimeScaleFeatures.of(samples.stages, self._used, self._pinned, self._pins)
        per_unit, given = features.gain[:, 0], self._given.centred(samples.stages)
        features = given.leave_transients(features)
        active = np.flatnonzero(features.active)
        even = per_unit / np.sqrt(max(len(active), 1))
        sensitivity = even if earlier is None else earlier.scaling.sensitivity * features.active
        origin, first_shift = samples.drawn[-1], samples.shifts.min()
        scaling = GpInputScaling(
            features, self._intervals.interval, origin, first_shift, sensitivity, given
        )
        latest = samples[-TUNED_ON:]
        unseen = scaling.of(latest).unseen
        blind = unseen > max(BLIND, 1.5 * np.quantile(unseen, 0.4))
        outage = blind.mean() > OUTAGE_SHARE
        latest = latest[np.flatnonzero(~blind)] if outage else latest
        points = scaling.of(latest)
        evidence = HyperparameterFit(points, latest.value - points.given, max(len(active), 1))
        warm = earlier is not None and np.array_equal(
            earlier.scaling.features.active, features.active
        )
        start = earlier.deviations if earlier is not None and warm else None
        evaluations = LATER_EVALUATIONS if warm and not outage else FIRST_EVALUATIONS
        deviations = evidence.maximise(start, evaluations, progress)
        kernel, warp = evidence.decode(deviations)
        scaling = replace(scaling, given=given.warped(warp, latest.value))
        points = scaling.of(latest)
        kernel = held_to_signs(kernel, points, warp.forward(latest.value), features, self._rules)

        effects = self._effects(kernel, points, warp.forward(latest.value), active)
        effects[:, given.tags] += scaling.given(latest.stages[-len(effects) :])
        weight = _shares(effects.std(axis=0))
        kernel, weight = self._apply_weights(kernel, weight, active)
        scores = (latest.stages[:, :, 0] - features.centre[:, 0]) * per_unit
        scaling = replace(scaling, sensitivity=_sensitivity(effects, scores) * per_unit)
        responses, aligned, tags = self._align(latest.stages[-len(effects) :], effects, weight)
        progress(0.0, "Aligning the tags")

        warped = warp.forward(samples.value)
        places = np.column_stack([aligned(samples.stages), warped])
        places = (places - places.mean(axis=0)) / np.maximum(places.std(axis=0), 1e-12)
        remembered = recent_and_varied(places, *REMEMBERED)
        conditioned = remembered[recent_and_varied(places[remembered], *CONDITIONED_ON)]
        kept = samples[remembered]
        targets = warped[remembered] - _levels(kernel, scaling.of(kept), warped[remembered])
        sampled, no_tags = SampledRange.of(kept.stages[:, :, 0]), np.empty((len(kept), 0))
        return FittedDynamics(
            scaling, kernel, warp, aligned, responses, sampled, tags, weight, remembered,
            conditioned, replace(kept, stages=no_tags, unseen=no_tags), aligned(kept.stages),
            targets, deviations,
        )  # fmt: skip

    def _effects(
        self, kernel: DynamicKernel, points: GpPoints, warped: Floats, active: Ints
    ) -> Floats:
        """Each plant tag's effect on the latest samples, against that tag standing at its mean."""
        features = points.features[-EFFECTS_ON:]
        effects = np.zeros((len(features), len(self._used)))
        if len(active):
            posterior = DynamicPosterior(kernel, points, warped)
            effects[:, active] = posterior.effects(features, np.zeros_like(features), len(active))
        return effects

    def _apply_weights(
        self, kernel: DynamicKernel, weight: Floats, active: Ints
    ) -> tuple[DynamicKernel, Floats]:
        """Give the tags their set shares; the others divide the rest as before."""
        ruled = [tag for tag in self._shares if tag in active]
        if not ruled:
            return kernel, weight
        wanted = weight.copy()
        wanted[ruled] = 0.0
        shares = np.array([self._shares[tag] for tag in ruled])
        wanted = _shares(wanted) * max(1 - shares.sum(), 0.0)
        wanted[ruled] = shares
        wanted = _shares(wanted)
        change = np.minimum(wanted / np.maximum(weight, 1e-12), 30.0)[active] ** 2
        change = np.repeat(change, len(kernel.linear) // len(active))
        return replace(kernel, linear=kernel.linear * change, matern=kernel.matern * change), wanted

    def _align(
        self, stages: Floats, effects: Floats, weight: Floats
    ) -> tuple[AlignedTags, AlignedTags, tuple[TagFit, ...]]:
        constants, step = self._constants, self._intervals.step
        tried = np.r_[0.0, np.geomspace(constants[0], 0.8 * constants.sum(), 24)]
        delay, lag, mix = best_alignment(stages, effects, tried, constants, step)
        for tag, given in zip(self._pinned[:, None], self._delays[:, None], strict=True):
            best = best_alignment(stages[:, tag], effects[:, tag], given, constants, step)
            delay[tag], lag[tag], mix[tag] = best
        relevant = np.count_nonzero(weight > LEAST_WEIGHT / max(self._used.sum(), 1))
        chosen = np.sort(np.argsort(-weight, kind="stable")[: min(MOST_INPUTS, relevant)])
        fits = zip(self._plant.tags, delay.tolist(), lag.tolist(), weight.tolist(), strict=True)
        tags = tuple(TagFit(tag.name, *fit) for tag, *fit in fits)
        return AlignedTags(np.arange(len(weight)), mix), AlignedTags(chosen, mix[chosen]), tags


def _known_inputs(plant: Plant, history: History) -> Bools:
    """The used tags, but no flag that stood still in the history: live, it would be unknown."""
    known = np.array([tag.used for tag in plant.tags], dtype=bool)
    for at, tag in enumerate(plant.tags):
        if tag.kind == "flag":
            known[at] &= bool(np.isin([0, 1], history.values[:, at]).all())
    return known


def _sensitivity(effects: Floats, scores: Floats) -> Floats:
    """Each tag's effect for one standard deviation of it. `scores` are in those, about its mean."""
    moved = np.sqrt((scores[-len(effects) :] ** 2).mean(axis=0))
    return np.asarray(np.sqrt((effects**2).mean(axis=0)) / np.maximum(moved, 0.5))


def _shares(sizes: Floats) -> Floats:
    return sizes / sizes.sum() if sizes.any() else sizes


def _levels(kernel: DynamicKernel, points: GpPoints, warped: Floats) -> Floats:
    """Drift and shifts at each point, worked out in stretches short enough to be quick."""
    count = -(-len(points) // LEVELS_ON)
    edges = np.linspace(0, len(points), count + 1).astype(int)
    parts = [slice(*edge) for edge in pairwise(edges)]
    return np.concatenate(
        [DynamicPosterior(kernel, points[part], warped[part]).level(points[part]) for part in parts]
    )
