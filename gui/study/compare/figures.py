"""The figures of a comparison. The view and the report both draw them with these functions."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.evaluation.comparison import Comparison
from tuyere.engine.evaluation.diagnostics import normal_plot
from tuyere.engine.evaluation.metrics import Predictions, calibration, usual_range
from tuyere.engine.models.registry import MODELS
from tuyere.gui.common.theme import Ink
from tuyere.gui.plots.base import Plot
from tuyere.gui.plots.statistical import NormalProbabilityPlot
from tuyere.gui.plots.time_plot import TimePlot
from tuyere.gui.trend.trend_data import with_unit

_ENGINES = [name for name, model in MODELS.items() if model.build]
INKS: dict[str, Ink] = {"auto": "estimate", "last-lab": "faint"}
INKS |= {name: number for number, name in enumerate(_ENGINES)}
_SYMBOLS = ("o", "t1", "s", "d", "t", "p", "star")
_MOST_LANES = 20  # slow features: more cannot be told apart
_MOST_POINTS = 4000  # in a scatter: more are slow to draw and show nothing new


@dataclass(frozen=True)
class FigureChoice:
    """The `models` that are drawn together, and the one in `focus` where there is room for one.

    `across` and `up` number the inputs of the scatter, which is coloured by so many `clusters`.
    """

    models: tuple[str, ...]
    focus: str
    across: int = 0
    up: int = 0
    clusters: int = 0


@dataclass(frozen=True)
class Figure:
    """One figure: `draw` fills a plot of this `kind`, which may have been drawn on before."""

    kind: Callable[[], Plot]
    draw: Callable[[Any, Comparison, FigureChoice], None]


@dataclass(frozen=True)
class FigureGroup:
    """Figures side by side. Those `of_inputs` need `Comparison.inputs`."""

    about: str
    figures: tuple[Figure, ...]
    of_inputs: bool = False


def _trend(plot: TimePlot, comparison: Comparison, shown: FigureChoice) -> None:
    runs = _first_runs(comparison, shown)
    labs = comparison.outcomes[shown.focus].runs[0]
    scale = _Scale(labs.measured, *(run.estimate for run in runs.values()))
    plot.clear_items()
    drawn = scale.fit(labs.measured)
    for dots, rows in (
        (plot.dots("lab", 6, name="Lab"), drawn == labs.measured),
        (plot.dots("lab", 10, "d", hollow=True), drawn != labs.measured),
    ):
        dots.time, dots.values = labs.time[rows], drawn[rows]
    for name, run in runs.items():
        plot.trace(INKS[name], name=MODELS[name].label).values = scale.fit(run.estimate)
    target = _in_units(comparison.plant.target, comparison)
    plot.set_labels(scale.title("Trend by model", comparison), y=target)
    _show_time(plot, comparison, labs.time)


def _absolute_errors(plot: TimePlot, comparison: Comparison, shown: FigureChoice) -> None:
    errors = {name: abs(run.error) for name, run in _first_runs(comparison, shown).items()}
    scale = _Scale(*errors.values())
    plot.clear_items()
    for name, sizes in errors.items():
        plot.trace(INKS[name], name=MODELS[name].label).values = scale.fit(sizes)
    time = comparison.outcomes[shown.focus].runs[0].time
    tolerance = plot.line("muted", 1, dashed=True, name="Hit tolerance")
    tolerance.setData(time[[0, -1]], np.full(2, comparison.plan.tolerance))
    plot.set_labels(scale.title("Absolute errors", comparison), y=_in_units("Error", comparison))
    _show_time(plot, comparison, time)


def _against_measured(plot: Plot, comparison: Comparison, shown: FigureChoice) -> None:
    runs = _first_runs(comparison, shown)
    measured = comparison.outcomes[shown.focus].runs[0].measured
    scale = _Scale(measured, *(run.estimate for run in runs.values()))
    plot.clear_items()
    plot.line("muted", 1, dashed=True).setData(np.array(scale.ends), np.array(scale.ends))
    measured = scale.fit(measured)
    some = slice(None, None, 1 + len(measured) * len(runs) // _MOST_POINTS)
    for symbol, (name, run) in zip(cycle(_SYMBOLS), runs.items()):
        points = plot.points(INKS[name], 6, symbol, name=MODELS[name].label)
        points.setData(measured[some], scale.fit(run.estimate)[some])
    title = scale.title("Predicted against measured", comparison)
    plot.set_labels(title, _in_units("Measured", comparison), _in_units("Predicted", comparison))
    plot.reset_view()


def _gaps(plot: Plot, comparison: Comparison, shown: FigureChoice) -> None:
    plot.clear_items()
    plot.marker("muted").setPos(0)
    for place, name in enumerate(comparison.outcomes):
        gap = comparison.gaps.get((name, shown.focus))
        middle, margin = (gap.difference, gap.margin) if gap else (0.0, 0.0)
        if margin > 0:
            ends = np.array([middle - margin, middle + margin])
            plot.line(INKS[name], 2).setData(ends, np.full(2, -place))
        plot.points(INKS[name], 9, hollow=not (gap and gap.real)).setData([middle], [-place])
    names = [MODELS[name].label for name in comparison.outcomes]
    plot.getAxis("left").setTicks([[(-place, name) for place, name in enumerate(names)]])
    plot.getAxis("left").setWidth(max(map(plot.fontMetrics().horizontalAdvance, names)) + 20)
    plot.getAxis("left").setStyle(textFillLimits=[(0, 2)])
    excess = _in_units(f"MAE above that of {MODELS[shown.focus].label}", comparison)
    plot.set_labels("Gaps, with 95% intervals (filled: more than noise)", excess)
    plot.reset_view()
    plot.box.setYRange(0.5 - len(names), 0.5, padding=0)


def _normal_errors(
    plot: NormalProbabilityPlot, comparison: Comparison, shown: FigureChoice
) -> None:
    errors = comparison.outcomes[shown.focus].runs[0].error
    scale = _Scale(errors)
    plot.show_plot(normal_plot(scale.fit(errors)), _in_units("Predicted less measured", comparison))
    plot.set_labels(scale.title(f"Errors of {MODELS[shown.focus].label}", comparison))


def _calibration(plot: Plot, comparison: Comparison, shown: FigureChoice) -> None:
    plot.clear_items()
    plot.line("muted", 1, dashed=True).setData(np.array([0, 100]), np.array([0, 100]))
    banded = [name for name in shown.models if comparison.outcomes[name].scores.coverage >= 0]
    for name in banded:
        nominal, held = calibration(comparison.outcomes[name].runs)
        plot.line(INKS[name], 2, name=MODELS[name].label).setData(100 * nominal, 100 * held)
    title = "Calibration (below the line: band too narrow)"
    plot.set_labels(title if banded else "No model drawn gives a band", "Band (%)", "Held (%)")
    plot.reset_view()


def _clusters(plot: Plot, comparison: Comparison, shown: FigureChoice) -> None:
    assert comparison.inputs
    names, values = comparison.inputs.names, comparison.inputs.values
    plot.clear_items()
    for symbol, cluster in zip(cycle(_SYMBOLS), range(shown.clusters)):
        members = values[comparison.inputs.clusters[shown.clusters] == cluster]
        points = plot.points(cluster, 6, symbol)
        points.setData(members[:, shown.across], members[:, shown.up])
    plot.set_labels(f"Inputs in {shown.clusters} clusters", names[shown.across], names[shown.up])
    plot.reset_view()


def _similar_set(plot: NormalProbabilityPlot, comparison: Comparison, shown: FigureChoice) -> None:
    assert comparison.inputs
    similar = comparison.inputs.similar_set(shown.clusters)[:, shown.across]
    plot.show_plot(normal_plot(similar), comparison.inputs.names[shown.across])
    plot.set_labels(f"The last sample's similar set ({len(similar):,} samples)")


def _slow_features(plot: TimePlot, comparison: Comparison, shown: FigureChoice) -> None:
    assert comparison.inputs
    slow = comparison.inputs.slow
    lanes = slow.lanes[:_MOST_LANES]
    plot.clear_items()
    for number, lane in enumerate(lanes):
        plot.trace(INKS["qsfa-rvr"] if number < slow.retained else "faint", 1).values = lane
    plot.getAxis("left").setTicks([[(-k, str(k)) for k in range(1, len(lanes) + 1)]])
    plot.y_range = (-len(lanes) - 0.6, -0.4)
    plot.set_labels(f"Slow features ({slow.retained} retained, in colour)", y="Feature")
    _show_time(plot, comparison, slow.time)


def _feature_indices(plot: Plot, comparison: Comparison, shown: FigureChoice) -> None:
    assert comparison.inputs
    slow = comparison.inputs.slow
    indices = {"Correlation with the lab": slow.correlation, "Slowness index": slow.slowness}
    numbers = np.arange(1, min(len(slow.lanes), _MOST_LANES) + 1)
    plot.clear_items()
    for ink, shift, (name, heights) in zip((1, 5), (-0.2, 0.2), indices.items(), strict=True):
        bars = plot.bars(ink, name=name)
        bars.setOpts(x=numbers + shift, height=heights[: len(numbers)], width=0.38)
    plot.getAxis("bottom").setTicks([[(number, str(number)) for number in numbers]])
    plot.set_labels("Slowness (less is slower) and correlation", "Feature")
    plot.plotItem.legend.setColumnCount(2)
    plot.reset_view()
    plot.box.setYRange(0, 1.25 * max(heights.max() for heights in indices.values()), padding=0)


class _Scale:
    """Brings wild values to the edge of a plot, and says so in its title."""

    def __init__(self, *series: Floats) -> None:
        lows, highs = zip(*map(usual_range, series), strict=True)
        self.ends = min(lows), max(highs)
        self._wild = 0

    def fit(self, values: Floats) -> Floats:
        low, high = self.ends
        self._wild += int(((values < low) | (values > high)).sum())
        return values.clip(low - 0.05 * (high - low), high + 0.05 * (high - low))

    def title(self, title: str, comparison: Comparison) -> str:
        split = ", first split" if comparison.outcomes[comparison.best].spread else ""
        return title + split + (f" ({self._wild} off the scale)" if self._wild else "")


def _show_time(plot: TimePlot, comparison: Comparison, time: Floats) -> None:
    if legend := plot.plotItem.legend:
        legend.setColumnCount(7)
    plot.set_clock(comparison.plant.clock)
    plot.set_time(time)
    plot.reset_view()


def _first_runs(comparison: Comparison, shown: FigureChoice) -> dict[str, Predictions]:
    return {name: comparison.outcomes[name].runs[0] for name in shown.models}


def _in_units(name: str, comparison: Comparison) -> str:
    return with_unit(name, comparison.plant.unit)


PAGES = {
    "Trend": FigureGroup(
        "Each model's prediction of each lab result.", (Figure(TimePlot, _trend),)
    ),
    "Absolute errors": FigureGroup(
        "How far each model was from each lab result.", (Figure(TimePlot, _absolute_errors),)
    ),
    "Accuracy": FigureGroup(
        "A good model lies along the diagonal. A gap whose interval spans zero could be noise.",
        (Figure(Plot, _against_measured), Figure(Plot, _gaps)),
    ),
    "Errors and band": FigureGroup(
        "Gaussian errors, and bands that hold what they promise, lie along the dashed lines.",
        (Figure(NormalProbabilityPlot, _normal_errors), Figure(Plot, _calibration)),
    ),
    "Clusters": FigureGroup(
        "The operating modes that fuzzy c-means finds, and how Gaussian an input is within one.",
        (Figure(Plot, _clusters), Figure(NormalProbabilityPlot, _similar_set)),
        of_inputs=True,
    ),
    "Slow features": FigureGroup(
        "QSFA on the tags as they stood at each draw, learned from the history.",
        (Figure(TimePlot, _slow_features), Figure(Plot, _feature_indices)),
        of_inputs=True,
    ),
}
