"""The models that are refitted with the dynamic GP: scikit-learn engines, and trees."""

import copy
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.progress import Progress
from tuyere.engine.models.enlr import ENLR, EnlrPredictions
from tuyere.engine.models.registry import MODELS
from tuyere.engine.sensor.gp.refit import FittedDynamics
from tuyere.engine.sensor.members.trees import Trees
from tuyere.engine.sensor.refit_thread import RefitJob, RefitThread
from tuyere.engine.sensor.segment import RowSegment
from tuyere.engine.settings import Settings

T = TypeVar("T")
Waiting = Callable[[], None]
"""Called while a refit is awaited. It may raise to cancel; the wait can be taken up again."""

BREAK = 6
"""Samples more than this many lab intervals apart do not count as consecutive."""

LABELS = {name: model.label for name, model in MODELS.items()} | {
    "dynamic-gp": "Dynamic GP",
    "change-trees": "Trees on change",
    "level-trees": "Trees on level",
}
"""How each key of `Estimates.traces` and `Estimates.weights` is shown."""


class FittedMember(ABC, Generic[T]):
    """A model that is fitted in the background on each new `FittedDynamics`.

    If it fails, that is logged and it gives no answer until the next refit.
    """

    def __init__(self, name: str, thread: RefitThread) -> None:
        self._name, self._thread = name, thread
        self._dynamics: FittedDynamics | None = None
        self._next: tuple[RefitJob[FittedDynamics], RefitJob[Any]] | None = None
        self._model: Any = None
        self._first_fit = True

    @abstractmethod
    def fit(self, dynamics: FittedDynamics, progress: Progress) -> Any:
        """A new model. Runs on the refit thread."""

    @abstractmethod
    def _predict(self, segment: RowSegment) -> T: ...

    def answer(self, segment: RowSegment, waiting: Waiting) -> T | None:
        """Segments must come in order. One that comes again costs nothing."""
        if self not in segment.answers:
            self._begin_fits(segment)
            for _ in self._job.wait() if self._job else ():
                waiting()
            segment.answers[self] = self._attempt(segment)
        answer: T | None = segment.answers[self]
        return answer

    def _begin_fits(self, segment: RowSegment) -> None:
        if segment.dynamics is not self._dynamics:
            self._dynamics, self._model = segment.dynamics, None
            if self._next and self._next[0].fitted is segment.dynamics:
                self._job: RefitJob[Any] | None = self._next[1]
            else:
                self._job = RefitJob(self._thread, self, segment.dynamics)
        if segment.refit is None:
            self._next = None
        elif not self._next or self._next[0] is not segment.refit:
            self._next = segment.refit, RefitJob(self._thread, self, segment.refit)

    def _attempt(self, segment: RowSegment) -> T | None:
        try:
            if self._job is not None:
                self._model, self._job, self._first_fit = self._job.result(), None, False
            return None if self._model is None else self._predict(segment)
        except Exception as error:
            if self._first_fit and isinstance(error, InputError):
                raise  # the settings are wrong
            logging.getLogger(__name__).exception("%s is left out", LABELS[self._name])
            self._model = self._job = None
            return None


@dataclass(frozen=True, eq=False)
class EngineAnswer:
    """An engine's answer for a segment's rows and then its `labs`, warped, before lab feedback.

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


class Engine(FittedMember[EngineAnswer]):
    """A scikit-learn regressor on the aligned inputs."""

    def __init__(self, name: str, settings: Settings, thread: RefitThread) -> None:
        super().__init__(name, thread)
        self._settings = settings
        self._answered_by: Any = None
        self._at_labs: dict[tuple[float, ...], Floats] = {}

    def _predict(self, segment: RowSegment) -> EngineAnswer:
        for batch in segment.batches if hasattr(self._model, "partial_fit") else ():
            self._model = copy.copy(self._model).partial_fit(batch.inputs, batch.targets)
        model, rows = self._model, len(segment.time)
        if model is not self._answered_by:
            self._answered_by, self._at_labs = model, {}
            self._light = model.light() if isinstance(model, ENLR) else model
        # A live row has the same recent results as the row before, so their answers are kept.
        labs = [tuple(inputs) for inputs in segment.labs.inputs.tolist()]
        drawn = (segment.time.searchsorted(segment.labs.drawn, "right") - 1).clip(0)
        on_row = (segment.inputs[drawn] == segment.labs.inputs).all(axis=1)
        new = [
            lab for lab, on in zip(labs, on_row, strict=True) if not (on or lab in self._at_labs)
        ]
        queries = np.vstack([segment.inputs, *new])
        grid = model.members(queries) if isinstance(model, ENLR) else None
        answers = np.c_[grid.mean, grid.variance] if grid else np.c_[model.predict(queries)]
        known = self._at_labs | dict(zip(new, answers[rows:], strict=True))
        known |= {labs[lab]: answers[drawn[lab]] for lab in np.flatnonzero(on_row)}
        self._at_labs = {inputs: known[inputs] for inputs in labs}
        answers = np.vstack([answers[:rows], *(known[inputs] for inputs in labs)])
        if grid:
            return EngineAnswer(
                self._light, grid=EnlrPredictions(grid.pairs, *np.hsplit(answers, 2))
            )
        return EngineAnswer(model, mean=answers[:, 0])

    def fit(self, dynamics: FittedDynamics, progress: Progress) -> Any:
        build = MODELS[self._name].build
        assert build is not None
        model, samples = build(self._settings), dynamics.samples
        if "quick" in model.get_params():
            model.set_params(quick=True)
        breaks = np.diff(samples.drawn, prepend=-np.inf) > BREAK * dynamics.scaling.interval
        extras = {"progress": progress, "breaks": breaks}
        taken = {name: extra for name, extra in extras.items() if has_fit_parameter(model, name)}
        return model.fit(dynamics.inputs, dynamics.targets, **taken)


class TreesMember(FittedMember[Floats]):
    """The extra-trees named `change-trees` or `level-trees`."""

    def fit(self, dynamics: FittedDynamics, progress: Progress) -> Trees:
        return Trees(dynamics, change=self._name == "change-trees")

    def _predict(self, segment: RowSegment) -> Floats:
        return np.asarray(self._model.predict(segment))
