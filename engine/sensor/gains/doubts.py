"""Checks for the ways in which a plant's history misleads about a gain."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from scipy.special import fdtrc

from tuyere.engine.core.arrays import Floats, Ints
from tuyere.engine.sensor.gains.model import Term
from tuyere.engine.sensor.gains.search import ResponseSearch
from tuyere.engine.sensor.gains.traces import noise_deviation

TOGETHER = 0.95
"""Tags moved together if others explain this share of the variance of one's changes."""
MOST_PARTNERS, CHANGE_OVER = 4, 4
"""Up to so many others are tried, on the changes over so many lab results."""
ANSWERED, ANSWERED_EARLY, CHANCE = 0.25, 0.05, 1e-3
"""A tag answered the quality if earlier results explain the first share of its moves. Moves made
before the result was known mislead more, so there the second share suffices. Either must be less
likely than `CHANCE` by accident."""
NOISE_ONLY = 0.25
"""A tag whose rows correlate less than this with the next shows noise and no moves."""
DRIFT_ALIKE = 0.4
"""Drift could be a tag's effect if the tag explains this share of its variance."""
_EARLIER = 4  # results that an operator is taken to look back on


def moved_together(smoothed: Floats, suspects: Sequence[int]) -> dict[int, list[int]]:
    """Groups among the columns of `smoothed`, the tags at the draws: each member's partners."""
    changes = unit_changes(smoothed)
    most = min(MOST_PARTNERS, len(changes) // (5 * CHANGE_OVER) + 1)
    groups: dict[int, list[int]] = {}
    for tag in suspects:
        twins = np.flatnonzero((changes[:, tag] @ changes) ** 2 > TOGETHER).tolist()
        group = twins if len(twins) > 1 else _explained_by(changes, tag, most)
        for member in group:
            groups.setdefault(member, [other for other in group if other != member])
    return groups


def _explained_by(changes: Floats, tag: int, most: int) -> list[int]:
    """The tag and up to `most` others that explain it, or else nothing."""
    others = np.delete(np.arange(changes.shape[1]), tag)
    chosen, shares = best_columns(changes[:, others], changes[:, tag], most)
    if shares.sum() <= TOGETHER:
        return []
    count = int((np.cumsum(shares) > TOGETHER).argmax()) + 1
    partners = others[chosen[:count]]
    sizes = np.linalg.lstsq(changes[:, partners], changes[:, tag])[0] ** 2
    return [tag, *partners[sizes > 1 - shares[:count].sum()].tolist()]  # those that add something


def unit_changes(columns: Floats, over: int = CHANGE_OVER) -> Floats:
    """Each column's changes over so many rows, centred and of length one."""
    changes = columns[over:] - columns[:-over]
    changes = changes - changes.mean(axis=0)
    return np.asarray(changes / np.linalg.norm(changes, axis=0).clip(min=1e-300))


def best_columns(columns: Floats, target: Floats, most: int) -> tuple[Ints, Floats]:
    """Up to `most` unit columns, chosen one by one, and the share of the target each explains."""
    shared, left = target @ columns, np.ones(columns.shape[1])
    basis, chosen, shares = np.empty((0, columns.shape[1])), [], []
    for _ in range(min(most, columns.shape[1])):
        explained = np.where(left > 1e-9, shared**2 / left.clip(min=1e-9), 0.0)
        if not explained[at := int(explained.argmax())]:
            break
        chosen.append(at)
        shares.append(explained[at])
        # Every column's part along what is new in the chosen one, as in a Cholesky factorisation.
        along = (columns[:, at] @ columns - basis[:, at] @ basis) / np.sqrt(left[at])
        shared = shared - along * shared[at] / np.sqrt(left[at])
        basis, left = np.vstack([basis, along]), left - along**2
    return np.array(chosen, dtype=np.intp), np.array(shares)


def answered_quality(search: ResponseSearch, term: Term) -> Literal["", "early", "late"]:
    """Whether the lab results foretell the tag's next moves, beyond what its own past does.

    An `early` answer came before the result did, as from a controller with an analyser of its own.
    """
    labs, interval, traces = search.labs, search.interval, search.traces
    drawn, wait = labs.drawn[_EARLIER:], float(np.median(labs.arrived - labs.drawn))
    results = np.lib.stride_tricks.sliding_window_view(search.targets, _EARLIER + 1)
    back = interval * np.arange(_EARLIER + 1.0)
    own = [traces.acted(term.tag, drawn, back, 0.0), search.column(term)[_EARLIER:]]
    own += [traces.acted(term.tag, drawn, np.zeros(1), lag * interval) for lag in (0.1, 0.3, 1.0)]
    past = np.column_stack(own)
    # Results may reveal how far the instrument misread the tag, which is no move.
    trifle = len(drawn) * noise_deviation(traces.rows(term.tag)) ** 2
    soon = max(min(wait, interval) / 2, traces.step)
    for ahead in (soon, wait + interval, wait + 3 * interval):
        later = traces.acted(term.tag, drawn, np.array([-ahead]), 0.0)[:, 0]
        # Moves over several lab intervals overlap, so they are fewer than they seem.
        overlap = max(ahead / interval, 1.0)
        share, chance = _foretold(later - past[:, 0], past, results, overlap, trifle)
        if chance < CHANCE and share > (ANSWERED_EARLY if ahead < wait else ANSWERED):
            return "early" if ahead < wait else "late"
    return ""


def _foretold(
    moves: Floats, past: Floats, results: Floats, overlap: float, trifle: float
) -> tuple[float, float]:
    """The share of what `past` leaves of the moves that `results` explain, and its F-test."""

    def left(columns: Floats) -> float:
        columns, centred = columns - columns.mean(axis=0), moves - moves.mean()
        columns = columns / columns.std(axis=0).clip(min=1e-300)
        return float(((centred - columns @ np.linalg.lstsq(columns, centred)[0]) ** 2).sum())

    before, after = left(past), left(np.c_[past, results])
    free = (len(moves) - past.shape[1] - results.shape[1] - 1) / overlap
    if free < 1 or before - after <= max(trifle, 1e-6 * float(moves @ moves)):
        return 0.0, 1.0
    share = float(np.clip(1 - after / before, 0.0, 1 - 1e-12))
    count = results.shape[1]
    return share, float(fdtrc(count, free, share / (1 - share) * free / count))


def noise_only(rows: Floats) -> bool:
    """Whether a tag only scattered about one value."""
    centred = rows - rows.mean()
    return bool(centred[1:] @ centred[:-1] < NOISE_ONLY * (centred @ centred))


def hidden_in_drift(column: Floats, drift: Floats) -> float:
    """What the tag's coefficient would gain if the drift were its doing, if they look alike."""
    column, drift = column - column.mean(), drift - drift.mean()
    shared, own = float(column @ drift), float(column @ column)
    return shared / own if shared**2 > DRIFT_ALIKE * own * (drift @ drift) else 0.0
