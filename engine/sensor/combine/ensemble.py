"""From a step to estimates: each member with its lab feedback, then the blend, band and status."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import Any, Generic, TypeVar

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import Estimates, Status
from tuyere.engine.models.registry import MODELS
from tuyere.engine.sensor.background import Background
from tuyere.engine.sensor.combine.band import Band
from tuyere.engine.sensor.combine.blend import Blend
from tuyere.engine.sensor.members.engines import Answer, Engine, Forest
from tuyere.engine.sensor.members.feedback import Feedback, LabsAlone
from tuyere.engine.sensor.segment import RowSegment
from tuyere.engine.settings import Settings

T = TypeVar("T")
Waiting = Callable[[], None]

ENGINES = ("enlr", "qsfa-rvr")
AUTO = {
    "dynamic-gp": 3.0,
    "change-trees": 2.0,
    "level-trees": 1.0,
    "enlr": 1.0,
    "qsfa-rvr": 1.0,
    "last-lab": 1.0,
}
"""The members of `auto`, and their weights before any error is known."""

HELPING = 0.97
"""The tags help while the error is below this share of what the labs alone give."""


class MemberCache(Generic[T]):
    """What one stateful worker made of each step. It is asked for the steps in order."""

    def __init__(self, work: Callable[[RowSegment, Waiting], T], keep: bool) -> None:
        self._work, self._keep = work, keep
        self._made: dict[RowSegment, T] = {}

    def __call__(self, step: RowSegment, waiting: Waiting) -> T:
        if step not in self._made:
            made = self._work(step, waiting)
            if not self._keep:
                self._made.clear()
            self._made[step] = made
        return self._made[step]


class Members:
    """The members' tracks. With `keep`, a second walk over the same steps reuses their work."""

    def __init__(self, patience: float, background: Background, keep: bool) -> None:
        self._patience, self._background, self._keep = patience, background, keep
        self._tracks: dict[Hashable, MemberCache[Any]] = {}
        self._grids: list[tuple[tuple[int, int], tuple[int, int]]] = []

    def engine(self, name: str, settings: Settings) -> MemberCache[Answer]:
        """A model's answers before lab feedback. ENLR's come from any grid that holds them."""
        build = MODELS[name].build
        assert build is not None
        if name == "enlr":
            clusters, components = self._grid(settings.clusters, settings.components)
            settings = replace(settings, clusters=clusters, components=components)
        key = ("engine", name, _bearing(name, settings))
        return self._track(key, lambda: Engine(partial(build, settings), self._background))

    def member(self, name: str, settings: Settings) -> MemberCache[Floats]:
        """A member's estimates in the target's units."""

        def make() -> Callable[[RowSegment, Waiting], Floats]:
            if name == "dynamic-gp":
                return lambda step, waiting: step.unwarp(step.mean)
            if name == "last-lab":
                return lambda step, waiting: step.held
            if name in ("change-trees", "level-trees"):
                return Forest(self._background, change=name == "change-trees")
            engine, feedback = self.engine(name, settings), Feedback(self._patience)
            return lambda step, waiting: feedback.run(step, engine(step, waiting).read(settings)[0])

        return self._track(("member", name, _bearing(name, settings)), make)

    def labs_alone(self) -> MemberCache[Floats]:
        """The recent error of the best estimate that uses no tag."""
        alone = LabsAlone(self._patience)
        return self._track("labs alone", lambda: lambda step, waiting: alone.run(step).loss)

    def _track(
        self, key: Hashable, make: Callable[[], Callable[[RowSegment, Waiting], T]]
    ) -> MemberCache[T]:
        if key not in self._tracks:
            self._tracks[key] = MemberCache(make(), self._keep)
        return self._tracks[key]

    def _grid(self, *wanted: tuple[int, int]) -> tuple[tuple[int, int], tuple[int, int]]:
        for grid in self._grids:
            if all(
                has[0] <= to[0] and to[1] <= has[1] for has, to in zip(grid, wanted, strict=True)
            ):
                return grid
        self._grids.append((wanted[0], wanted[1]))
        return self._grids[-1]


def _bearing(name: str, settings: Settings) -> Hashable:
    """The settings that make a difference to this model."""
    if name == "enlr":
        return settings.clusters, settings.components
    return settings.features if name in ("qsfa-rvr", "qsfr") else None


class Ensemble:
    """One walk of one model over the steps. `traces` adds the two engines, used or not."""

    def __init__(self, members: Members, settings: Settings, patience: float, traces: bool) -> None:
        if settings.model not in MODELS:
            raise InputError(
                f"There is no model {settings.model!r}. Choose from {', '.join(MODELS)}."
            )
        self._settings = settings
        self._start = AUTO if settings.model == "auto" else {settings.model: 1.0}
        names = dict.fromkeys([*self._start, *(ENGINES if traces else ())])
        self._members = {name: members.member(name, settings) for name in names}
        self._engines = {name: members.engine(name, settings) for name in names if name in ENGINES}
        self._alone = members.labs_alone()
        self._blend = Blend(np.array(list(self._start.values())), patience)
        self._band = Band(patience)

    def engines(self, step: RowSegment) -> dict[str, Any]:
        """The fitted engines behind a step that has been run."""
        return {name: track(step, lambda: None).model for name, track in self._engines.items()}

    def run(self, step: RowSegment, waiting: Waiting) -> Estimates:
        """The step's estimates, with no `lab` filled in."""
        traces = {name: member(step, waiting) for name, member in self._members.items()}
        rivals = np.column_stack([traces[name] for name in self._start])
        blended = self._blend.run(step, rivals)
        weights = dict(zip(self._start, blended.weights.T, strict=True))
        # Only the dynamic GP knows which tags are lost, and goes by the lab results instead.
        fallback = step.condition.lost * (self._settings.model != "last-lab")
        estimate = blended.estimate + fallback * (step.unwarp(step.mean) - blended.estimate)
        estimate = np.clip(estimate, *step.bounds)
        spread = self._spread(step, estimate, traces, weights, waiting)
        bounds = self._band.run(step, estimate, spread * step.condition.widening)
        status, reason = step.condition.status.copy(), step.condition.reason.copy()
        doubted = (bounds.doubt != "") & (status == Status.GOOD)
        status[doubted], reason[doubted] = Status.UNCERTAIN, bounds.doubt[doubted]
        return Estimates(
            time=step.time,
            estimate=estimate,
            lower=bounds.lower,
            upper=bounds.upper,
            lower50=bounds.lower50,
            upper50=bounds.upper50,
            status=status,
            reason=reason,
            lab=np.full(len(step.time), np.nan),
            last_lab=step.last_lab,
            last_drawn=step.last_drawn,
            tags_help=blended.loss <= HELPING * self._alone(step, waiting),
            traces=traces,
            weights=weights,
            reviews=step.reviews,
            tags=step.basis.tags,
        )

    def _spread(
        self,
        step: RowSegment,
        estimate: Floats,
        traces: dict[str, Floats],
        weights: dict[str, Floats],
        waiting: Waiting,
    ) -> Floats:
        """The dynamic GP's deviation, which grows with unfamiliar tags and the last lab's age, and
        with it how far the members lie apart and how unsure ENLR is."""
        warp = step.basis.warp
        centre = warp.forward(estimate)
        variance = step.deviation**2
        for name, weight in weights.items():
            variance += 0.5 * weight * (warp.forward(traces[name]) - centre) ** 2
        if "enlr" in weights:
            own = self._engines["enlr"](step, waiting).read(self._settings)[1][: len(centre)]
            variance += 0.25 * weights["enlr"] * own**2
        return np.asarray(np.sqrt(variance))
