"""Estimates as they pile up, and what of them was known at a given time."""

from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tuyere.engine.sensor.estimates import Estimates

if TYPE_CHECKING:
    from tuyere.engine.data.record import Labs


class GrowingArray:
    """An array that is cheap to append to. The views that it gave out never change.

    With `keep`, only that many of the newest entries are held.
    """

    def __init__(self, keep: int | None = None) -> None:
        self._keep = keep
        self._room: NDArray[Any] = np.empty(0)
        self._start = self._end = 0

    def append(self, values: NDArray[Any]) -> NDArray[Any]:
        """Everything held, with these at the end."""
        if self._end + len(values) >= len(self._room):
            held = self._room[self._start : self._end]
            self._room = np.empty(2 * (len(held) + len(values)), dtype=values.dtype)
            self._room[: len(held)] = held
            self._start, self._end = 0, len(held)
        self._room[self._end : self._end + len(values)] = values
        self._end += len(values)
        if self._keep is not None:
            self._start = max(self._start, self._end - self._keep)
        return self._room[self._start : self._end]


class Timeline:
    """`Estimates.join`, one part at a time, at a cost that does not grow with what is held."""

    def __init__(self, keep: int | None = None) -> None:
        self._keep = keep
        self._columns: dict[tuple[str, ...], GrowingArray] = {}
        self._whole: Estimates | None = None

    def append(self, part: Estimates) -> Estimates:
        """All the rows so far, or the newest `keep` of them."""
        grown: dict[str, Any] = {}
        for name in (field.name for field in fields(part)):
            values = getattr(part, name)
            if isinstance(values, np.ndarray):
                grown[name] = self._grow(values, name)
            elif isinstance(values, dict):
                grown[name] = {key: self._grow(each, name, key) for key, each in values.items()}
        reviews = (self._whole.reviews if self._whole else ()) + part.reviews
        if part.reviews and len(grown["time"]) == self._keep:
            reviews = tuple(review for review in reviews if review.at >= grown["time"][0])
        self._whole = replace(part, reviews=reviews, **grown)
        return self._whole

    def _grow(self, values: NDArray[Any], *key: str) -> NDArray[Any]:
        return self._columns.setdefault(key, GrowingArray(self._keep)).append(values)


def rows_until(estimates: Estimates, now: float) -> Estimates:
    """The rows up to `now`, and the reviews made by then. No row is copied."""
    rows = estimates[: int(np.searchsorted(estimates.time, now, side="right"))]
    return replace(rows, reviews=tuple(review for review in rows.reviews if review.at <= now))


def scorable(estimates: Estimates, labs: "Labs", now: float) -> Estimates:
    """The rows whose lab result had arrived by `now`."""
    rows = rows_until(estimates, now)
    rows = rows[np.isfinite(rows.lab)]
    waiting = labs[(labs.drawn <= now) & (labs.arrived > now)]
    return rows[~np.isin(rows.time + 1j * rows.lab, waiting.drawn + 1j * waiting.value)]


def lab_interval(labs: "Labs") -> float:
    """The usual time between samples, or 1 where there is none."""
    steps = np.diff(labs.drawn)
    return float(np.median(steps[steps > 0])) if steps.any() else 1.0


def decimals(labs: "Labs") -> int:
    """Decimal places that show a tenth of the usual move from one lab result to the next."""
    moves = abs(np.diff(labs.value))
    usual = np.median(moves[moves > 0]) if moves.any() else 0.01
    return int(np.clip(1 - np.floor(np.log10(usual)), 0, 12))
