"""Tell which of the results that a source gives are new, known, corrected or gone."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace

from tuyere.engine.core.lab_results import (
    Corrected,
    LabEvent,
    LabResult,
    LabStanding,
    Listed,
    Origin,
    Reported,
    Withdrawn,
)
from tuyere.engine.project.store.journal import LabJournal


def source_events(
    journal: LabJournal, results: Sequence[LabResult], at: float, continued: float | None
) -> list[LabEvent]:
    """What results that came with the rows amount to.

    `continued` is the stamp of the newest row, if the next row repeats it. A result on that next
    row is then a repeat of the one before, and no correction.
    """
    known = journal.ever_drawn_at(result.drawn for result in results)
    matching = _ResultMatcher(known, results, "source")
    matching.pair(lambda lab: lab.drawn, lambda old, new: continued not in (new.drawn, new.arrived))
    return matching.events(journal.next_id, at)


def lab_file_events(
    journal: LabJournal, results: Sequence[LabResult], at: float, interval: float
) -> list[LabEvent]:
    """What the whole content of a lab file amounts to. `interval` is the usual time between draws.

    A result that the file had when last read is withdrawn if it is gone from the period that the
    file still covers. Results cut off either end stay, as they do when the file is begun anew.
    """
    if not results:  # as it is for a moment while it is saved
        return []
    matching = _ResultMatcher(list(journal.results.values()), results, "lab file")
    kept = sorted(new.drawn for old, new in matching.pairs if old.in_lab_file)
    number_uses = Counter(lab.sample for lab in journal.results.values())

    def near(old: LabResult, new: LabResult) -> bool:
        return abs(new.drawn - old.drawn) < interval / 2

    def same_sample(old: LabStanding, new: LabResult) -> bool:
        # Some labs number each day's samples from 1, so the oldest line may give way to a new one
        # with its number.
        gave_way = not kept or (old.drawn < kept[0] and new.drawn > kept[-1])
        unique = number_uses[old.sample] == 1 and old.value == new.value
        return near(old, new) or unique or (old.in_lab_file and not gave_way)

    def same_line(old: LabStanding, new: LabResult) -> bool:
        in_place = bool(kept) and bisect(kept, old.drawn) == bisect(kept, new.drawn)
        return old.in_lab_file and _may_be_one(old, new) and (in_place or near(old, new))

    matching.pair(lambda lab: (lab.sample, lab.drawn) if lab.sample else None)
    matching.pair(lambda lab: lab.sample or None, same_sample)
    matching.pair(lambda lab: lab.drawn, _may_be_one)
    matching.pair(lambda lab: lab.value, same_line)
    events = matching.events(journal.next_id, at)
    last = max(result.drawn for result in results)
    for old in (lab for lab in matching.known.values() if lab.in_lab_file):
        events.append(Listed(old.id, None, None))
        if kept and kept[0] <= old.given["lab file"].drawn <= last and not old.withdrawn:
            events.append(Withdrawn(old.id, at, vanished=True))
    return events


class _ResultMatcher:
    """Pairs `new` results with `known` ones, and takes both out. Equal ones are paired at once."""

    def __init__(
        self, known: Sequence[LabStanding], results: Sequence[LabResult], origin: Origin
    ) -> None:
        self._origin = origin
        self.known = {lab.id: lab for lab in known}
        self.new = list({_content(result): result for result in results}.values())
        self.pairs: list[tuple[LabStanding, LabResult]] = []
        self.pair(_content)
        self.pair(_measurement)
        self.pair(_measurement, as_given=False)

    def pair(
        self,
        key: Callable[[LabResult], Hashable | None],
        allowed: Callable[[LabStanding, LabResult], bool] = lambda old, new: True,
        as_given: bool = True,
    ) -> None:
        """Pair those with the same `key`, unless it is None, preferring the nearest in time."""
        candidates = defaultdict(list)
        for old in self.known.values() if self.new else ():
            candidates[key(self._last_given(old) if as_given else old)].append(old)
        candidates.pop(None, None)
        unpaired = []
        for new in self.new:
            free = [c for c in candidates[key(new)] if c.id in self.known and allowed(c, new)]
            if free:
                old = min(free, key=lambda lab: (abs(lab.drawn - new.drawn), lab.withdrawn))
                self.pairs.append((self.known.pop(old.id), new))
            else:
                unpaired.append(new)
        self.new = unpaired

    def events(self, next_id: int, at: float) -> list[LabEvent]:
        """Those of the pairs, and a report of each result that is left."""
        events: list[LabEvent] = []
        for old, new in self.pairs:
            given = self._last_given(old)
            unlisted = self._origin == "lab file" and not old.in_lab_file
            if old.vanished or _measurement(new) not in map(_measurement, (given, old)):
                events.append(Corrected(old.id, at, replace(new, id=old.id)))
            elif unlisted or _content(new) != _content(given) or given is old:
                events.append(Listed(old.id, None, replace(new, id=old.id)))
        return events + [
            Reported(id, at, replace(new, id=id)) for id, new in enumerate(self.new, next_id)
        ]

    def _last_given(self, lab: LabStanding) -> LabResult:
        """As this origin last gave it, which may have been before the sensor went live."""
        given = lab.given
        return given.get(self._origin) or given.get("source") or given.get("history") or lab


def _measurement(lab: LabResult) -> tuple[float, float]:
    return lab.drawn, lab.value


def _content(lab: LabResult) -> tuple[str, float, float]:
    return lab.sample, lab.drawn, lab.value


def _may_be_one(old: LabResult, new: LabResult) -> bool:
    """Results with different sample numbers are different samples."""
    return not (old.sample and new.sample) or old.sample == new.sample
