"""A candidate model, and how it compares with the running one on the same recent lab results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.estimates import Estimates, LabReview
from tuyere.engine.core.lab_results import LabStanding
from tuyere.engine.evaluation.baseline import held_and_smoothed
from tuyere.engine.evaluation.gaps import Gap, gap
from tuyere.engine.evaluation.metrics import Predictions
from tuyere.engine.settings import Settings

_FEWEST_RESULTS = 9  # three blocks of three, the least on which the test of the gap means much


@dataclass(frozen=True, eq=False)
class CandidateComparison:
    """Recent `lab` results, and what each model estimated on the row that stood at their draw.

    The errors are mean absolute ones. The baseline is the better of holding and smoothing the lab
    results, or None if it had too few. `gap` is the candidate's error less the running model's.
    """

    drawn: Floats
    lab: Floats
    running: Floats
    candidate: Floats
    running_error: float
    candidate_error: float
    baseline_error: float | None
    gap: Gap

    @property
    def verdict(self) -> str:
        count = len(self.lab)
        if count < _FEWEST_RESULTS:
            return f"Too few results to tell: {count} so far. Let it run in the shadow."
        if not self.gap.real:
            return f"No clear difference on the last {count} results."
        word = "better" if self.gap.difference < 0 else "worse"
        return f"The candidate was clearly {word} on the last {count} results."


@dataclass(frozen=True, eq=False)
class Candidate:
    """Settings that are tried beside the running model. Nothing that it estimates is published.

    `learning` is the share done, or None once it is ready. In the `shadow` it outlasts a restart.
    There is no `comparison` until both models have estimated a result.
    """

    settings: Settings
    learning: float | None
    shadow: bool
    comparison: CandidateComparison | None


def compare(
    labs: Sequence[LabStanding], candidate: Estimates, running: Callable[[float], float]
) -> CandidateComparison | None:
    """Score both on the accepted `labs` drawn during the `candidate`'s rows.

    `running` gives the running model's estimate on the row of a time, or NaN. Both made each
    estimate from what had arrived by its row, and after their histories' end.
    """
    used = [lab for lab in labs if lab.accepted is not False and not lab.withdrawn]
    scored = [lab for lab in used if lab.accepted and (candidate.time[:1] <= lab.drawn).any()]
    drawn, value = np.array([(lab.drawn, lab.value) for lab in scored]).reshape(-1, 2).T
    rows = candidate[np.asarray(candidate.time.searchsorted(drawn, "right") - 1)]
    theirs = np.array([running(time) for time in rows.time.tolist()])
    both = np.isfinite(theirs + rows.estimate)
    if not both.any():
        return None
    reviews = [LabReview(lab.drawn, lab.value, lab.arrived, True) for lab in used]
    held, smoothed = held_and_smoothed(reviews, rows.time)
    columns = dict.fromkeys([f.name for f in fields(Predictions)], np.full(len(drawn), np.nan))
    columns |= {"time": drawn, "measured": value, "last_lab": held, "smoothed": smoothed}
    new, old = (Predictions(**columns | {"estimate": e})[both] for e in (rows.estimate, theirs))
    return CandidateComparison(
        new.time,
        new.measured,
        old.estimate,
        new.estimate,
        float(np.abs(old.error).mean()),
        float(np.abs(new.error).mean()),
        new.baseline_mae if np.isfinite(new.last_lab).all() else None,
        gap([new], [old], len(used)),
    )
