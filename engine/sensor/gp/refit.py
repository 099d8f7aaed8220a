"""A refit: everything that is learned from the remembered lab results at one go."""

from dataclasses import dataclass, replace

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats, Ints
from tuyere.engine.core.estimates import TagFit
from tuyere.engine.core.progress import Progress
from tuyere.engine.core.record import Plant
from tuyere.engine.sensor.gp.given import GivenGains, held_to_signs
from tuyere.engine.sensor.gp.hyperparameters import Deviations, HyperparameterFit
from tuyere.engine.sensor.gp.kernel import DynamicKernel, GpPoints, Warp, stretches
from tuyere.engine.sensor.gp.posterior import DynamicPosterior
from tuyere.engine.sensor.gp.responses import engine_inputs, tag_responses, tag_sensitivity
from tuyere.engine.sensor.gp.tag_screening import UNSCREENED, expected_shares
from tuyere.engine.sensor.history import History
from tuyere.engine.sensor.labs.training_samples import (
    TrainingSample,
    TrainingSamples,
    recent_and_varied,
)
from tuyere.engine.sensor.tags.filters import AlignedTags, TimeScaleFeatures, best_alignment
from tuyere.engine.sensor.tags.shutdown import SampledRange, tag_index
from tuyere.engine.settings import TagRule

TUNED_ON, STRETCH = 600, 300
"""The latest results on which the GP's hyperparameters are fitted. On a long record they are scored
in stretches, which is three times quicker and costs about 1% in error."""

CONDITIONED_ON = (600, 150)
REMEMBERED = (1200, 300)
"""Recent and varied older results: that the GP is conditioned on, and that are kept at all."""

NEGLIGIBLE = 0.01
"""Lost tags whose effect is below this share of the results' spread are left out of the sums."""
BLIND, OUTAGE_SHARE = 0.3, 0.1
"""Where lost tags hid this much of the spread at over this share of the draws, the GP is tuned on
the other results. Faults that are always there leave the better two fifths at least."""
FIRST_EVALUATIONS, LATER_EVALUATIONS = 30, 10
"""The optimiser's effort from the prior, and from the last fit. It bounds a refit's time."""
WARM_FROM, WARM = 60, 0.75
"""The last fit is a good start beyond so many results, and if it had this share of the tags."""
LEVELS_ON = 400
"""For speed, drift is worked out on so many results at a time."""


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
    warped result less what no tag accounts for. `foreseen` is the GP's estimate of each from the
    results that had arrived by its draw. `responses` gives every tag its nearest dead time and lag,
    and `lagged` those that the engines take. `aligned` gives these their whole response.
    `weight` is each plant tag's share of the relevance; `deviations` start the next refit.
    """

    scaling: GpInputScaling
    kernel: DynamicKernel
    warp: Warp
    aligned: AlignedTags
    lagged: AlignedTags
    responses: AlignedTags
    sampled: SampledRange
    tags: tuple[TagFit, ...]
    weight: Floats
    remembered: Ints
    conditioned: Ints
    samples: TrainingSamples
    inputs: Floats
    lagged_inputs: Floats
    targets: Floats
    foreseen: Floats
    deviations: Deviations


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
        self._delayed = np.array([tag for tag, r in ruled.items() if r.delay is not None], np.intp)
        self._known = np.arange(len(plant.tags)) >= history.values.shape[1]  # the cycles
        self._known[list(ruled)] = True

    def fit(
        self, results: list[TrainingSample], earlier: FittedDynamics | None, progress: Progress
    ) -> FittedDynamics:
        samples = TrainingSamples.of(results)
        features = TimeScaleFeatures.of(samples.stages, self._used)
        per_unit, given = features.gain[:, 0], self._given.centred(samples.stages)
        features = given.leave_transients(features)
        even = per_unit / np.sqrt(max(features.active.sum(), 1))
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
        shares = self._screen(scaling, latest, earlier, progress)
        features = features.only(shares > 0)
        scaling = replace(scaling, features=features, sensitivity=sensitivity * features.active)
        active, points = np.flatnonzero(features.active), scaling.of(latest)
        stretch = STRETCH if len(samples) > REMEMBERED[0] else TUNED_ON
        evidence = HyperparameterFit(points, latest.value - points.given, shares[active], stretch)
        start, evaluations = None, FIRST_EVALUATIONS
        if earlier is not None and len(active) and len(latest) > WARM_FROM:
            start = earlier.deviations.of(active)
            if not outage and earlier.scaling.features.active[active].mean() >= WARM:
                evaluations = LATER_EVALUATIONS
        deviations = evidence.maximise(start, evaluations, progress)
        kernel, warp = evidence.decode(deviations)
        scaling = replace(scaling, given=given.warped(warp, latest.value))
        points = scaling.of(latest)
        kernel = held_to_signs(kernel, points, warp.forward(latest.value), features, self._rules)

        posterior = DynamicPosterior(kernel, points, warp.forward(latest.value))
        effects, whole = tag_responses(posterior, features)
        whole[given.tags] += scaling.given.mix
        effects[:, given.tags] += scaling.given(latest.stages[-len(effects) :])
        weight = _shares(effects.std(axis=0))
        kernel, weight = self._apply_weights(kernel, weight, active)
        scores = (latest.stages[:, :, 0] - features.centre[:, 0]) * per_unit
        scaling = replace(scaling, sensitivity=tag_sensitivity(effects, scores) * per_unit)
        responses, tags = self._align(latest.stages[-len(effects) :], effects, weight)
        aligned = engine_inputs(whole, weight)
        lagged = AlignedTags(aligned.tags, responses.mix[aligned.tags])
        progress(0.0, "Aligning the tags")

        warped = warp.forward(samples.value)
        places = np.column_stack([aligned(samples.stages), warped])
        places = (places - places.mean(axis=0)) / np.maximum(places.std(axis=0), 1e-12)
        remembered = recent_and_varied(places, *REMEMBERED)
        conditioned = remembered[recent_and_varied(places[remembered], *CONDITIONED_ON)]
        kept = samples[remembered]
        level, foreseen = _levels(kernel, scaling.of(kept), warped[remembered], kept.known)
        targets = warped[remembered] - level
        sampled, no_tags = SampledRange.of(kept.stages[:, :, 0]), np.empty((len(kept), 0))
        return FittedDynamics(
            scaling, kernel, warp, aligned, lagged, responses, sampled, tags, weight, remembered,
            conditioned, replace(kept, stages=no_tags, unseen=no_tags), aligned(kept.stages),
            lagged(kept.stages), targets, foreseen, deviations.among(active, len(weight)),
        )  # fmt: skip

    def _screen(
        self,
        scaling: GpInputScaling,
        samples: TrainingSamples,
        earlier: FittedDynamics | None,
        progress: Progress,
    ) -> Floats:
        """The share of the relevance that each tag is expected to have: 0 if it is left out."""
        active = scaling.features.active
        shares = active / max(active.sum(), 1)
        if active.sum() > UNSCREENED:
            points, before = scaling.of(samples), earlier.deviations if earlier else None
            values, known = samples.value - points.given, self._known[active]
            shares[active] = expected_shares(points, values, known, before, progress)
        return shares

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
    ) -> tuple[AlignedTags, tuple[TagFit, ...]]:
        """Each tag's nearest dead time and lag. One from a delay line has no more dead time."""
        constants, step = self._constants, self._intervals.step
        tried = np.r_[0.0, np.geomspace(constants[0], 0.8 * constants.sum(), 24)]
        delay, lag, mix = best_alignment(stages, effects, tried, constants, step)
        if len(tags := self._delayed):
            best = best_alignment(stages[:, tags], effects[:, tags], tried[:1], constants, step)
            delay[tags], lag[tags], mix[tags] = best
        fits = zip(self._plant.tags, delay.tolist(), lag.tolist(), weight.tolist(), strict=True)
        described = tuple(TagFit(tag.name, *fit) for tag, *fit in fits)
        return AlignedTags(np.arange(len(weight)), mix), described


def _known_inputs(plant: Plant, history: History) -> Bools:
    """The used tags, but no flag that stood still in the history: live, it would be unknown."""
    known = np.array([tag.used for tag in plant.tags], dtype=bool)
    for at, tag in enumerate(plant.tags):
        if tag.kind == "flag":
            known[at] &= bool(np.isin([0, 1], history.values[:, at]).all())
    return known


def _shares(sizes: Floats) -> Floats:
    return sizes / sizes.sum() if sizes.any() else sizes


def _levels(kernel: DynamicKernel, points: GpPoints, warped: Floats, known: Ints) -> Floats:
    """At each point, what no tag accounts for, and the GP's estimate from the `known` results.

    They are worked out in stretches short enough to be quick.
    """
    found = np.empty((2, len(points)))
    for part in stretches(len(points), LEVELS_ON):
        posterior = DynamicPosterior(kernel, points[part], warped[part])
        found[:, part] = posterior.level(points[part]), posterior.foreseen(known[part] - part.start)
    return found
