"""Judges each tag from the past alone: missing, frozen, spiking or out of range."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from tuyere.engine.arrays import Bools, Floats, Ints
from tuyere.engine.data.record import Tag
from tuyere.engine.sensor.pace import Pace

SAMPLE_ROWS = 4000
"""What is normal is judged on this many rows, eight or so to a lab interval."""

FROZEN_ROWS = 8
"""No tag is frozen before it has stood still for this many rows."""

MODE_ROWS = 8
"""So many rows of the sample at a far level make it an operating mode."""


class Fault(IntEnum):
    """What is wrong with a tag. From `SPIKING` on, its value is not used."""

    NONE = 0
    OUT_OF_RANGE = 1
    SPIKING = 2
    IMPLAUSIBLE = 3
    FROZEN = 4
    MISSING = 5


@dataclass(frozen=True, eq=False)
class Norms:
    """Per tag: the range seen, the bounds of belief, a great jump, and too long a silence."""

    centre: Floats
    low: Floats
    high: Floats
    floor: Floats
    ceiling: Floats
    jump: Floats
    missing_after: Floats
    frozen_after: Floats


class Vitals:
    """Follows each tag's last value, its last jump, and how long it has been absent or still."""

    def __init__(self, tags: int) -> None:
        self._value = np.full(tags, np.nan)
        self._seen = np.full(tags, np.nan)
        self._changed = np.full(tags, np.nan)

    def run(self, time: Floats, values: Floats) -> Floats:
        """Those four for each row and tag: shape (4, rows, tags)."""
        present = np.abs(values) < 1e30  # beyond are the overflow codes of control systems
        now = np.broadcast_to(time[:, None], values.shape)
        held = hold(values, present, self._value)
        before = np.vstack([self._value, held[:-1]])
        seen = hold(now, present, self._seen)
        changed = hold(now, present & (held != before), self._changed)
        self._value, self._seen, self._changed = held[-1], seen[-1], changed[-1]
        return np.stack([held, np.abs(held - before), now - seen, now - changed])


def hold(values: Floats, fresh: Bools, before: Floats) -> Floats:
    """Each column held at its last fresh value, and at `before` until the first."""
    if fresh.all():
        return values.copy()
    rows = np.maximum.accumulate(fresh * np.arange(1, len(values) + 1)[:, None], axis=0)
    return np.take_along_axis(np.vstack([before, values]), rows, axis=0)


class Survey:
    """A bounded sample of the rows so far, from which the norms are drawn."""

    def __init__(self, tags: tuple[Tag, ...], pace: Pace) -> None:
        self._pace = pace
        self._measured = np.array([tag.kind == "measured" for tag in tags], dtype=bool)
        self._stride = max(1, int(pace.interval / pace.step / 8))
        self._count = 0
        self._times: list[Floats] = []
        self._vitals: list[Floats] = []

    def add(self, time: Floats, vitals: Floats, running: Bools) -> None:
        """Take the sample's share of these rows."""
        taken = running & ((self._count + np.arange(len(time))) % self._stride == 0)
        self._count += len(time)
        if taken.any():
            self._times.append(time[taken])
            self._vitals.append(vitals[:, taken])
        if len(self._times) > 64:
            self._trim()

    def norms(self, earlier: Norms | None = None) -> Norms:
        """What is normal now. The range takes in the `earlier` one, so old modes stay familiar."""
        self._trim()
        time, (value, jump, absent, still) = self._times[0], self._vitals[0]
        centre, floor, ceiling = self._belief(value, jump, earlier)
        sane = (value >= floor) & (value <= ceiling)
        low, high = _quantiles(np.where(sane, value, np.nan), 0.0005, 0.9995)
        if earlier is not None:
            low, high = np.fmin(low, earlier.low), np.fmax(high, earlier.high)
            floor, ceiling = np.fmin(floor, low), np.fmax(ceiling, high)
        (great_jump,) = _quantiles(np.where(jump > 0, jump, np.nan), 0.95)
        absence, stillness = (_usual_silence(time, silence) for silence in (absent, still))
        frozen_after = np.maximum(6 * stillness, FROZEN_ROWS * self._pace.step)
        frozen_after[~self._measured] = np.inf
        return Norms(centre, low, high, floor, ceiling, 5 * great_jump, 3 * absence, frozen_after)

    def _belief(
        self, value: Floats, jump: Floats, earlier: Norms | None
    ) -> tuple[Floats, Floats, Floats]:
        """Each tag's median, and the bounds beyond which a value is taken for a fault code.

        A far level at which the tag has stayed and moved like a live signal is a real mode.
        """
        believed = value
        if earlier is not None:
            believed = np.where((value < earlier.floor) | (value > earlier.ceiling), np.nan, value)
        low, centre, high = _quantiles(believed, 0.05, 0.5, 0.95)
        live = (jump > 0) & (jump < 0.3 * np.abs(value - centre))
        reach = np.where(self._measured & (high > low), 10 * (high - low), np.inf)
        far = live & ((value < low - reach) | (value > high + reach))
        least, most = _quantiles(
            np.where(far & (far.sum(axis=0) >= MODE_ROWS), value, np.nan), 0, 1
        )
        reach = np.fmax(reach, np.fmax(low - least, most - high) * 2)
        return centre, low - reach, high + reach

    def _trim(self) -> None:
        nothing = np.full((4, 1, len(self._measured)), np.nan)
        self._times = [np.concatenate(self._times or [np.zeros(1)])[-SAMPLE_ROWS:]]
        self._vitals = [np.concatenate(self._vitals or [nothing], axis=1)[:, -SAMPLE_ROWS:]]


def _usual_silence(time: Floats, silence: Floats) -> Floats:
    """How long silences are on most rows. One that still lasts may be a fault, and is left out."""
    lasting = (time[:, None] - silence == time[-1] - silence[-1]) & (silence > 0)
    over = np.where(lasting, np.nan, silence)
    (usual,) = _quantiles(over, 0.85)
    # A set point that has hardly ever moved has given no measure of a normal silence.
    return np.where(np.isfinite(over).sum(axis=0) > min(5, len(time) // 2), usual, np.inf)


def _quantiles(values: Floats, *shares: float) -> Floats:
    """Per column, passing over NaN; NaN for a column with nothing else."""
    last = np.maximum(np.isfinite(values).sum(axis=0) - 1, 0)
    rows = np.rint(np.array(shares)[:, None] * last).astype(np.intp)
    return np.take_along_axis(np.sort(values, axis=0), rows, axis=0)


class Health:
    """Replaces what cannot be trusted by the tag's last good value, and says what was wrong."""

    def __init__(self, tags: tuple[Tag, ...], norms: Norms) -> None:
        self.norms = norms
        self._measured = np.array([tag.kind == "measured" for tag in tags], dtype=bool)
        self._good = np.nan_to_num(norms.centre)
        self._outside = np.zeros(len(tags), dtype=bool)
        self._repeats = np.zeros(len(tags))
        self._fault = np.zeros(len(tags), dtype=np.intp)
        self._since = np.zeros(len(tags))

    def judge(self, time: Floats, vitals: Floats) -> tuple[Floats, Ints, Floats]:
        """Clean values, each one's `Fault`, and the time since when it has had that fault."""
        value, jump, absent, still = vitals
        norms = self.norms
        span = np.where(self._measured & (norms.high > norms.low), norms.high - norms.low, np.inf)
        outside = (value < norms.low - 0.2 * span) | (value > norms.high + 0.2 * span)
        was_outside = np.vstack([self._outside, outside[:-1]])
        count = np.broadcast_to(np.arange(1.0, len(time) + 1)[:, None], value.shape)
        repeats = count - hold(count, still == 0, -self._repeats)
        fault = np.zeros(value.shape, dtype=np.intp)
        fault[outside] = Fault.OUT_OF_RANGE
        fault[outside & ~was_outside & (jump > norms.jump)] = Fault.SPIKING
        fault[(still >= norms.frozen_after) & (repeats >= FROZEN_ROWS)] = Fault.FROZEN
        fault[(value < norms.floor) | (value > norms.ceiling)] = Fault.IMPLAUSIBLE
        fault[~(absent <= norms.missing_after)] = Fault.MISSING

        bounded = np.clip(value, norms.low - span, norms.high + span)
        clean = hold(bounded, (fault < Fault.SPIKING) & np.isfinite(bounded), self._good)
        began = time[:, None] - np.where(fault == Fault.FROZEN, still, 0.0)
        since = hold(began, fault != np.vstack([self._fault, fault[:-1]]), self._since)
        self._good, self._outside, self._repeats = clean[-1], outside[-1], repeats[-1]
        self._fault, self._since = fault[-1], since[-1]
        return clean, fault, since
