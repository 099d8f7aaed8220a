"""The charts of the sign-off, the monthly check and the shift handover."""

from collections.abc import Sequence

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats
from tuyere.engine.core.estimates import Status
from tuyere.engine.evaluation.metrics import usual_range
from tuyere.engine.evaluation.thinning import gap_length
from tuyere.engine.reports.accuracy import LEAST_RESULTS, ScoredResults
from tuyere.engine.reports.chart import WIDTH, Range, SvgChart
from tuyere.engine.reports.control import ControlCharts
from tuyere.engine.reports.evidence import QualityEvidence
from tuyere.engine.reports.noise import mean_of
from tuyere.engine.reports.period import Period

_HALF = WIDTH // 2, 290  # the size of a chart that stands beside another
_LOW = WIDTH, 150  # the size of each of a stack of control charts
_MOST_STRETCHES = 12  # of the bias trend
_CROWD = 300  # more lab results than this are drawn small, or they would hide the estimate


def trend(
    evidence: QualityEvidence, title: str, period: Period, notes: Sequence[float] = ()
) -> SvgChart:
    """The estimate and its band, the lab results, the limits and the status."""
    rows = evidence.rows[_within(evidence.rows.estimates.time, period)]
    shown, results = rows.estimates, evidence.results[_within(evidence.results.time, period)]
    time, gap = shown.time, gap_length(evidence.rows.estimates.time)
    sound = shown.status != Status.BAD  # a Bad row's band would squash the rest
    drawn = shown.estimate, shown.lower[sound], shown.upper[sound], rows.low, rows.high
    scale = _scale(results.lab, *drawn)
    chart = SvgChart(_titled(title, evidence), period, scale, evidence.plant.clock, (WIDTH, 230))
    chart.band("95% band", time, shown.lower, shown.upper, gap)
    for status in (Status.UNCERTAIN, Status.BAD):
        chart.strip(status.name.lower(), status.label, time, shown.status, status, gap)
    chart.line("estimate", "Estimate", time, shown.estimate, gap)
    chart.line("target", "Target", time, rows.target, gap)
    for limit in (rows.low, rows.high):
        chart.line("limit", "Specification limit", time, limit, gap)
    missed = (results.lab < results.lower) | (results.lab > results.upper)
    chart.points(_dots(len(results)), "Lab result", results.time[~missed], results.lab[~missed])
    chart.points("miss", "Lab result outside the band", results.time[missed], results.lab[missed])
    chart.pins("Note, by number", notes)
    return chart


def scatters(scored: ScoredResults) -> list[SvgChart]:
    """The estimate against the lab, and the baseline against the lab, on the same scales."""
    lab, charts = scored.rows.lab, []
    scale = _scale(lab, scored.rows.estimate)
    for name, values in (
        ("Estimate", scored.rows.estimate),
        ("Baseline", scored.rivals[scored.baseline]),
    ):
        chart = SvgChart(f"{name} (up) against lab (across)", scale, scale, size=_HALF)
        chart.line("target", "Perfect agreement", np.array(scale), np.array(scale))
        chart.points(_dots(len(lab)), "Lab result", lab, values)
        charts.append(chart)
    return charts


def control_charts(
    evidence: QualityEvidence, time: Floats, charts: ControlCharts
) -> list[SvgChart]:
    """The individuals, EWMA and moving range charts."""
    drawn = []
    for title, values, limits in (
        ("Each difference, estimate less lab", charts.differences, (-charts.limit, charts.limit)),
        (
            "Moving average (EWMA) of the differences",
            charts.smoothed,
            (-charts.smoothed_limit, charts.smoothed_limit),
        ),
        ("Change from one difference to the next", charts.ranges, (0.0, charts.range_limit)),
    ):
        scale = _scale(values, np.array(limits))
        chart = SvgChart(
            _titled(title, evidence), evidence.period, scale, evidence.plant.clock, _LOW
        )
        chart.level("target", "", 0.0)
        chart.level("limit", "Control limit", *filter(None, limits))
        chart.line("thin", "", time, values)
        beyond = abs(values) > limits[1]
        chart.points(_dots(len(time)), "Within", time[~beyond], values[~beyond])
        chart.points("miss", "Beyond the limit", time[beyond], values[beyond])
        drawn.append(chart)
    return drawn


def bias_trend(evidence: QualityEvidence, scored: ScoredResults) -> SvgChart:
    """The mean of estimate less lab in consecutive stretches of results, with its interval."""
    count = min(max(len(scored.rows) // LEAST_RESULTS, 1), _MOST_STRETCHES)
    time = np.array([part.mean() for part in np.array_split(scored.rows.time, count)])
    means = [mean_of(part) for part in np.array_split(scored.errors, count)]
    value, low, high = np.array([(mean.value, mean.low, mean.high) for mean in means]).T
    title = _titled(f"Bias over each {len(scored.rows) // count:,} results or so", evidence)
    scale = _scale(value, low, high, np.zeros(1))
    chart = SvgChart(title, evidence.period, scale, evidence.plant.clock, _LOW)
    chart.level("target", "", 0.0)
    chart.intervals("95% interval", time, low, high)
    chart.points("lab", "Mean of estimate less lab", time, value)
    return chart


def _titled(title: str, evidence: QualityEvidence) -> str:
    return f"{title} ({evidence.plant.unit})" if evidence.plant.unit else title


def _dots(count: int) -> str:
    return "lab" if count <= _CROWD else "speck"


def _within(time: Floats, period: Period) -> Bools:
    return (time >= period[0]) & (time <= period[1])


def _scale(*series: Floats) -> Range:
    """A range that holds all but the wild values of each series."""
    ranges = [usual_range(known) for each in series if len(known := each[np.isfinite(each)])]
    lows, highs = zip(*ranges or [(0.0, 1.0)], strict=True)
    return min(lows), max(highs)
