"""A comparison in words and cells, the same for the command, the window and the report."""

import math
from dataclasses import asdict, dataclass
from typing import Any

from tuyere.engine.evaluation.comparison import Comparison
from tuyere.engine.evaluation.metrics import METRICS
from tuyere.engine.evaluation.plan import PROTOCOLS
from tuyere.engine.evaluation.scores import delay_words
from tuyere.engine.models.registry import MODELS

_TIME = "Seconds to learn and predict one split. In the sensor it includes the work that all share."
_GAP = (
    "Whether the MAE is above the best one by more than noise (worse) or not (level), by a paired "
    "test at the 5% level."
)


@dataclass(frozen=True)
class Cell:
    """`spread` is the standard deviation over repeats, or empty. The lowest `rank` is the best."""

    text: str
    rank: float
    spread: str = ""


@dataclass(frozen=True)
class Column:
    """One figure, by model."""

    label: str
    about: str
    cells: dict[str, Cell]


def columns(comparison: Comparison) -> list[Column]:
    """The verdict on each gap, every metric, and the time taken."""
    outcomes = comparison.outcomes
    verdicts = {
        name: Cell(_verdict(comparison, name), outcome.scores.mae)
        for name, outcome in outcomes.items()
    }
    table = [Column("Gap", _GAP, verdicts)]
    for key, metric in METRICS.items():
        cells = {}
        for name, outcome in outcomes.items():
            value = getattr(outcome.scores, key)
            spread = getattr(outcome.spread, key, math.nan)
            varies = "" if math.isnan(spread) else f"± {metric.text(spread, digits=2)}"
            cells[name] = Cell(metric.text(value), metric.badness(value), varies)
        table.append(Column(metric.label, metric.about, cells))
    times = {name: Cell(f"{each.seconds:.2f} s", each.seconds) for name, each in outcomes.items()}
    return [*table, Column("Time", _TIME, times)]


def conclusion(comparison: Comparison) -> str:
    """Which model did best, and whether that can be told from noise."""
    best, *others = comparison.outcomes
    scores = comparison.outcomes[best].scores
    error = f"{METRICS['mae'].text(scores.mae)} {comparison.plant.unit}".strip()
    words = f"{MODELS[best].label} has {'the lowest' if others else 'a'} mean error"
    words += f"{',' if others else ' of'} {error}"
    if abs(scores.skill) >= 0.0005:
        side = "below" if scores.skill > 0 else "above"
        words += f", {abs(scores.skill):.1%} {side} that of holding the last lab result"
    level = [MODELS[name].label for name in others if not comparison.gaps[name, best].real]
    if level:
        return f"{words}. Its lead over {', '.join(level)} could be noise."
    return f"{words}. Its lead is more than noise." if others else f"{words}."


def method(comparison: Comparison) -> list[str]:
    """How the figures came about: the protocol, the counts, and what was left out."""
    plan, plant = comparison.plan, comparison.plant
    protocol, repeats = PROTOCOLS[plan.protocol], len(comparison.outcomes[comparison.best].runs)
    splits = f", in each of {repeats} splits" if repeats > 1 else ""
    tolerance = f"{plan.tolerance:g} {plant.unit}".strip()
    return [
        f"{protocol.label} protocol. {protocol.about}",
        f"History of {comparison.history:,} lab results and {comparison.tested:,} scored{splits}; "
        f"{delay_words(plant)}; a hit is within {tolerance}.",
        *comparison.notes,
    ]


def as_json(comparison: Comparison) -> dict[str, Any]:
    """By model: each score, `seconds`, `spread` and `p_values`. What is undefined is None."""

    def defined(figures: dict[str, float]) -> dict[str, float | None]:
        return {key: value if math.isfinite(value) else None for key, value in figures.items()}

    return {
        name: {
            **defined(asdict(outcome.scores)),
            "seconds": outcome.seconds,
            "spread": defined(asdict(outcome.spread)) if outcome.spread else None,
            "p_values": defined(
                {b: g.p_value for (a, b), g in comparison.gaps.items() if a == name}
            ),
        }
        for name, outcome in comparison.outcomes.items()
    }


def _verdict(comparison: Comparison, name: str) -> str:
    if name == comparison.best:
        return "best"
    gap = comparison.gaps[name, comparison.best]
    return "-" if math.isnan(gap.p_value) else "worse" if gap.real else "level"
