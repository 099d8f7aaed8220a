"""The sections on how the estimate did, which the sign-off and the monthly check share."""

from collections.abc import Callable, Iterator

import numpy as np

from tuyere.engine.core.estimates import Status
from tuyere.engine.reports import figures
from tuyere.engine.reports.accuracy import LEAST_RESULTS, GroupAccuracy, ScoredResults
from tuyere.engine.reports.control import WEIGHT, ControlCharts
from tuyere.engine.reports.evidence import QualityEvidence, counted, figure, percent
from tuyere.engine.reports.noise import NoisyMean
from tuyere.engine.reports.page import PageFigure, PageHeading, PagePart, PageTable, TableCell
from tuyere.engine.reports.status_time import NO_ESTIMATE, StatusTime
from tuyere.engine.reports.verdict import groups_of

_CLOSE_UP = 60  # lab results: about as many as can be told apart across the page
_MOST_CAUSES = 8
_LARGEST = 5  # misses listed


def against_lab(evidence: QualityEvidence) -> Iterator[PagePart]:
    """The trend, a close-up of its end, and the scatter plots."""
    yield PageHeading("Estimate against lab")
    yield PageFigure([figures.trend(evidence, "The whole period", evidence.period)])
    if len(evidence.results) > 2 * _CLOSE_UP:
        last = float(evidence.results.time[-_CLOSE_UP]), float(evidence.results.time[-1])
        yield PageFigure([figures.trend(evidence, f"The last {_CLOSE_UP} results", last)])
    if evidence.scored:
        yield PageFigure(figures.scatters(evidence.scored))


def errors(evidence: QualityEvidence) -> Iterator[PagePart]:
    """The errors against the baseline, and the band's coverage: in all, by grade and by month."""
    if not (scored := evidence.scored):
        return
    unit = f", in {evidence.plant.unit}" if evidence.plant.unit else ""
    yield PageHeading(
        "Errors and band coverage",
        f"Errors are mean absolute differences from the lab{unit}. The baseline is "
        f"{scored.baseline}. Bias is estimate less lab. Small figures are 95% intervals.",
    )
    groups = {"All results": scored.accuracy()}
    parts = {f"Drawn while {status.label}": scored.rows.status == status for status in Status}
    for name, which in (parts | {"Without the rejected": ~scored.rejected}).items():
        if which.any() and not which.all():
            groups[name] = scored.accuracy(which)
    yield _accuracy_table("Results", groups)
    for kind, names in groups_of(evidence, scored).items():
        yield PageHeading(f"By {kind}", level=3)
        yield _accuracy_table(kind.capitalize(), scored.by_group(names))
    yield PageHeading("Against each way of using the lab results alone", level=3)
    yield _rivals_table(scored)
    yield PageHeading("The largest errors", level=3)
    yield _largest_errors(evidence, scored)


def control(evidence: QualityEvidence) -> Iterator[PagePart]:
    """The control charts and the bias trend."""
    scored, title = evidence.scored, "Control charts and bias trend"
    count = len(scored.rows) if scored else 0
    if not scored or max(count, len(evidence.earlier)) < LEAST_RESULTS:
        yield PageHeading(title, f"It takes {LEAST_RESULTS} results to set control limits.")
        return
    charts = ControlCharts.of(scored.errors, evidence.earlier)
    basis = (
        f"the {charts.reference} results before this period"
        if charts.reference
        else "this period's own results, since there were too few before it"
    )
    yield PageHeading(
        title,
        f"After ASTM D6299 and D3764. The limits lie at three standard deviations of {basis}. The "
        f"moving average gives the newest difference a weight of {WEIGHT}, and shows a drift.",
    )
    for chart in figures.control_charts(evidence, scored.rows.time, charts):
        yield PageFigure([chart])
    yield PageFigure([figures.bias_trend(evidence, scored)])


def status(evidence: QualityEvidence, times: StatusTime, level: int = 2) -> Iterator[PagePart]:
    """The time in each status, and the chief causes of the time that was not Good."""
    if not (total := sum(times.causes.values())):
        return
    span, rows = evidence.plant.clock.span, []
    for name in (*(status.label for status in Status), NO_ESTIMATE):
        causes = [(cause, time) for own, cause, time in times.troubles() if own == name]
        if rest := causes[_MOST_CAUSES:]:
            others = counted(len(rest), "other cause"), sum(time for _, time in rest)
            causes[_MOST_CAUSES:] = [others]
        for place, (cause, time) in enumerate(causes or [("", times.time(name))]):
            whole = f"{name}: {percent(times.time(name) / total)}" if place == 0 else ""
            rows += [[whole, cause, span(time), percent(time / total)]] if time else []
    yield PageHeading("Time in each status", level=level)
    yield PageTable(["Status", "Cause", "Time", "Share"], rows, "ltrr")


def _accuracy_table(heading: str, groups: dict[str, GroupAccuracy]) -> PageTable:
    header = [
        heading,
        "Count",
        "Error",
        "Baseline",
        "Error saved",
        "Finding",
        "Bias",
        "In 95% band",
    ]
    return PageTable(header, [[name, *_cells(own)] for name, own in groups.items()], "trrrrlrr")


def _cells(own: GroupAccuracy) -> list[TableCell]:
    def cell(mean: NoisyMean, text: Callable[[float], str]) -> TableCell:
        known = own.count >= LEAST_RESULTS and np.isfinite(mean.low)
        return text(mean.value), f"{text(mean.low)} to {text(mean.high)}" if known else ""

    return [
        *(f"{own.count:,}", figure(own.error), figure(own.baseline), cell(own.saved, percent)),
        *(own.standing, cell(own.bias, figure), cell(own.coverage, percent)),
    ]


def _rivals_table(scored: ScoredResults) -> PageTable:
    rows = []
    for name, values in {"the estimate": scored.rows.estimate, **scored.rivals}.items():
        size = abs(values - scored.rows.lab)
        sizes = size.mean(), np.median(size), np.mean(size**2) ** 0.5
        label = name.capitalize() + " (the baseline)" * (name == scored.baseline)
        rows.append([label, *(figure(float(each)) for each in sizes)])
    return PageTable(["Method", "Mean error", "Median error", "RMS error"], rows, "trrr")


def _largest_errors(evidence: QualityEvidence, scored: ScoredResults) -> PageTable:
    results, rejected, value = scored.rows, scored.rejected, evidence.value
    rows = [
        [
            *(evidence.plant.clock.label(results.time[at]), f"{results.lab[at]:.7g}"),
            value(results.estimate[at]),
            f"{value(results.lower[at])} to {value(results.upper[at])}",
            Status(results.status[at]).label,
            "Rejected, but counted here" if rejected[at] else "Accepted",
        ]
        for at in np.argsort(-abs(scored.errors), kind="stable")[:_LARGEST]
    ]
    return PageTable(["Drawn", "Lab", "Estimate", "95% band", "Status", "Result"], rows, "lrrrlt")
