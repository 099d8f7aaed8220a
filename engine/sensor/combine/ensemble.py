"""From a segment to estimates: the members' answers, then the blend, band and status."""

import numpy as np

from tuyere.engine.core.arrays import Floats, Ints, Texts
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import Estimates, Status
from tuyere.engine.models.registry import MODELS
from tuyere.engine.sensor.combine.band import Band
from tuyere.engine.sensor.combine.blend import Blend
from tuyere.engine.sensor.members.fitted import LABELS, EngineAnswer, Waiting
from tuyere.engine.sensor.members.pool import EngineWithFeedback, MemberPool
from tuyere.engine.sensor.segment import RowSegment
from tuyere.engine.settings import Settings

ByMember = dict[str, Floats]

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
DISAGREEMENT_SHARE, ENLR_SHARE = 0.5, 0.25
"""The shares of these two variances that are added to the GP's, which partly holds them."""


class Ensemble:
    """Runs one model over consecutive segments. The dynamic GP stands in for a failed member."""

    def __init__(
        self, pool: MemberPool, settings: Settings, traces: bool, scoring: bool = False
    ) -> None:
        """`traces` adds both engines, used or not. When `scoring`, the model must not fail."""
        if settings.model not in MODELS:
            raise InputError(
                f"There is no model {settings.model!r}. Choose from {', '.join(MODELS)}."
            )
        self._pool, self._settings, self._scoring = pool, settings, scoring
        self._start = AUTO if settings.model == "auto" else {settings.model: 1.0}
        if settings.model == "auto" and any(rule.gain is not None for rule in settings.rules):
            self._start = {"dynamic-gp": 1.0}  # the only member that can be held to a gain
        self._names = list(dict.fromkeys([*self._start, *(ENGINES if traces else ())]))
        fitted = [name for name in self._names if name not in ("dynamic-gp", "last-lab")]
        self._members = {name: pool.member(name, settings) for name in fitted}
        self._blend = Blend(np.array(list(self._start.values())), pool.longest_delay)
        self._band = Band(pool.longest_delay)

    def engines(self, segment: RowSegment) -> dict[str, EngineAnswer]:
        """The engines' answers, before lab feedback, for a segment that has been run."""
        return {
            name: answer
            for name, member in self._members.items()
            if isinstance(member, EngineWithFeedback) and (answer := segment.answers[member.engine])
        }

    def run(self, segment: RowSegment, waiting: Waiting) -> Estimates:
        """The segment's estimates, with no `lab` filled in."""
        gp = segment.unwarp(segment.mean)
        answers = {name: member.answer(segment, waiting) for name, member in self._members.items()}
        failed = [name for name in self._start if answers.get(name, gp) is None]
        answers["last-lab"] = segment.last_accepted
        traces = {name: gp if (own := answers.get(name)) is None else own for name in self._names}
        rivals = np.column_stack([traces[name] for name in self._start])
        blended = self._blend.run(segment, rivals)
        weights = dict(zip(self._start, blended.weights.T, strict=True))
        # Only the dynamic GP knows which tags are lost, and goes by the lab results instead.
        fallback = segment.condition.lost * (self._settings.model != "last-lab")
        estimate = blended.estimate + fallback * (gp - blended.estimate)
        estimate = np.clip(estimate, *segment.bounds)
        spread = self._spread(segment, estimate, traces, weights)
        bounds = self._band.run(segment, estimate, spread * segment.condition.widening)
        status, reason = segment.condition.status.copy(), segment.condition.reason.copy()
        doubted = (bounds.doubt != "") & (status == Status.GOOD)
        status[doubted], reason[doubted] = Status.UNCERTAIN, bounds.doubt[doubted]
        if failed:
            self._note_failure(failed, status, reason)
        return Estimates(
            time=segment.time,
            estimate=estimate,
            lower=bounds.lower,
            upper=bounds.upper,
            lower50=bounds.lower50,
            upper50=bounds.upper50,
            status=status,
            reason=reason,
            lab=np.full(len(segment.time), np.nan),
            last_lab=segment.last_lab,
            last_drawn=segment.last_drawn,
            tags_help=blended.loss <= HELPING * self._pool.error_without_tags(segment),
            traces=traces,
            weights=weights,
            reviews=segment.reviews,
            tags=tuple(fit for fit in segment.dynamics.tags if not fit.cycle),
        )

    def _note_failure(self, failed: list[str], status: Ints, reason: Texts) -> None:
        note = f"{' and '.join(LABELS[name] for name in failed)} could not be fitted"
        if self._settings.model in failed:
            if self._scoring:
                raise InputError(f"{note} on this record. The log file has the cause.")
            np.maximum(status, Status.UNCERTAIN, out=status)
        note += ": the dynamic GP stands in"
        reason[:] = [f"{first}. {note}" if first else note for first in reason]

    def _spread(
        self, segment: RowSegment, estimate: Floats, traces: ByMember, weights: ByMember
    ) -> Floats:
        """Each row's uncertainty, warped: the GP's, the members' disagreement, and ENLR's."""
        warp = segment.dynamics.warp
        centre = warp.forward(estimate)
        variance = segment.deviation**2
        for name, weight in weights.items():
            variance += DISAGREEMENT_SHARE * weight * (warp.forward(traces[name]) - centre) ** 2
        if "enlr" in weights and (enlr := self.engines(segment).get("enlr")):
            own = enlr.read(self._settings)[1][: len(centre)]
            variance += ENLR_SHARE * weights["enlr"] * own**2
        return np.asarray(np.sqrt(variance))
