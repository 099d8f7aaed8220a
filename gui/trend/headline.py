"""The estimate in large type with its band and status, beside the last lab result."""

import math

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QLabel, QLayout, QSizePolicy, QWidget

from tuyere.engine.core.estimates import Status
from tuyere.gui.common import widgets
from tuyere.gui.common.widgets import STRETCH, card, column, label, row, tip
from tuyere.gui.trend.trend_data import TrendData, status_with_sign

_MOST_LINES = 5  # of the reason: the rest is in its tooltip, so that the trend keeps its room
_WIDE, _TALL = 1800, 950  # pixels from which the figures are larger: a full HD screen
_ALL_IS_WELL = "The estimate can be trusted"
"""A bare Good would seem to speak of the product."""
_TAGS_ADD_NOTHING = "Lately the tags add nothing to the lab results"


class Headline(QFrame):
    """The estimate, band and status. A stale or Bad figure is grey. `what` precedes the time."""

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.what = "estimate at"
        self.target, self.time = widgets.NameLabel(role="heading"), label(role="muted")
        self.value, self.unit = label("–", "estimate"), widgets.ElidedLabel(role="unit")
        self.band = label("–", "band")
        self.status, self.reason = label(role="idle"), label(role="reason", wrap=True)
        self.lab, self.age = label("–", "lab"), label(role="muted")
        self.lab_unit = widgets.ElidedLabel(role="muted")
        self.lab_caption = widgets.ElidedLabel("Last lab result", "caption")
        self.reason.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.reason.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self._units = ((self.value, self.unit), (self.lab, self.lab_unit))
        for _, unit in self._units:
            unit.setAlignment(Qt.AlignmentFlag.AlignBottom)
        self.band50, self._status_caption = label(role="muted"), label("Status", "caption")
        self.band.setToolTip(tip("19 of 20 lab results should fall within this band"))
        self._blocks = row(spacing=16, margin=(18, 8, 18, 8))
        self.setLayout(self._blocks)
        self.figure_row = row(self.value, self.unit, STRETCH)
        self.add_block(column(row(self.target, self.time, STRETCH), self.figure_row, spacing=0), 9)
        band = label("95% band", "caption"), self.band, self.band50, STRETCH
        self.add_block(column(*band, spacing=0), 5)
        status = self._status_caption, row(self.status, STRETCH), self.reason
        self.add_block(column(*status, spacing=3, grow=self.reason), 8)
        lab = row(self.lab, self.lab_unit, STRETCH, spacing=6)
        self.add_block(column(self.lab_caption, lab, self.age, STRETCH, spacing=0), 5)
        self.set_compact(False)

    def add_block(self, layout: QLayout, stretch: int) -> QWidget:
        """Add a block at the right. It has its share of `stretch`, or what its figures need."""
        if self._blocks.count():
            rule = card(row(), "rule")
            rule.setFixedWidth(1)
            self._blocks.addWidget(rule)
        block = card(layout, "")
        self._blocks.addWidget(block, stretch)
        return block

    def set_compact(self, compact: bool) -> None:
        """Smaller figures, to leave room for the diagnostics."""
        self._compact = compact
        self._status_caption.setVisible(not compact)
        usual = "large" if self.width() >= _WIDE and self.window().height() >= _TALL else "usual"
        stature = "small" if compact else usual
        if stature != self.property("stature"):
            self.setProperty("stature", stature)
            for each in self.findChildren(QLabel):
                widgets.restyle(each)
            for figure, unit in self._units:
                drop = figure.fontMetrics().descent() - unit.fontMetrics().descent()
                unit.setContentsMargins(0, 0, 0, drop)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.set_compact(self._compact)
        self._fit_reason()

    def show_data(
        self, data: TrendData, time: float | None = None, now: float | None = None
    ) -> None:
        """Show the row in force at `time`, or the newest. The lab's age is counted to `now`."""
        self.target.setText(data.plant.target)
        self.unit.setText(data.plant.unit)
        rows, index = data.estimates, data.row_at(time)
        if rows is None or index is None:
            self._show_no_row(data, time)
            return
        clock, status = data.plant.clock, Status(rows.status[index])
        self.time.setText(f"{self.what} {clock.label(rows.time[index])}")
        self.value.setText(data.figure(rows.estimate[index]))
        self.band.setText(data.between(rows.lower[index], rows.upper[index]))
        self.band50.setText(f"50%: {data.between(rows.lower50[index], rows.upper50[index])}")
        why = [rows.reason[index], "" if rows.tags_help[index] else _TAGS_ADD_NOTHING]
        words = ". ".join(filter(None, why))
        if status is Status.GOOD:
            words = f"{_ALL_IS_WELL}. Note: {words}" if words else _ALL_IS_WELL
        self._show_status(status_with_sign(status), status.name.lower(), words)
        self._enable_figures(status is not Status.BAD)
        now = rows.time[index] if now is None else now
        self._show_lab(data, rows.last_lab[index], rows.last_drawn[index], now)

    def set_stale(self, status: str, why: str, role: str = "idle") -> None:
        """Grey the figures and put this in place of the status, until the next `show_data`."""
        self._show_status(status, role, why)
        self._enable_figures(False)

    def _show_no_row(self, data: TrendData, time: float | None) -> None:
        self.time.setText("" if time is None else data.plant.clock.label(time))
        self.value.setText("–")
        self.band.setText("–")
        self.band50.setText("")
        self._show_lab(data, math.nan, math.nan, math.nan)
        if data.estimates:
            self.set_stale("History", "The sensor learned from this period, so it has no estimate.")
        else:
            self.set_stale("No estimate", "")

    def _show_lab(self, data: TrendData, value: float, drawn: float, now: float) -> None:
        known = math.isfinite(value)
        rejected = known and data.rejection(drawn, value) is not None
        self.lab_caption.setText("Last lab result: rejected" if rejected else "Last lab result")
        self.lab.setText(data.figure(value))
        self.lab_unit.setText(data.plant.unit if known else "")
        self.lab.setEnabled(known and not rejected)
        self.age.setText(f"drawn {data.plant.clock.span(now - drawn)} earlier" if known else "")

    def _show_status(self, status: str, role: str, why: str) -> None:
        self.status.setText(status)
        widgets.set_role(self.status, role)
        self.reason.setText(why)
        widgets.set_role(
            self.reason, "muted" if role == "good" and why != _ALL_IS_WELL else "reason"
        )
        self.reason.setToolTip(tip(why))
        self._fit_reason()

    def _fit_reason(self) -> None:
        """A long reason makes the headline taller, within bounds."""
        letters, room = self.reason.fontMetrics(), self.reason.rect()
        needed = letters.boundingRect(room, Qt.TextFlag.TextWordWrap, self.reason.text()).height()
        self.reason.setMinimumHeight(min(needed, _MOST_LINES * letters.lineSpacing()))

    def _enable_figures(self, on: bool) -> None:
        for figure in (self.value, self.unit, self.band, self.band50):
            figure.setEnabled(on)
