"""The running model's engines: a similar set beside the trend, and the slow features under it."""

from functools import partial

from tuyere.engine.evaluation.diagnostics import EngineDiagnostics
from tuyere.engine.service.inspection import AskEngines
from tuyere.gui.common.widgets import ElidedLabel, card, column
from tuyere.gui.plant.panes.pane import Pane
from tuyere.gui.plant.prompts import Notice
from tuyere.gui.plant.redraw_queue import RedrawQueue
from tuyere.gui.plant.runner import Runner
from tuyere.gui.plant.screen_state import LiveScreenState
from tuyere.gui.trend.engines import SimilarSetPanel, SlowFeaturesPanel
from tuyere.gui.trend.trend_plot import TrendPlot


class EnginesPane(Pane):
    """They are those of the row selected on the trend, or else of the newest."""

    NAME, KEY, WIDTH = "Engines", "F12", 400

    def __init__(self, runner: Runner, state: LiveScreenState) -> None:
        super().__init__(runner, state)
        self.similar: SimilarSetPanel | None = None
        self.slow: SlowFeaturesPanel | None = None
        self.refusal, self._steps = Notice(), RedrawQueue(self)  # a plot takes 20 ms to make
        self._time: float | None = None
        hint = ElidedLabel("To try other p, d or features, open the Model view.", "muted")
        self._beside = column(self.refusal, hint, spacing=2, margin=8)
        self._under = column(margin=6)
        self.setLayout(self._beside)
        self.under_trend = card(self._under)

    @staticmethod
    def for_operators(state: LiveScreenState) -> bool:
        return False

    def join(self, trend: TrendPlot) -> None:
        self._trend = trend

    def content_key(self) -> object:
        return self.state.trend_data, self._trend.box.viewRange()[0]

    def pick(self, time: float | None) -> None:
        self._time = time
        self.refresh()

    def refresh(self) -> None:
        start, end = self._trend.box.viewRange()[0]
        query = AskEngines(start, end, self._time, quality=self.state.name)
        self.ask(query, self._show, lambda why: self.refusal.say(why, "warning"))

    def _show(self, found: EngineDiagnostics) -> None:
        self.refusal.hide()
        self._steps.put("similar", partial(self._show_similar, found))
        self._steps.put("slow", partial(self._show_slow, found))

    def _show_similar(self, found: EngineDiagnostics) -> None:
        if self.similar is None:
            self.similar = SimilarSetPanel()
            self._beside.insertWidget(0, self.similar, 1)
            self._steps.put("similar", partial(self._show_similar, found))
        else:
            self.similar.show_ensemble(found.enlr)

    def _show_slow(self, found: EngineDiagnostics) -> None:
        if self.slow is None:
            self.slow = SlowFeaturesPanel(self._trend)
            self._under.addWidget(self.slow)
            self._steps.put("slow", partial(self._show_slow, found))
        else:
            self.slow.show_features(found.slow, self.state.snapshot.plant.clock)
