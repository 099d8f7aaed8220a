"""Takes in lab results and the operator's verdicts, and keeps the accepted ones in draw order."""

import math
from bisect import insort
from collections.abc import Collection
from dataclasses import dataclass

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.estimates import LabReview
from tuyere.engine.sensor.labs.screening import LabOutlierCheck, OutlierFinding, ResultValidity
from tuyere.engine.sensor.labs.training_samples import TrainingSample
from tuyere.engine.settings import Verdict

_SET_ASIDE = 500
"""How many results that are not in use can still be accepted by the operator."""


@dataclass(frozen=True)
class LabChange:
    """Newly accepted lab results. `withdrawn` means that an accepted result was rejected.

    `measured` is false for what is no measurement at all: a code, or a stuck analyser's value.
    """

    accepted: tuple[TrainingSample, ...] = ()
    withdrawn: bool = False
    measured: bool = True


class AcceptedLabs:
    """The results in use. `reviews` collects each decision, until the caller empties it."""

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
        self._outliers = LabOutlierCheck(history[~self._validity.codes(history)])
        self._aside: list[TrainingSample] = []

    @property
    def doubt(self) -> str:
        """What is wrong with a result newer than any accepted one, if anything."""
        newest, doubted = self.accepted[-1], self._outliers.doubted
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
            self._invalid, sample.doubted = (sample, invalid), True
            self.set_aside(sample, at, f"This result {invalid}")
            return LabChange(measured=False)
        new_grade = before is not None and before.grade_changes != sample.grade_changes
        finding = self._outliers.judge(
            sample, before.value if before else None, estimate, new_grade
        )
        if finding.doubt and not ruling:
            sample.doubted = True
            return self.set_aside(sample, at, f"This result {finding.doubt}")
        if finding.doubt:
            self._outliers.settle(sample)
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
        self.review(sample, at, False, reason)
        return LabChange()

    def review(self, lab: TrainingSample | Verdict, at: float, accepted: bool, why: str) -> None:
        """Record whether a result is used."""
        self.reviews.append(LabReview(lab.drawn, lab.value, at, accepted, why, lab.id))

    def rule(self, verdict: Verdict, at: float) -> LabChange:
        """Apply a verdict on a result that has arrived."""
        words = f"{'Accepted' if verdict.accept else 'Rejected'} by the operator"
        pool = self._aside if verdict.accept else self.accepted
        meant = [s for s in (*self.accepted, *self._aside) if s.is_meant_by(verdict)]
        sample = next((s for s in reversed(meant) if s in pool), None)
        if sample is None:  # it stands so already, and need no longer be confirmed
            for each in meant:
                self._outliers.settle(each)
            if self._invalid is not None and self._invalid[0].is_meant_by(verdict):
                self._invalid = None
            self.review(meant[-1] if meant else verdict, at, verdict.accept, words)
            return LabChange()
        if not verdict.accept and len(self.accepted) <= 2:
            return LabChange()  # the sensor cannot go on from less
        self._outliers.settle(sample)
        pool.remove(sample)
        if not verdict.accept:
            self.set_aside(sample, at, words)
            return LabChange(withdrawn=True)
        before = self._before(sample)
        newest = bool(self.accepted) and before is self.accepted[-1]
        self.shifts += newest and sample.doubted  # a result that is merely put back is no shift
        shifts = self.shifts if newest else max(sample.shifts, before.shifts if before else 0)
        self._accept(sample, shifts, at, words)
        return LabChange((sample,))

    def forget(self, samples: Collection[TrainingSample]) -> None:
        """Drop old results."""
        self.accepted = [sample for sample in self.accepted if sample not in samples]

    def _before(self, sample: TrainingSample) -> TrainingSample | None:
        """The last accepted result drawn no later than this one."""
        return next((s for s in reversed(self.accepted) if s.drawn <= sample.drawn), None)

    def _accept(self, sample: TrainingSample, shifts: int, at: float, reason: str) -> None:
        sample.shifts, sample.doubted = shifts, False
        self._validity.accept(sample.value)
        if sample.value < self.floor:
            self.floor = self._least
        insort(self.accepted, sample, key=lambda s: s.drawn)
        self.review(sample, at, True, reason)
