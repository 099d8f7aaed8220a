"""The sensor's scores so far, beside those of the lab results alone."""

from dataclasses import dataclass, replace

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats
from tuyere.engine.core.estimates import Estimates, Status
from tuyere.engine.core.record import Plant
from tuyere.engine.evaluation.baseline import held_and_smoothed
from tuyere.engine.evaluation.metrics import METRICS, Z50, Z95, Predictions, Scores, score


@dataclass(frozen=True)
class Standing:
    """The model and the baseline, scored on the same results. `method` names the baseline."""

    model: Scores
    baseline: Scores
    method: str

    def line(self) -> str:
        def figure(key: str, scores: Scores) -> str:
            return METRICS[key].text(getattr(scores, key))

        errors = [
            f"{key.upper()} {figure(key, self.model)} (baseline {figure(key, self.baseline)})"
            for key in ("mae", "rmse")
        ]
        band = f"95% band held {figure('coverage', self.model)}"
        return ", ".join([*errors, band, f"interval score {figure('interval_score', self.model)}"])


@dataclass(frozen=True)
class Summary:
    """The sensor's scores on a run of estimates.

    `all` scores `count` results, and is None without any.
    `accepted` leaves out the `rejected` ones, and is None unless there are some of each kind.
    `good` is the share of rows that were Good, and `good_coverage` the share of the results on
    those rows, rejected ones too, that the band held.
    """

    count: int
    rejected: int
    all: Standing | None
    accepted: Standing | None
    good: float
    good_coverage: float

    @property
    def good_line(self) -> str:
        """How much of the time the status was Good, and whether the band then held."""
        percent = METRICS["coverage"].text
        held = f", where the band held {percent(self.good_coverage)}"
        return f"Good on {percent(self.good)} of rows{held if self.good_coverage >= 0 else ''}."

    def lines(self, plant: Plant) -> list[str]:
        """For people to read."""
        if self.all is None:
            return ["No lab results after the history, so there is nothing to score."]
        lines = [
            f"Scores on {self.count} lab results, {delay_words(plant)}:",
            f"  {self.all.line()}",
            f"  The baseline is {self.all.method}. {self.good_line}",
        ]
        if self.accepted:
            lines += [f"Without the {self.rejected} rejected:", f"  {self.accepted.line()}"]
            if self.accepted.method != self.all.method:
                lines.append(f"  The baseline is {self.accepted.method}.")
        return lines


def delay_words(plant: Plant) -> str:
    """The lab delay, marked where nobody gave it."""
    assumed = " (assumed: one median lab interval)" if plant.delay_assumed else ""
    return f"lab delay {plant.clock.span(plant.delay)}{assumed}"


def summarise(estimates: Estimates) -> Summary:
    """Score every lab result that stands on one of these rows."""
    labs = estimates[np.isfinite(estimates.lab)]
    rejected = {(review.drawn, review.value) for review in estimates.rejected()}
    kept: Bools = np.array(
        [lab not in rejected for lab in zip(labs.time.tolist(), labs.lab.tolist(), strict=True)],
        dtype=bool,
    )
    every, good = at_labs(labs), labs.status == Status.GOOD
    return Summary(
        count=len(labs),
        rejected=int((~kept).sum()),
        all=_standing(every) if len(labs) else None,
        accepted=_standing(every[kept]) if kept.any() and not kept.all() else None,
        good=float(np.mean(estimates.status == Status.GOOD)) if len(estimates) else np.nan,
        good_coverage=score(every[good]).coverage if good.any() else np.nan,
    )


def at_labs(estimates: Estimates) -> Predictions:
    """The rows with a lab result. The standard deviation is the one that the band implies."""
    rows = estimates[np.isfinite(estimates.lab)]
    std = (rows.upper - rows.lower) / (2 * Z95)
    bands = rows.lower, rows.upper, rows.lower50, rows.upper50
    alone = held_and_smoothed(rows.reviews, rows.time)
    return Predictions(rows.time, rows.lab, rows.estimate, std, *bands, *alone)


def with_normal_band(
    time: Floats, measured: Floats, estimate: Floats, std: Floats, held: Floats, smoothed: Floats
) -> Predictions:
    """Predictions whose bands are those of a normal distribution, or NaN where `std` is."""
    lower, upper, lower50, upper50 = (estimate + z * std for z in (-Z95, Z95, -Z50, Z50))
    bands = lower, upper, lower50, upper50
    return Predictions(time, measured, estimate, std, *bands, held, smoothed)


def _standing(model: Predictions) -> Standing:
    method, values = model.baseline
    # Until a first result has been accepted there is no baseline, and the two count as level.
    values = np.where(np.isfinite(values), values, model.estimate)
    unknown = np.full(len(values), np.nan)
    baseline = replace(model, estimate=values, std=unknown, lower=unknown, upper=unknown)
    return Standing(score(model), score(baseline), method)
