"""Takes in lab results and the operator's verdicts, and keeps the accepted ones in draw order."""

import math
from bisect import insort
from collections.abc import Collection
from dataclasses import dataclass

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.estimates import LabReview
from tuyere.engine.sensor.labs.outliers import LabOutlierCheck, OutlierFinding
from tuyere.engine.sensor.labs.training_samples import TrainingSample
from tuyere.engine.sensor.labs.validity import ResultValidity
from tuyere.engine.settings import Verdict

_SET_ASIDE = 500
"""How many results that are not in use can still be accepted by the operator."""


@dataclass(frozen=True)
class LabChange:
    """What changed. With `rewritten`, something learned before no longer holds.

    `measured` is false for what is no measurement at all: a code, or a stuck analyser's value.
    """

    accepted: tuple[TrainingSample, ...] = ()
    rewritten: bool = False
    measured: bool = True


class AcceptedLabs:
    """`reviews` collects what is decided, for the reader to take away."""

    def __init__(
        self, history: Floats, bounds: tuple[float, float] = (-math.inf, math.inf)
    ) -> None:
        self.accepted: list[TrainingSample] = []
        self.reviews: list[LabReview] = []
        self.shifts = 0
        self.floor = bounds[0] if math.isfinite(bounds[0]) else min(0.0, bounds[1])
        self._least = bounds[0]
        self._validity = ResultValidity(history, bounds)
        self._invalid: tuple[TrainingSample, str] | None = None
        self._screen = LabOutlierCheck(history[~self._validity.codes(history)])
        self._aside: list[TrainingSample] = []

    @property
    def doubt(self) -> str:
        """What is wrong with a result newer than any accepted one, if anything."""
        newest, doubted = self.accepted[-1], self._screen.doubted
        if self._invalid is not None and self._invalid[0].drawn > newest.drawn:
            return f"Lab result {self._invalid[0].value:g} {self._invalid[1]}"
        if doubted is not None and doubted.drawn >= newest.drawn:
            return f"Lab result {doubted.value:g} set aside until the next confirms it"
        return ""

    def enter(
        self, sample: TrainingSample, estimate: float | None, ruling: bool | None
    ) -> LabChange:
        """Screen a result, unless the operator has ruled on it already."""
        at = sample.arrived
        before = self._before(sample)
        newest = not self.accepted or before is self.accepted[-1]
        if ruling is False:
            self.set_aside(sample, at, "Rejected by the operator")
            return LabChange(measured=False)
        if (invalid := self._validity.judge(sample)) and not ruling:
            self._invalid = sample, invalid
            self.set_aside(sample, at, f"This result {invalid}")
            return LabChange(measured=False)
        new_grade = before is not None and before.grade_changes != sample.grade_changes
        finding = self._screen.judge(sample, before.value if before else None, estimate, new_grade)
        if finding.doubt and not ruling:
            return self.set_aside(sample, at, f"This result {finding.doubt}")
        if finding.doubt:
            self._screen.settle(sample)
            finding = OutlierFinding(shift=True)
        self.shifts += finding.shift and newest
        shifts = self.shifts if newest else (before or self.accepted[0]).shifts
        taken = [sample]
        if finding.confirms is not None:
            self._aside = [s for s in self._aside if s is not finding.confirms]
            self._accept(finding.confirms, shifts, at, "Confirmed by the next result")
            taken.insert(0, finding.confirms)
        self._accept(sample, shifts, at, "Accepted by the operator" if ruling else "")
        return LabChange(tuple(taken))

    def set_aside(self, sample: TrainingSample, at: float, reason: str) -> LabChange:
        """Keep a result out of use."""
        self._aside = [*self._aside[-_SET_ASIDE:], sample]
        self.pass_over(sample.drawn, sample.value, at, reason)
        return LabChange()

    def pass_over(self, drawn: float, value: float, at: float, reason: str) -> None:
        """Record that a result is not used."""
        self.reviews.append(LabReview(drawn, value, at, False, reason))

    def rule(self, verdict: Verdict, at: float) -> LabChange:
        """Apply a verdict on a result that has arrived."""
        pool = self._aside if verdict.accept else self.accepted
        sample = next((s for s in reversed(pool) if _is_about(verdict, s)), None)
        if sample is None:
            self._note(verdict, at)
            return LabChange()
        if not verdict.accept and len(self.accepted) <= 2:
            return LabChange()  # the sensor cannot go on from less
        self._screen.settle(sample)
        pool.remove(sample)
        if not verdict.accept:
            self.set_aside(sample, at, "Rejected by the operator")
            return LabChange(rewritten=True)
        before = self._before(sample)
        newest = bool(self.accepted) and before is self.accepted[-1]
        self.shifts += newest
        shifts = self.shifts if newest else before.shifts if before else 0
        self._accept(sample, shifts, at, "Accepted by the operator")
        return LabChange((sample,))

    def forget(self, samples: Collection[TrainingSample]) -> None:
        """Let go of old results."""
        self.accepted = [sample for sample in self.accepted if sample not in samples]

    def _before(self, sample: TrainingSample) -> TrainingSample | None:
        """The last accepted result drawn no later than this one."""
        return next((s for s in reversed(self.accepted) if s.drawn <= sample.drawn), None)

    def _note(self, verdict: Verdict, at: float) -> None:
        """A verdict that changes nothing but the record, and ends any wait for confirmation."""
        if self._invalid is not None and _is_about(verdict, self._invalid[0]):
            self._invalid = None
        doubted = self._screen.doubted
        if doubted is not None and _is_about(verdict, doubted):
            self._screen.settle(doubted)
        words = f"{'Accepted' if verdict.accept else 'Rejected'} by the operator"
        self.reviews.append(LabReview(verdict.drawn, verdict.value, at, verdict.accept, words))

    def _accept(self, sample: TrainingSample, shifts: int, at: float, reason: str) -> None:
        sample.shifts = shifts
        self._validity.accept(sample.value)
        if sample.value < self.floor:
            self.floor = self._least
        insort(self.accepted, sample, key=lambda s: s.drawn)
        self.reviews.append(LabReview(sample.drawn, sample.value, at, True, reason))


def _is_about(verdict: Verdict, sample: TrainingSample) -> bool:
    return (sample.drawn, sample.value) == (verdict.drawn, verdict.value)
