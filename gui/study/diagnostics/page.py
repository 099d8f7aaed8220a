"""What every diagnostics page is given, and how it has its sums done."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from tuyere.engine.evaluation.timeline import scorable
from tuyere.gui.study.jobs import StudyEstimates
from tuyere.gui.study.study import Study
from tuyere.gui.trend.trend_data import TrendData

if TYPE_CHECKING:
    from tuyere.engine.evaluation.scores import Summary
    from tuyere.engine.sensor.forecast.explain import EstimateDetail
    from tuyere.gui.trend.trend_plot import TrendPlot


@dataclass(frozen=True, eq=False)
class Focus:
    """The sample at `time`, in a `data` cut from `run`. Scores count results known by `until`."""

    run: StudyEstimates
    data: TrendData
    time: float
    until: float

    def moment(self) -> "EstimateDetail":
        """For the worker only."""
        return self.run.subject.analysis.moment(self.time)

    def summary(self) -> "Summary":
        """For the worker only."""
        from tuyere.engine.evaluation.scores import summarise

        return summarise(scorable(self.run.estimates, self.run.subject.record.labs, self.until))


class Page(QWidget):
    """Keeps up with the focus, one job at a time.

    `question` gives the function that the worker runs, and `show_answer` draws what it returned.
    """

    caught_up = Signal()

    def __init__(self, study: Study, trend: "TrendPlot") -> None:
        super().__init__()
        self.study, self.trend = study, trend
        self.focus: Focus | None = None
        self.answered: Focus | None = None
        self._kind = type(self).__name__
        self._again = False
        study.opened.connect(self.forget)

    @property
    def current(self) -> bool:
        """Whether what is shown was worked out with the settings now in force."""
        focus, answered = self.focus, self.answered
        return bool(focus and answered and answered.run.settings == focus.run.settings)

    def forget(self) -> None:
        """Let go of the last record."""
        self.answered = None
        self.follow(None)

    def follow(self, focus: Focus | None) -> None:
        """Turn to another sample, or with None drop whatever is being worked out."""
        self.focus = focus
        if focus is None:
            self.study.worker.cancel(self._kind)
        self.refresh()

    def refresh(self) -> None:
        """Ask the question again, as soon as the worker has answered the last one."""
        self._again = self.study.worker.running(self._kind)
        if (focus := self.focus) is None or self._again:
            return
        work = self.question(focus)

        def take(answer: Any) -> None:
            self.show_answer(focus, answer)
            self.answered = focus
            self.caught_up.emit()
            if self._again:
                self.refresh()

        self.study.worker.submit(self._kind, lambda _: work(), take, quiet=True)

    def question(self, focus: Focus) -> Callable[[], object]:
        raise NotImplementedError

    def show_answer(self, focus: Focus, answer: Any) -> None:
        raise NotImplementedError
