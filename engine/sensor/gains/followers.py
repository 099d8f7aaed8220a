"""Finds the tags that follow other tags, such as a tray temperature after a change of steam.

Left in a fit, such a tag takes the credit for what moved it, and the steam seems to do nothing. A
step test would show the whole effect, so followers are left out. One that works against the other
tags, as a controller or an operator does, stays in: the gains are those without that correction.
"""

from collections.abc import Sequence

import numpy as np
from scipy.signal import lfilter

from tuyere.engine.core.arrays import Floats, Ints
from tuyere.engine.sensor.gains.doubts import TOGETHER, answered_quality, best_columns, unit_changes
from tuyere.engine.sensor.gains.model import Term
from tuyere.engine.sensor.gains.search import ResponseSearch

_Courses = tuple[Floats, Floats]

ADVANTAGE, BY_CHANCE = 0.08, 40.0
"""A tag follows others if they foretell its next change better than they recall its last, by this
share of what its own course leaves open, plus `BY_CHANCE` over the number of changes. Tags that
merely share a cause look the same forwards and backwards."""
COUNTERACTS = -0.3
"""A tag works against the others if its effect and theirs correlate below this."""
_LAGS = (0.0, 0.3, 1.0, 3.0, 9.0)  # of the filters that sum up a tag's course, in changes' spans
_MOST_COLUMNS, _MOST_POINTS = 6, 2000
_SLOW_CHANGE = 16  # lab results, over which an operator's correction has come


def followers(search: ResponseSearch, terms: Sequence[Term]) -> dict[int, list[str]]:
    """By column, the tags to leave out, each with the names of those that it follows."""
    traces = search.traces
    span = max(round(search.interval / 2 / traces.step), 1)
    series = np.column_stack([traces.series(term.tag) for term in terms])
    forwards, backwards = _courses(series, span), _courses(series[::-1], span)
    least = ADVANTAGE + BY_CHANCE / max(len(forwards[0]), 1)
    # A set point rests on most rows, and follows nothing but the person who moves it.
    free = [np.median(np.abs(np.diff(traces.rows(term.tag)))) > 0 for term in terms]
    left, found = list(range(len(terms))), dict[int, list[str]]()
    suspects = [at for at in left if free[at] and search.rule(terms[at]).gain is None]
    # A follower recalls its leader, and so hides that the leader follows others in turn.
    while least < 1 and (last := _last_in_chain(forwards, backwards, suspects, left, least)):
        for at, leaders in last.items():
            suspects.remove(at)
            operated = answered_quality(search, terms[at]) == "late"
            if not operated and not _has_twin(search, terms, terms[at]):
                found[terms[at].tag] = [terms[leader].name for leader in leaders]
                left.remove(at)
    return {tag: names for tag, names in found.items() if not _counteracts(search, tag, found)}


def _last_in_chain(
    forwards: _Courses, backwards: _Courses, suspects: list[int], left: list[int], least: float
) -> dict[int, list[int]]:
    """The suspects that follow some of the tags `left`, each with those."""
    led, one_way = {}, np.zeros(forwards[1].shape[1])
    for tag in left:
        others = np.array([at for at in left if at != tag], dtype=np.intp)
        (leaders, ahead), (later, back) = (
            _foretell(*way, tag, others) for way in (forwards, backwards)
        )
        if tag in suspects and ahead.sum() > least:
            led[tag] = list(dict.fromkeys(leaders[ahead >= 0.2 * ahead.max()].tolist()))
        # The order shows on either side: in this tag as a follower, or in those that follow it.
        one_way[tag] = max(one_way[tag], ahead.sum() - back.sum())
        if len(later):
            one_way[later[0]] = max(one_way[later[0]], back.sum() - ahead.sum())
    return {tag: leaders for tag, leaders in led.items() if one_way[tag] > least}


def _courses(series: Floats, span: int) -> _Courses:
    """At times a `span` or more apart: the tags after each lag, and their next changes."""
    at = np.arange(0, len(series) - span, max(span, len(series) // _MOST_POINTS))
    keeps = [np.exp(-1 / (lag * span)) if lag else 0.0 for lag in _LAGS]
    lagged = np.dstack([lfilter([1 - k], [1, -k], series - series[0], axis=0)[at] for k in keeps])
    lagged[:, :, 1:] -= lagged[:, :, :1]  # each then says what has lately changed
    return lagged, series[at + span] - series[at]


def _foretell(courses: Floats, changes: Floats, tag: int, others: Ints) -> tuple[Ints, Floats]:
    """The tags that best foretell what this one's own course does not, and their shares."""
    own = np.linalg.qr(np.c_[courses[:, tag], np.ones(len(courses))])[0]
    columns = np.c_[changes[:, tag], courses[:, others].reshape(len(courses), -1)]
    columns -= own @ (own.T @ columns)
    columns /= np.linalg.norm(columns, axis=0).clip(min=1e-300)
    chosen, shares = best_columns(columns[:, 1:], columns[:, 0], _MOST_COLUMNS)
    return others[chosen // len(_LAGS)], shares


def _has_twin(search: ResponseSearch, terms: Sequence[Term], term: Term) -> bool:
    """Whether another tag is so alike that the order of their moves proves nothing."""
    drawn, none = search.labs.drawn, np.zeros(1)
    smoothed = [search.traces.acted(own.tag, drawn, none, search.interval / 2) for own in terms]
    changes = unit_changes(np.hstack(smoothed))
    return bool(((changes[:, terms.index(term)] @ changes) ** 2 > TOGETHER).sum() > 1)


def _counteracts(search: ResponseSearch, tag: int, following: dict[int, list[str]]) -> bool:
    tags, effects = np.array([term.tag for term in search.acting]), search.effects()
    effects = effects[:, : len(tags)]
    own, leaders = effects @ (tags == tag), effects @ ~np.isin(tags, list(following))
    changes = unit_changes(np.c_[own, leaders], min(_SLOW_CHANGE, len(own) // 4))
    return bool(changes[:, 0] @ changes[:, 1] < COUNTERACTS)
