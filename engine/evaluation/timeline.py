"""Estimates as they pile up, and what of them was known at a given time."""

from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tuyere.engine.core.estimates import Estimates, LabReview
from tuyere.engine.core.spacing import usual_spacing

if TYPE_CHECKING:
    from tuyere.engine.core.record import Labs


class GrowingArray:
    """An array that is cheap to append to. The views that it gave out never change."""

    def __init__(self) -> None:
        self._room: NDArray[Any] = np.empty(0)
        self._end = 0

    def append(self, values: NDArray[Any]) -> NDArray[Any]:
        """Everything held, with these at the end."""
        start, self._end = self._end, self._end + len(values)
        if self._end >= len(self._room):
            held, self._room = self._room[:start], np.empty(2 * self._end, dtype=values.dtype)
            self._room[:start] = held
        self._room[start : self._end] = values
        return self._room[: self._end]


class Timeline:
    """`Estimates.join`, one part at a time, at a cost that does not grow with what is held."""

    def __init__(self) -> None:
        self._columns: dict[tuple[str, ...], GrowingArray] = {}
        self._reviews: tuple[LabReview, ...] = ()

    def append(self, part: Estimates) -> Estimates:
        """All the rows so far."""
        grown: dict[str, Any] = {}
        for name in (field.name for field in fields(part)):
            values = getattr(part, name)
            if isinstance(values, np.ndarray):
                grown[name] = self._grow(values, name)
            elif isinstance(values, dict):
                grown[name] = {key: self._grow(each, name, key) for key, each in values.items()}
        self._reviews += part.reviews
        return replace(part, reviews=self._reviews, **grown)

    def _grow(self, values: NDArray[Any], *key: str) -> NDArray[Any]:
        return self._columns.setdefault(key, GrowingArray()).append(values)


def rows_until(estimates: Estimates, now: float) -> Estimates:
    """The rows up to `now`, and the reviews made by then. No row is copied."""
    rows = estimates[: int(np.searchsorted(estimates.time, now, side="right"))]
    return replace(rows, reviews=tuple(review for review in rows.reviews if review.at <= now))


def scorable(estimates: Estimates, labs: "Labs", now: float) -> Estimates:
    """The rows up to `now`, with only the lab results that had arrived by then."""
    rows = rows_until(estimates, now)
    waiting = labs[(labs.drawn <= now) & (labs.arrived > now)]
    lab, on = rows.lab.copy(), np.flatnonzero(np.isfinite(rows.lab))
    lab[on[np.isin(rows.time[on] + 1j * lab[on], waiting.drawn + 1j * waiting.value)]] = np.nan
    return replace(rows, lab=lab)


def lab_interval(labs: "Labs") -> float:
    """The usual time between samples, or 1 where there is none."""
    return usual_spacing(labs.drawn, 1.0)


def decimals(labs: "Labs") -> int:
    """Decimal places that show a tenth of the usual move from one lab result to the next."""
    moves = abs(np.diff(labs.value))
    usual = np.median(moves[moves > 0]) if moves.any() else 0.01
    return int(np.clip(1 - np.floor(np.log10(usual)), 0, 12))
