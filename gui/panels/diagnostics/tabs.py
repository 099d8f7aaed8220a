"""The diagnostics' tabs. Only the page in view is built and kept up to date."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QFrame, QStackedWidget, QTabBar, QWidget

from tuyere.gui import theme
from tuyere.gui.panels.diagnostics.blend import BlendPage
from tuyere.gui.panels.diagnostics.enlr import EnlrPage
from tuyere.gui.panels.diagnostics.labs import LabsPage
from tuyere.gui.panels.diagnostics.page import Focus, Page
from tuyere.gui.panels.diagnostics.scores import ScoresPage
from tuyere.gui.panels.diagnostics.slow import FeatureChoicePage, SlowFeaturesPage
from tuyere.gui.panels.diagnostics.tags import TagsPage
from tuyere.gui.plots.trend import TrendPlot
from tuyere.gui.study import Study
from tuyere.gui.widgets import STRETCH, ElidedLabel, column, row, tab_after, tip

PAGES: dict[str, tuple[type[Page], str]] = {
    "ENLR": (EnlrPage, "The members' weights, and how Gaussian the similar samples are"),
    "Slow features": (SlowFeaturesPage, "QSFA-RVR's features on the trend's time axis"),
    "Feature choice": (FeatureChoicePage, "Why QSFA-RVR retains the features that it does"),
    "Blend": (BlendPage, "Each member's share of the estimate over time"),
    "Tags": (TagsPage, "Each tag's delay and weight, to be overridden or excluded"),
    "Lab results": (LabsPage, "Results that were rejected or overruled"),
    "Scores": (ScoresPage, "Errors so far, beside those of holding the last lab result"),
}


class _Shade(QWidget):
    """Fades a page whose figures belong to other settings."""

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.colour("panel", 0.72))


class Diagnostics(QFrame):
    def __init__(self, study: Study, trend: TrendPlot) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._study, self._trend = study, trend
        self._focus: Focus | None = None
        self._pages: dict[int, Page] = {}
        self.tabs = QTabBar(drawBase=False, expanding=False, accessibleName="Diagnostics")
        for name, (_, about) in PAGES.items():
            self.tabs.setTabToolTip(self.tabs.addTab(name), tip(about))
        self.caption = ElidedLabel(role="muted")
        self._stack = QStackedWidget()
        self.shade = _Shade(self)
        self.shade.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        header = row(self.tabs, STRETCH, self.caption, 8)
        self.setLayout(column(header, self._stack, spacing=4, margin=6))
        self.tabs.currentChanged.connect(self._update)

    @property
    def page(self) -> Page:
        """The page of the chosen tab."""
        index = self.tabs.currentIndex()
        if index not in self._pages:
            page = list(PAGES.values())[index][0](self._study, self._trend)
            page.caught_up.connect(self._show_standing)
            self._stack.addWidget(page)
            tab_after(self.tabs, page)
            self._pages[index] = page
        return self._pages[index]

    def follow(self, focus: Focus | None) -> None:
        """Turn to another sample. With None, what is shown is marked as not current."""
        self._focus = focus
        self._update()

    def forget(self) -> None:
        """Drop the pages, with all that they show of the last record."""
        for page in self._pages.values():
            page.follow(None)
            self._stack.removeWidget(page)
            page.deleteLater()
        self._pages = {}
        self._focus = None

    def showEvent(self, event: QShowEvent) -> None:
        self._update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.shade.setGeometry(self._stack.geometry())

    def _update(self) -> None:
        shown = self.page if self.isVisible() and self._study.subject else None
        for page in self._pages.values():
            page.follow(self._focus if page is shown else None)
        if shown:
            self._stack.setCurrentWidget(shown)
            self._show_standing()

    def _show_standing(self) -> None:
        answered, focus = self.page.answered, self._focus
        current = focus and answered and answered.run.settings == focus.run.settings
        self.shade.setGeometry(self._stack.geometry())
        self.shade.setVisible(not current)
        self.shade.raise_()
        if current and answered:
            self.caption.setText(f"at {answered.scene.plant.clock.label(answered.time)}")
        else:
            self.caption.setText("not up to date" if answered else "")
