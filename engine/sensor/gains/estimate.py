"""Estimate every tag's gain from a record.

The sensor's own models shrink effects towards zero and blur dead times, which suits predicting
and not measuring. So gains have a fit of their own, on the tags as they were recorded.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.blas import one_blas_thread
from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.core.record import Labs, Plant, Record
from tuyere.engine.core.spacing import usual_spacing
from tuyere.engine.data.formulas.formula import parse_formula
from tuyere.engine.sensor.gains import doubts
from tuyere.engine.sensor.gains.followers import followers
from tuyere.engine.sensor.gains.model import (
    POWERS,
    SCORE_95,
    GainModel,
    QualityScale,
    TagSpan,
    Term,
)
from tuyere.engine.sensor.gains.posterior import joint_posterior
from tuyere.engine.sensor.gains.results import TagGain
from tuyere.engine.sensor.gains.search import PRIOR_SPREAD, ResponseSearch
from tuyere.engine.sensor.gains.traces import TagTraces, sane_range, usable_results
from tuyere.engine.sensor.gains.verdicts import (
    SHAPE_ERROR,
    STEP_TEST_ERROR,
    GainJudge,
    follows,
    given_gain,
    moved_with,
    tag_gain,
)
from tuyere.engine.sensor.history import History
from tuyere.engine.sensor.tags.delay_line import DeadTime
from tuyere.engine.sensor.tags.delay_search import find_timing
from tuyere.engine.sensor.tags.shutdown import tag_index
from tuyere.engine.settings import Settings, TagRule

FEWEST_RESULTS, MOST_RESULTS = 20, 1000
"""Gains rest on the latest results: fewer tell nothing, and older ones are of another plant."""
MOST_TAGS = 16
"""With more tags, only so many of the most promising are tried at every timing in each round."""
ROUNDS = 3
REACH_INTERVALS, REACH_ROWS = 6, 30
"""The longest dead time tried is the longer of these, but at most an eighth of the record."""
POINTS_PER_INTERVAL = 60
_DOING = "Estimating the gains"
_DEFAULT = Settings()


@one_blas_thread
def estimate_gains(
    record: Record, settings: Settings = _DEFAULT, progress: Progress = silent
) -> GainModel:
    """Each tag's gain at the record's last row, from the latest results known by then."""
    tags = record.plant.tags
    rules = {tags[tag_index(record.plant, rule.name)].name: rule for rule in settings.rules}
    labs = _within_reason(usable_results(record, settings, MOST_RESULTS))
    transports = _transports(record, settings, labs)
    traces, interval, reach = _time_scales(record, labs, transports)
    terms, smoothed = _survey(record, traces, labs, interval, rules)
    terms = [replace(term, transport=transports.get(term.tag)) for term in terms]
    left_out = {t.tag: why for t in terms if (why := _left_out(record.plant, t, rules, labs))}
    scale, none = QualityScale.of(labs.value if len(labs) else np.ones(1), False), np.empty(0)
    model = GainModel(
        (), settings, scale, 0.0, (), none, np.diag(none), none, interval, traces.step
    )
    gains: dict[int, TagGain] = {}
    if tried := [term for term in terms if term.tag not in left_out]:
        search = ResponseSearch(traces, labs, interval, reach, rules, record.plant.clock.stamped)
        kept, following = _search(search, tried, progress)
        partners = _partners(search, [t for t in tried if t.tag not in following], kept, smoothed)
        others = [term for term in kept if all(term.tag != own.tag for own in search.acting)]
        judge = GainJudge(search, joint_posterior(search, others), partners)
        gains = {term.tag: judge.gain(term) for term in kept}
        left_out |= {tag: moved_with(names) for tag, names in partners.items()}
        left_out |= {tag: follows(names) for tag, names in following.items()}
        model = _fitted(model, search, judge)
    for term in terms:
        if term.tag not in gains:
            reason = left_out.get(term.tag, "other tags explain the quality better")
            gains[term.tag] = _unfitted(term, reason, rules, scale.spread, interval)
    order = sorted(gains.values(), key=lambda g: (not g.acts, -abs(g.gain) * g.spread))
    return replace(model, gains=tuple(order))


def _transports(record: Record, settings: Settings, labs: Labs) -> dict[int, DeadTime]:
    """The long dead times that the sensor's search finds on these results, and those set."""
    if len(labs) < FEWEST_RESULTS:
        return {}
    history = History.of(replace(record, labs=labs), settings, float(record.time[-1]))
    return {own.tag: own for own in find_timing(record.plant, settings, history).dead_times}


def _time_scales(
    record: Record, labs: Labs, transports: Mapping[int, DeadTime]
) -> tuple[TagTraces, float, float]:
    """The tags on a grid, the usual time between results, and the longest dead time to try."""
    row = usual_spacing(record.time, 1.0, last=10_000)
    interval = usual_spacing(labs.drawn, row)
    first = labs.drawn[0] if len(labs) else record.time[0]
    reach = max(REACH_INTERVALS * interval, REACH_ROWS * row)
    reach = max(min(reach, (record.time[-1] - first) / 8), 2 * row)
    longest = reach + max((own.length for own in transports.values()), default=0.0)
    step = row * np.ceil(interval / POINTS_PER_INTERVAL / row)
    return TagTraces(record, first - 2 * longest, step), interval, reach


def _within_reason(labs: Labs) -> Labs:
    """Without codes and slips so wild that they would spoil even the first fit."""
    low, high = np.quantile(labs.value, [0.05, 0.95]) if len(labs) else (0.0, 0.0)
    beyond = np.maximum(labs.value - high, low - labs.value) > 3 * (high - low)
    around = np.pad(beyond, 1)
    return labs[~beyond | (around[:-2] & (np.roll(around, 1)[:-2] | around[2:]))]


def _survey(
    record: Record, traces: TagTraces, labs: Labs, interval: float, rules: Mapping[str, TagRule]
) -> tuple[list[Term], Floats]:
    """A term for each tag, and the tags at the draws with their noise smoothed away."""
    times = labs.drawn if len(labs) else record.time[-1:]
    terms, smoothed = [], np.empty((len(times), len(record.plant.tags)))
    for at, tag in enumerate(record.plant.tags):
        rows, rule = traces.rows(at), rules.get(tag.name) or TagRule(tag.name)
        around = traces.acted(at, times, interval * np.array([0.0, 0.25, 0.5, 0.75]), 0.0)
        smoothed[:, at] = traces.acted(at, times, np.zeros(1), interval / 2)[:, 0]
        low, high = float(around.min()), float(around.max())
        moved = high - low > 1e-9 * max(abs(low), abs(high))
        # A tag at rest has no scale of its own, so a hundredth of its value stands in.
        spread = float(around.std()) if moved else 0.01 * abs(high) or 1.0
        sane = sane_range(rows) if moved else (-np.inf, np.inf)
        span = TagSpan(float(around.mean()), spread, low, high if moved else low, sane)
        terms.append(Term(at, tag.name, span, rule.delay or 0.0, rule.lag or 0.0))
        traces.forget(at)
    return terms, smoothed


def _left_out(plant: Plant, term: Term, rules: Mapping[str, TagRule], labs: Labs) -> str:
    """Why the tag takes no part in the fit, if it does not."""
    tag, rule = plant.tags[term.tag], rules.get(term.name) or TagRule(term.name)
    made_of = parse_formula(tag.formula, plant.clock.stamped).tags if tag.formula else ()
    derived = any(own.used and own.name in made_of for own in plant.tags)
    causes = {
        "it is excluded from the model": rule.excluded or rule.weight == 0 or not tag.used,
        "it is a lab result, which cannot be moved": tag.kind == "lab",
        "it is calculated, so its effect counts in the gains of its own tags": derived,
        f"there are fewer than {FEWEST_RESULTS} lab results": len(labs) < FEWEST_RESULTS,
        "the quality never changed": len(np.unique(labs.value)) < 2,
        "it never moved": term.span.low == term.span.high and rule.gain is None,
    }
    return next((cause for cause, holds in causes.items() if holds), "")


def _search(
    search: ResponseSearch, terms: list[Term], progress: Progress
) -> tuple[list[Term], dict[int, list[str]]]:
    """Run the search. Gives the terms of its last round, and the followers that it left out."""
    kept: list[Term] = []
    following: dict[int, list[str]] = {}
    done, last = 0, ROUNDS
    while (done := done + 1) <= last:
        progress(done / (ROUNDS + 2), _DOING)
        if done < ROUNDS:
            fresh = [term for term in terms if term.tag not in following]
            kept = _promising(search, fresh, kept, progress) if len(terms) > MOST_TAGS else fresh
        search.sweep(kept)
        search.polish()
        search.refit()
        search.drop_outliers()
        if done == ROUNDS - 1 and (following := followers(search, kept)):
            kept, last = [term for term in kept if term.tag not in following], last + 1
            search.leave_out(following)
    search.polish()
    return kept, following


def _promising(
    search: ResponseSearch, terms: Sequence[Term], before: Sequence[Term], progress: Progress
) -> list[Term]:
    """Those of `before`, those with a rule, and the best of the rest on a coarse grid."""
    sure = [term for term in terms if term in before or term.name in search.rules]
    evidence = {}
    for term in (term for term in terms if term not in sure):
        progress(0.5 * bool(before), _DOING)
        evidence[term] = search.score(term, coarse=True).evidence
        search.traces.forget(term.tag)
    room = MOST_TAGS // 2 if before else MOST_TAGS
    return sure + sorted(evidence, key=lambda term: -evidence[term])[:room]


def _partners(
    search: ResponseSearch, terms: Sequence[Term], kept: Sequence[Term], smoothed: Floats
) -> dict[int, list[str]]:
    """The tags that each moved together with. One whose gain is given confuses no other."""
    free = [term for term in terms if search.rule(term).gain is None]
    suspects = [at for at, term in enumerate(free) if term in kept]
    groups = doubts.moved_together(smoothed[:, [term.tag for term in free]], suspects)
    return {free[at].tag: [free[other].name for other in groups[at]] for at in groups}


def _fitted(model: GainModel, search: ResponseSearch, judge: GainJudge) -> GainModel:
    """The model with the fit's terms. Its covariance allows for the errors that no fit shows."""
    posterior = judge.posterior
    given = [search.rule(term).gain is not None for term in posterior.terms]
    allowed = np.outer(np.where(given, STEP_TEST_ERROR, SHAPE_ERROR), np.eye(POWERS)[0]).ravel()
    return replace(
        model,
        scale=search.scale,
        level=search.level,
        terms=posterior.terms,
        coefficients=posterior.mean,
        covariance=posterior.covariance + np.diag((allowed * posterior.mean) ** 2),
        disturbance=search.unexplained().sizes,
    )


def _unfitted(
    term: Term, reason: str, rules: Mapping[str, TagRule], spread: float, interval: float
) -> TagGain:
    """The gain of a tag outside the fit: the engineer's, or else zero with the prior's interval."""
    rule = rules.get(term.name) or TagRule(term.name)
    if rule.gain is not None and not rule.excluded:
        return given_gain(term, rule.gain, interval)
    reach = SCORE_95 * PRIOR_SPREAD * spread / term.span.spread
    gains = 0.0, -reach * (rule.sign <= 0), reach * (rule.sign >= 0)
    return tag_gain(term, gains, False, reason, interval)
