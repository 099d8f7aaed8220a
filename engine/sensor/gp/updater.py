"""Keeps the dynamic GP up to date: each result at once, a refit on schedule and on drift."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import dataclass

import numpy as np

from tuyere.engine.sensor.background import Background, ready
from tuyere.engine.sensor.gp.posterior import DynamicPosterior
from tuyere.engine.sensor.gp.refit import FittedDynamics, Refitter
from tuyere.engine.sensor.labs.accepted import AcceptedLabs, LabChange
from tuyere.engine.sensor.labs.training_samples import TrainingSample, TrainingSamples
from tuyere.engine.sensor.segment import TrainingBatch

GROWTH, SOONEST, LATEST = 0.25, 10, 350
"""A refit is due when the results have grown by this share, within these counts."""

LEAD = 3
"""A refit takes effect this many results after it was begun, however long it takes."""

LESSON = 20
"""The engines are given new results this many at a time."""

DRIFT_OVER, DRIFT_AT = 20, 2.0
"""Drift: the mean error over so many results is so many times that of the hundred before."""


@dataclass(frozen=True, eq=False)
class CurrentGp:
    """The basis in force, and the GP on it."""

    basis: FittedDynamics
    posterior: DynamicPosterior


class GpUpdater:
    """`lessons` collects what the engines have yet to learn, for the reader to take away."""

    def __init__(self, book: AcceptedLabs, refitter: Refitter, background: Background) -> None:
        self.model: CurrentGp | None = None
        self.refit: Future[FittedDynamics] | None = None
        self.lessons: list[TrainingBatch] = []
        self._book, self._refitter, self._background = book, refitter, background
        self._fitted_on: list[TrainingSample] = []
        self._conditioned: list[TrainingSample] = []
        self._untaught: list[TrainingSample] = []
        self._errors: deque[float] = deque(maxlen=DRIFT_OVER + 100)
        self._since = 0
        self._spoiled = False

    def fit_now(self) -> Iterator[None]:
        """Refit and wait for it, yielding meanwhile."""
        self._begin()
        yield from self._take_over()

    def learn(self, entry: LabChange, error: float | None, may_refit: bool) -> Iterator[None]:
        """Take what a result or verdict changed. `error` is the estimate's, in deviations."""
        if self.model is None:
            return
        self._since += len(entry.accepted)
        self._conditioned += entry.accepted
        self._untaught += entry.accepted
        if error is not None and entry.accepted:
            self._errors.append(min(abs(error), 6.0))
        if entry.rewritten:
            self._spoiled = True
            self._condition(self.model.basis)
        else:
            for sample in entry.accepted:
                self._add(self.model, sample)
        if self.refit is not None:
            if self._since >= LEAD:
                yield from self._take_over()
        elif may_refit and self._due():
            self._begin()
        if len(self._untaught) >= LESSON:
            self._teach(self.model)

    def _due(self) -> bool:
        if self._spoiled or self._since >= np.clip(GROWTH * len(self._fitted_on), SOONEST, LATEST):
            return True
        errors = list(self._errors)
        if self._since < 2 * DRIFT_OVER or len(errors) < 2 * DRIFT_OVER:
            return False
        lately, before = errors[-DRIFT_OVER:], errors[:-DRIFT_OVER]
        return sum(lately) / len(lately) > DRIFT_AT * sum(before) / len(before)

    def _begin(self) -> None:
        self._fitted_on = list(self._book.accepted)
        self._since, self._spoiled = 0, False
        samples = TrainingSamples.of(self._fitted_on)
        earlier = self.model.basis if self.model else None
        self.refit = self._background.submit(lambda tick: self._refitter(samples, earlier, tick))

    def _take_over(self) -> Iterator[None]:
        assert self.refit is not None
        while not ready(self.refit):
            yield
        basis, self.refit = self.refit.result(), None
        fitted_on = set(self._fitted_on)
        self._untaught = [sample for sample in self._book.accepted if sample not in fitted_on]
        self._conditioned = [self._fitted_on[at] for at in basis.conditioned] + self._untaught
        self._book.forget(fitted_on - {self._fitted_on[at] for at in basis.remembered})
        self.lessons = []
        self._condition(basis)

    def _condition(self, basis: FittedDynamics) -> None:
        accepted = set(self._book.accepted)
        standing = [sample for sample in self._conditioned if sample in accepted]
        self._conditioned = standing or list(self._book.accepted)
        self._untaught = [sample for sample in self._untaught if sample in accepted]
        samples = TrainingSamples.of(self._conditioned)
        points, warped = basis.scaling.of(samples), basis.warp.forward(samples.value)
        room = int(np.clip(len(samples), 50, LATEST + 2 * LEAD))
        self.model = CurrentGp(basis, DynamicPosterior(basis.kernel, points, warped, room))

    def _add(self, model: CurrentGp, sample: TrainingSample) -> None:
        if model.posterior.full:
            self._condition(model.basis)
        elif len(model.posterior.warped) < len(self._conditioned):
            one = TrainingSamples.of([sample])
            model.posterior.add(model.basis.scaling.of(one), model.basis.warp.forward(one.value)[0])

    def _teach(self, model: CurrentGp) -> None:
        samples, basis = TrainingSamples.of(self._untaught), model.basis
        level = model.posterior.level(basis.scaling.of(samples))
        targets = basis.warp.forward(samples.value) - level
        self.lessons.append(TrainingBatch(basis.aligned(samples.stages), targets))
        self._untaught = []
