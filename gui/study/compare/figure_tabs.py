"""The figures' tabs. Only the page in view is built and drawn, one plot at a time."""

from dataclasses import replace

from PySide6.QtCore import QSignalBlocker, QTimer, Signal
from PySide6.QtWidgets import QComboBox, QFrame, QStackedWidget, QWidget

from tuyere.engine.evaluation.comparison import Comparison
from tuyere.gui.common.widgets import STRETCH, card, column, label, row, tab_bar
from tuyere.gui.plots.base import Plot
from tuyere.gui.plots.time_plot import Periods, TimePlot
from tuyere.gui.study.compare.figures import PAGES, Figure, FigureChoice


class FigureTabs(QFrame):
    """`excluded_changed` is that of the plots against time."""

    excluded_changed = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.plots: dict[Figure, Plot] = {}
        self._subject: tuple[Comparison, FigureChoice] | None = None
        self._drawn: set[Figure] = set()
        self._excluded: Periods = ()
        self._turn = QTimer(self, singleShot=True)
        self._turn.timeout.connect(self._draw_next)
        self.tabs = tab_bar("Figures", {name: page.about for name, page in PAGES.items()})
        self._stack, self._rows = QStackedWidget(), {name: row() for name in PAGES}
        for plots in self._rows.values():
            self._stack.addWidget(card(plots, ""))
        self.across, self.up, self.clusters = boxes = [QComboBox() for _ in range(3)]
        named: list[QWidget] = []
        for box, name in zip(boxes, ("Input across", "Input up", "Clusters"), strict=True):
            box.setAccessibleName(name)
            box.setFixedWidth(190)
            box.currentIndexChanged.connect(self._outdate)
            named += [label(name, "muted"), box]
        self._choices = card(column(*named, STRETCH, spacing=4, margin=4), "")
        self._choices.hide()
        body = row(self._choices, self._stack, grow=self._stack)
        self.setLayout(column(self.tabs, body, spacing=2, margin=6))
        self.tabs.currentChanged.connect(lambda: self._turn.start())

    @property
    def drawing(self) -> bool:
        """Whether the page in view has yet to catch up."""
        return self._turn.isActive()

    def show_figures(self, comparison: Comparison, shown: FigureChoice) -> None:
        if not self._subject or self._subject[0] is not comparison:
            self._offer(comparison)
        self._subject = comparison, shown
        self._outdate()

    def set_excluded(self, periods: Periods) -> None:
        self._excluded = periods
        for plot in self.plots.values():
            if isinstance(plot, TimePlot):
                plot.set_excluded(periods)

    def _offer(self, comparison: Comparison) -> None:
        inputs = comparison.inputs
        for index, page in enumerate(PAGES.values()):
            self.tabs.setTabEnabled(index, inputs is not None or not page.of_inputs)
        if inputs is None:
            return
        counts = [str(p) for p in inputs.clusters]
        for box, texts, first in (
            (self.across, inputs.names, 0),
            (self.up, inputs.names, 1),
            (self.clusters, counts, 1),
        ):
            with QSignalBlocker(box):
                box.clear()
                box.addItems(texts)
                box.setCurrentIndex(min(first, len(texts) - 1))

    def _outdate(self) -> None:
        self._drawn.clear()
        self._turn.start()

    def _draw_next(self) -> None:
        name = self.tabs.tabText(self.tabs.currentIndex())
        self._stack.setCurrentIndex(self.tabs.currentIndex())
        self._choices.setVisible(name == "Clusters")
        figure = next((each for each in PAGES[name].figures if each not in self._drawn), None)
        if figure is None or self._subject is None:
            return
        if figure in self.plots:
            self._draw(figure, *self._subject)
        else:
            plot = self.plots[figure] = figure.kind()
            self._rows[name].addWidget(plot, 1)
            if isinstance(plot, TimePlot):
                plot.excluded_changed.connect(self.excluded_changed)
        self._turn.start()

    def _draw(self, figure: Figure, comparison: Comparison, shown: FigureChoice) -> None:
        if comparison.inputs:
            p = list(comparison.inputs.clusters)[self.clusters.currentIndex()]
            across, up = self.across.currentIndex(), self.up.currentIndex()
            shown = replace(shown, across=across, up=up, clusters=p)
        figure.draw(self.plots[figure], comparison, shown)
        self.set_excluded(self._excluded)
        self._drawn.add(figure)
