"""The running model's engines: a similar set beside the trend, and the slow features under it."""

from tuyere.engine.evaluation.diagnostics import EngineDiagnostics
from tuyere.engine.service.inspection import AskEngines
from tuyere.gui.common.widgets import ElidedLabel, card, column
from tuyere.gui.plant.panes.pane import Pane
from tuyere.gui.plant.prompts import Notice
from tuyere.gui.plant.runner import Runner
from tuyere.gui.plant.screen_state import LiveScreenState
from tuyere.gui.trend.engines import SimilarSetPanel, SlowFeaturesPanel
from tuyere.gui.trend.trend_plot import TrendPlot


class EnginesPane(Pane):
    """They are those of the row selected on the trend, or else of the newest."""

    NAME, KEY, WIDTH = "Engines", "F12", 400

    def __init__(self, runner: Runner, state: LiveScreenState) -> None:
        super().__init__(runner, state)
        self.similar, self.refusal = SimilarSetPanel(), Notice()
        self._time: float | None = None
        hint = ElidedLabel("To try other p, d or features, open the Model view.", "muted")
        self.setLayout(column(self.similar, self.refusal, hint, spacing=2, margin=8))
        self.setFocusProxy(self.similar.quantity)

    @staticmethod
    def for_operators(state: LiveScreenState) -> bool:
        return False

    def join(self, trend: TrendPlot) -> None:
        self.slow, self._box = SlowFeaturesPanel(trend), trend.box
        self.under_trend = card(column(self.slow, margin=6))

    def content_key(self) -> object:
        return self.state.trend_data, self._box.viewRange()[0]

    def pick(self, time: float | None) -> None:
        self._time = time
        self.refresh()

    def refresh(self) -> None:
        start, end = self._box.viewRange()[0]
        query = AskEngines(start, end, self._time, quality=self.state.name)
        self.ask(query, self._show, lambda why: self.refusal.say(why, "warning"))

    def _show(self, found: EngineDiagnostics) -> None:
        self.refusal.hide()
        self.similar.show_ensemble(found.enlr)
        self.slow.show_features(found.slow, self.state.snapshot.plant.clock)
