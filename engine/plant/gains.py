"""A live quality's gains. They are fitted beside the steps, and only once they are needed."""

import logging
import math
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.progress import Progress
from tuyere.engine.core.record import Record
from tuyere.engine.core.threads import CLOSING_TIME, JobThread
from tuyere.engine.plant.apart import on_record_apart
from tuyere.engine.plant.context import ProjectContext
from tuyere.engine.plant.labs import LiveLabs
from tuyere.engine.project.store.database import StoreError
from tuyere.engine.sensor.gains.estimate import MOST_RESULTS, estimate_gains
from tuyere.engine.sensor.gains.model import GainModel
from tuyere.engine.settings import Settings

REFIT_EVENTS = 40
"""The gains are fitted again after so many journal events, which is about 20 lab results."""
_LEAD = 0.1  # of the results' period: the rows before it that dead times and lags reach back to

_log = logging.getLogger(__name__)


class LiveGains:
    """`fits` counts the fits that have ended. `period` gives the record from a time on.

    A fit is dropped when the settings or the data change, and renewed as lab results come.
    """

    def __init__(
        self, context: ProjectContext, labs: LiveLabs, period: Callable[[float], Record]
    ) -> None:
        self._context, self._labs, self._period = context, labs, period
        self.fits, self._fault = 0, ""
        self._model: GainModel | None = None
        self._thread: JobThread | None = None
        self._fit: Future[GainModel] | None = None
        self._made_for: tuple[object, object] = (None, None)
        self._verdict: object = None
        self._events, self._wanted = 0, False

    @property
    def why_none(self) -> str:
        """Why there is no `model`. It completes "because"."""
        return self._fault or "the gains are being worked out"

    def model(self) -> GainModel | None:
        """The latest fit that still holds. Asking has one made, or renewed if that is due."""
        self._wanted = True
        self.tend()
        return self._model

    def required(self) -> GainModel:
        """As `model`, but InputError if there is none yet."""
        if (model := self.model()) is None:
            raise InputError(f"No answer yet, because {self.why_none}.")
        return model

    def tend(self) -> None:
        """Take a finished fit, and start one that is wanted if no other quality's is under way."""
        name, journal = self._labs.name, self._labs.journal
        plant, settings = self._context.plants[name], self._context.views[name].settings
        behind = (journal.count - self._events) / REFIT_EVENTS
        changed = plant is not self._made_for[0] or settings != self._made_for[1]
        if changed or behind >= 2:
            self.close()
            self._model, self._fault, self._made_for = None, "", (None, None)
        if self._fit and self._fit.done():
            self._take(self._fit)
        verdict = journal.verdicts[-1:]
        due = changed or behind >= 1 or verdict != self._verdict
        if self._wanted and due and not self._fit and self._may_start:
            self._made_for, self._events, self._verdict = (plant, settings), journal.count, verdict
            self._start()
        self._wanted &= due and not self._fit

    def close(self) -> None:
        """Cancel the fit under way, which ends at its next report."""
        if self._thread:
            self._thread.close(CLOSING_TIME)
        self._thread = self._fit = None

    @property
    def _may_start(self) -> bool:
        """One quality's gains are fitted at a time, since each fit holds months of rows."""
        return self._context.gains_fit is None or self._context.gains_fit.done()

    def _start(self) -> None:
        used = [lab.drawn for lab in self._labs.recent[-MOST_RESULTS:]]
        lead = _LEAD * (used[-1] - used[0]) if used else math.inf
        try:
            record = self._period(min(used, default=0.0) - lead)
        except StoreError as error:
            self._fault = f"the rows cannot be read. {error}"
            self._events -= REFIT_EVENTS - 1  # so that it is tried again at the next result
            return
        job = partial(_fit_gains, self._context.views[self._labs.name].settings)
        fit = partial(on_record_apart, job, record) if self._context.apart else partial(job, record)
        self._thread = JobThread("tuyere-gains")
        self._fit = self._context.gains_fit = self._thread.submit(fit)

    def _take(self, fit: Future[GainModel]) -> None:
        self.close()
        self.fits += 1
        try:
            self._model, self._fault = fit.result(), ""
        except Exception as error:  # the estimates do not depend on the gains
            _log.exception("%s: the gains could not be fitted", self._labs.name)
            self._model, self._fault = None, f"the gains could not be worked out: {error}"


def _fit_gains(settings: Settings, record: Record, progress: Progress) -> GainModel:
    return estimate_gains(record, settings, progress)
