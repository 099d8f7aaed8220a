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
"""A segment ends after about this many rows, so that progress shows and a cancel is quick."""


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
    """Collects consecutive rows that use the same fitted model. It empties `gp.batches`."""

    def __init__(self, gp: GpUpdater, shown: bool, norms: TagNorms) -> None:
        assert gp.model is not None
        self._model, self._refit = gp.model, gp.refit
        self._batches, gp.batches = tuple(gp.batches), []
        self._shown, self._norms = shown, norms
        self._rows: list[PreparedRows] = []
        self._predicted: list[Floats] = []
        self._known: list[KnownLabs] = []
        self._arrived: list[int] = []
        self._results: list[ArrivedResult] = []
        self._reviews: list[LabReview] = []
        self._size = self._gp_size = 0

    def continues(self, gp: GpUpdater) -> bool:
        """Whether more rows can join: the members have nothing new to learn or to begin."""
        same = gp.model is self._model and gp.refit is self._refit
        return same and not gp.batches and self._size < MOST_ROWS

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
        row is taken for a shutdown and for an unfamiliar state, then any means ahead.
        """
        self._results += results
        self._reviews += reviews
        self._rows.append(rows)
        self._predicted.append(predicted)
        self._known.append(known)
        self._arrived.append(len(self._results))
        self._size += len(rows)
        self._gp_size = len(self._model.posterior.warped)

    def finish(
        self, plant: Plant, intervals: SamplingIntervals, ceiling: float
    ) -> tuple[RowSegment, Floats]:
        """The segment, and its rows' filter stages."""
        dynamics, posterior = self._model.dynamics, self._model.posterior
        parts = ([getattr(rows, f.name) for rows in self._rows] for f in fields(PreparedRows))
        rows = PreparedRows(*map(np.concatenate, parts))
        run = np.repeat(np.arange(len(self._rows)), [len(rows) for rows in self._rows])
        predicted = np.hstack(self._predicted)
        mean, deviation, sound, stopped, unfamiliar = predicted[:5]
        known = np.array([(k.last_lab, k.last_drawn, k.floor) for k in self._known])
        last_lab, last_drawn, floor = known[run].T
        doubt = np.array([known.doubt for known in self._known], dtype=object)[run]
        index: dict[TrainingSample, int] = {}
        lines = [[index.setdefault(s, len(index)) for s in known.recent] for known in self._known]
        recent = np.array([line + line[-1:] * (RECENT - len(line)) for line in lines])[run]
        samples = TrainingSamples.of(list(index))
        inputs, lagged = dynamics.aligned(samples.stages), dynamics.lagged(samples.stages)
        labs = RecentLabs(samples.drawn, samples.value, samples.shifts, inputs, lagged, recent)
        newest = labs.drawn[recent[:, 0]]
        evidence = StatusEvidence(deviation, sound, stopped > 0, unfamiliar > 0, newest, doubt)
        segment = RowSegment(
            dynamics=dynamics,
            refit=self._refit,
            batches=self._batches,
            shown=self._shown,
            time=rows.time,
            kept=rows.kept,
            present=rows.present,
            inputs=dynamics.aligned(rows.stages),
            lagged=dynamics.lagged(rows.stages),
            mean=mean,
            deviation=deviation,
            ahead=predicted[5:].T,
            condition=assess(rows, evidence, dynamics, plant, intervals),
            bounds=(floor, ceiling),
            last_lab=last_lab,
            last_drawn=last_drawn,
            labs=labs,
            results=tuple(self._results),
            arrived=np.array(self._arrived)[run],
            reviews=tuple(self._reviews),
            gp_targets=posterior.warped[: self._gp_size],
            gp_points=posterior.all_points,
            seen=(self._norms.low, self._norms.high),
        )
        return segment, rows.stages
