"""The sections on a live project's running: alarms, model versions, advice and notes."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from tuyere.engine.project.config.alarms import AlarmEvent, AlarmType
from tuyere.engine.reports.evidence import QualityEvidence, counted, figure
from tuyere.engine.reports.page import PageHeading, PagePart, PageTable, TableCell
from tuyere.engine.reports.particulars import model_words
from tuyere.engine.reports.shown import ShownQuality
from tuyere.engine.reports.verdict import ReportCheck

_MOST_ALARMS, _MOST_ADVICE = 30, 10  # listed one by one


@dataclass(frozen=True)
class AlarmSpell:
    """From the raising of an alarm to its return, which is infinite while it stands."""

    kind: AlarmType
    raised: float
    detail: str
    returned: float = math.inf
    answer: str = ""


def alarm_spells(shown: ShownQuality) -> list[AlarmSpell]:
    """The alarms that stood at any time in the period, oldest first."""
    start, end = shown.news_period
    spells = spells_of(shown.store.events_between(-math.inf, end))
    return [spell for spell in spells if spell.raised >= start or spell.returned > start]


def spells_of(events: Sequence[AlarmEvent]) -> list[AlarmSpell]:
    """A raising ends the spell before it. An answer is to all its kind's unanswered spells."""
    spells: list[AlarmSpell] = []
    standing: dict[AlarmType, int] = {}
    unanswered: dict[AlarmType, list[int]] = {}
    shelved: set[AlarmType] = set()
    for event in events:
        kind = event.kind
        if event.change in ("raised", "returned") and kind in standing:
            place = standing.pop(kind)
            spells[place] = replace(spells[place], returned=event.time)
        if event.change == "raised":
            standing[kind] = len(spells)
            unanswered.setdefault(kind, []).append(len(spells))
            answer = "shelved" if kind in shelved else ""
            spells.append(AlarmSpell(kind, event.time, event.detail, answer=answer))
        elif event.change in ("acknowledged", "shelved"):
            for place in unanswered.pop(kind, []):
                spells[place] = replace(spells[place], answer=event.change)
        if event.change == "shelved":
            shelved.add(kind)
        elif event.change == "unshelved":
            shelved.discard(kind)
    return spells


def alarm_counts(shown: ShownQuality) -> Iterator[PagePart]:
    """How often each alarm came, and how long it stood."""
    spells, (start, end), rows = alarm_spells(shown), shown.period, []
    for kind in AlarmType:
        if own := [spell for spell in spells if spell.kind is kind]:
            stood = sum(max(min(s.returned, end) - max(s.raised, start), 0) for s in own)
            counts = len(own), sum(not s.answer for s in own)
            state = "Standing" if own[-1].returned == math.inf else "Normal"
            rows.append([kind.label, *map(str, counts), shown.plant.clock.span(stood), state])
    yield PageHeading("Alarms", "" if rows else "There were none.")
    if rows:
        header = ["Alarm", "Count", "Not acknowledged", "Stood for", "At the end"]
        yield PageTable(header, rows, "trrrl")


def alarm_check(shown: ShownQuality) -> ReportCheck:
    """Whether the alarms of the period were answered. It does not bear on the estimate's worth."""
    spells = alarm_spells(shown)
    unanswered = sum(not spell.answer for spell in spells)
    finding = f"Of {counted(len(spells), 'alarm')}, {unanswered:,} went unacknowledged."
    return ReportCheck(
        "Were the alarms answered?",
        "Note" if unanswered else "Pass",
        finding if spells else "There were none.",
        "Find out why alarms went unacknowledged. If they ask for no response, change the rules.",
    )


def alarm_list(shown: ShownQuality, spells: Sequence[AlarmSpell]) -> Iterator[PagePart]:
    """Each alarm on a line. Of very many, those that stand and the newest."""
    label, first = shown.plant.clock.label, len(spells) - _MOST_ALARMS
    rows: list[list[TableCell]] = [
        [
            label(spell.raised),
            (spell.kind.label, spell.detail),
            "Still standing" if spell.returned == math.inf else label(spell.returned),
            spell.answer.capitalize() or "Not acknowledged",
        ]
        for place, spell in enumerate(spells)
        if place >= first or spell.returned == math.inf
    ]
    left_out = len(spells) - len(rows)
    about = f"Not listed: {counted(left_out, 'earlier alarm')}." if left_out else ""
    yield PageHeading("Alarms", about if rows else "There were none.", level=3)
    if rows:
        yield PageTable(["Raised", "Alarm", "Returned", "Answer"], rows, "ltll")


def versions(shown: ShownQuality, evidence: QualityEvidence) -> Iterator[PagePart]:
    """The model versions that ran in the period, each with its own errors."""
    found, (start, end), scored = shown.store.versions(), shown.period, evidence.scored
    rows: list[list[TableCell]] = []
    starts = [-math.inf if version.since is None else version.since for version in found]
    for version, since, until in zip(found, starts, [*starts[1:], math.inf], strict=False):
        if since > end or until < start:
            continue
        scores = ["0", "-", "-"]
        if scored and (own := (scored.rows.time > since) & (scored.rows.time <= until)).any():
            result = scored.accuracy(own)
            scores = [f"{result.count:,}", figure(result.error), figure(result.baseline)]
        began = shown.plant.clock.label(since) if since > -math.inf else "Going live"
        model = model_words(version.settings), version.note
        rows.append([str(version.number), began, model, version.author, *scores])
    yield PageHeading("Model versions")
    header = ["Version", "From", "Model", "By", "Results", "Error", "Baseline"]
    yield PageTable(header, rows, "llttrrr")


def advice(shown: ShownQuality, level: int = 2) -> Iterator[PagePart]:
    """The moves that were advised, whether they were made, and what came of them."""
    if not (log := shown.store.advice_log(*shown.period)):
        return
    fates = Counter(
        entry.outcome.followed if entry.outcome else "too early to tell" for entry in log
    )
    about = f"Advice was given {counted(len(log), 'time')}: "
    about += ", ".join(f"{count:,} {fate}" for fate, count in fates.most_common()) + "."
    about += f" These are the last {_MOST_ADVICE}." * (len(log) > _MOST_ADVICE)
    rows = [
        [
            shown.plant.clock.label(entry.time),
            "; ".join(f"{tag} {move:+.3g}" for tag, move in entry.moves.items()),
            entry.outcome.words if entry.outcome else "Too early to tell.",
        ]
        for entry in log[-_MOST_ADVICE:]
    ]
    yield PageHeading("Advised moves", about, level)
    yield PageTable(["Time", "Moves", "Outcome"], rows, "ltt")
