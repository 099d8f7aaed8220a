"""What the engines saw and did at one sample, in a form ready to draw."""

from dataclasses import dataclass

import numpy as np
from scipy import special, stats

from tuyere.engine.core.arrays import Floats
from tuyere.engine.models.enlr import ENLR
from tuyere.engine.models.qsfa_rvr import QSFARVR
from tuyere.engine.sensor.forecast.explain import EstimateDetail
from tuyere.engine.settings import Settings

_LANE = 0.9
"""The share of its lane that a slow feature's trace fills."""


@dataclass(frozen=True, eq=False)
class NormalPlot:
    """Ordered values against their normal scores.

    Gaussian values would lie on the reference line, which passes through the quartiles.
    `straightness` is the correlation of the two, or NaN for a constant.
    """

    scores: Floats
    values: Floats
    intercept: float
    slope: float
    straightness: float

    @property
    def line(self) -> tuple[Floats, Floats]:
        """The scores and values at the ends of the reference line."""
        ends = self.scores[[0, -1]]
        return ends, self.intercept + self.slope * ends


def normal_plot(values: Floats) -> NormalPlot:
    """The normal-probability plot of one or more finite values."""
    scores, ordered = (np.asarray(each) for each in stats.probplot(values, fit=False))
    low, high = np.quantile(ordered, [0.25, 0.75])
    varies = ordered[-1] > ordered[0]
    return NormalPlot(
        scores=scores,
        values=ordered,
        intercept=float(low + high) / 2,
        slope=float((high - low) / (2 * special.ndtri(0.75))),
        straightness=float(np.corrcoef(scores, ordered)[0, 1]) if varies else np.nan,
    )


@dataclass(frozen=True, eq=False)
class EnlrDiagnostics:
    """ENLR at one sample. `weights` has a row for each of `clusters`, a column for `components`.

    `plots` holds each input, then each independent component, of the similar set of member `pair`.
    """

    clusters: tuple[int, ...]
    components: tuple[int, ...]
    weights: Floats
    pair: tuple[int, int]
    names: tuple[str, ...]
    plots: tuple[NormalPlot, ...]


def ensemble(
    model: ENLR,
    inputs: Floats,
    names: tuple[str, ...],
    ranges: tuple[tuple[int, int], tuple[int, int]],
    pair: tuple[int, int] | None = None,
) -> EnlrDiagnostics:
    """The members within the p and d `ranges`. Without such a `pair`, the heaviest is shown."""
    members = model.members(inputs[np.newaxis])
    shares = members.weights(*ranges)[0]
    weight = {each: share for each, share in zip(members.pairs, shares, strict=True) if share > 0}
    clusters, components = (tuple(sorted(set(axis))) for axis in zip(*weight, strict=True))
    if pair is None or pair not in weight:
        pair = max(weight, key=weight.__getitem__)
    similar = model.similar_set(inputs, *pair)
    count = similar.components.shape[1]
    return EnlrDiagnostics(
        clusters=clusters,
        components=components,
        weights=np.array([[weight.get((p, d), 0.0) for d in components] for p in clusters]),
        pair=pair,
        names=(*names, *(f"Independent component {k + 1}" for k in range(count))),
        plots=tuple(map(normal_plot, [*similar.inputs.T, *similar.components.T])),
    )


@dataclass(frozen=True, eq=False)
class SlowFeatures:
    """Every slow feature, best first. The first `retained` feed the regression.

    `lanes` has a row for each feature, scaled to lie about minus its number (from 1).
    `cv_errors` is the cross-validated error for 1, 2, ... retained, or None if the number was set.
    """

    time: Floats
    lanes: Floats
    retained: int
    slowness: Floats
    correlation: Floats
    cv_errors: Floats | None


def slow_features(model: QSFARVR, time: Floats, inputs: Floats) -> SlowFeatures:
    """The features of `inputs`, which has a row for each time."""
    features = model.qsfa_.transform(inputs).T
    low, high = features.min(axis=1, keepdims=True), features.max(axis=1, keepdims=True)
    scaled = (features - (low + high) / 2) / np.where(high > low, high - low, 1)
    return SlowFeatures(
        time=time,
        lanes=np.ascontiguousarray(_LANE * scaled - np.arange(1, len(features) + 1)[:, np.newaxis]),
        retained=model.n_features_,
        slowness=model.qsfa_.slowness_,
        correlation=abs(model.qsfa_.correlation_),
        cv_errors=model.cv_errors_,
    )


@dataclass(frozen=True, eq=False)
class EngineDiagnostics:
    """Both engines at one sample. Either is None if it was not running."""

    enlr: EnlrDiagnostics | None
    slow: SlowFeatures | None


def enlr_at(
    detail: EstimateDetail, settings: Settings, pair: tuple[int, int] | None = None
) -> EnlrDiagnostics | None:
    """ENLR at this sample, if it was running."""
    if detail.enlr is None:
        return None
    ranges = settings.clusters, settings.components
    return ensemble(detail.enlr, detail.inputs, detail.input_names, ranges, pair)


def engine_diagnostics(
    detail: EstimateDetail,
    settings: Settings,
    time: Floats,
    inputs: Floats,
    pair: tuple[int, int] | None = None,
) -> EngineDiagnostics:
    """`inputs` has a row for each time, aligned as for this sample's engines."""
    slow = None if detail.qsfa_rvr is None else slow_features(detail.qsfa_rvr, time, inputs)
    return EngineDiagnostics(enlr_at(detail, settings, pair), slow)


def stacked(weights: dict[str, Floats], rows: slice) -> dict[str, tuple[Floats, Floats]]:
    """The lower and upper edge, in percent, of each member's layer in a stack of the weights."""
    tops = 100 * np.cumsum([values[rows] for values in weights.values()], axis=0)
    floors = [np.zeros_like(top) if k == 0 else tops[k - 1] for k, top in enumerate(tops)]
    return dict(zip(weights, zip(floors, tops, strict=True), strict=True))
