"""The sections on what the estimate rests on: data, exclusions, inputs and the method."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from tuyere.engine.conditions import bounds_words, running_words
from tuyere.engine.core import delays
from tuyere.engine.core.clock import Clock
from tuyere.engine.core.estimates import TagFit
from tuyere.engine.core.progress import Progress
from tuyere.engine.core.record import Record
from tuyere.engine.evaluation.scores import delay_words
from tuyere.engine.models.registry import MODELS
from tuyere.engine.reports import verdict
from tuyere.engine.reports.accuracy import LEAST_RESULTS
from tuyere.engine.reports.evidence import QualityEvidence, counted, percent, some_of
from tuyere.engine.reports.page import PageFacts, PageHeading, PagePart, PageTable, TableCell
from tuyere.engine.reports.period import period_words
from tuyere.engine.sensor.gains.estimate import estimate_gains
from tuyere.engine.sensor.gains.results import GAIN_CAUTION, GAIN_COLUMNS, gain_rows
from tuyere.engine.settings import Settings, TagRule

_MOST_TAGS = 15  # with a line each, before those with no known effect are only named
_NO_EFFECT, _NOT_KNOWN = "Others, with no effect found", "Others, whose gain is not known"


def data(evidence: QualityEvidence, source: Mapping[str, str]) -> Iterator[PagePart]:
    """What was learned from, what was scored, and all that was left out. `source` comes first."""
    plant, settings, label = evidence.plant, evidence.settings, evidence.plant.clock.label
    periods = [period_words(period, plant.clock) for period in settings.excluded]
    withdrawn = [f"{lab.value:.7g} drawn {label(lab.drawn)}" for lab in evidence.withdrawn]
    overruled = [
        f"{own.value:.7g} drawn {label(own.drawn)} {'accepted' if own.accept else 'rejected'}"
        for own in settings.verdicts
    ]
    yield PageHeading(
        "Data and exclusions",
        "What is excluded or rejected is not learned from. Its results still count in the errors.",
    )
    facts = {
        "Quality": f"{plant.target}{f' in {plant.unit}' * bool(plant.unit)}; {delay_words(plant)}",
        "History": f"{counted(evidence.learned, 'lab result')}, to {label(evidence.history_end)}",
        "Judged on": f"{counted(len(evidence.results), 'later lab result')} and "
        f"{counted(len(evidence.rows), 'row')}, {period_words(evidence.period, plant.clock)}",
        "Model": model_words(settings),
        "Bounds": bounds_words(settings.bounds),
        "Plant runs while": running_words(settings.running) if settings.running else "",
        "Excluded periods": some_of(periods) or "None",
        "Tags set by hand": "; ".join(_rule_words(rule, evidence) for rule in settings.rules),
        "Results set by hand": some_of(overruled),
        "Rejected results": _rejections(evidence) or "None",
        "Withdrawn, so not counted": some_of(withdrawn),
    }
    yield PageFacts({**source, **facts})


def model_words(settings: Settings) -> str:
    """The model, with the engines' settings where they are not the defaults."""
    usual, words = Settings(), [MODELS[settings.model].label]
    if (settings.clusters, settings.components) != (usual.clusters, usual.components):
        words.append("p {} to {}, d {} to {}".format(*settings.clusters, *settings.components))
    if settings.features:
        words.append(counted(settings.features, "slow feature"))
    return ", ".join(words)


def inputs(
    record: Record, settings: Settings, fits: Sequence[TagFit], progress: Progress
) -> Iterator[PagePart]:
    """Each tag's gain and delay, and its weight and delay in the sensor if `fits` tell them."""
    plant, by_name = record.plant, {fit.name: fit for fit in fits}
    about = {
        tag.name: "; ".join(filter(None, (tag.description, tag.formula))) for tag in plant.tags
    }
    gains = sorted(
        estimate_gains(record, settings, progress).gains,
        key=lambda gain: (not gain.acts, -by_name[gain.name].weight if gain.name in by_name else 0),
    )
    rows: list[list[TableCell]] = []
    others: dict[str, list[str]] = {_NO_EFFECT: [], _NOT_KNOWN: []}
    for gain, (name, *cells) in zip(gains, gain_rows(gains, plant), strict=True):
        if gain.acts or len(rows) < _MOST_TAGS or about[gain.name]:
            in_sensor = [_fit_cell(by_name.get(gain.name), plant.clock)] if fits else []
            rows.append([(name, about[gain.name]), *in_sensor, *cells])
        else:
            others[_NO_EFFECT if gain.known else _NOT_KNOWN].append(gain.name)
    weight = (
        " Weight is the tag's share of the relevance in the sensor; below it is the delay there."
    )
    yield PageHeading("Inputs, gains and delays", GAIN_CAUTION + weight * bool(fits))
    header = [GAIN_COLUMNS[0], *["Weight"] * bool(fits), *GAIN_COLUMNS[1:]]
    yield PageTable(header, rows, f"t{'r' * (len(header) - 2)}t")
    yield PageFacts({kind: some_of(names) for kind, names in others.items()})


def method() -> Iterator[PagePart]:
    """How the figures and the verdict come about."""
    yield PageHeading("How this was judged")
    yield PageFacts(
        {
            "Unseen results": "Each lab result is compared with the estimate at the time of its "
            "draw, which used only what had arrived by then. Settings that were chosen by trying "
            "them on these same results make the errors look smaller than they will be.",
            "Baseline": "Whichever did best here of the last result as reported, the last accepted "
            "result, and two moving averages of the accepted results: one tuned on the history, "
            "and one tuned anew after each result. None of them uses a tag.",
            "Noise": "Successive errors are alike, so intervals and tests use the means of blocks "
            "of time. A difference is more than noise if its 95% interval leaves out zero. The "
            "intervals by grade and month are widened for their number.",
            verdict.NOT_GOOD: "It is not proven better than the baseline, or saves under "
            f"{verdict.LEAST_GAIN:.1%} of its error; or the band holds under "
            f"{percent(verdict.BAND_FAILS)}, beyond noise; or the status is Good for under "
            f"{percent(verdict.GOOD_FAILS)} of the time.",
            verdict.TOO_FEW: f"There are fewer than {LEAST_RESULTS}; or it saves "
            f"{percent(verdict.PROMISING_GAIN)} of the error or more, but that could be noise.",
            verdict.CARE: f"It saves under {percent(verdict.SMALL_GAIN)} of the error; or the band "
            f"holds under {percent(verdict.BAND_CARE)}; or the status is Good for under "
            f"{percent(verdict.GOOD_CARE)} of the time; or another check asks for care.",
        }
    )


def _fit_cell(fit: TagFit | None, clock: Clock) -> TableCell:
    if not (fit and fit.weight):
        return "not used"
    return percent(fit.weight), delays.delay_words(fit.delay, fit.paced_by, clock)


def _rule_words(rule: TagRule, evidence: QualityEvidence) -> str:
    words = ["excluded"] * rule.excluded
    words += [] if rule.delay is None else [f"delay {evidence.plant.clock.span(rule.delay)}"]
    words += [] if rule.weight is None else [f"weight {percent(rule.weight)}"]
    words += [f"delay paced by {rule.paced_by}"] * bool(rule.paced_by)
    words += [f"known to {'raise' if rule.sign > 0 else 'lower'} the quality"] * bool(rule.sign)
    words += [] if rule.gain is None else [f"gain {rule.gain:g} from a step test"]
    return f"{rule.name}: {', '.join(words)}"


def _rejections(evidence: QualityEvidence) -> str:
    drawn = set(zip(evidence.results.time.tolist(), evidence.results.lab.tolist(), strict=True))
    rejected = evidence.results.rejected()
    reasons = Counter(review.reason for review in rejected if (review.drawn, review.value) in drawn)
    return "; ".join(f"{why or 'Rejected'} ({count:,})" for why, count in reasons.most_common())
