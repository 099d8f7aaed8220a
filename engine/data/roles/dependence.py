"""Statistical tests of whether a column is calculated from the lab results themselves.

A true tag or analyser follows the process, between samples as much as at them. A column made from
the results bends exactly where they do, and by as much. So the tests compare second differences,
here called bends, in which the slow movement that all columns share has cancelled.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats, Ints
from tuyere.engine.data.tables.cells import NEARLY_ALL

_LEAST_POINTS = 24  # fewer would fit a formula by chance
_MOST_TESTED = 30  # columns, likeliest first; this bounds the work on a wide file
_MOST_TERMS = 3  # other tags in a formula
_LEAST_GAIN = 0.25  # a tag that explains less of what is left is no term of a formula
_UPSET = 0.9  # bends above this quantile count for less, so that upsets do not decide
_LEAST_BEND = 1e-3  # stands in for that quantile in a column that seldom bends
_CHANCE = 0.02  # a squared correlation that a few hundred unrelated values may reach
_ROUNDING_BEND = 1.0  # a bend's variance from rounding is half a step squared; twice that is let by
_NOISY = -0.25  # correlation of successive bends: -2/3 for pure noise, and positive for a curve
_EXPLAINED = 0.01  # a running mean leaves less than this share unexplained, and a true tag more
_HOPELESS = 0.1  # where many results leave this much of a column, fewer need not be tried
_WINDOWS = (20, 12, 6, 2)  # numbers of earlier results that a running mean is tried with
_SPARE_POINTS = 8  # beyond two for each of those results, so that no fit is by chance
_ROUNDING_MARGIN = 1.5  # factor by which rounding's variance may exceed a twelfth of a step squared
_FINE_LAB = 1e-5  # share of the results' variance that is less than the noise of any lab
_MATCH = 0.1  # share of the results' usual step within which a value is a copy of one
_LEAST_APART = 0.25  # a column that differs from fewer of the results is a plain copy of them
_LEAST_STRETCHES = 6  # fewer could match the results by chance
_EXACT = 1e-9  # anything smaller, beside values of size 1, is the error of arithmetic
_TINY = 1e-12  # keeps 0 / 0 away


class Formula(NamedTuple):
    """How well the results explain the bends of one `column`. Columns are given by their places.

    `left_alone` is the share that the results leave unexplained, and `left` the share that they
    leave of what a few other tags cannot explain. `within_rounding` says that the column's last
    digit accounts for the rest. A formula can be solved for any of its `terms`, of which the first
    is the likeliest outcome. `gives_result` says that the result is a likelier outcome still.
    """

    column: int
    left_alone: float
    left: float
    within_rounding: bool
    terms: list[int]
    gives_result: bool


def find_formulas(values: Floats, results: Floats, free: Bools) -> Iterator[Formula]:
    """The best formula for each of the `free` columns that are closest to the results.

    The caller clears `free` for each calculated column, which keeps it out of later formulas.
    """
    if len(results) < _LEAST_POINTS or not free.any() or not np.ptp(results):
        return
    values = np.column_stack([values, results])
    with np.errstate(all="ignore"):
        # Sums are linear in the values, and products and ratios in their logarithms.
        plain, logs = _bends(values), _bends(np.log(np.abs(values)))
        products = _bends((results - results.mean())[:, None] * values)
    tried = np.flatnonzero(free)
    for place in tried[np.argsort(-np.abs(plain[:, -1] @ plain)[tried])[:_MOST_TESTED]].tolist():
        bends = np.diff(values[:, place], 2)
        known = np.isfinite(bends)
        if not free[place] or np.count_nonzero(known) < _LEAST_POINTS - 2:
            continue
        others = np.append(free & (np.arange(len(free)) != place), False)
        left, left_of_all, terms = min(
            _explain(plain, None, place, known, others),
            _explain(logs, None, place, known, others),
            _explain(plain, products, place, known, others),
        )
        with np.errstate(all="ignore"):
            in_steps = np.mean((bends[known] / _least_step(values[:, place])) ** 2)
            rounded = bool(left_of_all * in_steps < _ROUNDING_BEND)
        alone = _explain(plain, None, place, known, others & False)[0]
        yield Formula(place, alone, left, rounded, *_outcome_first([place, *terms], values, plain))


def is_noisy(results: Floats) -> bool:
    """Whether results carry noise of their own: their bends then go to and fro."""
    bends = _bends(results[:, None])[:, 0]
    return bool(bends[1:] @ bends[:-1] < _NOISY)


def are_conversions(values: Floats, results: Floats) -> Bools:
    """Which columns rank the samples exactly as the results do, as a change of scale does."""
    steps = np.diff(values[np.argsort(results)], axis=0)
    rises, falls = np.sum(steps > 0, axis=0), np.sum(steps < 0, axis=0)
    return np.asarray((np.minimum(rises, falls) == 0) & (rises + falls >= _LEAST_POINTS))


def are_running_means(values: Floats, results: Floats, with_newest: bool) -> Bools:
    """Which columns earlier results explain far better than they explain the next result.

    A true tag that follows the quality shares in what is new about each result, and has noise of
    its own. `with_newest` also finds the columns whose rest the row's own result explains.
    """
    found, hopeful = np.zeros(values.shape[1], bool), np.ones(values.shape[1], bool)
    for count in _WINDOWS:
        for places, rows in _with_same_gaps(values, hopeful, count, len(results)):
            if len(rows) < 2 * count + _SPARE_POINTS:
                continue
            window = _standardised(results[rows[:, None] - np.arange(count + 1)])  # newest first
            own = _standardised(values[rows][:, places])
            left = np.var(_residual(own, window[:, 1:]), axis=0)
            new = np.var(_residual(window[:, 0], window[:, 1:]))
            rest = np.var(_residual(own, window), axis=0) if with_newest else left
            by_earlier = (left < _EXPLAINED * new) & (new > _EXPLAINED)
            found[places] |= own.any(axis=0) & (by_earlier | (rest < _EXPLAINED * left))
            hopeful[places] = rest <= _HOPELESS
    return found


def later_results_held(values: Floats, results: Floats) -> Ints:
    """For each column, at most how many results after a row's own it is made from; else 0.

    Such a column is a weighted sum of the results around it, with only rounding left over. A true
    tag that leads the quality leaves its own noise and the lab's as well.
    """
    reach = np.array([_longest_filled_stretch(column, results) for column in values.T])
    for count in (1, *reversed(_WINDOWS)):
        for places, rows in _with_same_gaps(values, reach == 0, count, len(results) - count):
            spare = len(rows) - 2 * (count + 1)
            if spare < 2 * _SPARE_POINTS:
                continue
            window = _standardised(results[rows[:, None] + np.arange(-count, count + 1)])
            own = _standardised(values[rows][:, places])
            left = np.sum(_residual(own, window[:, : count + 1]) ** 2, axis=0) / (spare + count)
            rest = np.sum(_residual(own, window) ** 2, axis=0) / spare
            for at in np.flatnonzero((rest < _EXPLAINED * left) & (left > _EXACT)):
                reach[places[at]] = count * _is_rounding(rest[at], own[:, at], window[:, count])
    return reach


def _is_rounding(variance: float, column: Floats, results: Floats) -> bool:
    """Whether the last digits of a column and of the results account for this variance.

    A set point's round figures are exact: it stands still, or leaves less than rounding would.
    A coarse lab's rounding does not count, since it could hide the noise of a true tag.
    """
    own, of_results = (_least_step(values) ** 2 / 12 for values in (column, results))
    rounded = np.median(np.abs(np.diff(column))) > 0 and variance > own / _ROUNDING_MARGIN**2
    return bool(variance < _EXACT + _ROUNDING_MARGIN * (rounded * own + min(of_results, _FINE_LAB)))


def _longest_filled_stretch(column: Floats, results: Floats) -> int:
    """The longest stretch of a column that is filled from the results up to its end; else 0.

    Each stretch is then a line to its last result, or stands at that result or at their mean.
    """
    near = _MATCH * np.median(np.abs(np.diff(results)))
    apart = np.abs(column - results) > near
    if apart.mean() <= _LEAST_APART:
        return 0
    corners = np.flatnonzero(np.abs(np.diff(column, 2)) > near) + 1
    if len(corners) >= _LEAST_STRETCHES and np.mean(~apart[corners]) >= NEARLY_ALL:
        return int(np.diff(corners).max())
    edges = np.flatnonzero(np.diff(column)) + 1
    starts, ends = edges[:-1], edges[1:]
    if len(starts) < _LEAST_STRETCHES:
        return 0
    means = np.add.reduceat(results, edges)[:-1] / (ends - starts)
    misses = np.abs(column[starts] - [results[ends - 1], means])
    return int(np.max(ends - starts) * (np.mean(misses <= near, axis=1).max() >= NEARLY_ALL))


def _with_same_gaps(
    values: Floats, tried: Bools, start: int, end: int
) -> Iterator[tuple[list[int], Ints]]:
    """Groups of the `tried` columns that can share one fit, each with its filled rows."""
    filled = np.isfinite(values[start : max(start, end)])
    alike: dict[bytes, list[int]] = {}
    for place in np.flatnonzero(tried).tolist():
        alike.setdefault(filled[:, place].tobytes(), []).append(place)
    for places in alike.values():
        yield places, start + np.flatnonzero(filled[:, places[0]])


def _standardised(values: Floats) -> Floats:
    """Each column with mean 0 and variance 1, or all 0 if it is constant."""
    values = values / np.abs(values).max(axis=0, initial=1e-300)
    return np.asarray((values - values.mean(axis=0)) / np.maximum(values.std(axis=0), _TINY))


def _bends(values: Floats) -> Floats:
    """Each column's second differences, scaled to length 1, and 0 in gaps."""
    size = np.max(np.abs(values), axis=0, where=np.isfinite(values), initial=1e-300)
    bends = np.nan_to_num(np.diff(values / size, 2, axis=0), posinf=0, neginf=0)
    length = np.linalg.norm(bends, axis=0)
    return np.asarray(bends / np.where(length > _EXACT, length, np.inf))


def _outcome_first(terms: list[int], values: Floats, bends: Floats) -> tuple[list[int], bool]:
    """A formula's terms with its outcome first, and whether the result is the outcome instead.

    An outcome moves with all of its terms, which are largely apart from each other. Where that
    does not tell, it is the column written with the most digits. A term that moves with a tag
    outside the formula may have that from the result, which is then not taken for the outcome.
    """
    own = bends[:, [*terms, -1]]
    *shared, of_result = np.sum((own.T @ own) ** 2, axis=1)
    close = [n for n, share in zip(terms, shared, strict=True) if share > max(shared) - _CHANCE]
    with np.errstate(all="ignore"):
        outcome = min(close, key=lambda n: _least_step(values[:, n]) / np.nanstd(values[:, n]))
    outside = np.max((own[:, :-1].T @ np.delete(bends, [*terms, -1], axis=1)) ** 2, initial=0)
    gives_result = of_result > max(shared) + len(terms) * _CHANCE and outside < _LEAST_GAIN
    return sorted(terms, key=lambda n: n != outcome), bool(gives_result)


def _least_step(values: Floats) -> float:
    return float(np.diff(np.unique(values[np.isfinite(values)])).min(initial=np.inf))


def _residual(values: Floats, design: Floats) -> Floats:
    return values - design @ np.linalg.lstsq(design, values)[0]


def _explain(
    bends: Floats, products: Floats | None, place: int, known: Bools, free: Bools
) -> tuple[float, float, list[int]]:
    """Explain one column by the last, which is the results, and a few of the `free` ones.

    Gives the share left of what those columns leave, in the worst third of the rows; the share left
    of the whole; and the columns. `products` are the bends of each column times the results.
    """
    size = np.abs(bends[:, place])
    usual = np.sort(size[known])[int(_UPSET * (known.sum() - 1))]
    weight = known / np.maximum(1, size / (usual + _LEAST_BEND))
    own, design, terms = bends[:, place] * weight, [bends[:, -1] * weight], list[int]()
    left = _residual(own, np.transpose(design))
    while len(terms) < min(_MOST_TERMS, free.sum()) and left @ left > _EXACT:
        basis = np.linalg.qr(np.transpose(design))[0].T * weight
        unused = weight**2 @ bends**2 - np.sum((basis @ bends) ** 2, axis=0)
        gain = free * ((left * weight) @ bends) ** 2 / np.maximum(unused, _TINY)
        if gain.max() <= _LEAST_GAIN * (left @ left):
            break
        terms.append(int(np.argmax(gain)))
        design += [part[:, terms[-1]] * weight for part in (bends, products) if part is not None]
        left = _residual(own, np.transpose(design))
    without = _residual(own, bends[:, terms] * weight[:, None]) if terms else own
    thirds = np.array_split(np.array([left, without])[:, known] ** 2, 3, axis=1)
    worst = max((third[0].sum() + _TINY) / (third[1].sum() + _TINY) for third in thirds)
    return float(worst), float(left @ left / (own @ own + _TINY)), terms
