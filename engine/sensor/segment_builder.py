"""Gathers rows between lab arrivals into a `RowSegment`."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.estimates import LabReview
from tuyere.engine.core.record import Plant
from tuyere.engine.core.spacing import SamplingIntervals
from tuyere.engine.sensor.combine.status import StatusEvidence, assess
from tuyere.engine.sensor.gp.updater import GpUpdater
from tuyere.engine.sensor.labs.training_samples import TrainingSample, TrainingSamples
from tuyere.engine.sensor.segment import RECENT, ArrivedResult, RecentLabs, RowSegment
from tuyere.engine.sensor.tags.norms import TagNorms
from tuyere.engine.sensor.tags.preprocessor import PreparedRows

MOST_ROWS = 2048


@dataclass(frozen=True)
class KnownLabs:
    """What was known of the labs on some rows. `recent` are accepted ones, newest first.

    `doubt` says what is wrong with the latest results, and `floor` is the least possible one.
    """

    recent: list[TrainingSample]
    last_lab: float
    last_drawn: float
    doubt: str
    floor: float


class SegmentBuilder:
    """A step in the making. It takes the learner's lessons with it."""

    def __init__(self, learner: GpUpdater, shown: bool, norms: TagNorms) -> None:
        assert learner.model is not None
        self._model, self._refit = learner.model, learner.refit
        self._lessons, learner.lessons = tuple(learner.lessons), []
        self._shown, self._norms = shown, norms
        self._rows: list[PreparedRows] = []
        self._predicted: list[Floats] = []
        self._known: list[KnownLabs] = []
        self._heard: list[int] = []
        self._results: list[ArrivedResult] = []
        self._reviews: list[LabReview] = []
        self._size = self._taught = 0

    def continues(self, learner: GpUpdater) -> bool:
        """Whether more rows can join: the members have nothing new to learn or to begin."""
        same = learner.model is self._model and learner.refit is self._refit
        return same and not learner.lessons and self._size < MOST_ROWS

    def add(
        self,
        rows: PreparedRows,
        predicted: Floats,
        known: KnownLabs,
        results: Sequence[ArrivedResult],
        reviews: Sequence[LabReview],
    ) -> None:
        """Rows on which the same was known, after the `results` and `reviews` that led to it.

        `predicted` has the GP's mean, deviation and deviation with no tag lost, then whether each
        row is taken for a shutdown and for an unfamiliar state.
        """
        self._results += results
        self._reviews += reviews
        self._rows.append(rows)
        self._predicted.append(predicted)
        self._known.append(known)
        self._heard.append(len(self._results))
        self._size += len(rows)
        self._taught = len(self._model.posterior.warped)

    def finish(
        self, plant: Plant, pace: SamplingIntervals, ceiling: float
    ) -> tuple[RowSegment, Floats]:
        """The step, and its rows' filter stages."""
        basis, posterior = self._model.basis, self._model.posterior
        parts = ([getattr(rows, f.name) for rows in self._rows] for f in fields(PreparedRows))
        rows = PreparedRows(*map(np.concatenate, parts))
        run = np.repeat(np.arange(len(self._rows)), [len(rows) for rows in self._rows])
        mean, deviation, sound, stopped, unfamiliar = np.hstack(self._predicted)
        known = np.array([(k.last_lab, k.last_drawn, k.floor) for k in self._known])
        last_lab, last_drawn, floor = known[run].T
        doubt = np.array([known.doubt for known in self._known], dtype=object)[run]
        index: dict[TrainingSample, int] = {}
        lines = [[index.setdefault(s, len(index)) for s in known.recent] for known in self._known]
        recent = np.array([line + line[-1:] * (RECENT - len(line)) for line in lines])[run]
        labs = TrainingSamples.of(list(index))
        anchors = RecentLabs(
            labs.drawn, labs.value, labs.shifts, basis.aligned(labs.stages), recent
        )
        newest = labs.drawn[recent[:, 0]]
        evidence = StatusEvidence(deviation, sound, stopped > 0, unfamiliar > 0, newest, doubt)
        step = RowSegment(
            basis=basis,
            refit=self._refit,
            lessons=self._lessons,
            shown=self._shown,
            time=rows.time,
            kept=rows.kept,
            inputs=basis.aligned(rows.stages),
            mean=mean,
            deviation=deviation,
            condition=assess(rows, evidence, basis, plant, pace),
            bounds=(floor, ceiling),
            last_lab=last_lab,
            last_drawn=last_drawn,
            anchors=anchors,
            results=tuple(self._results),
            heard=np.array(self._heard)[run],
            reviews=tuple(self._reviews),
            taught=posterior.warped[: self._taught],
            taught_on=posterior.points[: self._taught],
            seen=(self._norms.low, self._norms.high),
        )
        return step, rows.stages
