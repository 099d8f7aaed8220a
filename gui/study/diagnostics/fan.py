"""The forecast that was made at the selected sample, drawn on the trend."""

from tuyere.engine.core.forecast import Forecast
from tuyere.engine.core.progress import Progress
from tuyere.gui.study.diagnostics.page import DiagnosticsPage, Selection


class StudyFan(DiagnosticsPage):
    """It has no place of its own on the screen."""

    def follow(self, selection: Selection | None) -> None:
        super().follow(selection)
        if self.trend.veil.text:  # it hides the fan already
            self.trend.forecast = None
        elif not self.current and self.trend.forecast is not None:
            self.trend.show_forecast(None)

    def job(self, selection: Selection, progress: Progress) -> Forecast | None:
        return selection.run.subject.analysis.forecast(selection.time, progress)

    def show_answer(self, selection: Selection, answer: Forecast | None) -> None:
        """A view that ends just after the newest row is widened to hold the fan."""
        self.trend.show_forecast(answer)
        start, end = self.trend.box.viewRange()[0]
        if (period := self.trend.fan.period) and self.trend.time[-1] <= end < period[1]:
            self.trend.show_period(start, period[1], padding=0)
