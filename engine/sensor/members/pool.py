"""The members of the blend, and the lab feedback that corrects an engine by its recent errors."""

from collections.abc import Hashable

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.sensor.combine.blend import Blend
from tuyere.engine.sensor.gp.kernel import SHIFT_VARIANCE
from tuyere.engine.sensor.members.fitted import Engine, TreesMember, Waiting
from tuyere.engine.sensor.refit_thread import RefitThread
from tuyere.engine.sensor.segment import RECENT, RowSegment
from tuyere.engine.settings import Settings

_FADES = np.array([0.0, 0.6, 0.95])[:, None] ** np.arange(RECENT)
"""Three filters on the latest results: the last alone, a quick average and a slow one."""
_START = np.r_[np.full(len(_FADES), 1.0), np.full(len(_FADES), 2.0), 9.0]
"""The first weights of the results alone, and of the engine with each kind of feedback."""
_ENGINE_NOISE, _ANY_LEVEL = 0.002, 1e3
"""Variances, warped: of an engine's own scatter, and of its bias, of which nothing is assumed."""
_SETTINGS_USED = {
    "enlr": ["clusters", "components"],
    "qsfa-rvr": ["features"],
    "qsfr": ["features"],
}


def filtered(segment: RowSegment, at_labs: Floats) -> Floats:
    """Shape (rows, filters): averages over the results since the last shift of level."""
    recent = segment.labs.recent
    shifts = segment.labs.shifts[recent]
    counts = (shifts == shifts[:, :1]).astype(float)
    return np.asarray((counts * at_labs[recent]) @ _FADES.T / (counts @ _FADES.T))


def feedback_weights(segment: RowSegment) -> Floats:
    """Shape (rows, recent): the weights on the latest errors that best predict each row's.

    They follow from the disturbance, drift and noise that the dynamic GP has found.
    """
    if "feedback" not in segment.answers:
        kernel, labs = segment.dynamics.kernel, segment.labs
        interval = segment.dynamics.scaling.interval
        new = np.r_[True, (labs.recent[1:] != labs.recent[:-1]).any(axis=1)]
        recent, line = labs.recent[new], new.cumsum() - 1

        def covariance(apart: Floats, shifted: Floats) -> Floats:
            steps = SHIFT_VARIANCE / 2 * np.abs(shifted)
            return kernel.of_time(np.abs(apart) / interval) - steps + _ANY_LEVEL

        drawn, shifts = labs.drawn[recent], labs.shifts[recent]
        among = covariance(drawn[..., None] - drawn[:, None], shifts[..., None] - shifts[:, None])
        inverse = np.linalg.inv(among + (kernel.noise + _ENGINE_NOISE) * np.eye(RECENT))
        to_row = covariance(segment.time[:, None] - drawn[line], (shifts - shifts[:, :1])[line])
        segment.answers["feedback"] = (inverse[line] @ to_row[..., None])[..., 0]
    return np.asarray(segment.answers["feedback"])


class EngineWithFeedback:
    """Blends an engine plus each filtered error with the filtered results themselves.

    So the filter's gain is learned, and so is how much of the engine's movement to believe.
    """

    def __init__(self, engine: Engine, settings: Settings, longest_delay: float) -> None:
        self.engine, self._settings = engine, settings
        self._blend = Blend(_START, longest_delay)

    def answer(self, segment: RowSegment, waiting: Waiting) -> Floats | None:
        if self not in segment.answers and (answer := self.engine.answer(segment, waiting)):
            now, then = np.split(answer.read(self._settings)[0], [len(segment.time)])
            results = segment.dynamics.warp.forward(segment.labs.value)
            corrected = now[:, None] + filtered(segment, results - then)
            best = now + (feedback_weights(segment) * (results - then)[segment.labs.recent]).sum(
                axis=1
            )
            rivals = segment.unwarp(np.column_stack([filtered(segment, results), corrected, best]))
            segment.answers[self] = self._blend.run(segment, rivals).estimate
        return segment.answers.get(self)


class MemberPool:
    """Makes each member once, so that a second run over the same segments reuses its work."""

    def __init__(self, longest_delay: float, thread: RefitThread) -> None:
        self.longest_delay, self._thread = longest_delay, thread
        self._members: dict[Hashable, EngineWithFeedback | TreesMember] = {}
        self._enlr: list[tuple[Settings, Engine]] = []
        self._no_tags = Blend(np.ones(len(_FADES)), longest_delay)

    def member(self, name: str, settings: Settings) -> EngineWithFeedback | TreesMember:
        """Its answers are in the target's units."""
        key = name, *(getattr(settings, field) for field in _SETTINGS_USED.get(name, ()))
        if key not in self._members:
            self._members[key] = (
                TreesMember(name, self._thread)
                if name.endswith("-trees")
                else EngineWithFeedback(self._engine(name, settings), settings, self.longest_delay)
            )
        return self._members[key]

    def error_without_tags(self, segment: RowSegment) -> Floats:
        """The recent error of the best estimate from the lab results alone."""
        if self not in segment.answers:
            rivals = filtered(segment, segment.labs.value)
            segment.answers[self] = self._no_tags.run(segment, rivals).loss
        return np.asarray(segment.answers[self])

    def _engine(self, name: str, wanted: Settings) -> Engine:
        """ENLR's answers are read from any earlier engine whose p and d ranges hold the wanted."""
        if name != "enlr":
            return Engine(name, wanted, self._thread)
        for has, engine in self._enlr:
            ranges = (has.clusters, wanted.clusters), (has.components, wanted.components)
            if all(outer[0] <= inner[0] and inner[1] <= outer[1] for outer, inner in ranges):
                return engine
        self._enlr.append((wanted, Engine(name, wanted, self._thread)))
        return self._enlr[-1][1]
