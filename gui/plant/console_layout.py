"""Where the trend, the open pane, the alarms and the lab form stand on the operator's screen."""

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QSplitter, QWidget

from tuyere.gui.common.widgets import card, column, row, scrolled, tab_after
from tuyere.gui.plant.alarms import AlarmList
from tuyere.gui.plant.panes.pane import Pane

_SIDE_WIDTH = 372  # room for an alarm's state and its two buttons on one line
_FORM_WIDTH = 330  # room for the lab form's two fields and its button
_ROOMY_TREND = 800  # a pane has a column of its own only if that leaves the trend so many pixels
_TREND_SHARE = 0.6  # of the width: the least that a pane under the alarms leaves the trend
_TWO_PLOTS = 420  # pixels of height: with less, a plot under the trend takes the lab form's place
_HANDLE = 8


class ConsoleLayout(QSplitter):
    """`main` is at the left above the sampling `advice`, and the alarms are at the top right.

    On a wide screen an open pane stands between the two. Otherwise it is `stacked` under the
    alarms, and the lab form moves from there to beside the advice.
    """

    def __init__(self, main: QWidget, advice: QWidget, alarms: AlarmList) -> None:
        super().__init__(childrenCollapsible=False, handleWidth=_HANDLE)
        self.stacked = False
        self._main, self._alarms = main, alarms
        self._pane: Pane | None = None
        self._pane_list, self._form_list, self._under_list = column(), column(), column()
        self._panes, self.forms = scrolled(card(self._pane_list, "")), card(self._form_list, "")
        self._middle_list = column(self._panes)
        self._middle, self._under = card(self._middle_list, ""), card(self._under_list, "")
        self._foot = row(advice, grow=advice)
        self._foot_row = card(self._foot, "")
        self._side = column(alarms, self.forms, grow=alarms)
        left = column(main, self._under, self._foot_row)
        left.setStretch(0, 3)
        left.setStretch(1, 2)
        self._under.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        for part in (card(left, ""), self._middle, card(self._side, "")):
            self.addWidget(part)
        self.setStretchFactor(0, 1)
        self.show_pane(None)

    def add_form(self, form: QWidget) -> None:
        self._form_list.addWidget(form)
        tab_after(self._alarms.test, form)

    def add_pane(self, pane: Pane) -> None:
        self._pane_list.addWidget(pane)
        if pane.under_trend:
            self._under_list.addWidget(pane.under_trend)
            pane.destroyed.connect(pane.under_trend.deleteLater)

    def show_pane(self, pane: Pane | None) -> None:
        """Show this one of the panes that were added, or none."""
        for each, shown in ((self._pane, False), (pane, True)):
            for part in filter(None, (each, each and each.under_trend)):
                part.setVisible(shown)
        self._pane = pane
        self._panes.setVisible(pane is not None)
        self._under.setVisible(bool(pane and pane.under_trend))
        self._arrange()
        self._fit_foot()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self._arrange()
        self._fit_foot()

    def _arrange(self) -> None:
        width, wanted = self.width() - _HANDLE, self._pane.WIDTH if self._pane else 0
        stacked = bool(wanted) and width - _SIDE_WIDTH - wanted < _ROOMY_TREND
        if stacked != self.stacked:
            self._stack(stacked)
        self._middle.setVisible(bool(wanted) and not stacked)
        side = max(_SIDE_WIDTH, min(wanted, round(width * (1 - _TREND_SHARE))) * stacked)
        middle = wanted * (not stacked)
        self.setSizes([width - side - middle - _HANDLE * bool(middle), middle, side])

    def _fit_foot(self) -> None:
        two_plots = bool(self._pane and self._pane.under_trend)
        self._foot_row.setVisible(not (two_plots and self.stacked and self.height() < _TWO_PLOTS))

    def _stack(self, stacked: bool) -> None:
        self.stacked, focused = stacked, self.focusWidget()
        self._alarms.set_compact(stacked)
        self.forms.setMinimumWidth(_FORM_WIDTH * stacked)
        if stacked:
            self._foot.addWidget(self.forms)
            self._side.addWidget(self._panes, 1)
        else:
            self._side.addWidget(self.forms)
            self._middle_list.addWidget(self._panes)
        self._side.setStretch(0, not stacked)
        self.forms.show()
        self._panes.setVisible(self._pane is not None)
        tab_after(self._alarms.test, self.forms)
        if focused and focused.isVisible() and self.window().focusWidget() is not focused:
            focused.setFocus()  # a widget that moves to another parent loses it
