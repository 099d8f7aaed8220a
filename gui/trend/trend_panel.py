"""The trend with its legend, and the selected lab result with Accept or Reject."""

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QCheckBox, QFrame

from tuyere.gui.common.widgets import STRETCH, ElidedLabel, button, card, column, named, row
from tuyere.gui.trend.legend import entry
from tuyere.gui.trend.trend_data import TrendData
from tuyere.gui.trend.trend_plot import ENGINES, TrendPlot

_WHOLE_LEGEND = 720  # pixels: a narrower panel leaves out the statuses, and cuts no word


class TrendPanel(QFrame):
    """The trend's panel. `plot` emits what the user asks; `footer` takes more widgets."""

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.plot = TrendPlot()
        self.switches = {name: self._switch(name) for name in ENGINES}
        self.lab = ElidedLabel()
        self.overrule = button("Reject", self._overrule, "Overrule the sensor on this lab result")
        self.newest = button("Newest", lambda: self.plot.select(None), "Leave the selection (End)")
        statuses = entry("uncertain", "low", "Uncertain"), entry("bad", "high", "Bad")
        self._statuses = card(row(*statuses, spacing=10), "")
        self.plot.key = key = row(
            entry("estimate", "line", "Estimate"),
            entry("band", "area", "Bands"),
            entry("lab", "dot", "Lab"),
            entry("bad", "cross", "Rejected"),
            self._statuses,
            STRETCH,
            *(entry(ENGINES[name][1], "line", box) for name, box in self.switches.items()),
            spacing=10,
            margin=(10, 0, 12, 0),
        )
        self.footer = row(STRETCH, self.lab, self.overrule, self.newest, margin=(4, 0, 4, 0))
        self.setLayout(column(key, self.plot, self.footer, spacing=2, margin=6))
        self.plot.selected.connect(self._show_lab)
        self._show_lab()

    def show_data(self, data: TrendData) -> None:
        """Draw these rows and lab results."""
        self.plot.show_data(data)
        for name, box in self.switches.items():
            box.setEnabled(not data.estimates or name in data.estimates.traces)
        self._show_lab()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._statuses.setVisible(self.width() >= _WHOLE_LEGEND)

    def _switch(self, name: str) -> QCheckBox:
        def toggle(on: bool) -> None:
            self.plot.engines[name].setVisible(on)
            self.plot.redraw()

        words = ENGINES[name][0]
        box = named(QCheckBox(words), words, f"Show what {words} alone estimates")
        box.setChecked(True)
        box.toggled.connect(toggle)
        return box

    def _show_lab(self) -> None:
        data = self.plot.shown
        lab = data.lab_near(self.plot.selection) if data else None
        self.newest.setEnabled(self.plot.selection is not None)
        self.overrule.setEnabled(lab is not None)
        if data is None or lab is None:
            self.lab.setText("")
            return
        drawn, value = data.labs.drawn[lab], data.labs.value[lab]
        words = f"Lab {data.figure(value)}, drawn {data.plant.clock.label(drawn)}"
        if review := data.rejection(drawn, value):
            words += f", rejected: {review.reason}" if review.reason else ", rejected"
        elif data.estimates and data.labs.arrived[lab] > data.estimates.time[-1]:
            words += ", reported after the last row"
        self.lab.setText(words)
        self.overrule.setText("Accept" if review else "Reject")

    def _overrule(self) -> None:
        if (data := self.plot.shown) and (lab := data.lab_near(self.plot.selection)) is not None:
            self.plot.verdict_given.emit(data.overrule(lab))
