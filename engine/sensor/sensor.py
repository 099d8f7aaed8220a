"""The sensor: rows and lab results go in, any number at a time, and estimates come out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tuyere.engine.core.arrays import Floats, Texts
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import Estimates, LabReview
from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.core.record import Labs, Plant
from tuyere.engine.sensor.background import Background
from tuyere.engine.sensor.combine.ensemble import Ensemble, Members
from tuyere.engine.sensor.forecast.explain import EstimateDetail
from tuyere.engine.sensor.history import History
from tuyere.engine.sensor.priority import PRIORITY
from tuyere.engine.sensor.recent_rows import RecentRowBuffer
from tuyere.engine.sensor.rows import LabColumn
from tuyere.engine.sensor.segment import RowSegment
from tuyere.engine.sensor.sequencer import RowAndLabSequencer
from tuyere.engine.settings import Settings, Verdict

_NO_LABS = Labs()


class EstimateAssembler:
    """Turns a walk's steps into what is shown: the rows after the history, with their labs."""

    def __init__(self, ensemble: Ensemble, first: float, last: float, progress: Progress) -> None:
        """Progress runs from time `first` to `last`."""
        self.ensemble, self.labs = ensemble, LabColumn()
        self._first, self._length, self._progress = first, max(last - first, 1e-9), progress
        self._done, self._doing = 0.0, "Learning from the history"
        self._unshown: tuple[LabReview, ...] = ()

    def report(self) -> None:
        """Tell the caller, who may cancel."""
        PRIORITY.give_way()
        self._progress(self._done, self._doing)

    def silence(self) -> None:
        self._progress = silent

    def show(self, step: RowSegment) -> Estimates | None:
        self.report()
        estimates = self.ensemble.run(step, self.report)
        self._done = float(np.clip((step.time[-1] - self._first) / self._length, 0.0, 1.0))
        self._unshown += step.reviews
        if not step.shown:
            return None
        reviews, self._unshown, self._doing = self._unshown, (), "Predicting"
        return replace(self.labs.fill(estimates), reviews=reviews)


class Sensor:
    """Made by `walk.start`. It is used from one thread, and refits on another of its own."""

    def __init__(
        self,
        plant: Plant,
        settings: Settings,
        history: History,
        last: float,
        progress: Progress,
        all_traces: bool,
    ) -> None:
        patience = history.pace.longest_delay
        self._plant, self._background = plant, Background()
        self._tracker = RowAndLabSequencer(plant, settings, history, self._background)
        members = Members(patience, self._background, keep=False)
        ensemble = Ensemble(members, settings, patience, all_traces)
        self._output = EstimateAssembler(ensemble, history.rehearsal, last, progress)
        self._shown = RecentRowBuffer(patience)
        self._newest: tuple[RowSegment, Floats] | None = None

    def extend(
        self,
        time: Floats,
        values: Floats,
        labs: Labs = _NO_LABS,
        verdicts: Sequence[Verdict] = (),
        grade: Texts | None = None,
    ) -> Estimates:
        """One estimate for each of these rows, which follow those before.

        A lab result is handed over once, no later than with the first row at or after its arrival.
        """
        time = np.asarray(time, dtype=float)
        values = np.asarray(values, dtype=float).reshape(len(time), len(self._plant.tags))
        if not (np.diff(time, prepend=self._tracker.time) >= 0).all():
            raise InputError("Rows must come in order of time.")
        self._tracker.expect(_NO_LABS, verdicts)
        return Estimates.join(list(self.walk(time, values, grade, labs, np.empty(0))))

    def skim(self, until: float, labs: Labs) -> None:
        """See `RowAndLabSequencer.skim`."""
        self._tracker.skim(until, labs)

    def walk(
        self, time: Floats, values: Floats, grade: Texts | None, labs: Labs, draws: Floats
    ) -> Iterator[Estimates]:
        """As `extend`, in parts, and with a row for each of `draws` as well."""
        self._tracker.expect(labs)
        self._output.labs.add(labs)
        for made in self._tracker.advance(time, values, grade, draws):
            if made is None:
                self._output.report()
            elif (estimates := self._output.show(made[0])) is not None:
                shown = np.column_stack([estimates.estimate, estimates.lower, estimates.upper])
                self._shown.append(estimates.time[made[0].kept], shown[made[0].kept])
                self._newest = made[0], shown[-1]
                yield estimates
        self._output.silence()

    def moment(self, time: float | None = None) -> EstimateDetail:
        """The newest row, or one up to 100 lab intervals old, with the models as they are now."""
        found = self._tracker.stages_at(np.inf if time is None else time)
        shown = None
        if found is not None and self._newest is not None:
            shown = (
                self._newest[1] if found[0] == self._tracker.time else self._shown.exactly(found[0])
            )
        if found is None or shown is None or self._newest is None:
            raise InputError("There is no recent estimate for that time. Choose a later one.")
        step = self._newest[0]
        estimate, lower, upper = shown.tolist()
        engines = self._output.ensemble.engines(step)
        return EstimateDetail(found[0], estimate, lower, upper, found[1], step, engines)

    def close(self) -> None:
        """Stop any refit under way."""
        self._background.close()
