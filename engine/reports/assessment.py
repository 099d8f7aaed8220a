"""The sign-off and the monthly check: a verdict on each quality, and the evidence for it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.progress import Progress
from tuyere.engine.reports import particulars, performance, verdict
from tuyere.engine.reports.evidence import QualityEvidence
from tuyere.engine.reports.page import (
    PageHeading,
    PageList,
    PagePart,
    PageSignatures,
    PageTable,
    PageVerdict,
    render,
)
from tuyere.engine.reports.period import period_words
from tuyere.engine.reports.request import KINDS, Report
from tuyere.engine.reports.status_time import StatusTime

_TONES = {verdict.GOOD: "good", verdict.CARE: "care", verdict.NOT_GOOD: "bad", verdict.TOO_FEW: ""}
_SIGNATURES = {
    "sign-off": PageSignatures(
        ["Prepared by", "Process engineer", "Approved by"],
        ["Approved for use", "Approved with conditions", "Not approved"],
    ),
    "monthly": PageSignatures(["Checked by"]),
}


@dataclass(frozen=True)
class QualityChapter:
    """All that a report says of one quality. The `headline` sums it up."""

    name: str
    headline: str
    opening: Sequence[PagePart]
    details: Sequence[PagePart] = ()


def assess(
    kind: str,
    evidence: QualityEvidence,
    source: Mapping[str, str],
    more: Sequence[PagePart],
    more_checks: Sequence[verdict.ReportCheck] = (),
) -> QualityChapter:
    """`source` says where the data came from, and `more` are further sections."""
    times, monthly, clock = StatusTime.of(evidence), kind == "monthly", evidence.plant.clock
    checks = verdict.checks_of(evidence, times, charted=monthly) + list(more_checks)
    headline, deciding = verdict.verdict_of(checks)
    steps = [check.remedy for check in checks if check.outcome != "Pass"]
    if evidence.plant.delay_assumed:
        steps.append("Give the true lab delay. It was assumed, and every figure here rests on it.")
    rows = [
        [
            check.question,
            "Pass" if check.outcome == "Pass" else check.outcome.upper(),
            check.finding,
        ]
        for check in checks
    ]
    usual = "Nothing needs mending. Check again in a month."
    opening: list[PagePart] = [
        f"Period: {period_words(evidence.period, clock)}"
        + (f" ({clock.zone})." if clock.zone else "."),
        PageVerdict(headline, " ".join(check.finding for check in deciding), _TONES[headline]),
        PageTable(["Check", "Outcome", "Finding"], rows, "llt"),
        PageHeading("What to do next"),
        PageList(steps) if steps else usual if monthly else "Go live, and check it each month.",
    ]
    details = [
        *performance.against_lab(evidence),
        *performance.errors(evidence),
        *(performance.control(evidence) if monthly else ()),
        *performance.status(evidence, times),
        *more,
        *particulars.data(evidence, source),
    ]
    return QualityChapter(evidence.plant.target, headline, opening, details)


def report_on(
    kind: str,
    project: str,
    qualities: Sequence[str],
    chapter: Callable[[str, Progress], QualityChapter],
    progress: Progress,
) -> Report:
    """A quality that cannot be reported on says why, unless that holds for all of them."""
    chapters, faults = [], []
    for done, name in enumerate(qualities):
        try:
            chapters.append(chapter(name, part_of(progress, done, len(qualities))))
        except InputError as error:
            box = PageVerdict("No estimates", str(error), "bad")
            chapters.append(QualityChapter(name, box.headline, [box]))
            faults.append(error)
    if len(faults) == len(qualities):
        raise faults[0]
    return _one_page(kind, project, chapters)


def part_of(progress: Progress, done: int, count: int) -> Progress:
    """The progress of one of `count` equal jobs, after `done` others."""
    return lambda share, doing: progress((done + share) / count, doing)


def _one_page(kind: str, project: str, chapters: Sequence[QualityChapter]) -> Report:
    """The chapters as one page. With several, it opens on their headlines."""
    parts: list[PagePart] = []
    several = len(chapters) > 1
    if several:
        headlines = [[chapter.name, chapter.headline] for chapter in chapters]
        parts.append(PageTable(["Quality", "In short"], headlines, "tt"))
    for place, chapter in enumerate(chapters):
        fresh = place > 0 and kind != "shift"
        parts += [PageHeading(chapter.name, level=1, new_page=fresh)] * several
        parts += chapter.opening
        if kind in _SIGNATURES and chapter.details:
            parts.append(_SIGNATURES[kind])
        parts += chapter.details
    if kind != "shift":
        parts += particulars.method()
    title = KINDS[kind] if several else f"{KINDS[kind]}: {chapters[0].name}"
    summary = "\n".join(f"{chapter.name}: {chapter.headline}" for chapter in chapters)
    usable = all(chapter.headline in (verdict.GOOD, verdict.CARE) for chapter in chapters)
    return Report(render(title, project, parts), summary, usable)
