"""From the fit to each tag's gain in plant units, with its interval and verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri_exp, softmax

from tuyere.engine.core.arrays import Floats
from tuyere.engine.data.names import listed
from tuyere.engine.sensor.gains import doubts
from tuyere.engine.sensor.gains.model import SCORE_95, Term
from tuyere.engine.sensor.gains.posterior import JointPosterior
from tuyere.engine.sensor.gains.results import StepResponse, TagGain, figure
from tuyere.engine.sensor.gains.search import PRIOR_SPREAD, ResponseSearch
from tuyere.engine.sensor.gains.traces import step_shape

WIDEST = 0.3
"""A gain is known if its interval reaches no further than this share of it to either side."""
NEGLIGIBLE = 0.1
"""Or if one deviation of the tag surely moves the quality by less than this share of its own."""
SHAPE_ERROR, STEP_TEST_ERROR = 0.03, 0.05
"""Deviations, as shares of a gain: for a true response that is not quite a dead time and a lag,
and for a gain that the engineer has measured."""
CONTROLLED_ERROR = 0.3
"""The fit misjudges a tag that a controller moved by about this share, and others in its wake."""
CONTRADICTED = 3.0
"""The history contradicts a sign that lies this many deviations from its own."""
_NAMED = 3  # tags in a reason
_TIMINGS, _POINTS = 200, 81  # drawn for a step response's band, and along its time axis


@dataclass(frozen=True, eq=False)
class _Belief:
    """A gain in plant units as a Gaussian, and draws of its dead time and lag."""

    term: Term
    mean: float
    deviation: float
    timings: Floats
    column: Floats


class GainJudge:
    """Gives each tag's `TagGain`. `posterior` is the fit's, held to the engineer's signs."""

    def __init__(
        self, search: ResponseSearch, free: JointPosterior, partners: Mapping[int, Sequence[str]]
    ) -> None:
        """`partners` names the tags that each one moved together with."""
        for term in free.terms:
            if search.rule(term).gain is None and doubts.answered_quality(search, term) == "early":
                free = free.doubting(term, CONTROLLED_ERROR)
        self._search, self._free, self._partners = search, free, partners
        self._unit = float(search.scale.slope(search.level))
        self.posterior = free
        for term in free.terms:
            if (rule := search.rule(term)).sign and rule.gain is None:
                self.posterior = self.posterior.given_sign(rule.sign * self._slopes(term))
        changes = search.targets[doubts.CHANGE_OVER :] - search.targets[: -doubts.CHANGE_OVER]
        # A great drift must not make every effect look small.
        self._negligible = NEGLIGIBLE * min(1.0, float(changes.std())) * self._unit

    def gain(self, term: Term) -> TagGain:
        rule, belief = self._search.rule(term), self._belief(term, self.posterior)
        term = belief.term
        if rule.gain is not None:
            return given_gain(term, rule.gain, self._search.interval, belief.timings)
        mean, deviation = belief.mean, float(np.hypot(belief.deviation, SHAPE_ERROR * belief.mean))
        ends = mean + SCORE_95 * deviation * np.array([-1.0, 1.0])
        free = self._belief(term, self._free) if rule.sign else belief
        if rule.sign and rule.sign * mean < 3 * deviation:
            lower, mean, upper = _with_sign(free.mean, free.deviation, rule.sign)
            ends = np.array([lower, upper])
        doubt = self._doubt(belief, free, float(np.abs(ends).max()))
        if doubt:  # the fit's own interval rests on what is in doubt
            reach = max(2 * abs(mean), SCORE_95 * PRIOR_SPREAD * self._unit / term.span.spread)
            ends = np.array([min(ends[0], -reach), max(ends[1], reach)])
            ends = np.where(ends * rule.sign < 0, 0.0, ends)
        known, reason = (False, doubt) if doubt else self._verdict(belief, mean, ends)
        gains = mean, float(ends[0]), float(ends[1])
        return tag_gain(term, gains, known, reason, self._search.interval, belief.timings)

    def _doubt(self, belief: _Belief, free: _Belief, largest: float) -> str:
        """Why the history would mislead about this tag, if it would."""
        search, term = self._search, belief.term
        if names := self._partners.get(term.tag):
            return moved_with(names)
        if doubts.answered_quality(search, term):
            return "it moved in answer to the quality"
        if search.rule(term).sign * free.mean < -CONTRADICTED * free.deviation:
            return f"the history says {figure(free.mean, signed=True)}, against the sign given"
        if term not in search.acting and doubts.noise_only(search.traces.rows(term.tag)):
            return "it never moved beyond its noise"
        hidden = abs(doubts.hidden_in_drift(belief.column, self._free.drift)) * self._unit
        if hidden > max(2 * largest * term.span.spread, self._negligible):
            return "its effect cannot be told from drift"
        return ""

    def _verdict(self, belief: _Belief, mean: float, ends: Floats) -> tuple[bool, str]:
        term, posterior = belief.term, self.posterior
        if np.abs(ends - mean).max() <= WIDEST * abs(mean) and term in posterior.terms:
            return True, ""
        if np.abs(ends).max() * term.span.spread < self._negligible:
            return True, "too small to matter"
        if term in posterior.terms:
            alike = np.abs(np.corrcoef(belief.column, posterior.columns.T)[0, 1:]) ** 2
            others = zip(posterior.terms, alike, strict=True)
            if names := [own.name for own, share in others if share > 0.8 and own != term]:
                return False, moved_with(names)
        if doubts.hidden_in_drift(belief.column, self._free.drift):
            return False, "its effect cannot be told from drift"
        lower, upper = (figure(end, 2, signed=True) for end in ends)
        return False, f"it moved too little against the noise and drift ({lower} to {upper})"

    def _slopes(self, term: Term) -> Floats:
        """What each coefficient adds to the term's gain, at the tag's present value."""
        present = self._search.traces.present(term.tag)
        return self._free.place(term, term.span.slopes(present)) * self._unit

    def _belief(self, term: Term, posterior: JointPosterior) -> _Belief:
        search, rng = self._search, np.random.default_rng(0)
        for at, own in enumerate(posterior.terms):
            if own.tag == term.tag:
                slopes, centre = self._slopes(own), [own.delay, own.lag]
                timings = rng.multivariate_normal(
                    centre, posterior.timing[at], _TIMINGS, check_valid="ignore"
                )
                deviation = max(float(slopes @ posterior.covariance @ slopes), 1e-300) ** 0.5
                mean, column = float(slopes @ posterior.mean), posterior.columns[:, at]
                return _Belief(own, mean, deviation, timings.clip(min=0.0), column)
        # No timing stands out, so each counts by its probability.
        scores, unit = search.score(term), self._unit / term.span.spread
        chance = softmax(scores.log_posterior)
        mean = float(chance @ scores.mean)
        deviation = float(np.sqrt(chance @ (scores.variance + (scores.mean - mean) ** 2)))
        drawn = rng.choice(len(chance), _TIMINGS, p=chance)
        timings = np.c_[scores.timings.delays, scores.timings.lags][drawn]
        term = scores.best(term)
        return _Belief(term, mean * unit, deviation * unit, timings, search.column(term))


def moved_with(names: Sequence[str]) -> str:
    return f"it moved together with {listed(names, _NAMED)}"


def follows(names: Sequence[str]) -> str:
    return f"it follows {listed(names, _NAMED)}, and its effect counts in theirs"


def given_gain(term: Term, gain: float, interval: float, timings: Floats | None = None) -> TagGain:
    """A gain from the engineer's step test."""
    reach = SCORE_95 * STEP_TEST_ERROR * abs(gain)
    gains = gain, gain - reach, gain + reach
    return tag_gain(term, gains, True, "given by the engineer", interval, timings)


def tag_gain(
    term: Term,
    gains: tuple[float, float, float],
    known: bool,
    reason: str,
    interval: float,
    timings: Floats | None = None,
) -> TagGain:
    """`gains` are the gain and its interval, and `timings` draws of its dead time and lag."""
    timings = np.array([[term.delay, term.lag]]) if timings is None else timings
    longest = max(float(np.quantile(timings @ [1, 4], 0.9)), 1.3 * term.settles, interval)
    time = np.linspace(0, longest, _POINTS)
    best = step_shape(time, term.delay, term.lag)
    shapes = np.quantile(step_shape(time, timings[:, :1], timings[:, 1:]), [0.025, 0.975], axis=0)
    corners = np.vstack([end * np.vstack([best, shapes]) for end in gains[1:]])
    response = StepResponse(time, gains[0] * best, corners.min(axis=0), corners.max(axis=0))
    span = term.span
    seen = span.low, span.high, span.spread
    return TagGain(term.name, *gains, term.delay, term.lag, known, reason, *seen, response)


def _with_sign(mean: float, deviation: float, sign: int) -> list[float]:
    """The 95% interval and median of a Gaussian that is cut off at zero."""
    score = sign * mean / deviation
    beyond = ndtri_exp(log_ndtr(score) + np.log([ndtr(SCORE_95), 0.5, ndtr(-SCORE_95)]))
    return sorted((sign * deviation * np.maximum(score - beyond, 0.0)).tolist())
