"""Judges which tags of a wide export are likely to matter, before the dynamic GP is fitted.

Among hundreds of drifting tags many follow the results by chance. So a tag is judged only by what
it adds to the results' own course in time, and the more tags there are, the more it must add.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import lapack
from scipy.special import expit

from tuyere.engine.core.arrays import Bools, Floats
from tuyere.engine.core.progress import Progress
from tuyere.engine.sensor.gp.hyperparameters import Deviations, HyperparameterFit
from tuyere.engine.sensor.gp.kernel import GpPoints, factorise

UNSCREENED = 12
"""The GP sorts out so few tags by itself."""
MOST_KEPT = 60
"""Of more tags than this, only those likely to matter are kept. Fewer all stay, since many slight
effects can add up, and chance matches mislead the GP more once their peers are gone."""
TOGETHER = 4.0
"""All stay, too, at these log odds that the others have an effect together, as in a spectrum."""
CLEAR_TAGS = 2
"""About so many tags are expected to show a clear effect, however many there are."""
_LATEST, _EVALUATIONS = 300, 10  # results and effort for fitting their course in time
_UPSET = 4.0  # the most deviations that one result counts for
_EFFECTS = np.array([0.001, 0.01, 0.1])
"""The prior variances of one feature's effect, all equally likely: slight, clear and dominant."""
_EXPLAINED = 10
"""So many tags at most are taken out of the results, to see what the others add to them."""


def expected_shares(
    points: GpPoints, values: Floats, known: Bools, earlier: Deviations | None, progress: Progress
) -> Floats:
    """The share of the relevance that each tag is expected to have: 0 if it is to be left out.

    Half is shared evenly, and half among the tags likely to matter, as the `known` ones do.
    """
    nothing = np.zeros((len(points), 1))
    no_tags = replace(points, features=nothing, unseen=nothing[:, 0])
    fit = HyperparameterFit(no_tags[-_LATEST:], values[-_LATEST:], np.ones(1), _LATEST)
    if earlier is None:
        kernel, warp = fit.decode(fit.maximise(None, _EVALUATIONS, progress))
    else:
        kernel, warp = fit.decode(replace(earlier, relevance=np.zeros((2, 2, 2))))
    in_time = factorise(kernel.without_tags(no_tags, no_tags), kernel.noise)
    by_tag = points.features.reshape(len(points), len(known), -1)
    odds, together = _log_odds(by_tag, warp.forward(values), in_time, known)
    chance, rank = np.where(known, 1.0, expit(odds)), np.argsort(np.argsort(-odds, kind="stable"))
    kept = known | (together > TOGETHER) | (rank == 0) | ((odds > 0) & (rank < MOST_KEPT))
    return np.asarray(kept * (1 / len(known) + chance / max(chance.sum(), 1 + CLEAR_TAGS)) / 2)


def _log_odds(
    features: Floats, warped: Floats, in_time: Floats, known: Bools
) -> tuple[Floats, float]:
    """That each tag matters, alone or beside the best others, and that the rest do together.

    `in_time` is the Cholesky factor of the results' covariance without any tag.
    """
    count, tags, _ = features.shape
    # The square of a tag's level shows an effect that has its best value in mid-range.
    columns = np.dstack([features, (features[:, :, :1] ** 2 - 1) / 2]).reshape(count, -1)
    white = lapack.dtrtrs(in_time, np.c_[warped, columns], lower=1)[0]
    left, inputs = white[:, 0], white[:, 1:].reshape(count, tags, -1).transpose(1, 0, 2).copy()
    left = left.clip(-_UPSET * left.std(), _UPSET * left.std())
    needed = np.log(tags / CLEAR_TAGS)
    best, taken = np.full(tags, -np.inf), np.zeros(tags, dtype=bool)
    for _ in range(_EXPLAINED):
        evidence, variance = _evidence(inputs, left)
        evidence[taken] = -np.inf
        best = np.maximum(best, evidence)
        waiting = known & ~taken
        tag = int(waiting.argmax() if waiting.any() else evidence.argmax())
        if not known[tag] and evidence[tag] < needed:
            break
        taken[tag] = True
        # Whiten again, now with this tag's effect as a part of the covariance.
        directions, sizes, _ = np.linalg.svd(inputs[tag], full_matrices=False)
        removed = directions * (1 - 1 / np.sqrt(1 + variance[tag] * sizes**2))
        left = left - removed @ (directions.T @ left)
        inputs -= removed @ (directions.T @ inputs)
    if tags <= MOST_KEPT:
        return best - needed, np.inf
    by_scale = inputs[~taken].transpose(2, 1, 0) * np.sqrt(_EXPLAINED / tags)  # as much as ten tags
    return best - needed, float(_evidence(by_scale, left)[0].max())


def _evidence(inputs: Floats, left: Floats) -> tuple[Floats, Floats]:
    """Each tag's log Bayes factor against no effect, and its likeliest variance of effects.

    `inputs` and what is `left` of the results are whitened, up to a scale that is left open.
    """
    if inputs.shape[2] > inputs.shape[1]:  # more inputs than results: a square root will do as well
        inputs = np.swapaxes(np.linalg.qr(inputs.transpose(0, 2, 1), mode="r"), 1, 2)
    sizes, axes = np.linalg.eigh(inputs.transpose(0, 2, 1) @ inputs)
    along = ((left @ inputs)[:, None] @ axes)[:, 0]
    variances = _EFFECTS[:, None, None]
    spread = 1 + variances * np.maximum(sizes, 0.0)
    share = (variances * along**2 / spread).sum(axis=2) / max(left @ left, 1e-300)
    logs = -(np.log(spread).sum(axis=2) + len(left) * np.log1p(-share.clip(max=1 - 1e-9))) / 2
    return np.logaddexp.reduce(logs) - np.log(len(_EFFECTS)), _EFFECTS[logs.argmax(axis=0)]
