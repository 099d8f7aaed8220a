"""One quality's models while live: the running version, its successor and a candidate."""

import logging
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import Estimates
from tuyere.engine.core.progress import Cancelled, Progress
from tuyere.engine.core.record import Record
from tuyere.engine.core.spacing import SamplingIntervals
from tuyere.engine.plant.candidate import Candidate, CandidateComparison, compare
from tuyere.engine.plant.context import ProjectContext
from tuyere.engine.plant.labs import LiveLabs
from tuyere.engine.plant.relearning import Feed, LearnedSensor, Relearning, learn
from tuyere.engine.project.config.setup import ModelVersion, changes, checked, history_among_rows
from tuyere.engine.project.store.database import StoreError
from tuyere.engine.project.store.documents import author_or_login
from tuyere.engine.project.store.quality_store import SavedCheckpoint
from tuyere.engine.sensor.sensor import Sensor
from tuyere.engine.settings import Settings

CHECKPOINT_ROWS, CHECKPOINT_EVENTS = 5000, 40
"""A checkpoint is due after so many rows or journal events. They take a moment to go through."""
_FIRST_RETRY, _LAST_RETRY = 10.0, 3600.0  # seconds, doubling: each try reads the whole file
_NEW = 0  # the number of a version that has not been applied yet
_UNKNOWN = SamplingIntervals(1.0, 1.0, 0.0, 1.0, 1.0)  # until a sensor has first been learned

_log = logging.getLogger(__name__)


class QualityModels:
    """`running` estimates, unless there is a `failure`. Then it is learned again, until it works.

    A successor takes over as soon as it has learned; a candidate only when it is applied.
    `record` gives all that the file holds, and `shown_at` the row that was shown at a time.
    """

    def __init__(
        self,
        context: ProjectContext,
        labs: LiveLabs,
        record: Callable[[], Record],
        shown_at: Callable[[float], Estimates],
    ) -> None:
        self._context, self._labs, self._record, self._shown_at = context, labs, record, shown_at
        self._name, self._store = labs.name, context.file.quality(labs.name)
        own = context.setup.quality(self._name)
        self.version = replace(self._numbered(own.version), settings=own.settings)
        self.intervals = self._store.get("intervals", SamplingIntervals, _UNKNOWN)
        self.running: LearnedSensor | None = None
        self.failure = self.notice = ""
        self._successor: Relearning | None = None
        self._candidate = Relearning(self._planned(own.shadow)) if own.shadow else None
        self._compared: tuple[object, ...] = ()
        self._comparison: CandidateComparison | None = None
        self._shown_until = max(shown_at(math.inf).time, default=-math.inf)
        self._missed = self._own_past = Estimates.join([])
        self._outdated = self._lacked_results = False
        self._tried, self._retry_after = context.real_time(), 0.0
        self._saved = (0, 0)

    @property
    def applying(self) -> float | None:
        """The share that the successor has learned, if there is one."""
        return self._successor.share if self._successor else None

    @property
    def learning(self) -> bool:
        return any(job.started and not job.done for job in self._jobs)

    @property
    def has_missed_rows(self) -> bool:
        return bool(len(self._missed))

    # Starting and failing

    def begin(self, outcome: LearnedSensor | Exception) -> None:
        """Run a sensor that stands at the newest row, or show why there is none."""
        if isinstance(outcome, Exception):
            self._fail(outcome)
            return
        if self.running:
            self.running.sensor.close()
        if outcome.intervals != self.intervals:
            self._store.put("intervals", outcome.intervals)
        self.running, self.intervals = outcome, outcome.intervals
        self.failure, self._outdated = "", False
        self._saved = (self._context.row_count - CHECKPOINT_ROWS, self._labs.told)  # one is due

    def restore(self, feed_after: Callable[[int], Feed]) -> bool:
        """Go on from the checkpoint, if it can be used. `feed_after` gives the rows after it."""
        saved, plant = self._store.checkpoint(), self._context.plants[self._name]
        if saved is None or saved.version != self.version.number or self.intervals is _UNKNOWN:
            return False
        try:
            sensor = Sensor.restore(saved.data, plant, self.version.settings)
            self.begin(running := LearnedSensor(sensor, plant, self.intervals))
            self._labs.load(told=saved.events)
            self._keep_missed(running.take(feed_after(saved.rows)))
        except StoreError:
            raise
        except Exception:  # whatever is wrong with it, the rows and results are still there
            _log.warning("%s: the checkpoint cannot be used", self._name, exc_info=True)
            self._labs.take_untold()
            return False
        self._saved = (saved.rows, saved.events)
        return True

    def score_first_version(self, estimates: Estimates) -> None:
        self.version = self._scored(self.version, estimates[estimates.time > self._recent_from])
        self._store.add_version(self.version)

    def relearn(self, progress: Progress) -> None:
        """Learn the running version from all that the file holds, and wait for it."""
        record, own = self._record(), self._context.views[self._name]
        settings = own.with_verdicts(self._labs.journal.verdicts).settings
        try:
            learned, estimates = learn(
                record, settings, own.history_end, progress, self._shown_until
            )
        except Cancelled:
            raise
        except Exception as error:  # the other qualities run all the same
            self._fail(error)
            return
        self.begin(learned)
        self._keep_missed(estimates)

    def outdate(self) -> None:
        """Learn everything again, since the file's tags, rows or results have been changed."""
        self._outdated, self._retry_after = True, 0.0
        self.version = replace(self.version, settings=self._context.views[self._name].settings)
        for job in self._jobs:
            job.cancel()
            job.version = replace(job.version, settings=self._as_now(job.version.settings))
        self._successor, self._candidate = (
            job and Relearning(job.version, job.author)
            for job in (self._successor, self._candidate)
        )

    # Each step

    def take(self, feed: Feed) -> Estimates:
        """The running model's estimates of these rows, after those of any that it had missed."""
        for job in self._jobs:
            job.follow(feed)
        parts, self._missed = [self._missed], Estimates.join([])
        if self.running:
            try:
                parts.append(self.running.take(feed))
            except Exception as error:  # the other qualities go on
                self._fail(error)
        elif len(feed.labs) and self._lacked_results:
            self._retry_after = 0.0
        fresh = Estimates.join(parts)
        self._shown_until = max([self._shown_until, *fresh.time[-1:]])
        return fresh

    def tell(self, feed: Feed) -> None:
        """As `take`, between steps: any estimates wait for the next."""
        self._missed = self.take(feed)

    def finish_learning(self) -> None:
        """Bring those that have learned level with the running model, and change over if due."""
        for job in self._jobs:
            try:
                learned = job.finished()
            except Exception as error:  # whatever is wrong with it, the running model works
                self._give_up(job, error)
                continue
            if learned and job is self._successor:
                self._change_over(job, learned)
            elif learned and self._compared != (now := (job, self.version, self._labs.standing)):
                self._compared, self._comparison = now, self._compare(self._recent(job))

    def start_learning(self) -> bool:
        """Start one model that waits to learn, if there is one. Call it between steps."""
        waited = abs(self._context.real_time() - self._tried) >= self._retry_after
        if (self.failure or self._outdated) and self._successor is None and waited:
            self._successor = Relearning(self._version_to_retry())
        if job := next((job for job in self._jobs if not job.started), None):
            try:
                record, verdicts = self._record(), tuple(self._labs.journal.verdicts)
                job.start(record, verdicts, self._shown_until, self._context.apart)
            except StoreError as error:
                self._give_up(job, error)
        return job is not None

    @property
    def checkpoint_due(self) -> float:
        """How far the sensor has moved on from its checkpoint: at 1 the next is due."""
        if self.running is None or self._outdated or self.has_missed_rows:
            return 0.0
        rows, events = self._context.row_count - self._saved[0], self._labs.told - self._saved[1]
        return max(rows / CHECKPOINT_ROWS, events / CHECKPOINT_EVENTS)

    def save_checkpoint(self) -> None:
        """Without it the project only takes longer to reopen, so a fault here stops nothing."""
        assert self.running
        rows, events = self._saved = self._context.row_count, self._labs.told
        if self._context.file.path is None:
            return
        try:
            with self._context.file.confirmed():
                data = self.running.sensor.checkpoint()
                self._store.put_checkpoint(SavedCheckpoint(data, rows, events, self.version.number))
        except Exception:
            _log.exception("%s: no checkpoint could be saved", self._name)

    def close(self) -> None:
        for job in self._jobs:
            job.cancel()
        if self.running:
            self.running.sensor.close()

    # The engineer's choices

    def propose(self, settings: Settings) -> None:
        version = self._planned(settings)
        self.discard_candidate()
        self._candidate, self.notice = Relearning(version), ""

    def run_in_shadow(self) -> None:
        if self._candidate is None:
            raise InputError("There is no candidate. Choose the settings to try first.")
        settings = self._candidate.version.settings
        text = f"Started a candidate in the shadow: {changes(self.version.settings, settings)}"
        with self._context.entry(text, self._name):
            self._context.change_quality(self._name, shadow=settings)

    def discard_candidate(self) -> None:
        if self._in_shadow:
            with self._context.entry("Discarded the candidate in the shadow", self._name):
                self._context.change_quality(self._name, shadow=None)
        if self._candidate:
            self._candidate.cancel()
        self._candidate, self._compared = None, ()

    def apply(self, settings: Settings, note: str) -> None:
        version = replace(self._planned(settings), note=note)
        job = None if version.settings == self.version.settings else Relearning(version)
        if job and self._candidate and self._candidate.version.settings == version.settings:
            job, self._candidate, self._compared = self._candidate, None, ()
            job.version = version
        self._succeed_with(job)

    def roll_back(self, number: int | None) -> None:
        if number is None:
            earlier = [v for v in self._store.versions() if v.number < self.version.number]
            if not earlier:
                raise InputError("The first version is running: there is none to go back to.")
            number = max(earlier[::-1], key=lambda v: v.since or -math.inf).number
        version = self._numbered(number)
        kept = self._as_now(version.settings)
        same = version.number == self.version.number
        self._succeed_with(None if same else Relearning(replace(version, settings=kept)))

    def candidate(self) -> Candidate | None:
        if (job := self._candidate) is None:
            return None
        ready = self._compared[:1] == (job,)
        share, found = (None, self._comparison) if ready else (job.share, None)
        return Candidate(job.version.settings, share, self._in_shadow, found)

    def _scored(self, version: ModelVersion, estimates: Estimates) -> ModelVersion:
        """The version with its error on the results drawn during these estimates of its own."""
        found = compare(self._labs.recent, estimates, lambda time: 0.0)
        if found is None:
            return version
        error, baseline = found.candidate_error, found.baseline_error
        return replace(version, score=error, baseline=baseline, scored_on=len(found.lab))

    @property
    def _jobs(self) -> list[Relearning]:
        return [job for job in (self._successor, self._candidate) if job]

    @property
    def _in_shadow(self) -> bool:
        return self._context.setup.quality(self._name).shadow is not None

    def _numbered(self, number: int) -> ModelVersion:
        for version in self._store.versions():
            if version.number == number:
                return version
        raise InputError(f"There is no version {number}.")

    def _as_now(self, settings: Settings) -> Settings:
        """With the read options and verdicts as they stand: those are not part of a version."""
        now = self.version.settings
        return replace(settings, reading=now.reading, verdicts=now.verdicts)

    def _planned(self, settings: Settings) -> ModelVersion:
        """A new version with these settings, once they are checked."""
        plant, old, end = self._context.plants[self._name], self.version.settings, self._history_end
        if settings.reading != old.reading:
            raise InputError("Apply changes the model only. Add a tag, or change the lab delay.")
        new = checked(self._as_now(settings), plant)
        if new.train != old.train:
            newest, labs = np.array([self._context.freshness.newest]), self._labs.whole().labs
            end = history_among_rows(Record(plant, newest, np.empty((1, 0)), labs), new)
            new = replace(new, train=int(np.sum(labs.drawn <= end)))
        return ModelVersion(_NEW, new, end, at=0.0, author=author_or_login(self._context.author))

    @property
    def _history_end(self) -> float:
        return self._context.views[self._name].history_end

    def _version_to_retry(self) -> ModelVersion:
        """The running one. If it has never had enough to start on, all results are its history."""
        version = replace(self.version, history_end=self._history_end)
        drawn = [
            lab.drawn for lab in self._labs.recent if lab.drawn <= self._context.freshness.newest
        ]
        if self._lacked_results and drawn:
            return replace(version, history_end=max(drawn))
        return version

    def _succeed_with(self, job: Relearning | None) -> None:
        if self._successor:
            self._successor.cancel()
        if job:
            job.author = self._context.author
        self._successor, self.notice = job, ""

    def _change_over(self, job: Relearning, learned: LearnedSensor) -> None:
        context, old, new = self._context, self.version, job.version
        if self.failure:
            context.log("Estimating again", self._name)
        self._keep_missed(job.estimates(min(self._shown_until, self._recent_from)))
        self._own_past, self._successor, self.notice = self._recent(job), None, ""
        self.begin(learned)
        new = replace(new, settings=replace(new.settings, train=job.history_size))
        if new.number == _NEW:
            number = self._store.versions()[-1].number + 1
            new = self._scored(replace(new, number=number, at=context.real_time()), self._own_past)
            what = changes(old.settings, new.settings) + (new.note and f". {new.note}")
            context.log(f"Applied settings as version {number}: {what}", self._name, job.author)
        elif new.number != old.number:
            context.log(f"Rolled back to version {new.number}", self._name, job.author)
        self.version = replace(new, since=context.freshness.newest)
        self._store.add_version(self.version)
        self._store.drop_checkpoint()
        context.change_quality(
            self._name,
            settings=new.settings,
            history_end=new.history_end,
            version=new.number,
            shadow=self._candidate and context.setup.quality(self._name).shadow,
        )

    def _give_up(self, job: Relearning, error: Exception) -> None:
        if job is self._successor:
            self._successor = None
            if job.version.number == self.version.number and self.running is None:
                self._fail(error)
                return
            self._put_off_retry(longer=job.version.number == self.version.number)
        else:
            self._candidate = None
        _log.error("%s: learning with new settings failed", self._name, exc_info=error)
        what = "settings were not applied" if job.version.number != self.version.number else None
        self.notice = f"The {what or 'model runs as before the change of data'}: {_cause(error)}"
        if self._candidate is None and self._in_shadow:
            self._context.change_quality(self._name, shadow=None)
        self._context.log(self.notice, self._name, job.author)

    def _fail(self, error: Exception) -> None:
        """Stop estimating, and try again later."""
        if self.running:
            self.running.sensor.close()
        failure = f"The model has stopped: {_cause(error)}"
        if failure != self.failure:
            _log.error("%s: the model has stopped", self._name, exc_info=error)
            self._context.log(failure, self._name)
        self._lacked_results = isinstance(error, InputError) and self._shown_until == -math.inf
        self._put_off_retry(longer=bool(self.failure))
        self.running, self.failure = None, failure

    def _put_off_retry(self, longer: bool) -> None:
        doubled = min(2 * self._retry_after, _LAST_RETRY) if longer else 0.0
        self._tried, self._retry_after = self._context.real_time(), max(doubled, _FIRST_RETRY)

    def _keep_missed(self, estimates: Estimates) -> None:
        reviews = tuple(review for review in estimates.reviews if review.at > self._shown_until)
        self._missed = replace(estimates[estimates.time > self._shown_until], reviews=reviews)

    @property
    def _recent_from(self) -> float:
        """Models are scored from this time on: about the last 100 lab intervals."""
        return self._context.freshness.newest - self.intervals.longest_delay

    def _recent(self, job: Relearning) -> Estimates:
        return job.estimates(self._recent_from)

    def _compare(self, candidate: Estimates) -> CandidateComparison | None:
        def running(time: float) -> float:
            """What was shown before this version took over is another model's."""
            since, past = self.version.since, self._own_past
            rows = self._shown_at(time) if since is None or time > since else past
            return float(next(iter(rows.estimate[rows.time == time][::-1]), math.nan))

        return compare(self._labs.recent, candidate, running)


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
