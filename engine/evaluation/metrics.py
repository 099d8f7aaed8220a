"""The figures by which predictions are judged against lab results."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Literal

import numpy as np
from scipy import special

from tuyere.engine.core.arrays import Bools, Floats
from tuyere.engine.evaluation.plan import TOLERANCE

BAND = 0.95
Z95 = float(special.ndtri(0.975))
Z50 = float(special.ndtri(0.75))
NEAR_ZERO = 1e-3  # a result below this share of the mean size has no meaningful relative error
HOLDING, SMOOTHING = "holding the last accepted lab result", "smoothing the accepted lab results"


@dataclass(frozen=True, eq=False)
class Predictions:
    """A model's predictions, one for each lab result. What it does not give is NaN.

    `lower` and `upper` bound the 95% band, `lower50` and `upper50` the 50% band. `last_lab` and
    `smoothed` are what holding and smoothing the accepted lab results would have given instead.
    """

    time: Floats
    measured: Floats
    estimate: Floats
    std: Floats
    lower: Floats
    upper: Floats
    lower50: Floats
    upper50: Floats
    last_lab: Floats
    smoothed: Floats

    def __getitem__(self, which: Bools) -> "Predictions":
        return Predictions(*(getattr(self, field.name)[which] for field in fields(self)))

    def within(self, low: float | None, high: float | None) -> "Predictions":
        """With the estimate and its bands kept to these bounds."""
        ends = -np.inf if low is None else low, np.inf if high is None else high
        names = ("estimate", "lower", "upper", "lower50", "upper50")
        return replace(self, **{name: np.clip(getattr(self, name), *ends) for name in names})

    @property
    def error(self) -> Floats:
        return self.estimate - self.measured

    @property
    def baseline(self) -> tuple[str, Floats]:
        """`HOLDING` or `SMOOTHING`, whichever has the lower mean error here, and its values."""
        rivals = (HOLDING, self.last_lab), (SMOOTHING, self.smoothed)
        return min(rivals, key=lambda rival: float(np.nansum(abs(rival[1] - self.measured))))

    @property
    def baseline_mae(self) -> float:
        """Over the results before which some other had been accepted."""
        errors = abs(self.baseline[1] - self.measured)
        return _mean(errors[np.isfinite(errors)])


@dataclass(frozen=True)
class Scores:
    """The figures that `METRICS` explains. Shares are from 0 to 1, and the undefined is NaN."""

    rmse: float
    mae: float
    re: float
    mre: float
    hit_rate: float
    tic: float
    std: float
    r2: float
    skill: float
    direction: float
    mean_std: float
    coverage: float
    interval_score: float


@dataclass(frozen=True)
class Metric:
    """How a figure is named, explained and written, and which way is better."""

    label: str
    about: str
    better: Literal["lower", "higher", "nominal"] = "lower"
    percent: bool = False

    def text(self, value: float, digits: int = 3) -> str:
        if not math.isfinite(value):
            return "-"
        if self.percent:
            return f"{100 * value:.1f}%"
        if 10**digits - 0.5 <= abs(value) < 1e9:
            return f"{value:,.0f}"
        return f"{value:#.{digits}g}".rstrip(".")

    def badness(self, value: float) -> float:
        """A key that sorts the best first and the undefined last."""
        if math.isnan(value):
            return math.inf
        return {"lower": value, "higher": -value, "nominal": abs(value - BAND)}[self.better]


_RELATIVE = "Not given where a result is zero or next to it."
_SKILL = f"Share of the MAE saved against the better of {HOLDING} and {SMOOTHING}."
METRICS = {
    "mae": Metric("MAE", "Mean absolute error, in the target's units."),
    "rmse": Metric("RMSE", "Root mean squared error, in the target's units."),
    "skill": Metric("Skill", _SKILL, "higher", True),
    "r2": Metric("R2", "Share of the results' variance that is explained.", "higher"),
    "hit_rate": Metric("Hits", "Share of errors smaller than the tolerance.", "higher", True),
    "direction": Metric(
        "Direction", "Share of moves from the last lab result called the right way.", "higher", True
    ),
    "coverage": Metric("In band", "Share of results inside the 95% band.", "nominal", True),
    "interval_score": Metric("Band score", "Mean width of the band plus 40 times each miss."),
    "mean_std": Metric("Mean SD", "Mean predicted standard deviation."),
    "re": Metric("RE", f"Root mean squared relative error. {_RELATIVE}", percent=True),
    "mre": Metric("MRE", f"Mean relative error. {_RELATIVE}", percent=True),
    "tic": Metric("TIC", "Theil's inequality coefficient: 0 is perfect, 1 the worst."),
    "std": Metric("STD", "Standard deviation of the signed error."),
}


def score(predictions: Predictions, tolerance: float = TOLERANCE) -> Scores:
    """Every metric, over one or more results."""
    y, m, error = predictions.measured, predictions.estimate, predictions.error
    size, rmse = abs(error), _rms(error)
    # Leaving out the results near zero would flatter a model, so the figure is withheld instead.
    relative = size / abs(y) if abs(y).min() > NEAR_ZERO * abs(y).mean() else np.array([np.nan])
    move = y - predictions.last_lab
    known = np.isfinite(move)
    moved = known & (move != 0)
    called = np.sign(m - predictions.last_lab)[moved]
    miss = np.maximum(np.maximum(predictions.lower - y, y - predictions.upper), 0)
    return Scores(
        rmse=rmse,
        mae=_mean(size),
        re=_rms(relative),
        mre=_mean(relative),
        # An error that is the tolerance on paper, such as 0.5 - 0.4, is no hit however it rounds.
        hit_rate=_mean(np.where(size < tolerance * (1 - 1e-9), 1.0, 0.0)),
        tic=_ratio(rmse, _rms(y) + _rms(m)),
        std=float(error.std(ddof=1)) if len(y) > 1 else math.nan,
        r2=1 - _ratio(rmse**2, float((y - y[0]).var())),
        skill=1 - _ratio(_mean(size[known]), predictions.baseline_mae),
        direction=float(np.mean(called == np.sign(move[moved]))) if called.any() else math.nan,
        mean_std=_mean(predictions.std),
        coverage=_mean(1 - np.sign(miss)),
        interval_score=_mean(predictions.upper - predictions.lower + 2 / (1 - BAND) * miss),
    )


def calibration(runs: Sequence[Predictions]) -> tuple[Floats, Floats]:
    """Nominal shares from 5% to 95%, and the share of results that a band of each one held.

    Edges are interpolated, in normal scores, between the estimate and the 50% and 95% bands.
    """
    nominal = np.linspace(0.05, BAND, 19)
    z = special.ndtri(0.5 + nominal / 2)
    shares = np.column_stack([np.interp(z, [0, Z50, Z95], knot) for knot in np.eye(3)])
    held = [
        (shares @ np.array([run.estimate, run.lower50, run.lower]) <= run.measured)
        & (shares @ np.array([run.estimate, run.upper50, run.upper]) >= run.measured)
        for run in runs
    ]
    return nominal, np.hstack(held).mean(axis=1)


def usual_range(values: Floats) -> tuple[float, float]:
    """The range of the values but for wild ones, which would squash a plot of the others."""
    low = np.quantile(values, 0.03, method="higher")
    high = np.quantile(values, 0.97, method="lower")
    reach = 2 * (high - low) if high > low else np.inf
    usual = values[(values >= low - reach) & (values <= high + reach)]
    return float(usual.min()), float(usual.max())


def _mean(values: Floats) -> float:
    return float(values.mean()) if len(values) else math.nan


def _rms(values: Floats) -> float:
    return math.sqrt(_mean(values**2))


def _ratio(top: float, bottom: float) -> float:
    return top / bottom if bottom > 0 else math.nan
