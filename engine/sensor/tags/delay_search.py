"""Finds cycles and long dead times in the history, and keeps those that win on unseen results.

The rival is a model with lab feedback and the tags as they are. A dead time is chosen on results
at one end of the history and judged on the rest: of many thousand tried, only a few get that far.
A cycle is judged on each of its periods in turn.
"""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tuyere.engine.core.arrays import Floats, Ints
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.record import Labs, Plant, Record
from tuyere.engine.sensor.history import History
from tuyere.engine.sensor.tags.cycles import PERIODS, Cycle, harmonics
from tuyere.engine.sensor.tags.delay_line import DeadTime
from tuyere.engine.sensor.tags.feedback_regression import FeedbackFit
from tuyere.engine.sensor.tags.search_sample import LONGEST, SearchSample, usual_values
from tuyere.engine.sensor.tags.shutdown import excluded, plant_runs, tag_index
from tuyere.engine.sensor.tags.timing import Timing
from tuyere.engine.settings import Settings, TagRule

LEAST_RESULTS = 50
"""With fewer results nothing is searched for: too few would be left unseen."""
SEEN = 0.6
"""The share of the results on which a dead time is chosen and fitted."""
LEAST_PERIODS = 4
"""The results must span a cycle, or a dead time, this many times."""
SHORTEST = 2.0
"""Lab intervals below which the filters describe a dead time well enough."""
MOST_DEAD_TIMES, CHALLENGERS = 6, 3
"""The most dead times to be found, and how many tags are tried on unseen results for each."""
CYCLE_EVIDENCE = 2.0
"""Standard errors by which a cycle must foresee unseen days or weeks. The bar is low: a false cycle
is just an input of no weight, while a false dead time would cost a tag its real effect."""
MOST_PAIRS = 6000
"""At most this many pairs of a tag and a pacer are screened, which bounds the time."""
PACERS_REFINED = 3
PACING_EVIDENCE = 8.0
"""A pacer must add this to twice the log likelihood, beyond what the best would by chance."""
_TIE = 1e-6  # evidence that differs by rounding alone
_AROUND = np.arange(-4.0, 1.5, 0.125)
"""Lab intervals from the best match at which a dead time may lie: a lag makes the match late."""

_Pacers = list[int | None]
"""Columns of flow tags. The first is None, for a fixed dead time."""


def find_timing(plant: Plant, settings: Settings, history: History) -> Timing:
    """The dead times that the engineer has set, and the cycles and other dead times found."""
    given = [_set_dead_time(rule, plant, history) for rule in settings.rules if rule.delay]
    labs = _usable_results(plant, settings, history)
    cycles: list[Cycle] = []
    if len(labs) >= LEAST_RESULTS and plant.tags:
        search = _Search(SearchSample(plant, history, labs), plant, settings.rules, given)
        if len(search.sample.results) >= LEAST_RESULTS:
            search.run()
        given, cycles = search.dead_times, search.cycles
    return Timing(tuple(sorted(given, key=lambda each: each.tag)), tuple(cycles))


def suggest_delays(
    record: Record, settings: Settings, history_end: float | None = None
) -> tuple[TagRule, ...]:
    """Rules for the dead times that the whole record shows, which a short history may not have."""
    own = History.of(record, settings, history_end)
    history = History.of(record, settings, float(record.time[-1]))
    names, rules = [tag.name for tag in record.plant.tags], {r.name: r for r in settings.rules}
    suggested = []
    for found in find_timing(record.plant, settings, history).dead_times:
        rule = rules.get(names[found.tag], TagRule(names[found.tag]))
        if rule.delay is None:
            paced_by = None if found.pacer is None else names[found.pacer]
            rule = replace(rule, delay=found.length, paced_by=paced_by)
            # A rule's delay holds at the usual flow of the sensor's own history.
            usual = _set_dead_time(rule, record.plant, own).usual_flow
            suggested.append(replace(rule, delay=found.length * found.usual_flow / usual))
    return tuple(suggested)


def _set_dead_time(rule: TagRule, plant: Plant, history: History) -> DeadTime:
    tag, length = tag_index(plant, rule.name), rule.delay or 0.0
    if not rule.paced_by:
        return DeadTime(tag, length)
    pacer = tag_index(plant, rule.paced_by)
    usual = float(usual_values(history, np.array([pacer]))[0])
    if not usual > 0:
        raise InputError(f"{rule.paced_by} cannot pace a delay: it is not usually above zero.")
    return DeadTime(tag, length, pacer, usual)


def _usable_results(plant: Plant, settings: Settings, history: History) -> Labs:
    labs = history.labs
    running = plant_runs(history.values, plant, settings.running)
    usable = running[history.time.searchsorted(labs.drawn, "right") - 1]
    return labs[usable & ~excluded(labs.drawn, settings)]


class _Search:
    """Adds `cycles` and `dead_times` one by one, each against the model with those before it."""

    def __init__(
        self, sample: SearchSample, plant: Plant, rules: tuple[TagRule, ...], given: list[DeadTime]
    ) -> None:
        self.sample, self._clock = sample, plant.clock
        self.dead_times: list[DeadTime] = []
        self.cycles: list[Cycle] = []
        self._count, self._seen = len(sample.results), int(SEEN * len(sample.results))
        self._span = float(sample.drawn[-1] - sample.drawn[0])
        self._cell = max(sample.intervals.step, sample.intervals.interval / 2)
        self._shortest = SHORTEST * sample.intervals.interval
        self._longest = min(LONGEST * sample.intervals.interval, self._span / LEAST_PERIODS)

        ruled = {tag_index(plant, rule.name): rule for rule in rules}
        self._used = sample.varies & [tag.used for tag in plant.tags]
        self._used[[at for at, rule in ruled.items() if rule.excluded or rule.weight == 0]] = False
        self._open = self._used.copy()  # the tags whose dead time is yet to be found
        self._open[[at for at, rule in ruled.items() if rule.delay is not None]] = False
        self._pacers = [at for at in sample.pacers if not (at in ruled and ruled[at].excluded)]
        self._kept = np.empty((self._count, 0))  # the cycles' features
        for dead_time in given:
            self._keep(dead_time)

    def run(self) -> None:
        """Cycles come first, or any tag with a daily swing would match at some dead time."""
        for name, (period, _) in PERIODS.items():
            if self._clock.stamped and self._span >= LEAST_PERIODS * period:
                self._try_cycle(name)
        for _ in range(MOST_DEAD_TIMES if self._longest > self._shortest else 0):
            if not self._open.any():
                return
            if not self._try_dead_times():
                self._reverse()
                if not self._try_dead_times():
                    return

    def _reverse(self) -> None:
        """Choose on the results at the other end, as an upset at this one may have hidden all."""
        self.sample.reverse()
        self._kept = self._kept[::-1]

    def _keep(self, dead_time: DeadTime) -> None:
        self.dead_times.append(dead_time)
        self._open[dead_time.tag] = False
        self.sample.stages[:, dead_time.tag] = self.sample.delayed(dead_time)

    def _fit(self, *features: Floats, seen: int) -> FeedbackFit:
        return FeedbackFit.of(np.hstack(features), self.sample.results, seen)

    def _rival(self, seen: int, *more: Floats) -> tuple[FeedbackFit, Ints]:
        """The model so far, and the tag of each of its features, or -1 for a cycle."""
        candidates = self.sample.stages[:, self._used].reshape(self._count, -1)
        kept = np.hstack([self._kept, *more])
        fit, chosen = self._fit(kept, seen=seen), np.empty(0, np.intp)
        for _ in range(2):  # the feedback changes once the strongest tags are in, and shows others
            chosen = np.r_[chosen, fit.select(candidates)]
            fit = self._fit(candidates[:, chosen], kept, seen=seen)
        tags = np.flatnonzero(self._used)[chosen // self.sample.stages.shape[2]]
        return fit, np.r_[tags, np.full(kept.shape[1], -1)]

    def _try_cycle(self, name: str) -> None:
        # Higher harmonics are expected to be smaller, which keeps the shape smooth between draws.
        expected = 1 / np.tile(np.arange(1, PERIODS[name][1] + 1), 2) ** 2
        waves = harmonics(name, self._clock.wall(self.sample.drawn)) * expected
        periods = (self.sample.drawn // PERIODS[name][0]).astype(np.intp)
        # Tags may hide a cycle by swinging with it, or reveal it by explaining all else.
        rivals = self._fit(self._kept, seen=self._count), self._rival(self._count)[0]
        if any(rival.evidence_across(waves, periods) > CYCLE_EVIDENCE for rival in rivals):
            sizes = self._rival(self._count, waves)[0].slopes[-len(expected) :]
            self.cycles.append(Cycle(name, sizes * expected))
            self._kept = np.hstack([self._kept, waves])

    def _try_dead_times(self) -> bool:
        """Keep the dead time that wins by most, located afresh on all results, if any wins."""
        rival, owners = self._rival(self._seen)
        tags = np.flatnonzero(self._open)
        pacers = [None, *self._pacers[: MOST_PAIRS // len(tags)]]
        scores, lengths = self._screen(rival, tags, pacers)
        best = np.argsort(-scores.max(axis=0), kind="stable")[:CHALLENGERS]
        matches = {int(tags[at]): (scores[:, at], lengths[:, at]) for at in best}
        # A tag in the model may stand there for a delayed effect, and hide its own match.
        modelled = [tag for tag in dict.fromkeys(owners.tolist()) if tag in tags][:CHALLENGERS]
        margins = {}
        for tag in dict.fromkeys([*matches, *modelled]):
            without = rival.without(owners == tag)
            match = self._screen_one(without, tag, pacers) if tag in modelled else matches[tag]
            found = self._locate(without, tag, pacers, *match)
            if found.length >= self._shortest:
                margins[found] = self._margin(found, without.features, rival)
        if not any(margins.values()):
            return False
        self._keep(self._relocate(max(margins, key=margins.__getitem__)))
        return True

    def _margin(self, found: DeadTime, others: Floats, rival: FeedbackFit) -> float:
        """By how much the delayed tag beats both the rival and all stages of the undelayed tag."""
        delayed = self._fit(others, self.sample.delayed(found), seen=self._seen)
        if margin := delayed.margin_over(rival):
            undelayed = self._fit(others, self.sample.stages[:, found.tag], seen=self._seen)
            return min(margin, delayed.margin_over(undelayed))
        return 0.0

    def _relocate(self, found: DeadTime) -> DeadTime:
        """On all results and with every pacer, with the feedback that suits the delayed tag."""
        tag, pacers = found.tag, [None, *self._pacers]
        self.sample.stages[:, tag] = self.sample.delayed(found)
        rival, owners = self._rival(self._count)
        without = rival.without(owners == tag)
        better = self._locate(without, tag, pacers, *self._screen_one(without, tag, pacers))
        return better if better.length >= self._shortest else found

    def _screen_one(self, fit: FeedbackFit, tag: int, pacers: _Pacers) -> tuple[Floats, Floats]:
        scores, lengths = self._screen(fit, np.array([tag]), pacers)
        return scores[:, 0], lengths[:, 0]

    def _screen(self, fit: FeedbackFit, tags: Ints, pacers: _Pacers) -> tuple[Floats, Floats]:
        """Per pacer and tag: how well the tag matches the fit's errors at best, and after how long.

        On an even grid of distance travelled, all lengths are one cross-correlation.
        """
        sample, cell, template = self.sample, self._cell, fit.template()
        smooth = sample.smoothed[:, tags]
        steps = np.arange(int(self._longest / cell), int(self._shortest / cell) - 1, -1)
        at_draws = smooth[sample.source_rows(None, np.zeros(1))[:, 0]].astype(float)
        sizes = np.linalg.norm(fit.unforeseen(at_draws), axis=0) + np.sqrt(fit.seen) / 100
        scores, lengths = np.empty((2, len(pacers), len(tags)))
        for at, pacer in enumerate(pacers):
            by_row, by_draw = sample.distances(pacer)
            cells = np.rint(by_draw[: fit.seen] / cell).astype(np.intp)
            first = cells.min() - steps[0]
            size = cells.max() + 1 - first
            spread = np.bincount(cells - first, template, size + steps[0]).astype(np.float32)
            shifted = sliding_window_view(spread, size)[steps]
            grid = (first + np.arange(size)) * cell
            rows = np.maximum(by_row.searchsorted(grid, "right") - 1, 0)
            matches = np.abs(shifted @ smooth[rows])
            scores[at], lengths[at] = matches.max(axis=0), steps[matches.argmax(axis=0)] * cell
        return scores / sizes, lengths

    def _locate(
        self, fit: FeedbackFit, tag: int, pacers: _Pacers, scores: Floats, lengths: Floats
    ) -> DeadTime:
        """The tag's best dead time near the screen's matches."""
        sample, stages = self.sample, self.sample.filtered(tag)
        step, interval = sample.intervals.step, sample.intervals.interval
        evidence = {}
        for at in (0, *(1 + np.argsort(-scores[1:], kind="stable")[:PACERS_REFINED])):
            tried = np.unique(np.rint((lengths[at] + _AROUND * interval).clip(0) / step)) * step
            delayed = stages[sample.source_rows(pacers[at], tried)[: fit.seen]]
            each = fit.evidence(delayed.reshape(fit.seen, -1)).reshape(len(tried), -1).max(axis=1)
            # A held value matches over a range of lengths, whose middle suits the rows between.
            best = tried[each >= each.max() - _TIE]
            found = sample.dead_time(tag, float(best[len(best) // 2]), pacers[at])
            evidence[found] = each.max() - (at > 0) * (PACING_EVIDENCE + 2 * np.log(len(pacers)))
        for known in self.dead_times:  # one belt or pipe often carries several tags
            alike = replace(known, tag=tag)
            evidence[alike] = fit.evidence(sample.delayed(alike)).max() + PACING_EVIDENCE
        return max(evidence, key=evidence.__getitem__)
