"""The target's trend, on which dragging excludes a period."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.record import Record
from tuyere.engine.sensor.history import history_end
from tuyere.engine.settings import Settings
from tuyere.gui.common.widgets import ElidedLabel, NameLabel, button, column, row, set_role
from tuyere.gui.plots.time_plot import TimePlot
from tuyere.gui.trend.trend_data import with_unit


class TargetTrend(QFrame):
    """`excluded_changed` gives all the periods that are now to be excluded."""

    excluded_changed = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._record: Record | None = None
        self.title, self.hint = NameLabel(role="heading"), ElidedLabel(role="muted")
        self.restore = button("&Use all periods", lambda: self.excluded_changed.emit(()))
        self.plot = TimePlot()
        self.plot.setAccessibleName("Lab results")
        self.plot.set_marking(True)
        self.plot.excluded_changed.connect(self.excluded_changed)
        self._labs = self.plot.dots("lab", 4)
        self._history = self.plot.marker("accent", "History ends")
        self._history.label.anchors = [(0, 0), (1, 0)]
        self._history.label.setPosition(1)  # at the top: one wild result presses the rest down
        header = row(self.title, self.hint, self.restore, spacing=12)
        header.setStretch(1, 1)
        self.title.setMaximumWidth(20 * self.fontMetrics().height())
        header.setContentsMargins(6, 0, 0, 0)
        self.setLayout(column(header, self.plot, spacing=2, margin=6))
        set_role(self, "card")

    def show_record(self, record: Record) -> None:
        plant = record.plant
        self._record = record
        self.title.setText(with_unit(plant.target, plant.unit))
        self._labs.time, self._labs.values = record.labs.drawn, record.labs.value
        self.plot.set_labels(y=plant.unit)
        self.plot.set_clock(plant.clock)
        self.plot.set_time(record.time[[0, -1]])
        self.plot.reset_view()

    def show_settings(self, settings: Settings) -> None:
        count = len(settings.excluded)
        hint = "Drag across a period to exclude it."
        if count:
            hint = f"{count} period{'s' * (count > 1)} excluded: nothing is learned there."
        self.plot.set_excluded(settings.excluded)
        self.restore.setEnabled(count > 0)
        self._history.setVisible(self._record is not None)
        try:
            self._history.setPos(history_end(self._record, settings) if self._record else 0)
        except InputError as error:
            self._history.hide()
            hint = str(error)
        self.hint.setText(hint)
