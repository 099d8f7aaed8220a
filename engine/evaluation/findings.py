"""A comparison in words and cells, the same for the command, the window and the report."""

import math
from dataclasses import asdict, dataclass
from typing import Any

from tuyere.engine.conditions import bounds_words, running_words
from tuyere.engine.evaluation.comparison import Comparison
from tuyere.engine.evaluation.metrics import HOLDING, METRICS, SMOOTHING
from tuyere.engine.evaluation.plan import PROTOCOLS
from tuyere.engine.evaluation.scores import delay_words
from tuyere.engine.models.registry import MODELS

_TIME = "Seconds to learn and predict one split. In the sensor it includes the work that all share."
_GAP = (
    "Whether the MAE is above the best one by more than noise (worse) or not (unclear), by a "
    "paired test at the 5% level."
)


@dataclass(frozen=True)
class Cell:
    """A figure in words, with its `spread` over repeats, if any. The lowest `rank` is the best."""

    text: str
    rank: float
    spread: str = ""


@dataclass(frozen=True)
class ScoreColumn:
    """One figure, by model."""

    label: str
    about: str
    cells: dict[str, Cell]


def columns(comparison: Comparison) -> list[ScoreColumn]:
    """The verdict on each gap, every metric, and the time taken."""
    outcomes = comparison.outcomes
    verdicts = {
        name: Cell(_verdict(comparison, name), outcome.scores.mae)
        for name, outcome in outcomes.items()
    }
    table = [ScoreColumn("Gap", _GAP, verdicts)]
    for key, metric in METRICS.items():
        cells = {}
        for name, outcome in outcomes.items():
            value = getattr(outcome.scores, key)
            spread = getattr(outcome.spread, key, math.nan)
            varies = "" if math.isnan(spread) else f"± {metric.text(spread, digits=2)}"
            cells[name] = Cell(metric.text(value), metric.badness(value), varies)
        table.append(ScoreColumn(metric.label, metric.about, cells))
    times = {name: Cell(f"{each.seconds:.2f} s", each.seconds) for name, each in outcomes.items()}
    return [*table, ScoreColumn("Time", _TIME, times)]


def conclusion(comparison: Comparison) -> str:
    """Which model did best, and whether that can be told from noise."""
    best, *others = comparison.outcomes
    scores = comparison.outcomes[best].scores
    error = f"{METRICS['mae'].text(scores.mae)} {comparison.plant.unit}".strip()
    words = f"{MODELS[best].label} has {'the lowest' if others else 'this'} mean error: {error}."
    if abs(scores.skill) >= 0.005:
        side = "less" if scores.skill > 0 else "more"
        methods = sorted({run.baseline[0] for run in comparison.outcomes[best].runs})
        words += f" That is {abs(scores.skill):.0%} {side} than by {' or '.join(methods)}."
    level = [MODELS[name].label for name in others if not comparison.gaps[name, best].real]
    if level:
        return f"{words} Its lead over {', '.join(level)} could be noise."
    return f"{words} Its lead is more than noise." if others else words


def method(comparison: Comparison) -> list[str]:
    """How the figures came about: the protocol, the counts, and what was left out."""
    plan, plant = comparison.plan, comparison.plant
    protocol, repeats = PROTOCOLS[plan.protocol], len(comparison.outcomes[comparison.best].runs)
    splits = f", in each of {repeats} splits" if repeats > 1 else ""
    tolerance = f"{plan.tolerance:g} {plant.unit}".strip()
    baseline = METRICS["mae"].text(comparison.baseline_mae)
    return [
        f"{protocol.label} protocol. {protocol.about}",
        f"History of {comparison.history:,} lab results and {comparison.tested:,} scored{splits}; "
        f"{delay_words(plant)}; a hit is within {tolerance}.",
        f"Skill is against the better of {HOLDING} and {SMOOTHING}, whose MAE is {baseline}.",
        *comparison.notes,
    ]


def particulars(comparison: Comparison) -> dict[str, str]:
    """The data and settings, from which the comparison can be repeated."""
    plant, settings, plan = comparison.plant, comparison.settings, comparison.plan

    def period(ends: tuple[float, float]) -> str:
        return " to ".join(map(plant.clock.label, ends))

    def said(choices: Any) -> str:
        given = {key: value for key, value in asdict(choices).items() if value not in (None, ())}
        return "; ".join(
            f"{key.replace('_', ' ')}: {', '.join(value) if isinstance(value, tuple) else value}"
            for key, value in given.items()
        )

    told = {
        "Target": f"{plant.target} {plant.unit}",
        "Tags": ", ".join(tag.name for tag in plant.tags),
        "Samples drawn": period(comparison.period),
        "Reading options": said(settings.reading),
        "Protocol": PROTOCOLS[plan.protocol].label,
        "Seed of the splits": str(plan.seed) if plan.protocol == "random" else "",
        "First results only": str(plan.first or ""),
        "3-sigma cleaning": "yes" if plan.clean else "no",
        "Target range": "{:g} to {:g}".format(*plan.target_range) if plan.target_range else "",
        "ENLR clusters": "{} to {}".format(*settings.clusters),
        "ENLR components": "{} to {}".format(*settings.components),
        "Slow features": str(settings.features or "cross-validated"),
        "Tag overrides": " / ".join(map(said, settings.rules)),
        "Excluded periods": "; ".join(map(period, settings.excluded)),
        "Labs overruled": str(len(settings.verdicts) or ""),
        "Plant running": running_words(settings.running) if settings.running else "",
        "Bounds": bounds_words(settings.bounds),
    }
    return {term: words for term, words in told.items() if words}


def as_json(comparison: Comparison) -> dict[str, Any]:
    """By model: each score, `baseline_mae`, `seconds`, `spread` and `p_values`, or None."""

    def defined(figures: dict[str, float]) -> dict[str, float | None]:
        return {key: value if math.isfinite(value) else None for key, value in figures.items()}

    return {
        name: {
            **defined(asdict(outcome.scores) | {"baseline_mae": comparison.baseline_mae}),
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
    return "-" if math.isnan(gap.p_value) else "worse" if gap.real else "unclear"
