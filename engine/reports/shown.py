"""A live project's estimates as they were shown, read from its file. Nothing is recomputed."""

import math
from dataclasses import replace

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.estimates import Estimates, LabReview
from tuyere.engine.core.lab_results import Corrected, LabStanding, Screened, standing_after
from tuyere.engine.core.progress import Progress
from tuyere.engine.core.record import PlantData, Record
from tuyere.engine.core.spacing import usual_spacing
from tuyere.engine.evaluation.timeline import decimals
from tuyere.engine.project.config.limits import GradeLog, Spec
from tuyere.engine.project.store.journal import LabJournal
from tuyere.engine.project.store.project_file import ProjectFile
from tuyere.engine.project.store.trend import Trend, at_draws
from tuyere.engine.reports.control import REFERENCE
from tuyere.engine.reports.evidence import QualityEvidence
from tuyere.engine.reports.period import Period, period_of
from tuyere.engine.reports.request import ReportRequest
from tuyere.engine.sensor.gains.estimate import MOST_RESULTS
from tuyere.engine.settings import Settings

_ROWS_AT_ONCE = 5000  # read in one go, which holds up other threads
_GAIN_RESULTS = MOST_RESULTS * 11 // 10  # read for the gains: the extra ones cover the dead times


class ShownQuality:
    """One quality of a live project. Only the sign-off looks at rows from before going live."""

    def __init__(self, file: ProjectFile, name: str, request: ReportRequest) -> None:
        self.file, self.store, self.request = file, file.quality(name), request
        self.setup, self.journal = file.setup().of(name), self.store.journal()
        self.plant = file.tags().plant(file.qualities(), name)
        self.labs = self.journal.by_draw()
        self._holds_for = self.setup.rules.stale_after if self.plant.clock.stamped else math.inf
        self._after = self.setup.history_end
        if request.kind != "sign-off":
            self._after = max(self._after, self.setup.live_from)
        known = self._after, max(file.rows.span()[1], self._after)
        interval = usual_spacing(np.array([lab.drawn for lab in self.labs]), 1.0)
        self.period = period_of(request, self.plant.clock, known, interval)

    @property
    def news_period(self) -> Period:
        """For alarms and notes. With no end asked for, those since the last row belong to it."""
        return self.period if self.request.end.strip() else (self.period[0], math.inf)

    def evidence(self, progress: Progress) -> QualityEvidence:
        start, end = self.period
        later = [lab for lab in self.labs if lab.drawn > self._after]
        drawn = [lab for lab in later if start <= lab.drawn <= end]
        before = [lab for lab in later if lab.drawn < start and not lab.withdrawn][-REFERENCE:]
        rows, earlier = self._rows(progress), self.at_draws(before)
        standing = [lab for lab in drawn if not lab.withdrawn]
        results = at_draws(rows.estimates, standing, self._holds_for)
        errors = earlier.estimate - earlier.lab
        return QualityEvidence(
            plant=self.plant,
            settings=self._settings(),
            period=self.period,
            rows=rows,
            holds_for=self._holds_for,
            results=replace(results, reviews=reviews_of(self.journal)),
            grades=GradeLog(*self.file.rows.grade_changes()),
            learned=sum(lab.drawn <= self.setup.history_end for lab in self.labs),
            history_end=self.setup.history_end,
            decimals=decimals(self.journal.labs),
            earlier=errors[np.isfinite(errors)],
            live=True,
            withdrawn=tuple(lab for lab in drawn if lab.withdrawn),
        )

    def at_draws(self, labs: list[LabStanding]) -> Estimates:
        """A row for each of a few results, with what was shown at its draw."""
        rows = [self.store.trend(self._after, lab.drawn, 1).estimates for lab in labs]
        return at_draws(Estimates.join(rows), labs, self._holds_for)

    def limits_at(self, time: float) -> Spec:
        """The limits that were in force then."""
        row = self.store.trend(-math.inf, time, 1)
        low, high = (next(iter(side[np.isfinite(side)]), None) for side in (row.low, row.high))
        return Spec(low=low, high=high)

    def record(self) -> tuple[Record, Settings]:
        """The newest rows and results at the period's end, and the settings to learn them with."""
        end, qualities = self.period[1], self.file.qualities()
        labs = {own.name: self.file.quality(own.name).journal().labs for own in qualities}
        own = labs[self.plant.target]
        labs[self.plant.target] = own = own[own.arrived <= end][-_GAIN_RESULTS:]
        rows = self.file.rows.read(own.drawn[0] if len(own) == _GAIN_RESULTS else -math.inf, end)
        data = PlantData(self.file.tags(), rows.time, rows.values, qualities, labs, rows.grade)
        settings = self._settings()
        verdicts = (*settings.verdicts, *self.journal.verdicts)
        return data.record(self.plant.target), replace(settings, train=len(own), verdicts=verdicts)

    def _settings(self) -> Settings:
        """Those of the model version that ran at the period's end."""
        ran = [v for v in self.store.versions() if v.since is None or v.since <= self.period[1]]
        return ran[-1].settings if ran else self.setup.settings

    def _rows(self, progress: Progress) -> Trend:
        """The period's rows, after the one that stood at its start."""
        start, end = self.period
        first, last, count = self.file.rows.span()
        pieces = 1 + int(count * (end - start) / max(last - first, 1e-9) / _ROWS_AT_ONCE)
        edges: Floats = np.linspace(start, end, pieces + 1)
        parts = [self.store.trend(self._after, start, 1)]
        for piece in range(pieces):
            progress(piece / pieces, "Reading the estimates")
            parts.append(self.store.trend(math.nextafter(edges[piece], math.inf), edges[piece + 1]))
        return Trend.join(parts)


def reviews_of(journal: LabJournal) -> tuple[LabReview, ...]:
    """When each result came into use or went out of it. One never screened counts from arrival."""
    reviews: list[LabReview] = []
    standing: dict[int, LabStanding] = {}
    screened: set[int] = set()
    for event in journal.events:
        before = standing.get(event.id)
        lab = standing[event.id] = standing_after(before, event)
        if isinstance(event, Corrected) and before:
            at = lab.arrived if event.at is None else event.at
            reviews.append(LabReview(before.drawn, before.value, at, False, "Corrected"))
            screened.discard(lab.id)
        elif isinstance(event, Screened) and event.at is not None:
            reviews.append(LabReview(lab.drawn, lab.value, event.at, event.accepted, event.reason))
            screened.add(lab.id)
    unscreened = [lab for lab in standing.values() if lab.id not in screened and not lab.withdrawn]
    return (
        *reviews,
        *(LabReview(x.drawn, x.value, x.arrived, x.accepted is not False) for x in unscreened),
    )
