"""Statistical tests of whether a column is made from the lab results themselves.

A true tag or analyser follows the process, between samples as much as at them. A column made from
the results bends exactly where they do, and by as much. So the tests compare second differences,
here called bends, in which the slow movement that all columns share has cancelled.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats

_LEAST_POINTS = 24  # fewer would fit a formula by chance
_MOST_TESTED = 30  # columns, likeliest first; this bounds the work on a wide file
_MOST_PARTNERS = 3  # other tags in a formula
_CHANCE = 0.02  # a squared correlation that a few hundred unrelated values may reach
_ECHO = 0.01  # of the variance that earlier results leave in the next one; a true tag leaves more
_LAGS = (20, 12, 6, 2)  # numbers of earlier results that a running mean is tried with


class ResultFit(NamedTuple):
    """The share of a column's bends that the results leave unexplained.

    `alone` is without other tags, and `together` the share of what a few other tags leave. Such a
    formula can be solved for any of its tags: `formula` names them, the likeliest outcome first.
    """

    alone: float
    together: float
    formula: tuple[str, ...]


def fits(
    columns: Mapping[str, Floats], results: Floats, made: set[str]
) -> Iterator[tuple[str, ResultFit]]:
    """The fit of each column to the results, all given at the same times, closest column first.

    The caller adds each calculated column to `made`, which keeps it out of later formulas.
    """
    if len(results) < _LEAST_POINTS or not columns or not np.ptp(results):
        return
    names, values = list(columns), np.column_stack([*columns.values(), results])
    with np.errstate(all="ignore"):
        centred = (results - results.mean())[:, None] * values
        # Sums are linear in the values, and products and ratios in their logarithms.
        plain, logs, products = _bends(values), _bends(np.log(np.abs(values))), _bends(centred)
    closeness = np.abs(plain[:, -1] @ plain[:, :-1])
    for place in np.argsort(-closeness)[:_MOST_TESTED]:
        known = np.isfinite(np.diff(values[:, place], 2))
        if names[place] in made or np.count_nonzero(known) < _LEAST_POINTS - 2:
            continue
        free = np.array([n != names[place] and n not in made for n in names] + [False])
        alone, _ = _formula(plain[known], None, place, free & False)
        together, partners = min(
            _formula(plain[known], None, place, free),
            _formula(logs[known], None, place, free),
            _formula(plain[known], products[known], place, free),
        )
        formula = _outcome_first([place, *partners], values, plain)
        yield names[place], ResultFit(alone, together, tuple(names[n] for n in formula))


def is_rough(results: Floats) -> bool:
    """Whether results carry noise of their own: their bends then go to and fro."""
    bends = np.diff(results / np.abs(results).max(), 2)
    return bool(bends[1:] @ bends[:-1] < -0.25 * (bends @ bends) and bends.std() > 1e-9)


def echoes(values: Floats, results: Floats) -> bool:
    """Whether earlier results explain a column far better than they explain the next result.

    A true tag that follows the quality shares in what is new about each result. A running mean of
    earlier results does not.
    """
    for lags in _LAGS:
        if len(results) < 3 * lags + 8:
            continue
        earlier = np.lib.stride_tricks.sliding_window_view(results[:-1], lags)
        known = np.isfinite(values[lags:])
        both = np.column_stack([values[lags:], results[lags:]])[known]
        if len(both) < 2 * lags + 8 or np.any(both.min(axis=0) == both.max(axis=0)):
            continue
        both, design = both / np.abs(both).max(axis=0), earlier[known] / np.abs(results).max()
        both, design = (both - both.mean(axis=0)) / both.std(axis=0), design - design.mean(axis=0)
        own, next_result = np.var(_residual(both, design), axis=0)
        if own < _ECHO * next_result and next_result > _ECHO:
            return True
        if own > 0.1:  # fewer lags would explain it no better
            break
    return False


def _bends(values: Floats) -> Floats:
    """Each column's second differences, scaled to length 1, and 0 in gaps."""
    size = np.max(np.abs(values), axis=0, where=np.isfinite(values), initial=1e-300)
    bends = np.nan_to_num(np.diff(values / size, 2, axis=0), posinf=0, neginf=0)
    length = np.linalg.norm(bends, axis=0)
    return np.where(length > 1e-9, bends / length, 0.0)


def _outcome_first(places: list[int], values: Floats, bends: Floats) -> list[int]:
    """A formula's outcome moves with all of its terms, which are largely apart from each other.

    Where that does not tell, it is the column written with the most digits.
    """
    shared = np.sum((bends[:, places].T @ bends[:, [*places, -1]]) ** 2, axis=1)
    close = [n for n, own in zip(places, shared, strict=True) if own > shared.max() - _CHANCE]
    outcome = min(close, key=lambda n: _coarseness(values[:, n]))
    return [outcome, *(n for n in places if n != outcome)]


def _coarseness(values: Floats) -> float:
    distinct = np.unique(values[np.isfinite(values)])
    return float(np.diff(distinct).min() / np.ptp(distinct)) if len(distinct) > 1 else 1.0


def _residual(values: Floats, design: Floats) -> Floats:
    return values - design @ np.linalg.lstsq(design, values)[0]


def _formula(
    bends: Floats, products: Floats | None, place: int, free: Bools
) -> tuple[float, list[int]]:
    """Explain one column by the last, which is the results, and a few of the `free` ones.

    `products` are the bends of each column times the results. Upsets must not decide it, so the
    largest bends count for less, and the share left is that of the worst third of the rows.
    """
    size = np.abs(bends[:, place, None])
    weight = 1 / np.maximum(1, size / (np.quantile(size, 0.9) + 1e-3))
    bends, products = bends * weight, None if products is None else products * weight
    own, partners = bends[:, place], list[int]()
    design = bends[:, -1:]
    for _ in range(min(_MOST_PARTNERS, int(free.sum()))):
        rest = _residual(bends, design)
        left = rest[:, place]
        gain = free * (left @ rest) ** 2 / (np.sum(rest**2, axis=0) + 1e-12)
        best = int(np.argmax(gain))
        if gain[best] <= 0.25 * (left @ left) or left @ left < 1e-9:  # no part of a formula
            break
        partners.append(best)
        extra = [] if products is None else [products[:, best]]
        design = np.column_stack([design, bends[:, best], *extra])
    with_results, without = _residual(own, design), _residual(own, bends[:, partners])
    thirds = zip(np.array_split(with_results, 3), np.array_split(without, 3), strict=True)
    return max(float((a @ a + 1e-12) / (b @ b + 1e-12)) for a, b in thirds), partners
