"""The models that run inside the sensor. Each is refitted with the basis and answers each step."""

import copy
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.progress import Progress
from tuyere.engine.models.enlr import ENLR, EnlrPredictions
from tuyere.engine.models.registry import MODELS
from tuyere.engine.sensor.background import Background, ready
from tuyere.engine.sensor.gp.refit import FittedDynamics
from tuyere.engine.sensor.members.trees import Trees
from tuyere.engine.sensor.segment import RowSegment
from tuyere.engine.settings import Settings

T = TypeVar("T")

LABELS = {name: model.label for name, model in MODELS.items()} | {
    "dynamic-gp": "Dynamic GP",
    "change-trees": "Trees on change",
    "level-trees": "Trees on level",
}
"""How each key of `Estimates.traces` and `Estimates.weights` is shown."""


class Refitted(Generic[T]):
    """Something fitted anew on each basis, in the background from when that basis is begun."""

    def __init__(
        self, fit: Callable[[FittedDynamics, Progress], T], background: Background
    ) -> None:
        self._fit, self._background = fit, background
        self._basis: FittedDynamics | None = None
        self._current: Future[T] | None = None
        self._next: tuple[Future[FittedDynamics], Future[T]] | None = None

    def prepare(self, step: RowSegment) -> None:
        """Begin what this step and the coming ones need."""
        if step.basis is not self._basis:
            self._basis = basis = step.basis
            if self._next and self._next[0].done() and self._next[0].result() is basis:
                self._current = self._next[1]
            else:
                self._current = self._background.submit(lambda tick: self._fit(basis, tick))
        if (refit := step.refit) is not None and (not self._next or self._next[0] is not refit):
            fitted = self._background.submit(lambda tick: self._fit(refit.result(), tick))
            self._next = refit, fitted

    def get(self, step: RowSegment, waiting: Callable[[], None]) -> T:
        """The one for this step. `waiting` may cancel the wait; it can be taken up again."""
        self.prepare(step)
        assert self._current is not None
        while not ready(self._current):
            waiting()
        return self._current.result()


@dataclass(frozen=True, eq=False)
class Answer:
    """An engine's answer for a step's rows and then its anchors, warped, before lab feedback.

    ENLR's is its whole `grid`, from which any narrower range of p and d follows.
    """

    model: Any
    mean: Floats | None = None
    grid: EnlrPredictions | None = None

    def read(self, settings: Settings) -> tuple[Floats, Floats]:
        """The mean, and the engine's own standard deviation or zeros."""
        if self.grid is not None:
            return self.grid.combine(settings.clusters, settings.components)
        assert self.mean is not None
        return self.mean, np.zeros(len(self.mean))


class Engine:
    """A scikit-learn regressor on the aligned inputs."""

    def __init__(self, build: Callable[[], Any], background: Background) -> None:
        self._build = build
        self._fitted = Refitted(self._fit, background)
        self._origin: Any = None
        self._model: Any = None

    def __call__(self, step: RowSegment, waiting: Callable[[], None]) -> Answer:
        fitted = self._fitted.get(step, waiting)
        if fitted is not self._origin:
            self._origin = self._model = fitted
        for lesson in step.lessons if hasattr(fitted, "partial_fit") else ():
            self._model = copy.copy(self._model).partial_fit(lesson.inputs, lesson.targets)
        queries = np.vstack([step.inputs, step.anchors.inputs])
        if isinstance(self._model, ENLR):
            return Answer(self._model.light(), grid=self._model.members(queries))
        return Answer(self._model, mean=np.ravel(self._model.predict(queries)))

    def _fit(self, basis: FittedDynamics, progress: Progress) -> Any:
        model, samples = self._build(), basis.samples
        extras = {
            "progress": progress,
            "breaks": np.diff(samples.drawn, prepend=-np.inf) > 6 * basis.scaling.interval,
        }
        taken = {name: extra for name, extra in extras.items() if has_fit_parameter(model, name)}
        return model.fit(basis.aligned(samples.stages), basis.targets, **taken)


class Forest:
    """The trees."""

    def __init__(self, background: Background, change: bool) -> None:
        self._fitted = Refitted(lambda basis, progress: Trees(basis, change), background)

    def __call__(self, step: RowSegment, waiting: Callable[[], None]) -> Floats:
        return self._fitted.get(step, waiting).predict(step)
