"""The base of the diagnostics pages, and the selected sample that they describe."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.progress import Progress
from tuyere.engine.evaluation.timeline import scorable
from tuyere.gui.study.jobs import StudyEstimates
from tuyere.gui.study.study import Study
from tuyere.gui.trend.trend_data import TrendData
from tuyere.gui.trend.trend_plot import TrendPlot

if TYPE_CHECKING:
    from tuyere.engine.evaluation.scores import Summary
    from tuyere.engine.sensor.forecast.explain import EstimateDetail


@dataclass(frozen=True, eq=False)
class Selection:
    """The sample at `time`, in the `data` shown of `run`. Scores count up to `until`."""

    run: StudyEstimates
    data: TrendData
    time: float
    until: float

    def detail(self) -> "EstimateDetail":
        """How the estimate was made. For the worker only."""
        return self.run.subject.analysis.detail(self.time)

    def inputs(self, detail: "EstimateDetail") -> tuple[Floats, Floats]:
        """The times and the engines' inputs of the rows that are shown. For the worker only."""
        assert self.data.estimates
        time, inputs = self.run.subject.analysis.inputs(detail)
        seen = time.searchsorted(self.data.estimates.time[-1], side="right")
        return time[:seen], inputs[:seen]

    def summary(self) -> "Summary":
        """The scores so far. For the worker only."""
        from tuyere.engine.evaluation.scores import summarise

        return summarise(scorable(self.run.estimates, self.run.subject.record.labs, self.until))


class DiagnosticsPage(QWidget):
    """A page that follows the selected sample, one job at a time.

    The worker runs `work_out`, which must touch no widget. `show_answer` draws what it returned.
    """

    caught_up = Signal()

    def __init__(self, study: Study, trend: TrendPlot) -> None:
        super().__init__()
        self.study, self.trend = study, trend
        self.selection: Selection | None = None
        self.answered: Selection | None = None
        self._kind = type(self).__name__
        self._again = False
        study.opened.connect(self.forget)

    @property
    def current(self) -> bool:
        """Whether what is shown was worked out with the settings now in force."""
        selection, answered = self.selection, self.answered
        return bool(selection and answered and answered.run.settings == selection.run.settings)

    def forget(self) -> None:
        """Let go of the last record."""
        self.answered = None
        self.follow(None)

    def follow(self, selection: Selection | None) -> None:
        """Turn to another sample, or with None drop whatever is being worked out."""
        self.selection = selection
        if selection is None:
            self.study.worker.cancel(self._kind)
        if selection is not self.answered:
            self.refresh()

    def refresh(self) -> None:
        """Work the page out again, as soon as its last job has ended."""
        self._again = self.study.worker.running(self._kind)
        if (selection := self.selection) is None or self._again:
            return

        def take(answer: Any) -> None:
            self.show_answer(selection, answer)
            self.answered = selection
            self.caught_up.emit()
            if self._again:
                self.refresh()

        self.study.worker.submit(self._kind, partial(self.job, selection), take, quiet=True)

    def job(self, selection: Selection, progress: Progress) -> object:
        """A page whose work is long enough to be cancelled overrides this, not `work_out`."""
        return self.work_out(selection)

    def work_out(self, selection: Selection) -> object:
        raise NotImplementedError

    def show_answer(self, selection: Selection, answer: Any) -> None:
        raise NotImplementedError
