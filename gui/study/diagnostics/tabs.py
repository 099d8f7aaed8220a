"""The diagnostics' tabs. Only the page in view is kept up to date."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QFrame, QStackedWidget, QWidget

from tuyere.gui.common import theme
from tuyere.gui.common.widgets import STRETCH, ElidedLabel, column, label, row, tab_after, tab_bar
from tuyere.gui.plots.time_plot import TimePlot
from tuyere.gui.study.diagnostics.blend import BlendPage
from tuyere.gui.study.diagnostics.engines import EnginesPage
from tuyere.gui.study.diagnostics.enlr import EnlrPage
from tuyere.gui.study.diagnostics.labs import LabsPage
from tuyere.gui.study.diagnostics.page import DiagnosticsPage, Selection
from tuyere.gui.study.diagnostics.scores import ScoresPage
from tuyere.gui.study.diagnostics.slow import FeatureChoicePage, SlowFeaturesPage
from tuyere.gui.study.diagnostics.tags import TagsPage
from tuyere.gui.study.study import Study
from tuyere.gui.trend.trend_plot import TrendPlot

PAGES: dict[str, tuple[type[DiagnosticsPage], str]] = {
    "Engines": (EnginesPage, "QSFA-RVR's slow features and ENLR's normal-probability plot"),
    "ENLR": (EnlrPage, "The members' weights, and how Gaussian the similar samples are"),
    "Slow features": (SlowFeaturesPage, "QSFA-RVR's features on the trend's time axis"),
    "Feature choice": (FeatureChoicePage, "Why QSFA-RVR retains the features that it does"),
    "Blend": (BlendPage, "Each member's share of the estimate over time"),
    "Tags": (TagsPage, "Each tag's delay and weight, to be overridden or excluded"),
    "Lab results": (LabsPage, "Results that were rejected or overruled"),
    "Scores": (ScoresPage, "Errors so far, beside those of the lab results alone"),
}


class _Shade(QWidget):
    """Fades a page whose figures belong to other settings."""

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.colour("panel", 0.72))


class Diagnostics(QFrame):
    """A page is blank until it has figures for the open record, and faded while they are old."""

    def __init__(self, study: Study, trend: TrendPlot) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._selection: Selection | None = None
        self.tabs = tab_bar("Diagnostics", {name: about for name, (_, about) in PAGES.items()})
        self.tabs.setProperty("role", "close")
        self.caption = ElidedLabel(role="muted")
        self._stack = QStackedWidget()
        header = row(self.tabs, STRETCH, self.caption, 8)
        self.setLayout(column(header, self._stack, spacing=4, margin=6))
        self._study, self._trend = study, trend
        self._pages: dict[int, DiagnosticsPage] = {}
        self._blank = label("The diagnostics appear with the first estimates.", "muted")
        self._blank.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._stack.addWidget(self._blank)
        self.shade = _Shade(self._stack)
        self.shade.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.tabs.currentChanged.connect(self._update)

    @property
    def page(self) -> DiagnosticsPage:
        """The page of the chosen tab, which is built when first needed."""
        index = self.tabs.currentIndex()
        if index not in self._pages:
            kind, _ = PAGES[self.tabs.tabText(index)]
            page = self._pages[index] = kind(self._study, self._trend)
            self._stack.addWidget(page)
            tab_after(self.tabs, page)
            page.caught_up.connect(self._show_standing)
            for plot in page.findChildren(TimePlot):
                plot.share_exclusions(self._trend)
        return self._pages[index]

    def follow(self, selection: Selection | None) -> None:
        """Turn to another sample. With None, what is shown is marked as not current."""
        self._selection = selection
        self._update()

    def showEvent(self, event: QShowEvent) -> None:
        self._update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.shade.resize(self.size())

    def _update(self) -> None:
        shown = self.page if self.isVisible() else None
        for page in self._pages.values():
            page.follow(self._selection if page is shown else None)
        if shown:
            self._show_standing()

    def _show_standing(self) -> None:
        page, answered = self.page, self.page.answered
        self._stack.setCurrentWidget(page if answered else self._blank)
        self.shade.setVisible(answered is not None and not page.current)
        self.shade.raise_()
        if answered and page.current:
            self.caption.setText(f"at {answered.data.plant.clock.label(answered.time)}")
        else:
            self.caption.setText("not up to date" if answered else "")
