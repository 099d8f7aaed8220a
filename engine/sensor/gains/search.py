"""Finds which tags act on the quality, and with what dead time and lag.

It is generalised least squares under the `Disturbance`. One tag at a time tries every timing on a
grid, given the others, and stays in the model while the evidence favours it.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp

from tuyere.engine.core.arrays import Bools, Floats
from tuyere.engine.core.record import Labs
from tuyere.engine.sensor.gains.disturbance import Disturbance, fit_disturbance
from tuyere.engine.sensor.gains.model import QualityScale, Term
from tuyere.engine.sensor.gains.traces import TagTraces
from tuyere.engine.settings import TagRule

PRIOR_SPREAD = 2.0
"""The prior deviation of a gain, in deviations of the quality for one of the tag: weak."""
CYCLE_SPREAD, _DAY = 1.0, 86400.0  # the prior size of a daily cycle, and its period
GIVEN_PRECISION = 1e7  # holds a coefficient at the engineer's gain
LEAST_EVIDENCE = 1.0
"""The log Bayes factor, over all its timings, from which a tag is in the model."""
OUTLIER = 5.0
"""A result this many deviations from what the others say is left out."""
SKEWED, LOG_EVIDENCE = 1.3, 3.0
"""A logarithm is tried on results that span this ratio, and taken on this log Bayes factor."""
_FINE, _COARSE = (26, 7), (6, 2)  # delays and lags on the grid, besides zero
_AROUND_TRANSPORT = np.linspace(0.85, 1.1, 6)
_SLOW_IS_RARE = 3.0  # the log prior of a timing falls by this over the reach
_ZOOMS = (1.0, 0.3)  # of the local search, against the grid's spacing


@dataclass(frozen=True, eq=False)
class Timings:
    """Pairs of dead time and lag, with a tag's standardised column for each."""

    delays: Floats
    lags: Floats
    columns: Floats
    log_prior: Floats


@dataclass(frozen=True, eq=False)
class TimingScores:
    """For each of the `timings`: the log Bayes factor and the coefficient's posterior."""

    timings: Timings
    log_factor: Floats
    mean: Floats
    variance: Floats

    @property
    def log_posterior(self) -> Floats:
        return self.log_factor + self.timings.log_prior

    @property
    def evidence(self) -> float:
        return float(logsumexp(self.log_posterior) - logsumexp(self.timings.log_prior))

    def best(self, term: Term) -> Term:
        at = self.log_posterior.argmax()
        return replace(term, delay=float(self.timings.delays[at]), lag=float(self.timings.lags[at]))


class ResponseSearch:
    """The state of the search: the results still used, the disturbance, and the `acting` terms."""

    def __init__(
        self,
        traces: TagTraces,
        labs: Labs,
        interval: float,
        reach: float,
        rules: Mapping[str, TagRule],
        stamped: bool,
    ) -> None:
        """`reach` is the longest dead time to try."""
        self.traces, self.labs, self.interval, self.reach = traces, labs, interval, reach
        self.rules, self._harmonics = rules, np.arange(1, 3) if stamped else np.empty(0)
        self.scale = QualityScale.of(labs.value, logarithmic=False)
        self.acting: dict[Term, Floats] = {}
        self._scored: dict[int, tuple[Timings, Floats]] = {}
        self._grids: dict[int, Timings] = {}
        self.disturbance = self._fit(self.scale, None)[0]

    @property
    def targets(self) -> Floats:
        return self.scale.forward(self.labs.value)

    @property
    def level(self) -> float:
        """The quality lately, at which gains are given."""
        return float(np.median(self.labs.value[-3:]))

    @property
    def cycle(self) -> Floats:
        """Columns for the time of day, so that no tag gets the credit for day and night."""
        angles = 2 * np.pi * np.outer(self.labs.drawn / _DAY % 1, self._harmonics)
        return np.hstack([np.sin(angles), np.cos(angles)])

    def rule(self, term: Term) -> TagRule:
        return self.rules.get(term.name) or TagRule(term.name)

    def column(self, term: Term) -> Floats:
        return (term.acted(self.traces, self.labs.drawn) - term.span.centre) / term.span.spread

    def prior(self, term: Term, scale: QualityScale | None = None) -> tuple[float, float]:
        """The mean and precision of the term's first coefficient."""
        if (gain := self.rule(term).gain) is None:
            return 0.0, PRIOR_SPREAD**-2
        slope = float((scale or self.scale).slope(self.level))
        return gain * term.span.spread / slope, GIVEN_PRECISION

    def sweep(self, terms: Sequence[Term]) -> None:
        """Let each term take its best timing, or leave the model. The clearest go first."""
        clearest = sorted(terms, key=lambda term: -self.score(term).evidence)
        for term in clearest:
            scores = self.score(term)
            before = [own for own in self.acting if own.tag == term.tag]
            for own in before:
                del self.acting[own]
            if scores.evidence > LEAST_EVIDENCE or self.rule(term).gain is not None:
                term = self._refine(scores.best(term), before)
                self.acting[term] = self.column(term)

    def polish(self) -> None:
        """Improve each acting term's timing, near where it is."""
        for term in list(self.acting):
            del self.acting[term]
            term = self._refine(term, [])
            self.acting[term] = self.column(term)

    def refit(self) -> None:
        """Fit the disturbance, and choose the quality's scale, for the terms as they stand."""
        values, sizes = self.labs.value, self.disturbance.sizes
        low, high = np.quantile(values, [0.05, 0.95])
        fits = []
        for logarithmic in (False, True) if values.min() > 0 and high > SKEWED * low else (False,):
            scale = QualityScale.of(values, logarithmic)
            disturbance, cost = self._fit(scale, sizes)
            cost += np.log(scale.slope(values)).sum() + LOG_EVIDENCE * logarithmic
            fits.append((cost, scale, disturbance))
        _, self.scale, self.disturbance = min(fits, key=lambda fit: fit[0])
        self._scored.clear()

    def effects(self) -> Floats:
        """The effect on each result of each acting term, and then of the cycle's columns."""
        columns, mean, precision = self._design(self.acting, self.scale)
        solved = self.disturbance.solve(columns)
        gram = columns.T @ solved + np.diag(precision)
        return np.asarray(columns * np.linalg.solve(gram, self.targets @ solved + precision * mean))

    def leave_out(self, tags: Collection[int]) -> None:
        self.acting = {term: own for term, own in self.acting.items() if term.tag not in tags}
        self.refit()

    def drop_outliers(self) -> None:
        """Leave out results that the others contradict."""
        wild = outliers(self.disturbance, self.targets - self.effects().sum(axis=1))
        if wild.any():
            self.labs = self.labs[~wild]
            self.acting = {term: column[~wild] for term, column in self.acting.items()}
            self._grids.clear()
            self.refit()

    def score(self, term: Term, coarse: bool = False) -> TimingScores:
        """The term at every timing of the grid, given the other acting terms."""
        if coarse:
            return self._score(term, self._grid(term, *_COARSE))
        return self._score(term, *self.on_grid(term))

    def on_grid(self, term: Term) -> tuple[Timings, Floats]:
        """The grid's timings, and `K^-1` times their columns."""
        if term.tag not in self._grids:
            self._grids[term.tag] = self._grid(term, *_FINE)
        if term.tag not in self._scored:
            timings = self._grids[term.tag]
            self._scored[term.tag] = timings, self.disturbance.solve(timings.columns)
        return self._scored[term.tag]

    def _score(self, term: Term, timings: Timings, solved: Floats | None = None) -> TimingScores:
        solved = self.disturbance.solve(timings.columns) if solved is None else solved
        others = {own: column for own, column in self.acting.items() if own.tag != term.tag}
        columns, means, precisions = self._design(others, self.scale)
        rest = self.targets - columns @ means
        weighed, shared = self.disturbance.solve(columns), columns.T @ solved
        taken = np.linalg.solve(columns.T @ weighed + np.diag(precisions), shared)
        own = np.einsum("ij,ij->j", timings.columns, solved) - (shared * taken).sum(axis=0)
        own, (mean, precision) = own.clip(min=0.0), self.prior(term)
        pull = rest @ solved - (rest @ weighed) @ taken
        variance, beyond = 1 / (own + precision), pull - own * mean
        at_mean = mean * pull - own * mean**2 / 2
        log_factor = at_mean + (beyond**2 * variance + np.log(precision * variance)) / 2
        return TimingScores(timings, log_factor, mean + beyond * variance, variance)

    def _grid(self, term: Term, delay_count: int, lag_count: int) -> Timings:
        step = self.traces.step
        steps = np.geomspace(1, max(self.reach / step, 1), delay_count)
        delays = step * np.unique(np.r_[0, steps.round()])
        if term.transport:
            delays = np.r_[delays, term.transport.length * _AROUND_TRANSPORT]
        lags = np.r_[0, np.geomspace(max(step, self.interval / 12), self.reach / 2, lag_count)]
        return self._timings(term, [(delays, lag) for lag in lags])

    def _refine(self, term: Term, also: Sequence[Term]) -> Term:
        """The best timing near the term's own, or that of one of `also`."""
        for zoom in _ZOOMS:
            offsets = zoom * np.linspace(-1, 1, 5)
            lags = term.lag + offsets * max(0.4 * term.lag, self.traces.step)
            delays = term.delay + offsets * max(0.15 * term.delay, self.traces.step)
            # A longer lag and a shorter dead time look much alike, so the search runs along that.
            near = [(delays - (lag - term.lag) / 2, lag) for lag in lags.clip(0, self.reach)]
            near += [(np.array([own.delay]), own.lag) for own in also]
            term = self._score(term, self._timings(term, near)).best(term)
        return term

    def _timings(self, term: Term, tried: Sequence[tuple[Floats, float]]) -> Timings:
        """Each lag with its delays, but for what the engineer has set."""
        rule, parts = self.rule(term), []
        long = term.transport.length if term.transport else 0.0
        for delays, lag in tried:
            delays = delays.clip(0, long + self.reach)
            delays = delays if rule.delay is None else np.array([rule.delay])
            lag = lag if rule.lag is None else rule.lag
            acted = self.traces.acted(term.tag, self.labs.drawn, delays, lag, term.transport)
            parts.append((delays, np.full(len(delays), lag), acted))
        delays, lags, acted = (np.hstack(each) for each in zip(*parts, strict=True))
        columns = (acted - term.span.centre) / term.span.spread
        slowness = np.minimum(delays, np.abs(delays - long)) + lags
        return Timings(delays, lags, columns, -_SLOW_IS_RARE * slowness / self.reach)

    def _design(
        self, terms: Mapping[Term, Floats], scale: QualityScale
    ) -> tuple[Floats, Floats, Floats]:
        """The terms' columns, then the cycle's, and their prior means and precisions."""
        cycle = self.cycle
        priors = [self.prior(term, scale) for term in terms]
        priors += [(0.0, CYCLE_SPREAD**-2)] * cycle.shape[1]
        means, precisions = np.reshape(priors, (-1, 2)).T
        return np.column_stack([*terms.values(), cycle]), means, precisions

    def unexplained(self) -> Disturbance:
        """The disturbance with the daily cycle counted in it, for predicting from tags alone."""
        return self._fit(self.scale, self.disturbance.sizes, len(self.acting))[0]

    def _fit(
        self, scale: QualityScale, start: Floats | None, count: int | None = None
    ) -> tuple[Disturbance, float]:
        """With the first `count` columns of the design, or all."""
        columns, means, precisions = (x[..., :count] for x in self._design(self.acting, scale))
        times = (self.labs.drawn - self.labs.drawn[0]) / self.interval
        rest = scale.forward(self.labs.value) - columns @ means
        return fit_disturbance(times, rest, columns, precisions, start)


def outliers(disturbance: Disturbance, unexplained: Floats) -> Bools:
    """Which results lie far from what the others say, and further than their neighbours do."""
    size = np.abs(disturbance.surprises(unexplained))
    around = np.pad(size, 1)
    return np.asarray((size > OUTLIER) & (size >= np.maximum(around[:-2], around[2:])))
