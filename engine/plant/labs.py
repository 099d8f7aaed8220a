"""One quality's lab results while live: from the source, from a lab file and from the form."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import Estimates
from tuyere.engine.core.lab_results import (
    Corrected,
    LabEvent,
    LabResult,
    LabStanding,
    Origin,
    Reinstated,
    Reported,
    Withdrawn,
)
from tuyere.engine.core.record import Labs, held_results
from tuyere.engine.plant.context import ProjectContext
from tuyere.engine.project.config.limits import normal_score
from tuyere.engine.project.store.database import StoreError
from tuyere.engine.project.store.journal import LabJournal
from tuyere.engine.project.store.matching import lab_file_events, source_events
from tuyere.engine.settings import Verdict

RECENT_LABS = 1000  # in memory and in a snapshot: more than anyone scrolls through
_IMPLAUSIBLE = 4.0  # standard deviations of the calibrated band
_NEAR = 0.4  # a slipped decimal point is suggested if mending it comes within this share

_log = logging.getLogger(__name__)


class LiveLabs:
    """Writes results to the `journal`. `recent` are those to show; `standing` are not withdrawn.

    The journal in memory holds the newest results, and all only while older ones are asked for.
    The sensor has been `told` of its events up to that number.
    """

    def __init__(self, context: ProjectContext, name: str) -> None:
        self.name, self._context, self._store = name, context, context.file.quality(name)
        self._unpublished: dict[int, LabStanding | None] = {}  # as each was last published
        self._in_lab_file: list[LabResult] = []
        self.lab_file_due = math.inf  # the draw time of the next result that waits in that file
        self.recent: tuple[LabStanding, ...] = ()
        self.standing = Labs()
        self._held: tuple[Floats | None, Floats] = (None, np.empty(0))
        self.load()

    def load(self, told: int | None = None, whole: bool = False) -> None:
        """Read the journal from the file. By default the sensor knows all of it."""
        self._context.file.commit()
        self.journal = self._store.journal(None if whole else RECENT_LABS, told)
        self.told = self.journal.count if told is None else told
        self._listing_due, self._as_input = -math.inf, (-1, Labs())

    def whole(self, needed_from: float = -math.inf) -> LabJournal:
        """The journal, with every result drawn from a time on."""
        if needed_from < self.journal.since:
            self.load(self.told, whole=True)
        return self.journal

    def holding(self, id: int = 0, drawn: float = math.inf) -> LabJournal:
        """The journal, with the result of this id and those of this draw time."""
        return self.whole(-math.inf if id and id not in self.journal.results else drawn)

    def in_use(self, start: float, end: float) -> Labs:
        """Those drawn in a period that have arrived, and are neither withdrawn nor rejected."""
        now = just_after(self._context.freshness.now)
        return Labs.of(
            [
                (lab.drawn, lab.arrived, lab.value)
                for lab in self.whole(start).by_draw()
                if start <= lab.drawn <= end and lab.arrived <= now
                if not lab.withdrawn and lab.accepted is not False
            ]
        )

    def forget_old(self) -> None:
        """Let go of old results, unless the lab file still lists them. Call it between steps."""
        long = len(self.journal.results) > 2 * RECENT_LABS
        if long and len(self._in_lab_file) < RECENT_LABS and not self._unpublished:
            self.load(self.told)

    def take_untold(self) -> tuple[Labs, list[Verdict]]:
        """The results and verdicts that are new to the sensor."""
        self.told = self.journal.count
        return self.journal.take_untold()

    def held(self, time: Floats) -> Floats:
        """The column that the other qualities get for these rows."""
        if self._held[0] is not time or self._as_input[0] != self.journal.count:
            self._held = time, held_results(self._input_results(), time)
        return self._held[1]

    def _input_results(self) -> Labs:
        """The results as another quality's input, to be held from their arrival.

        Each verdict of the operator's adds the newest value that then stands, so that a withdrawn
        result is not held any longer. One that is corrected or withdrawn before it is due never is.
        """
        if self._as_input[0] != self.journal.count:
            labs, rejected, restated = self.journal.labs, set[int](), []
            due, enters = labs.due, np.ones(len(labs), bool)
            for verdict in self.journal.verdicts:
                assert verdict.at is not None
                enters[(labs.id == verdict.id) & (due > verdict.at)] = verdict.accept
                (rejected.discard if verdict.accept else rejected.add)(verdict.id)
                known = labs[due <= verdict.at]
                standing = known[~np.isin(known.id, list(rejected))]
                if len(standing) and verdict.drawn >= standing.drawn[-1]:
                    restated.append((known.drawn[-1], verdict.at, standing.value[-1]))
            self._as_input = self.journal.count, Labs.join(labs[enters], Labs.of(restated))
        return self._as_input[1]

    def read_lab_file(self, content: list[LabResult] | None) -> None:
        """Keep the lab file's new content for `take`. None forgets it."""
        self._in_lab_file = content or []
        self.lab_file_due = math.inf if content is None else -math.inf

    def take(self, labs: Labs | None, rows: Floats, interval: float) -> None:
        """Journal a source's `labs`, seen with these `rows`, and the lab file's."""
        newest = self._context.freshness.newest
        at = just_after(newest)

        def first_seen(results: list[LabResult]) -> list[LabResult]:
            try:
                self.whole(min((lab.drawn for lab in results), default=math.inf))
            except StoreError:
                _log.exception("%s: old lab results cannot be looked up", self.name)
                results = [lab for lab in results if lab.drawn >= self.journal.since]
            seen = max([at, *rows[:1].tolist()])  # earlier rows were estimated without them
            return [lab if lab.arrived > newest else replace(lab, arrived=seen) for lab in results]

        if labs:
            results = first_seen(results_of(labs, "source"))
            continued = newest if newest in rows[:1] else None
            self.write(source_events(self.journal, results, at, continued))
        first, latest = self._context.first_row, max([self._context.latest_draw, *rows[-1:]])
        if latest >= self.lab_file_due:
            results = first_seen([lab for lab in self._in_lab_file if first <= lab.drawn <= latest])
            self.write(lab_file_events(self.journal, results, at, interval))
            later = (lab.drawn for lab in self._in_lab_file if lab.drawn > latest)
            self.lab_file_due = min(later, default=math.inf)

    def write(self, events: Sequence[LabEvent]) -> None:
        """Journal these events, to be saved with the step."""
        if events:
            for event in events:
                if isinstance(event, Reported | Corrected | Withdrawn | Reinstated):
                    self._unpublished.setdefault(event.id, self.journal.results.get(event.id))
            context = self._context
            self._store.add_lab_events(self.journal, events, context.real_time(), context.author)
            self._listing_due = -math.inf

    def enter(self, text: str, events: Sequence[LabEvent]) -> None:
        """Journal an operator's entry and put it on the disk, or else change nothing."""
        written, unpublished = len(self.journal.events), dict(self._unpublished)
        try:
            with self._context.entry(text, self.name):
                self.write(events)
        except BaseException:
            self.journal = self.journal.taken_back(written)
            self._unpublished = unpublished
            raise

    def typed(self, id: int, value: float, drawn: float) -> LabResult:
        """A result from the form, once checked. It arrives now, and after the newest row."""
        context, freshness = self._context, self._context.freshness
        if not (math.isfinite(value) and math.isfinite(drawn)):
            raise InputError("A lab result needs a number and a draw time.")
        if drawn > context.latest_draw:
            now = context.clock.label(freshness.now)
            wrong = f"is in the future: it is {now} at the plant"
        elif drawn < context.first_row:
            wrong = "is before the sensor's first row"
        else:
            reported = freshness.report_time(context.real_time())
            arrived = max(drawn, reported, just_after(freshness.newest))
            return LabResult(id, float(drawn), float(arrived), float(value), "form")
        raise InputError(f"{context.clock.label(drawn)} {wrong}. Check the draw time.")

    def update_listing(self) -> None:
        """Renew `recent` and `standing`. Results still in the lab, as in a replay, are left out."""
        now = just_after(self._context.freshness.now)
        if now >= self._listing_due:
            held = self.journal.by_draw()[-RECENT_LABS:]
            self.recent = tuple(lab for lab in held if lab.arrived <= now or lab.origin == "form")
            later = (lab.arrived for lab in held if lab.arrived > now)
            self._listing_due = min(later, default=math.inf)
            self.standing = Labs.of(
                [(lab.drawn, lab.arrived, lab.value) for lab in self.recent if not lab.withdrawn]
            )

    def take_unpublished(self, fresh: Estimates | None) -> list[LabResult]:
        """The changed results that are not in `fresh`, once the rows have reached their draw.

        A result that is withdrawn, or moved to another draw time, leaves one with no value.
        """
        changed: list[LabResult] = []
        for lab in [self.journal.results[id] for id in sorted(self._unpublished)]:
            if lab.drawn <= self._context.freshness.newest:
                old = self._unpublished.pop(lab.id)
                if old and not old.withdrawn and (lab.withdrawn or lab.drawn != old.drawn):
                    changed.append(replace(old, value=math.nan))
                on_its_row = fresh is not None and lab.value in fresh.lab[fresh.time == lab.drawn]
                if not (lab.withdrawn or on_its_row):
                    changed.append(lab)
        return changed


def results_of(labs: Labs, origin: Origin) -> list[LabResult]:
    """Each of these results, with no id yet."""
    each = zip(labs.drawn.tolist(), labs.arrived.tolist(), labs.value.tolist(), strict=True)
    return [LabResult(0, *result, origin) for result in each]


def just_after(time: float) -> float:
    """An instant that neither a row at `time`, nor a history that ends there, has known of."""
    return time + 1e-3


def question(value: float, shown: Estimates, known: Floats) -> str | None:
    """What to ask before taking a typed `value`, or None if it is plausible.

    `shown` is the row at the draw time, if there is one; `known` are earlier results.
    """
    if not len(known):
        return None
    if len(shown):
        expected = float(shown.estimate[0])
        doubtful = abs(normal_score(shown, np.array([value]))[0]) > _IMPLAUSIBLE
        usual = f"the sensor expected {shown.lower[0]:.4g} to {shown.upper[0]:.4g}"
    else:
        low, expected, high = np.quantile(known, [0.01, 0.5, 0.99]).tolist()
        doubtful = not low - (high - low) / 2 <= value <= high + (high - low) / 2
        usual = f"results have run from {low:.4g} to {high:.4g}"
    if value < 0 <= known.min():
        return f"{value:g} is negative, and no result has been before. Take it anyway?"
    if not doubtful:
        return None
    slips = [value * 10.0**power for power in (-3, -2, -1, 1, 2, 3)]
    meant = min(slips, key=lambda slip: abs(slip - expected))
    hint = f" Did you mean {meant:g}?" if abs(meant - expected) < _NEAR * abs(expected) else ""
    return f"{value:g} is unusual: {usual}.{hint} Take {value:g} anyway?"
