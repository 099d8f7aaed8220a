"""The main window's frame: the bar of views, the message strips and the status bar."""

from typing import ClassVar

from PySide6.QtCore import QEvent, QSize, QTimer
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QApplication, QComboBox, QMainWindow, QSizePolicy, QTabBar

from tuyere.gui.common import theme, widgets
from tuyere.gui.common.job_bar import JobBar
from tuyere.gui.common.widgets import STRETCH, card, column, label, row
from tuyere.gui.shell.preferences import Preferences
from tuyere.gui.shell.views import Views
from tuyere.gui.shell.welcome import Welcome
from tuyere.gui.study.sensor_view import SensorView
from tuyere.gui.study.study import Study

_DECORATION = QSize(16, 40)  # the title bar and borders that the desktop adds
_USUAL_SIZE = QSize(1366, 768)  # the smallest screen on which every view fits whole
_PAINT_PAUSE_MS = 15  # for the plots to be redrawn, and the window to answer the user
_NARROW = 1200  # pixels: below this the tabs are set closer, and only the title has the name
_QUALITY_WIDTHS = 60, 240  # pixels: a long name must not push Predict off the bar
_LEAST_SIZE = QSize(680, 300)  # half of that screen; the views are then scrolled


class WindowFrame(QMainWindow):
    """The window without its commands. `view` is "Welcome" or the one of `VIEWS` that is shown.

    Buttons are added to the layout `top_row`, and messages to `notices`.
    """

    VIEWS: ClassVar[dict[str, str]] = {
        "Data": "What was understood of the file, to be checked and corrected",
        "Tag trends": "Any tag beside the quality, and calculated tags",
        "Trend": "The estimate, its band and the lab results",
        "Model": "The trend with the model's settings and diagnostics",
        "Gains": "How far and how soon each tag moves the quality",
        "Compare": "Which model to trust on this record",
        "Live": "The sensor that is running on the plant",
    }
    painting_held = False

    def __init__(self) -> None:
        super().__init__()
        self.preferences = Preferences()
        theme.apply(self.preferences.theme)
        self.study = Study(self)
        self.view = "Welcome"
        self.welcome, self.sensor, self.banner = Welcome(), SensorView(self.study), widgets.Banner()
        self.views = Views(self.study)
        self.tabs = widgets.tab_bar("Views", self.VIEWS)
        self.name = widgets.NameLabel(role="muted")
        self.quality = widgets.named(QComboBox(), "Quality", "The quality that is shown (Ctrl+Tab)")
        self.job_bar = JobBar(self.study.worker, keep_place=False)
        self._paint = QTimer(self, singleShot=True, interval=_PAINT_PAUSE_MS)
        self._paint.timeout.connect(self._paint_now)
        self.study.worker.delivering.connect(self._paint_apart)
        self.study.run_changed.connect(self._paint_apart)
        self.sensor.part_drawn.connect(self._paint_apart)
        self._lay_out()
        self._restore_layout()
        self.tabs.currentChanged.connect(lambda index: self.show_view(list(self.VIEWS)[index]))
        self.quality.textActivated.connect(self.study.show_quality)
        self.study.settings_changed.connect(self._list_qualities)
        self.views.mounted.connect(lambda name: self.show_view(name) if name == self.view else None)

    @property
    def for_operator(self) -> bool:
        """Whether the user may set nothing up, and so sees the Live view alone."""
        return False

    def show_view(self, name: str) -> None:
        """Turn to a view, which is built when first needed."""
        self.paint_later()
        self.view, self.study.in_view = name, name in ("Trend", "Model")
        self.show_state()
        if name in ("Trend", "Model"):
            self.sensor.set_engineering(name == "Model")
        if page := self.views.pages.get(name):
            self.views.setCurrentWidget(page)
            if not self.tabs.hasFocus():
                page.setFocus()
        else:
            self.views.prepare(name)

    def paint_later(self) -> None:
        """Paint once, in a turn of its own, after a change that is laid out in several passes."""
        self.painting_held = True
        QTimer.singleShot(0, self, self._paint.start)  # the pause begins once that is done

    def set_view_note(self, name: str, note: str) -> None:
        """Put words on a view's tab that call for attention, or take them off."""
        index, side = list(self.VIEWS).index(name), QTabBar.ButtonPosition.RightSide
        if old := self.tabs.tabButton(index, side):
            old.deleteLater()
        self.tabs.setTabButton(index, side, label(f"▲ {note}", "call") if note else None)

    def note_recent(self, path: str) -> None:
        self.preferences.note_recent(path)
        self.welcome.show_recent(self.preferences.recent)

    def show_state(self) -> None:
        """Show the parts of the frame that belong to the view."""
        self._bar.setVisible(self.view != "Welcome" and not self.for_operator)
        self.statusBar().setVisible(self.view != "Live" or self.study.worker.running("read"))
        self.views.setContentsMargins(0, 0, 0, 8 if self.view == "Live" else 0)
        self.sensor.scores.setVisible(self.study.in_view)
        self.quality.setVisible(self.view != "Live" and len(self.study.qualities) > 1)

    def event(self, event: QEvent) -> bool:
        """`setUpdatesEnabled` would do for holding back, but has every widget painted twice."""
        held = self.painting_held and event.type() == QEvent.Type.UpdateRequest
        return held or super().event(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        narrow = self.width() < _NARROW
        self.name.setVisible(not narrow)
        widgets.set_role(self.tabs, "close views" if narrow else "views")

    def remember_layout(self) -> None:
        kept, switches = self.preferences, self.sensor.trend.switches
        kept.keep("geometry", self.saveGeometry())
        kept.keep("splitter", self.sensor.splitter.saveState())
        kept.keep("hidden", [name for name, box in switches.items() if not box.isChecked()])
        tabs = self.sensor.diagnostics.tabs
        kept.keep("diagnostics", tabs.tabText(tabs.currentIndex()))

    def show_next_quality(self) -> None:
        if (names := self.study.qualities) and self.study.quality in names:
            self.study.show_quality(names[(names.index(self.study.quality) + 1) % len(names)])

    def _paint_apart(self) -> None:
        """As `paint_later`, but a run of changes cannot put the painting off for ever."""
        if not self.painting_held:
            self.paint_later()

    def _paint_now(self) -> None:
        self.painting_held = False
        QApplication.sendEvent(self, QEvent(QEvent.Type.UpdateRequest))

    def _list_qualities(self) -> None:
        if self.study.qualities != tuple(map(self.quality.itemText, range(self.quality.count()))):
            self.quality.clear()
            self.quality.addItems(self.study.qualities)
        self.quality.setCurrentText(self.study.quality)

    def _restore_layout(self) -> None:
        kept = self.preferences
        if not self.restoreGeometry(kept.state("geometry")):
            room = self.screen().availableSize() - _DECORATION
            self.resize(room.boundedTo(_USUAL_SIZE.expandedTo(room * 0.8)))
        self.sensor.splitter.restoreState(kept.state("splitter"))
        for name, box in self.sensor.trend.switches.items():
            box.setChecked(name not in kept.texts("hidden"))
        tabs = self.sensor.diagnostics.tabs
        for index in range(tabs.count()):
            if tabs.tabText(index) in kept.texts("diagnostics"):
                tabs.setCurrentIndex(index)
        self.welcome.show_recent(kept.recent)

    def _lay_out(self) -> None:
        self.tabs.setProperty("role", "views")
        self.top_row = row(self.tabs, 16, self.quality, self.name, STRETCH, margin=(0, 0, 16, 0))
        self.tabs.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.quality.setMinimumWidth(_QUALITY_WIDTHS[0])
        self.quality.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.quality.setMaximumWidth(_QUALITY_WIDTHS[1])
        self._bar = card(self.top_row, "bar")
        self.views.mount("Welcome", self.welcome)
        for name in ("Trend", "Model"):
            self.views.mount(name, self.sensor)
        # Whatever a view needs, the window is never pushed beyond the screen.
        self.scroller = widgets.scrolled(self.views, sideways=True)
        self.notices = column(self.banner)
        body = column(self.notices, self.scroller, margin=(8, 8, 8, 0), grow=self.scroller)
        self.setCentralWidget(card(column(self._bar, body, spacing=0), ""))
        self.statusBar().setSizeGripEnabled(False)
        self.statusBar().setContentsMargins(12, 0, 6, 0)
        self.statusBar().addWidget(self.sensor.scores, 1)
        self.statusBar().addPermanentWidget(self.job_bar)
        self.statusBar().setFixedHeight(self.job_bar.sizeHint().height() + 6)
        self.setMinimumSize(_LEAST_SIZE)
