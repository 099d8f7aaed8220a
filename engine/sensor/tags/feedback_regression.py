"""A quick linear model with lab feedback, by which dead times and cycles are judged.

It predicts each result from some features and from its own errors on the results before. Feedback
follows any drift, so a feature that merely drifts alongside the quality gains nothing.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats, Ints

SPANS = (1, 4, 16)
"""Feedback weighs the mean error over each of so many latest results."""
PRIOR = 0.5
"""A feature is expected to move the quality by about this much, both in standard deviations."""
WILD = 2.0
"""An error counts for at most this many of its usual size, so that bad results decide nothing."""
ROUNDS = 4  # of fitting the slopes and the feedback in turn, after which little changes
MOST_FEATURES = 12
NEARBY = 4  # results on either side, whose errors show how large one usually is there
REFITS = 4  # over the unseen results, about as often as the sensor would
LEAST_GAIN, LEAST_EVIDENCE = 0.04, 3.0
"""A challenger wins if its error is lower by this share on both the seen and the unseen results,
and on those it foresees its rival's errors by this many standard errors: by chance, once in 700."""
BEYOND_CHANCE, CONFIRMING_EVIDENCE, BLEND = 60.0, 2.0, 0.3
"""A gain on the seen results of this much in twice the log likelihood is double what the best of a
million chance matches gives. The unseen results, which may hold an upset, then need only this much
evidence, and a lower error with this share of the challenger blended in, as the sensor would."""


def _recent(series: Floats) -> list[Floats]:
    """For each of the `SPANS`, the mean of so many entries before each; the first is repeated."""
    most, count = SPANS[-1], len(series)
    sums = np.concatenate([np.repeat(series[:1], most + 1, axis=0), series[:-1]]).cumsum(axis=0)
    return [(sums[most:] - sums[most - span :][:count]) / span for span in SPANS]


def _unforeseen(series: Floats, feedback: Floats) -> Floats:
    return series - sum(gain * mean for gain, mean in zip(feedback, _recent(series), strict=True))


def _limit(errors: Floats) -> float:
    """The size from which an error is `WILD`. For normal errors, 1.25 means are one deviation."""
    return WILD * max(1.25 * float(np.abs(errors).mean()), 1e-9)


def _weights(errors: Floats) -> Floats:
    """Huber's weights."""
    return np.asarray(_limit(errors) / np.maximum(np.abs(errors), _limit(errors)))


def _regress(x: Floats, y: Floats, errors: Floats) -> tuple[Floats, float]:
    """Slopes and a constant under the `PRIOR`. The `errors` so far give the weights and noise."""
    weights = _weights(errors)
    x_mean, y_mean = weights @ x / weights.sum(), weights @ y / weights.sum()
    weighted = (x - x_mean).T * weights
    ridge = max(float((weights * errors**2).mean()), 1e-9) / PRIOR**2 * np.eye(x.shape[1])
    slopes = np.linalg.solve(weighted @ (x - x_mean) + ridge, weighted @ (y - y_mean))
    return slopes, float(y_mean - x_mean @ slopes)


def _gain(own: Floats, rival: Floats) -> float:
    """The share by which these errors are lower than a rival's, with the wild ones cut back."""
    sums = np.minimum(np.abs([own, rival]), _limit(rival)).sum(axis=1)
    return float(1 - sums[0] / sums[1]) if sums[1] else 0.0


@dataclass(frozen=True, eq=False)
class FeedbackFit:
    """Fitted on the first `seen` results. `errors` are those on all results, one step ahead."""

    features: Floats
    results: Floats
    seen: int
    slopes: Floats
    feedback: Floats
    errors: Floats

    @staticmethod
    def of(features: Floats, results: Floats, seen: int) -> "FeedbackFit":
        """From standardised results and features, with a row for each result."""
        slopes, errors = np.zeros(features.shape[1]), np.diff(results, prepend=results[0])
        for _ in range(ROUNDS):
            left = (results - features @ slopes)[:seen]
            feedback = _regress(np.column_stack(_recent(left)), left, errors[:seen])[0]
            x, y = _unforeseen(features, feedback), _unforeseen(results, feedback)
            slopes, constant = _regress(x[:seen], y[:seen], errors[:seen])
            errors = y - x @ slopes - constant
        return FeedbackFit(features, results, seen, slopes, feedback, errors)

    def without(self, dropped: Bools) -> "FeedbackFit":
        """With these features' effect back in the errors, and all else as it is."""
        effect = _unforeseen(self.features[:, dropped] @ self.slopes[dropped], self.feedback)
        features, slopes = self.features[:, ~dropped], self.slopes[~dropped]
        errors = self.errors + effect - effect[: self.seen].mean()
        return FeedbackFit(features, self.results, self.seen, slopes, self.feedback, errors)

    def unforeseen(self, features: Floats) -> Floats:
        """What feedback does not foresee of these features, on the seen results and about zero."""
        left = _unforeseen(features[: self.seen], self.feedback)
        return np.asarray(left - left.mean(axis=0))

    @property
    def seen_errors(self) -> Floats:
        """With the wild ones cut back, and about zero."""
        errors = self.errors[: self.seen] * _weights(self.errors[: self.seen])
        return np.asarray(errors - errors.mean())

    def template(self) -> Floats:
        """A feature's product with this is that of its `unforeseen` part with the `seen_errors`."""
        backwards = np.r_[0.0, self.seen_errors[::-1]]
        template = _unforeseen(backwards, self.feedback)[:0:-1]
        return np.asarray(template - template.mean())

    def evidence(self, candidates: Floats) -> Floats:
        """For each further feature alone, twice the log likelihood that it would add."""
        errors, candidates = self._beyond_features(candidates)
        shared = (errors @ candidates) ** 2 / self._sizes(candidates, errors)
        return np.asarray(-self.seen * np.log1p(-shared / max(float(errors @ errors), 1e-18)))

    def select(self, candidates: Floats) -> Ints:
        """The further features that explain more than the best of so many would by chance."""
        errors, candidates = self._beyond_features(candidates)
        chance = 2 * np.log(candidates.shape[1] + 1) / self.seen
        chosen: list[int] = []
        while candidates.size and len(chosen) < MOST_FEATURES:
            sizes = self._sizes(candidates, errors)
            gains = (errors @ candidates) ** 2 / sizes
            best = int(gains.argmax())
            if gains[best] <= chance * (errors @ errors):
                break
            direction = candidates[:, best] / np.linalg.norm(candidates[:, best])
            errors = errors - direction * (direction @ errors)
            candidates -= np.outer(direction, direction @ candidates)
            chosen.append(best)
        return np.array(chosen, dtype=np.intp)

    @cached_property
    def unseen_errors(self) -> Floats:
        """On the results after the seen ones, with the fit renewed now and then as they come."""
        edges = np.linspace(self.seen, len(self.results), REFITS + 1).astype(int).tolist()
        fits = [self, *(FeedbackFit.of(self.features, self.results, at) for at in edges[1:-1])]
        return np.concatenate(
            [fit.errors[fit.seen : end] for fit, end in zip(fits, edges[1:], strict=True)]
        )

    def margin_over(self, rival: "FeedbackFit") -> float:
        """The share by which the error on the seen results is lower, if the unseen ones bear that
        out, and else 0."""
        gain = _gain(self.errors[: self.seen], rival.errors[: self.seen])
        if gain <= LEAST_GAIN:
            return 0.0
        own, other = self.unseen_errors, rival.unseen_errors
        # Clark and West's test for nested models, on errors whose wild ones are cut back.
        missed, foreseen = other * _weights(other), (other - own) * _weights(other - own)
        agreed = (missed - missed.mean()) * (foreseen - foreseen.mean())
        evidence = agreed.sum() / max(float(np.linalg.norm(agreed)), 1e-18)
        if -2 * self.seen * np.log(max(1 - gain, 1e-9)) > BEYOND_CHANCE:
            blended = other - BLEND * (other - own)
            return gain if evidence > CONFIRMING_EVIDENCE and _gain(blended, other) > 0 else 0.0
        return gain if evidence > LEAST_EVIDENCE and _gain(own, other) > LEAST_GAIN else 0.0

    def evidence_across(self, candidates: Floats, blocks: Ints) -> float:
        """By how many standard errors these features foresee the errors of each block of results,
        when they are fitted on all other blocks. It is 0 unless that lowers the errors.

        Errors count against their usual size nearby, so that an upset does not drown quiet times.
        """
        errors, candidates = self._beyond_features(candidates)
        size = np.abs(errors)
        nearby = np.convolve(np.pad(size, NEARBY, "reflect"), np.ones(2 * NEARBY + 1), "valid")
        scale = nearby / (2 * NEARBY + 1) + 0.1 * size.mean() + 1e-9
        y, x = errors / scale, candidates / scale[:, None]
        y, foreseen = y * _weights(y), np.zeros(len(y))
        gram, moment = x.T @ x + np.eye(x.shape[1]) / PRIOR**2, x.T @ y
        for block in np.unique(blocks):
            own = blocks == block
            slopes = np.linalg.solve(gram - x[own].T @ x[own], moment - y[own] @ x[own])
            foreseen[own] = x[own] @ slopes
        agreed = y * foreseen
        lower = ((y - foreseen) ** 2).sum() < y @ y
        return float(agreed.sum() / np.sqrt(agreed @ agreed)) if lower else 0.0

    def _beyond_features(self, candidates: Floats) -> tuple[Floats, Floats]:
        """The errors and the unforeseen candidates, less what the fitted features can explain."""
        both = np.column_stack([self.seen_errors, self.unforeseen(candidates)])
        basis = np.linalg.qr(self.unforeseen(self.features))[0]
        both -= basis @ (basis.T @ both)
        return both[:, 0], both[:, 1:]

    @staticmethod
    def _sizes(candidates: Floats, errors: Floats) -> Floats:
        """Squared lengths, with the `PRIOR`, which keeps a nearly constant one from winning."""
        noise = max(float((errors**2).mean()), 1e-9)
        return np.asarray(np.einsum("nf,nf->f", candidates, candidates) + noise / PRIOR**2)
