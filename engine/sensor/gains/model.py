"""The fitted gain model: a dead time, a lag and a slightly bent line for each tag that acts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.sensor.gains.results import TagGain
from tuyere.engine.sensor.gains.traces import TagTraces
from tuyere.engine.sensor.tags.delay_line import DeadTime
from tuyere.engine.settings import Settings

SCORE_95 = 1.96
POWERS = 3
"""A term's effect is a polynomial in its tag, with so many coefficients."""
RECENT_RESULTS = 30
"""The results from which the present disturbance and drift are judged."""


@dataclass(frozen=True)
class QualityScale:
    """Between the quality's units and standard ones, by way of a logarithm or not."""

    logarithmic: bool
    centre: float
    spread: float

    @staticmethod
    def of(values: Floats, logarithmic: bool) -> "QualityScale":
        plain = np.log(values) if logarithmic else values
        return QualityScale(logarithmic, float(plain.mean()), float(plain.std()) or 1.0)

    def forward(self, values: Floats | float) -> Floats:
        plain = np.log(np.maximum(values, 1e-300)) if self.logarithmic else np.asarray(values)
        return np.asarray((plain - self.centre) / self.spread)

    def back(self, standard: Floats | float) -> Floats:
        plain = np.asarray(standard) * self.spread + self.centre
        return np.asarray(np.exp(np.minimum(plain, 700.0)) if self.logarithmic else plain)

    def slope(self, value: Floats | float) -> Floats:
        """The quality's units in one standard unit, at this value."""
        return np.asarray(self.spread * (value if self.logarithmic else np.ones_like(value)))


@dataclass(frozen=True)
class TagSpan:
    """Where a tag stood when samples were drawn. Values outside `sane` are faults."""

    centre: float
    spread: float
    low: float
    high: float
    sane: tuple[float, float]

    def powers(self, values: Floats | float) -> Floats:
        """The polynomial's columns, on a new last axis. Beyond the range seen it bends no more."""
        score = (np.asarray(values) - self.centre) / self.spread
        inside = (np.clip(values, self.low, self.high) - self.centre) / self.spread
        # Hermite polynomials, so that the first coefficient is about the mean slope.
        return np.asarray(np.stack([score, inside**2 - 1, inside**3 - 3 * inside], axis=-1))

    def slopes(self, value: float) -> Floats:
        """The slopes of those columns for one unit of the tag."""
        inside = (min(max(value, self.low), self.high) - self.centre) / self.spread
        return np.asarray(np.array([1.0, 2 * inside, 3 * inside**2 - 3]) / self.spread)


@dataclass(frozen=True)
class Term:
    """One tag's place in the model. `tag` is its column in the record.

    `transport` is a long dead time that was found or set for it, perhaps paced by a flow.
    """

    tag: int
    name: str
    span: TagSpan
    delay: float
    lag: float
    transport: DeadTime | None = None

    @property
    def settles(self) -> float:
        """When 95% of a step's effect has come."""
        return self.delay + 3 * self.lag

    def acted(self, traces: TagTraces, times: Floats) -> Floats:
        return traces.acted(self.tag, times, np.array([self.delay]), self.lag, self.transport)[:, 0]


@dataclass(frozen=True, eq=False)
class GainModel:
    """Every tag's gain, weightiest first, and the model behind them.

    `coefficients` and `covariance` hold `POWERS` entries for each of the `terms`, in the units of
    `scale`. `disturbance` holds the sizes of a `Disturbance`. `level` is the quality at which the
    gains hold, `interval` the usual time between lab results, and `step` that of the tags' grid.
    """

    gains: tuple[TagGain, ...]
    settings: Settings
    scale: QualityScale
    level: float
    terms: tuple[Term, ...]
    coefficients: Floats
    covariance: Floats
    disturbance: Floats
    interval: float
    step: float

    @property
    def memory(self) -> float:
        """How far back the rows and results must reach for an advice."""
        slowest = max((term.settles for term in self.terms), default=0.0)
        return RECENT_RESULTS * self.interval + 2 * slowest

    def gain(self, name: str) -> TagGain | None:
        return next((gain for gain in self.gains if gain.name == name), None)

    def unknown(self, names: Sequence[str]) -> dict[str, str]:
        """Those of these tags whose gain is not known, each with the reason."""
        gains = {name: self.gain(name) for name in names}
        return {
            name: gain.reason if gain else "it is new to the model"
            for name, gain in gains.items()
            if not (gain and gain.known)
        }

    def columns(self, values: Sequence[Floats | float]) -> Floats:
        """The columns of all terms, on the last axis, with each term's tag at these values."""
        arrays = np.broadcast_arrays(*values)
        parts = [term.span.powers(own) for term, own in zip(self.terms, arrays, strict=True)]
        return np.concatenate(parts, axis=-1) if parts else np.empty(0)

    def effect(self, moves: Mapping[str, tuple[float, float]]) -> tuple[float, float]:
        """Mean and variance, in standard units, of moving tags from one value to another."""
        ends = [moves.get(term.name, (0.0, 0.0)) for term in self.terms]
        moved = self.columns([to for _, to in ends]) - self.columns([start for start, _ in ends])
        mean, variance = float(moved @ self.coefficients), float(moved @ self.covariance @ moved)
        slope, fitted = float(self.scale.slope(self.level)), {term.name for term in self.terms}
        for gain in (gain for gain in self.gains if gain.name in moves.keys() - fitted):
            move = (moves[gain.name][1] - moves[gain.name][0]) / slope
            mean += gain.gain * move
            variance += ((gain.upper - gain.lower) / (2 * SCORE_95) * move) ** 2
        return mean, variance
