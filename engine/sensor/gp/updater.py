"""Keeps the dynamic GP up to date: each result at once, a refit on schedule and on drift."""

import logging
from collections import deque
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass

from tuyere.engine.sensor.gp.posterior import DynamicPosterior
from tuyere.engine.sensor.gp.refit import REMEMBERED, FittedDynamics, Refitter
from tuyere.engine.sensor.labs.accepted import AcceptedLabs, LabChange
from tuyere.engine.sensor.labs.training_samples import TrainingSample, TrainingSamples
from tuyere.engine.sensor.refit_thread import RefitJob, RefitThread
from tuyere.engine.sensor.segment import TrainingBatch

GROWTH, SOONEST, SETTLED = 0.25, 10, 600
"""A refit is due when the results have grown by this share and count. Once the sensor's memory is
full, less changes from one to the next, and they come after so many results."""

LEAD = 3
"""A refit takes effect this many results after it was begun, however long it takes."""

BATCH, BATCH_SHARE = 20, 0.04
"""The engines are given new results this many at a time, or this share of all if that is more."""

DRIFT_OVER, DRIFT_AT = 20, 2.0
"""Drift: the mean error over so many results is so many times that of the hundred before."""
LARGEST_ERROR = 6.0
"""An error counts for at most this many deviations, so that one wild result is no drift."""


@dataclass(frozen=True, eq=False)
class CurrentGp:
    """The fitted dynamics in force, and the GP conditioned on the results so far."""

    dynamics: FittedDynamics
    posterior: DynamicPosterior


class GpUpdater:
    """Updates `model`. `batches` collects samples for the engines, until the caller empties it."""

    def __init__(self, labs: AcceptedLabs, refitter: Refitter, thread: RefitThread) -> None:
        self.model: CurrentGp | None = None
        self.refit: RefitJob[FittedDynamics] | None = None
        self.batches: list[TrainingBatch] = []
        self._labs, self._refitter, self._thread = labs, refitter, thread
        self._fitted_on: list[TrainingSample] = []
        self._conditioned: list[TrainingSample] = []
        self._unbatched: list[TrainingSample] = []
        self._errors: deque[float] = deque(maxlen=DRIFT_OVER + 100)
        self._since = 0
        self._withdrawn = False

    def fit_now(self) -> Iterator[None]:
        """Refit and wait for it, yielding meanwhile."""
        self._begin()
        yield from self._take_over()

    def learn(self, change: LabChange, error: float | None, may_refit: bool) -> Iterator[None]:
        """Take what a result or verdict changed. `error` is the estimate's, in deviations."""
        if self.model is None:
            return
        self._since += len(change.accepted)
        self._conditioned += change.accepted
        self._unbatched += change.accepted
        if error is not None and change.accepted:
            self._errors.append(min(abs(error), LARGEST_ERROR))
        if change.withdrawn:
            self._withdrawn = True
            self._condition(self.model.dynamics)
        else:
            for sample in change.accepted:
                self._add(self.model, sample)
        if self.refit is not None:
            if self._since >= LEAD:
                yield from self._take_over()
        elif may_refit and self._due():
            self._begin()
        if len(self._unbatched) >= max(BATCH, BATCH_SHARE * len(self._fitted_on)):
            self._make_batch(self.model)

    @property
    def _scheduled(self) -> float:
        """The number of new results at which the next refit is due."""
        count = len(self._fitted_on)
        return SETTLED if count >= sum(REMEMBERED) else max(GROWTH * count, SOONEST)

    def _due(self) -> bool:
        if self._withdrawn or self._since >= self._scheduled:
            return True
        errors = list(self._errors)
        if self._since < 2 * DRIFT_OVER or len(errors) < 2 * DRIFT_OVER:
            return False
        lately, before = errors[-DRIFT_OVER:], errors[:-DRIFT_OVER]
        return sum(lately) / len(lately) > DRIFT_AT * sum(before) / len(before)

    def _begin(self) -> None:
        self._fitted_on = list(self._labs.accepted)
        self._since, self._withdrawn = 0, False
        samples = [copy(sample) for sample in self._fitted_on]  # a verdict may yet change one
        earlier = self.model.dynamics if self.model else None
        self.refit = RefitJob(self._thread, self._refitter, samples, earlier)

    def _take_over(self) -> Iterator[None]:
        assert self.refit is not None
        yield from self.refit.wait()
        refit, self.refit = self.refit, None
        try:
            dynamics = refit.result()
        except Exception:
            if self.model is None:
                raise
            logging.getLogger(__name__).exception("A refit failed. The last fit stays in use.")
            return
        fitted_on = set(self._fitted_on)
        self._unbatched = [sample for sample in self._labs.accepted if sample not in fitted_on]
        self._conditioned = [self._fitted_on[at] for at in dynamics.conditioned] + self._unbatched
        self._labs.forget(fitted_on - {self._fitted_on[at] for at in dynamics.remembered})
        self.batches = []
        self._condition(dynamics)

    def _condition(self, dynamics: FittedDynamics) -> None:
        accepted = set(self._labs.accepted)
        standing = [sample for sample in self._conditioned if sample in accepted]
        self._conditioned = standing or list(self._labs.accepted)
        self._unbatched = [sample for sample in self._unbatched if sample in accepted]
        samples = TrainingSamples.of(self._conditioned)
        points, warped = dynamics.scaling.of(samples), dynamics.warp.forward(samples.value)
        room = int(self._scheduled) + 2 * LEAD
        self.model = CurrentGp(dynamics, DynamicPosterior(dynamics.kernel, points, warped, room))

    def _add(self, model: CurrentGp, sample: TrainingSample) -> None:
        if model.posterior.full:
            self._condition(model.dynamics)
        elif len(model.posterior.warped) < len(self._conditioned):
            one = TrainingSamples.of([sample])
            model.posterior.add(
                model.dynamics.scaling.of(one), model.dynamics.warp.forward(one.value)[0]
            )

    def _make_batch(self, model: CurrentGp) -> None:
        samples, dynamics = TrainingSamples.of(self._unbatched), model.dynamics
        level = model.posterior.level(dynamics.scaling.of(samples))
        targets = dynamics.warp.forward(samples.value) - level
        self.batches.append(TrainingBatch(dynamics.aligned(samples.stages), targets))
        self._unbatched = []
