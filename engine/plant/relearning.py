"""Learn a sensor from a stored record: at a start, or beside the running one."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tuyere.engine.core.arrays import Floats, Texts
from tuyere.engine.core.estimates import Estimates
from tuyere.engine.core.progress import Progress
from tuyere.engine.core.record import Labs, Plant, Record
from tuyere.engine.core.spacing import SamplingIntervals
from tuyere.engine.core.threads import JobThread
from tuyere.engine.plant.apart import on_record_apart
from tuyere.engine.plant.calculation import same_columns
from tuyere.engine.project.config.setup import ModelVersion, history_pace
from tuyere.engine.sensor.refit_thread import RefitThread
from tuyere.engine.sensor.sensor import Sensor, start
from tuyere.engine.settings import Settings, Verdict


@dataclass(frozen=True, eq=False)
class Feed:
    """New rows with a column for each of `plant`'s tags, and new lab results and verdicts."""

    plant: Plant
    time: Floats
    values: Floats
    grade: Texts | None
    labs: Labs
    verdicts: Sequence[Verdict] = ()


@dataclass(frozen=True, eq=False)
class LearnedSensor:
    """A sensor with the `plant` that it learned, and the `intervals` of its history."""

    sensor: Sensor
    plant: Plant
    intervals: SamplingIntervals

    def take(self, feed: Feed) -> Estimates:
        """Estimate the rows, without the tags that were added since it learned.

        A calculated tag that has been removed or redefined since then is missing.
        """
        values = feed.values
        if feed.plant.tags != self.plant.tags:
            places = np.array(same_columns(self.plant.tags, feed.plant.tags))
            values = np.where(places >= 0, values[:, places], np.nan)
        return self.sensor.extend(feed.time, values, feed.labs, feed.verdicts, feed.grade)


def learn(
    record: Record, settings: Settings, end: float, progress: Progress, shown_until: float | None
) -> tuple[LearnedSensor, Estimates]:
    """A sensor that stands at the record's last row, with a history that ends at `end`.

    The estimates are those of the recent rows and of all after `shown_until`. With None they are
    all that `predict` gives.
    """
    cut = np.inf if shown_until is None else max(shown_until, end)
    early = record.time <= cut
    rows, rest = slice(int(early.sum())), slice(int(early.sum()), None)
    grades = [None if record.grade is None else record.grade[part] for part in (rows, rest)]
    # `start` would add a row for a sample drawn after its last one, and so pass rows yet to come.
    ahead = record.labs.drawn > record.time[rows][-1]
    past = Record(
        record.plant, record.time[rows], record.values[rows], record.labs[~ahead], grades[0]
    )
    later = Feed(
        record.plant, record.time[rest], record.values[rest], grades[1], record.labs[ahead]
    )
    resume = shown_until is not None
    sensor, parts = start(past, settings, progress, history_end=end, resume=resume, fan=True)
    with ExitStack() as undo:
        undo.callback(sensor.close)
        learned = LearnedSensor(sensor, record.plant, history_pace(record, end))
        estimates = Estimates.join([*parts, learned.take(later)])
        undo.pop_all()
    if resume:  # without the rows that were added for samples
        estimates = estimates[np.isin(estimates.time, record.time)]
    return learned, estimates


def learn_apart(
    record: Record, settings: Settings, end: float, progress: Progress, shown_until: float | None
) -> tuple[LearnedSensor, Estimates]:
    """As `learn`, in a process of its own that hands back a checkpoint."""
    with TemporaryDirectory(prefix="tuyere-", ignore_cleanup_errors=True) as scratch:
        saved = Path(scratch, "checkpoint")
        job = partial(_learn_into, saved, settings, end, shown_until)
        intervals, estimates = on_record_apart(job, record, progress)
        sensor = Sensor.restore(saved.read_bytes(), record.plant, settings)
    return LearnedSensor(sensor, record.plant, intervals), estimates


def _learn_into(
    saved: Path,
    settings: Settings,
    end: float,
    shown_until: float | None,
    record: Record,
    progress: Progress,
) -> tuple[SamplingIntervals, Estimates]:
    learned, estimates = learn(record, settings, end, progress, shown_until)
    with closing(learned.sensor):
        RefitThread().submit(lambda _: None).result()  # or refits under way would be made again
        saved.write_bytes(learned.sensor.checkpoint())
    return learned.intervals, estimates


class Relearning:
    """Learns a `version` on a thread, and then keeps it level with the running sensor.

    `author` asked for it. It waits for its turn until `start`, which counts the `history_size`.
    """

    def __init__(self, version: ModelVersion, author: str = "") -> None:
        self.version, self.author, self.history_size = version, author, 0
        self._thread = JobThread("tuyere-learn")
        self._learned: Future[LearnedSensor] | None = None
        self._waiting: deque[Feed] = deque()
        self._estimates: list[Estimates] = []

    @property
    def started(self) -> bool:
        return self._learned is not None

    @property
    def done(self) -> bool:
        return self._learned is not None and self._learned.done()

    @property
    def share(self) -> float:
        return self._thread.latest[0]

    def start(
        self, record: Record, verdicts: Sequence[Verdict], shown_until: float, apart: bool
    ) -> None:
        """Learn from `record`, with the `verdicts` given while live, here or in another process."""
        own, end = self.version.settings, self.version.history_end
        self.history_size = int(np.sum(record.labs.drawn <= end))
        settings = replace(own, verdicts=(*own.verdicts, *verdicts))

        def job(progress: Progress) -> LearnedSensor:
            way = learn_apart if apart else learn
            learned, estimates = way(record, settings, end, progress, shown_until)
            self._estimates.append(estimates)
            return self._catch_up(learned)

        self._learned = self._thread.submit(job)

    def follow(self, feed: Feed) -> None:
        """Note what the running sensor has been fed, to feed this one the same."""
        if self.started:
            self._waiting.append(feed)

    def finished(self) -> LearnedSensor | None:
        """The sensor, level with the running one, once it is ready. Raises what stopped it."""
        if self._learned is None or not self._learned.done():
            return None
        self._thread.close()
        return self._catch_up(self._learned.result())

    def estimates(self, after: float) -> Estimates:
        """Those of the finished sensor after a time. Earlier ones are forgotten."""
        whole = Estimates.join(self._estimates)
        reviews = tuple(review for review in whole.reviews if review.at > after)
        self._estimates = [replace(whole[whole.time > after], reviews=reviews)]
        return self._estimates[0]

    def cancel(self) -> None:
        self._thread.close()
        if self._learned is not None and self._learned.exception() is None:
            self._learned.result().sensor.close()

    def _catch_up(self, learned: LearnedSensor) -> LearnedSensor:
        try:
            while self._waiting:
                self._estimates.append(learned.take(self._waiting.popleft()))
        except BaseException:
            learned.sensor.close()
            raise
        return learned
