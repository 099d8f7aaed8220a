"""The sensor's scores so far, beside those of holding the last lab result."""

from dataclasses import dataclass, replace

import numpy as np

from tuyere.engine.arrays import Bools, Floats
from tuyere.engine.data.record import Plant
from tuyere.engine.evaluation.metrics import METRICS, Z50, Z95, Predictions, Scores, score
from tuyere.engine.sensor.estimates import Estimates


@dataclass(frozen=True)
class Standing:
    """The model and the last lab result, scored on the same results."""

    model: Scores
    last_lab: Scores

    def line(self) -> str:
        def figure(key: str, scores: Scores) -> str:
            return METRICS[key].text(getattr(scores, key))

        errors = [
            f"{key.upper()} {figure(key, self.model)} (last lab {figure(key, self.last_lab)})"
            for key in ("mae", "rmse")
        ]
        band = f"95% band held {figure('coverage', self.model)}"
        return ", ".join([*errors, band, f"interval score {figure('interval_score', self.model)}"])


@dataclass(frozen=True)
class Summary:
    """`all` scores `count` results, and is None without any.

    `accepted` leaves out the `rejected` ones, and is None unless there are some of each kind.
    """

    count: int
    rejected: int
    all: Standing | None
    accepted: Standing | None

    def lines(self, plant: Plant) -> list[str]:
        """For people to read."""
        if self.all is None:
            return ["No lab results after the history, so there is nothing to score."]
        lines = [
            f"Scores on {self.count} lab results, {delay_words(plant)}:",
            f"  {self.all.line()}",
        ]
        if self.accepted:
            lines += [f"Without the {self.rejected} rejected:", f"  {self.accepted.line()}"]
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
    return Summary(
        count=len(labs),
        rejected=int((~kept).sum()),
        all=_standing(labs) if len(labs) else None,
        accepted=_standing(labs[kept]) if kept.any() and not kept.all() else None,
    )


def at_labs(estimates: Estimates) -> Predictions:
    """The rows with a lab result. The standard deviation is the one that the band implies."""
    rows = estimates[np.isfinite(estimates.lab)]
    std = (rows.upper - rows.lower) / (2 * Z95)
    bands = rows.lower, rows.upper, rows.lower50, rows.upper50
    return Predictions(rows.time, rows.lab, rows.estimate, std, *bands, rows.last_lab)


def with_normal_band(
    time: Floats, measured: Floats, estimate: Floats, std: Floats, last_lab: Floats
) -> Predictions:
    """Predictions whose bands are those of a normal distribution, or NaN where `std` is."""
    lower, upper, lower50, upper50 = (estimate + z * std for z in (-Z95, Z95, -Z50, Z50))
    return Predictions(time, measured, estimate, std, lower, upper, lower50, upper50, last_lab)


def _standing(labs: Estimates) -> Standing:
    model, known = at_labs(labs), np.isfinite(labs.last_lab)
    # Until a first result has arrived there is nothing to hold, and the two count as level.
    held = np.where(known, model.last_lab, model.estimate)
    unknown = np.full(len(labs), np.nan)
    holding = replace(model, estimate=held, std=unknown, lower=unknown, upper=unknown)
    return Standing(score(model), score(holding))
