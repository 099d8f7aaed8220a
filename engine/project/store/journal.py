"""The append-only journal of a live sensor's lab results, and what the sensor is told of it."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import LabReview
from tuyere.engine.core.lab_results import (
    Corrected,
    LabEvent,
    LabResult,
    LabStanding,
    Overruled,
    Reinstated,
    Reported,
    Screened,
    Withdrawn,
    standing_after,
)
from tuyere.engine.core.record import Labs
from tuyere.engine.settings import Verdict


class LabJournal:
    """One quality's lab `events` in the order written, and the standing of its `results` by id.

    The file numbers the events from 1, up to `count`. To the sensor a correction is a rejection and
    a new result. So `labs` holds every version of every result, with the number of its event as
    its id, and `verdicts` say which are used. All results drawn from `since` on are here.
    """

    def __init__(self, events: Iterable[LabEvent] = ()) -> None:
        self.events: list[LabEvent] = []
        self.results: dict[int, LabStanding] = {}
        self.verdicts: list[Verdict] = []
        self.since, self.count, self.next_id = -math.inf, 0, 1
        self._numbers: list[int] = []
        self._versions: list[tuple[float, float, float, int]] = []
        self._version_of: dict[int, int] = {}
        self._result_of: dict[int, int] = {}
        self._ever_drawn_at: dict[float, set[int]] = defaultdict(set)
        self._told = (0, 0)
        for event in events:
            self.append(event)
        self.take_untold()

    @staticmethod
    def part(
        events: Mapping[int, LabEvent], since: float, count: int, next_id: int, told: int
    ) -> "LabJournal":
        """From some results' `events` by number. The sensor knows those up to number `told`."""
        journal = LabJournal()
        for number, event in events.items():
            journal.count = number - 1
            journal.append(event)
            if number <= told:
                journal._told = (len(journal._versions), len(journal.verdicts))
        journal.since, journal.count, journal.next_id = since, count, next_id
        return journal

    def taken_back(self, length: int) -> "LabJournal":
        """As it was when it held `length` events, before some that could not be saved."""
        kept = dict(zip(self._numbers[:length], self.events, strict=False))
        count = self.count - len(self.events[length:])
        unused = sum(isinstance(event, Reported) for event in self.events[length:])
        journal = LabJournal.part(kept, self.since, count, self.next_id - unused, 0)
        journal._told = self._told
        return journal

    @property
    def labs(self) -> Labs:
        return Labs.join(Labs.of(self._versions))

    def append(self, event: LabEvent) -> LabStanding:
        """Write one event, and give its result's new standing."""
        self.count += 1
        before = self.results.get(event.id)
        if event.at is not None and before is not None:
            verdict = Verdict(
                before.drawn, before.value, False, event.at, self._version_of[event.id]
            )
            if isinstance(event, Corrected | Withdrawn) and not before.withdrawn:
                self.verdicts.append(verdict)
            elif isinstance(event, Reinstated | Overruled):
                accept = isinstance(event, Reinstated) or event.accept
                self.verdicts.append(replace(verdict, accept=accept))
        if isinstance(event, Reported | Corrected):
            self._add_version(event.result)
        self.events.append(event)
        self._numbers.append(self.count)
        self.results[event.id] = standing_after(before, event)
        return self.results[event.id]

    def take_untold(self) -> tuple[Labs, list[Verdict]]:
        """What the sensor must be told of the events since the last call."""
        (versions, verdicts), self._told = self._told, (len(self._versions), len(self.verdicts))
        return Labs.join(Labs.of(self._versions[versions:])), self.verdicts[verdicts:]

    def result(self, id: int) -> LabStanding:
        if id not in self.results:
            raise InputError(f"There is no lab result number {id}.")
        return self.results[id]

    def screened(self, review: LabReview, estimate: float | None) -> list[LabEvent]:
        """The event for the sensor's review, or none if that is of a version since corrected."""
        id = self._result_of.get(review.id, 0)
        if self._version_of.get(id) != review.id:
            return []
        return [Screened(id, float(review.at), bool(review.accepted), review.reason, estimate)]

    def ever_drawn_at(self, times: Iterable[float]) -> list[LabStanding]:
        """The results that have or once had one of these draw times, oldest first."""
        ids = {id for time in times for id in self._ever_drawn_at.get(time, ())}
        return [self.results[id] for id in sorted(ids)]

    def by_draw(self) -> list[LabStanding]:
        """All results, withdrawn ones too, in order of drawing."""
        return sorted(self.results.values(), key=lambda lab: lab.drawn)

    def _add_version(self, result: LabResult) -> None:
        self._versions.append((result.drawn, result.arrived, result.value, self.count))
        self._version_of[result.id], self._result_of[self.count] = self.count, result.id
        self._ever_drawn_at[result.drawn].add(result.id)
        self.next_id = max(self.next_id, result.id + 1)


def opening_events(results: Sequence[LabResult], verdicts: Sequence[Verdict]) -> list[LabEvent]:
    """The events of results that the sensor has from the start, and of the settings' verdicts.

    A result with the id of an earlier one corrects it.
    """
    events: list[LabEvent] = []
    newest: dict[int, LabResult] = {}
    for result in results:
        events.append((Corrected if result.id in newest else Reported)(result.id, None, result))
        newest[result.id] = result
    ruled = {(verdict.drawn, verdict.value): verdict.accept for verdict in verdicts}
    for result in newest.values():
        if (accept := ruled.get((result.drawn, result.value))) is not None:
            events.append(Overruled(result.id, None, accept))
    return events


def typed_events(
    journal: LabJournal, typed: LabResult, at: float, repeat: bool
) -> Sequence[LabEvent]:
    """What a result from the form amounts to. It has the id of the result that it corrects, or 0.

    Unless it is a `repeat`, it also takes the place of a result with the same draw time.
    """
    twin = None if repeat else twin_of(journal, typed)
    if typed.id:
        old = journal.result(typed.id)
        if (old.drawn, old.value) == (typed.drawn, typed.value):
            return []
        replaced = [Withdrawn(twin.id, at)] if twin and not twin.withdrawn else []
        return [*replaced, Corrected(old.id, at, typed)]
    if twin is None:
        return [Reported(journal.next_id, at, replace(typed, id=journal.next_id))]
    if twin.value != typed.value:
        return [Corrected(twin.id, at, replace(typed, id=twin.id))]
    return [Reinstated(twin.id, at)] if twin.withdrawn else []


def twin_of(journal: LabJournal, typed: LabResult) -> LabStanding | None:
    """The other result of the same draw time that a typed one would take the place of."""
    if typed.id and journal.result(typed.id).drawn == typed.drawn:
        return None  # they stood side by side before this correction
    same = [lab for lab in journal.ever_drawn_at([typed.drawn]) if lab.drawn == typed.drawn]
    return max(
        same, key=lambda lab: (lab.value == typed.value, not lab.withdrawn, lab.id), default=None
    )
