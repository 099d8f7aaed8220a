"""Whether an estimate is good enough to use: the checks, the verdict, and what to do next."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tuyere.engine.core.arrays import Texts
from tuyere.engine.core.estimates import Status
from tuyere.engine.evaluation.metrics import BAND
from tuyere.engine.reports.accuracy import LEAST_RESULTS, GroupAccuracy, ScoredResults
from tuyere.engine.reports.control import ControlCharts
from tuyere.engine.reports.evidence import QualityEvidence, counted, figure, percent
from tuyere.engine.reports.noise import mean_of, share_of
from tuyere.engine.reports.period import months
from tuyere.engine.reports.status_time import StatusTime

GOOD, CARE = "Good enough to use", "Use with care"
NOT_GOOD, TOO_FEW = "Not good enough to use", "Too few results to say"

LEAST_GAIN = 0.025  # of the baseline's error: a luckier smoother saves that much with no tag
SMALL_GAIN = 0.05  # a smaller saving is hardly felt in the control room
PROMISING_GAIN = 0.10  # an unproven saving of this size is worth waiting for more results
BAND_CARE, BAND_FAILS = 0.92, 0.85  # the band then misses 1.6 and 3 times as often as it says
GOOD_CARE, GOOD_FAILS = 0.8, 0.5  # shares of the running time with the status Good
BIAS_CARE = 1 / 3  # of the mean error: a smaller bias adds under 4% to it
SIGNALS = 0.02  # of results: more control signals than usual by this share ask for care
MOST_UNSCORED = 0.1  # with more results unscored, the scored ones may not speak for the period

Outcome = Literal["Pass", "Care", "Fail", "Open", "Note"]
"""`Open` is undecided. A `Note` asks for action, but leaves the verdict as it is."""


@dataclass(frozen=True)
class ReportCheck:
    """A question, its answer in words, and the `remedy` unless it passed."""

    question: str
    outcome: Outcome
    finding: str
    remedy: str


def checks_of(evidence: QualityEvidence, times: StatusTime, charted: bool) -> list[ReportCheck]:
    """If `charted`, also the control charts and the change from before the period."""
    scored = evidence.scored
    checks = [_enough(evidence)]
    if scored and len(scored.rows) >= LEAST_RESULTS:
        whole = scored.accuracy()
        checks += [_gain(evidence, scored, whole), _band(scored, whole), _bias(evidence, whole)]
        checks += _groups(evidence, scored)
        if charted:
            checks.append(_control(ControlCharts.of(scored.errors, evidence.earlier)))
            checks += _change(evidence, scored)
    return [*checks, *_availability(times)]


def verdict_of(checks: list[ReportCheck]) -> tuple[str, list[ReportCheck]]:
    """The verdict, and the checks that decide it. `checks` are in the order of `checks_of`."""
    if checks[0].outcome == "Open":
        return TOO_FEW, checks[:1]
    gain, band = checks[1:3]
    for outcome, verdict in (("Fail", NOT_GOOD), ("Open", TOO_FEW), ("Care", CARE)):
        if deciding := [check for check in checks if check.outcome == outcome]:
            return verdict, list(dict.fromkeys([gain, *deciding]))
    return GOOD, [gain, band]


def groups_of(evidence: QualityEvidence, scored: ScoredResults) -> dict[str, Texts]:
    """Each result's grade and month, where the record has them."""
    groups, time, clock = {}, scored.rows.time, evidence.plant.clock
    if (grades := evidence.grades_at(time)).any():
        groups["grade"] = np.where(grades == "", "(none)", grades)
    if clock.stamped:
        groups["month"] = np.array(months(time, clock), dtype=object)
    return groups


def _enough(evidence: QualityEvidence) -> ReportCheck:
    question, unscored = "Are there enough results?", evidence.unscored
    count = len(evidence.results) - unscored
    finding = f"{counted(count, 'lab result')} could be compared with an estimate made without it."
    if unscored:
        finding += f" {unscored:,} more had no estimate at the draw."
    if count < LEAST_RESULTS:
        finding += f" A verdict takes at least {LEAST_RESULTS}."
        return ReportCheck(question, "Open", finding, "Take a longer period, or sample more often.")
    outcome: Outcome = "Care" if unscored > MOST_UNSCORED * len(evidence.results) else "Pass"
    return ReportCheck(question, outcome, finding, "Find out why samples had no estimate.")


def _gain(evidence: QualityEvidence, scored: ScoredResults, whole: GroupAccuracy) -> ReportCheck:
    saved = whole.saved
    finding = (
        f"The mean error is {evidence.amount(whole.error)}, against "
        f"{evidence.amount(whole.baseline)} by {scored.baseline}"
    )
    if np.isfinite(saved.value):
        finding += f": {percent(abs(saved.value))} {'less' if saved.value >= 0 else 'more'}"
        finding += ", which is more than noise" if saved.real else ", which could be noise"
    outcome: Outcome = "Fail"
    remedy = (
        "Go by the lab results. Check the lab delay and the draw times, and look for tags that "
        "move before the quality does."
    )
    if whole.standing == "better" and saved.value < LEAST_GAIN:
        finding += ", but too little to matter"
    elif whole.standing == "better":
        outcome = "Pass" if saved.value >= SMALL_GAIN else "Care"
        finding += "" if outcome == "Pass" else ", but a small gain"
        remedy = "Expect little more than the lab results tell. Look for better tags."
    elif saved.value >= PROMISING_GAIN:
        outcome, remedy = "Open", "Judge it again on more results: the gain is not yet proven."
    if (rejected := scored.rejected).any() and not rejected.all():
        kept = scored.accuracy(~rejected)
        finding += (
            f". Without {counted(int(rejected.sum()), 'rejected result')} the two are "
            f"{figure(kept.error)} and {figure(kept.baseline)}"
        )
    return ReportCheck("Is it better than the lab results alone?", outcome, f"{finding}.", remedy)


def _band(scored: ScoredResults, whole: GroupAccuracy) -> ReportCheck:
    """The band is judged on all results, and on those drawn while Good. The worse counts."""
    good = scored.rows.status == Status.GOOD
    shares = [whole.coverage]
    finding = f"The 95% band held {percent(whole.coverage.value)} of the results"
    if LEAST_RESULTS <= good.sum() < len(good):
        shares.append(share_of(scored.inside[good]))
        finding += f", and {percent(shares[1].value)} of those drawn while the status was Good"
    proven = min((share.value for share in shares if share.high < BAND), default=1.0)
    outcome: Outcome = "Fail" if proven < BAND_FAILS else "Care" if proven < BAND_CARE else "Pass"
    if outcome == "Pass" and min(share.value for share in shares) < BAND_CARE:
        outcome = "Care" if min(share.value for share in shares) < BAND_FAILS else "Pass"
        finding += "; the shortfall could be noise"
    remedy = "Do not rely on the band or the chance of being off specification. Study the misses."
    return ReportCheck("Does the band hold?", outcome, f"{finding}.", remedy)


def _bias(evidence: QualityEvidence, whole: GroupAccuracy) -> ReportCheck:
    bias = whole.bias
    finding = (
        f"On average it reads {evidence.amount(abs(bias.value))} "
        f"{'above' if bias.value > 0 else 'below'} the lab, which "
        f"{'is more than' if bias.real else 'could be'} noise."
    )
    matters = bias.real and abs(bias.value) > BIAS_CARE * whole.error
    remedy = "Have the main instruments and the lab's method checked for drift."
    return ReportCheck("Is it free of bias?", "Care" if matters else "Pass", finding, remedy)


def _groups(evidence: QualityEvidence, scored: ScoredResults) -> Iterator[ReportCheck]:
    for kind, groups in groups_of(evidence, scored).items():
        found = scored.by_group(groups)
        judged = [each for each in found.values() if each.count >= LEAST_RESULTS]
        if len(found) < 2 or not judged:
            continue
        worse = ", ".join(name for name, each in found.items() if each.standing == "worse")
        better = sum(each.standing == "better" for each in judged)
        finding = (
            f"Beyond noise, it is worse than the lab results alone in {kind} {worse}."
            if worse
            else f"Beyond noise, it is better than the lab results alone in {better} of "
            f"{counted(len(judged), kind)} with enough results, and worse in none."
        )
        remedy = f"Find out what was different in {kind} {worse}."
        yield ReportCheck(
            f"Does any {kind} fall short?", "Care" if worse else "Pass", finding, remedy
        )


def _control(charts: ControlCharts) -> ReportCheck:
    finding = (
        f"Of {len(charts.differences):,} differences from the lab, {charts.outside.sum():,} lay "
        f"beyond the control limits, and their moving average did so {charts.drifted.sum():,} times"
    )
    many = share_of(charts.outside | charts.drifted).low > charts.usual_outside + SIGNALS
    finding += ", and still does." if charts.drifted[-1] else "."
    finding += " That is too often for chance." if many else ""
    outcome: Outcome = "Care" if many or charts.drifted[-1] else "Pass"
    remedy = "Look for what changed at the crosses on the control charts: grade, feed, tags or lab."
    return ReportCheck("Are the differences in control?", outcome, finding, remedy)


def _change(evidence: QualityEvidence, scored: ScoredResults) -> Iterator[ReportCheck]:
    if len(evidence.earlier) < LEAST_RESULTS:
        return
    now, before = mean_of(abs(scored.errors)), mean_of(abs(evidence.earlier))
    grown = now.value - before.value > math.hypot(now.high - now.value, before.high - before.value)
    finding = (
        f"The mean error was {evidence.amount(before.value)} on the {len(evidence.earlier)} "
        f"results before, and is now {evidence.amount(now.value)}"
    )
    finding += ": a rise that is more than noise." if grown else ": no rise beyond noise."
    remedy = "Find out why the error has grown. If the plant has changed, review the inputs."
    yield ReportCheck("Is it as accurate as before?", "Note" if grown else "Pass", finding, remedy)


def _availability(times: StatusTime) -> Iterator[ReportCheck]:
    if np.isnan(share := times.good_share):
        return
    finding = f"The status was Good for {percent(share)} of the time, shutdowns apart."
    outcome: Outcome = "Fail" if share < GOOD_FAILS else "Care" if share < GOOD_CARE else "Pass"
    causes = ". ".join(cause for _, cause, _ in times.troubles(running=True)[:3])
    remedy = f"Mend what most often keeps the status from Good. {causes}."
    yield ReportCheck("Is it Good most of the time?", outcome, finding, remedy)
