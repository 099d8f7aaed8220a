"""The joint posterior of the gains, allowing for bends, doubtful timings and look-alike tags."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag
from scipy.special import erfcx, softmax

from tuyere.engine.core.arrays import Floats
from tuyere.engine.sensor.gains.model import POWERS, Term
from tuyere.engine.sensor.gains.search import CYCLE_SPREAD, PRIOR_SPREAD, ResponseSearch

LOOK_ALIKE = 0.6
"""A tag that at some timing correlates this much with an acting one may be the true cause."""
BENDS = np.array([[0.0, 0.0], [0.04, 0.01], [0.3, 0.1]])
BEND_CHANCES = np.array([0.4, 0.45, 0.15])
"""A tag's line is straight, slightly bent or strongly so, with these prior chances. Each row has
the prior deviations of the square and the cube, as shares of the gain."""
_NO_BEND = 1e-6


@dataclass(frozen=True, eq=False)
class JointPosterior:
    """`POWERS` coefficients for each term. `timing` has each term's covariance of delay and lag.

    `drift` is the level that is left at each result, and `columns` each term's tag as it acted.
    """

    terms: tuple[Term, ...]
    mean: Floats
    covariance: Floats
    timing: Floats
    columns: Floats
    drift: Floats

    def given_sign(self, slopes: Floats) -> "JointPosterior":
        """The Gaussian with the mean and covariance that remain where `slopes @ mean` is > 0."""
        along = self.covariance @ slopes
        deviation = np.sqrt(slopes @ along)
        score = slopes @ self.mean / deviation
        push = np.sqrt(2 / np.pi) / erfcx(-score / np.sqrt(2))  # the inverse Mills ratio
        lost = min(push * (push + score), 1 - 1e-9) * np.outer(along, along) / deviation**2
        mean = self.mean + push * along / deviation
        return replace(self, mean=mean, covariance=self.covariance - lost)

    def doubting(self, term: Term, share: float) -> "JointPosterior":
        """With this term's gain in further doubt by a share of itself, and the others in step."""
        own = self.place(term, np.eye(POWERS)[0])
        along = self.covariance @ own / (own @ self.covariance @ own) * share * (own @ self.mean)
        return replace(self, covariance=self.covariance + np.outer(along, along))

    def place(self, term: Term, own: Floats) -> Floats:
        """A vector over all coefficients that is `own` for this term's, and zero elsewhere."""
        return np.outer([each.tag == term.tag for each in self.terms], own).ravel()


def joint_posterior(search: ResponseSearch, others: Sequence[Term]) -> JointPosterior:
    """The acting terms, and those of the `others` that could stand in for one of them."""
    acting = list(search.acting)
    terms = [*acting, *_look_alikes(search, others)]
    count, drawn = POWERS * len(terms), search.labs.drawn
    powers = [term.span.powers(term.acted(search.traces, drawn)) for term in terms]
    slopes = [_timing_slopes(search, term) for term in terms]
    columns = np.hstack([np.empty((len(drawn), 0)), *powers, *slopes])
    solved, cycle = search.disturbance.solve(columns), search.cycle
    weighed = search.disturbance.solve(cycle)  # the cycle is integrated out, by Woodbury's identity
    inner = cycle.T @ weighed + np.eye(cycle.shape[1]) / CYCLE_SPREAD**2
    solved -= weighed @ np.linalg.solve(inner, cycle.T @ solved)
    gram, pull = columns.T @ solved, search.targets @ solved
    means, precisions = np.reshape([search.prior(term) for term in terms], (-1, 2)).T
    prior_mean = np.r_[np.outer(means, np.eye(POWERS)[0]).ravel(), np.zeros(2 * len(terms))]
    times = np.reshape([_timing_spread(search, term) for term in terms], (-1, 2))

    def solve(bends: Floats, timing: Floats) -> tuple[Floats, Floats]:
        spread = np.r_[np.c_[precisions**-0.5, bends].ravel(), timing.ravel()].clip(min=_NO_BEND)
        inverse = np.linalg.inv(gram * np.outer(spread, spread) + np.eye(len(spread)))
        covariance = inverse * np.outer(spread, spread)
        return prior_mean + covariance @ (pull - gram @ prior_mean), covariance

    first, _ = solve(np.zeros((len(terms), POWERS - 1)), 0 * times)
    size = np.abs(first[:count:POWERS, None]).clip(_NO_BEND, PRIOR_SPREAD)
    learned = np.reshape([t in acting and search.rule(t).gain is None for t in terms], (-1, 1))
    free, covariance = solve(learned * size * BENDS[-1], size * times)
    seen, doubt = (x[:count].reshape(-1, POWERS)[:, 1:] for x in (free, covariance.diagonal()))
    bends = learned * size * _bend_spreads(seen / size, doubt / size**2)
    _, covariance = solve(bends, size * times)
    mean, _ = solve(bends, 0 * times)  # the timings are already at their best
    shifts = covariance[count:, count:] * block_diag(*(np.ones((2, 2)) / s**2 for s in size))
    timing = np.array([shifts[at : at + 2, at : at + 2] for at in range(0, 2 * len(terms), 2)])
    drift = search.disturbance.level(search.targets - columns @ mean)
    own = columns[:, :count:POWERS]
    return JointPosterior(
        tuple(terms), mean[:count], covariance[:count, :count], timing, own, drift
    )


def _bend_spreads(mean: Floats, variance: Floats) -> Floats:
    """The prior deviation for each bend, from its posterior under the widest of `BENDS`."""
    share = (1 - variance / BENDS[-1] ** 2).clip(min=1e-6)  # of the posterior that is data
    seen, noise, spreads = mean / share, variance / share, BENDS[:, None] ** 2
    fit = -(seen**2 / (spreads + noise) + np.log(spreads + noise)) / 2
    chances = softmax(fit + np.log(BEND_CHANCES)[:, None, None], axis=0)
    # A strong bend must show itself: a mere doubt of it would leave no gain known.
    slight = chances[1] * spreads[1] / (1 - chances[2]).clip(min=1e-12)
    return np.asarray(np.sqrt(np.where(chances[2] > 0.8, spreads[2], slight)))


def _look_alikes(search: ResponseSearch, others: Sequence[Term]) -> list[Term]:
    """Each at the timing with which it most resembles an acting term."""
    if not search.acting:
        return []
    acting = np.column_stack(list(search.acting.values()))
    sizes = np.einsum("ij,ij->j", acting, search.disturbance.solve(acting)).clip(min=1e-12)
    found = []
    for term in others:
        timings, solved = search.on_grid(term)
        own = np.einsum("ij,ij->j", timings.columns, solved).clip(min=1e-12)
        alike = (np.abs(acting.T @ solved) / np.sqrt(np.outer(sizes, own))).max(axis=0)
        if alike[at := alike.argmax()] > LOOK_ALIKE:
            delay, lag = float(timings.delays[at]), float(timings.lags[at])
            found.append(replace(term, delay=delay, lag=lag))
    return found


def _timing_slopes(search: ResponseSearch, term: Term) -> Floats:
    """How the term's column changes with its dead time, and with its lag."""
    nudge = max(search.traces.step / 2, 0.1 * term.lag)
    later, sooner, slower, same = (
        search.column(replace(term, delay=term.delay + delay, lag=term.lag + lag))
        for delay, lag in ((nudge, 0), (-nudge, 0), (0, nudge), (0, 0))
    )
    return np.column_stack([(later - sooner) / 2, slower - same]) / nudge


def _timing_spread(search: ResponseSearch, term: Term) -> list[float]:
    """The prior deviations of dead time and lag about the best found: none where they are set."""
    rule, spread = search.rule(term), term.delay + term.lag + search.interval / 2
    return [spread * (rule.delay is None), spread * (rule.lag is None)]
