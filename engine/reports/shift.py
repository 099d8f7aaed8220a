"""The shift handover: the trend, results, alarms and notes of the last shift."""

import math
from collections.abc import Iterator, Sequence

from tuyere.engine.core.estimates import Status
from tuyere.engine.core.lab_results import LabStanding
from tuyere.engine.reports import figures, operations, performance
from tuyere.engine.reports.assessment import QualityChapter
from tuyere.engine.reports.evidence import QualityEvidence, counted
from tuyere.engine.reports.operations import AlarmSpell
from tuyere.engine.reports.page import PageFigure, PageHeading, PagePart, PageTable, PageVerdict
from tuyere.engine.reports.period import period_words
from tuyere.engine.reports.shown import ShownQuality
from tuyere.engine.reports.status_time import StatusTime

_MOST_RESULTS = 100  # listed one by one


def handover(shown: ShownQuality, evidence: QualityEvidence) -> QualityChapter:
    """One quality's part."""
    clock, name = shown.plant.clock, shown.plant.target
    notes = [note for note in shown.file.notes(*shown.news_period) if note.quality in ("", name)]
    spells = operations.alarm_spells(shown)
    state = _state(evidence, spells)
    parts: list[PagePart] = [
        f"Shift: {period_words(shown.period, clock)}"
        + (f" ({clock.zone})." if clock.zone else "."),
        state,
        PageFigure([figures.trend(evidence, name, shown.period, [note.time for note in notes])]),
        PageHeading("Notes", "" if notes else "There were none.", level=3),
    ]
    if notes:
        rows = [
            [str(number), clock.label(note.time), note.author, note.text]
            for number, note in enumerate(notes, 1)
        ]
        parts.append(PageTable(["No.", "Time", "By", "Note"], rows, "lllt"))
    parts += operations.alarm_list(shown, spells)
    parts += _results(shown, evidence)
    parts += operations.advice(shown, level=3)
    parts += performance.status(evidence, StatusTime.of(evidence), level=3)
    return QualityChapter(name, state.headline, parts)


def _state(evidence: QualityEvidence, spells: Sequence[AlarmSpell]) -> PageVerdict:
    """How things stand at the end of the shift."""
    rows, value, label = evidence.rows.estimates, evidence.value, evidence.plant.clock.label
    standing = [spell for spell in spells if spell.returned == math.inf]
    words = [f"{spell.kind.label}: {spell.kind.response}" for spell in standing]
    alarms = f"{counted(len(standing), 'alarm')} standing" if standing else "no alarm standing"
    if unanswered := sum(not spell.answer for spell in spells):
        alarms += f", {unanswered} not acknowledged"
    if not len(rows) or evidence.period[1] - rows.time[-1] > evidence.holds_for:
        return PageVerdict(f"No estimate at the end; {alarms}", " ".join(words), "bad")
    status = Status(rows.status[-1])
    estimate = f"{value(rows.estimate[-1])} {evidence.plant.unit}".strip()
    band = f"The 95% band was {value(rows.lower[-1])} to {value(rows.upper[-1])}."
    reason = [f"{rows.reason[-1].rstrip('.')}."] if rows.reason[-1] else []
    tone = (
        "bad" if standing or status is Status.BAD else "good" if status is Status.GOOD else "care"
    )
    headline = f"{estimate} at {label(rows.time[-1])}, {status.label}; {alarms}"
    return PageVerdict(headline, " ".join([band, *reason, *words]), tone)


def _results(shown: ShownQuality, evidence: QualityEvidence) -> Iterator[PagePart]:
    """Those drawn in the shift or reported in it, or else the last one before it."""
    (start, end), label, value = shown.news_period, shown.plant.clock.label, evidence.value
    drawn = [lab for lab in shown.labs if lab.drawn <= end]
    labs = [lab for lab in drawn if lab.drawn >= start or start <= lab.arrived <= end]
    about = f"The newest {_MOST_RESULTS} of {len(labs):,}." if len(labs) > _MOST_RESULTS else ""
    if not labs:
        labs = [lab for lab in drawn if not lab.withdrawn][-1:]
        about = "There were none. This is the last one before the shift."
    yield PageHeading("Lab results", about, level=3)
    labs = labs[-_MOST_RESULTS:]
    then = shown.at_draws(labs)
    rows = [
        [
            *(label(lab.drawn), f"{lab.qualifier}{lab.value:.7g}", value(estimate)),
            f"{value(lower)} to {value(upper)}" if math.isfinite(estimate) else "-",
            _remarks(lab, lower, upper, shown),
        ]
        for lab, estimate, lower, upper in zip(
            labs, then.estimate, then.lower, then.upper, strict=True
        )
    ]
    yield PageTable(["Drawn", "Result", "Estimate then", "95% band", "Remarks"], rows, "lrrrt")


def _remarks(lab: LabStanding, lower: float, upper: float, shown: ShownQuality) -> str:
    if lab.withdrawn:
        return "Withdrawn"
    remarks = [
        shown.limits_at(lab.drawn).breach(lab.value),
        "outside the band" if lab.value < lower or lab.value > upper else "",
        f"not used ({lab.reason or 'rejected'})" if lab.accepted is False else "",
        "" if lab.corrected_from is None else f"corrected from {lab.corrected_from:.7g}",
    ]
    words = "; ".join(filter(None, remarks))
    return words[:1].upper() + words[1:]
