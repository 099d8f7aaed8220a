"""The operator's screen for one running sensor."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeySequence, QResizeEvent, QShortcut
from PySide6.QtWidgets import QPushButton, QSplitter, QWidget

from tuyere.engine.project.config.connection import OpcUa, Replay
from tuyere.engine.service import Snapshot
from tuyere.engine.service.messages import ConfirmOutputs, JudgeLab, SuggestRunning
from tuyere.engine.settings import Running, Verdict
from tuyere.gui.common.widgets import (
    Banner,
    ElidedLabel,
    ask_save_path,
    button,
    card,
    column,
    label,
    named,
    notice,
    row,
    set_role,
    tab_after,
)
from tuyere.gui.plant.alarms import AlarmList
from tuyere.gui.plant.dialogs.running import offer
from tuyere.gui.plant.export import export
from tuyere.gui.plant.headline import LiveHeadline
from tuyere.gui.plant.horn import Horn
from tuyere.gui.plant.lab_form import LabForm
from tuyere.gui.plant.panes.journal import JournalPane
from tuyere.gui.plant.panes.lab_results import LabResultsPane
from tuyere.gui.plant.panes.pane import Pane
from tuyere.gui.plant.panes.what_if import WhatIfPane
from tuyere.gui.plant.panes.why import WhyPane
from tuyere.gui.plant.prompts import Notice
from tuyere.gui.plant.runner import Runner
from tuyere.gui.plant.screen_state import LiveScreenState
from tuyere.gui.plant.setup_menu import SetupMenu
from tuyere.gui.plant.time_text import age_text
from tuyere.gui.plant.trend import LiveTrend

_PANES = (LabResultsPane, WhyPane, WhatIfPane, JournalPane)
_SIDE_WIDTH = 372  # room for an alarm's state and its two buttons on one line
_LEAST_TREND = 260  # an open pane leaves the trend so many pixels
_LOW, _NARROW = 500, 1250  # below this height or width the headline is set smaller


class Console(QWidget):
    """The operator's screen. Panes open beside the trend, so nothing is ever covered."""

    stop_wanted = Signal()

    def __init__(self, runner: Runner, horn: Horn, path: Path) -> None:
        super().__init__()
        self._runner, self._horn, self._path = runner, horn, path
        self.state: LiveScreenState | None = None
        self.headline, self.trend = LiveHeadline(), LiveTrend()
        self.alarms, self.form = AlarmList(runner, horn), LabForm(runner)
        self.advice, self.source = ElidedLabel(role="large"), ElidedLabel(role="muted")
        self.trouble, self.banner = Notice(), Banner()
        self.held = label(wrap=True)
        self.release = button("Turn the outputs on", lambda: runner.send(ConfirmOutputs()))
        self._held = notice(self.held, self.release, role="warning")
        self.menu = SetupMenu(runner, self)
        self.pane: Pane | None = None
        self.switches = {kind: self._switch(kind) for kind in _PANES}
        self._panes: dict[type[Pane], Pane] = {}
        self._advice = card(row(4, self.advice, margin=4))
        self._splitter = QSplitter(childrenCollapsible=False, handleWidth=8)
        self._lay_out()
        self._key("F2", self.form.begin)
        self._key("F9", self.alarms.acknowledge_first)
        self.trend.plot.selected.connect(self._pick)
        self.trend.plot.verdict_given.connect(self._judge)
        self.setFocusProxy(self.trend.plot)

    def show_snapshot(self, snapshot: Snapshot, silence: float) -> None:
        """`silence` is the seconds since the snapshot was taken."""
        state = self.state = LiveScreenState.of(snapshot, silence, self.state)
        snapshot = state.snapshot
        self.headline.show_state(state)
        self.trend.show_state(state)
        self.alarms.show_snapshot(snapshot, state.spec)
        self.form.show_snapshot(snapshot)
        self.advice.setText(state.advice or "No sampling advice")
        self.advice.setEnabled(bool(state.advice))
        set_role(self._advice, "notice" if state.advice.startswith("Sample now") else "card")
        self.source.setText(_source(snapshot))
        troubles = "\n".join(
            filter(None, (snapshot.unsaved, *snapshot.notices, self._horn.trouble))
        )
        self.trouble.say(troubles, "error" if snapshot.unsaved else "warning")
        self.held.setText(snapshot.outputs_held)
        self._held.setVisible(bool(snapshot.outputs_held))
        if self.pane and self.isVisible():
            self.pane.show_state(state)

    def toggle(self, kind: type[Pane]) -> None:
        """Open this pane in place of any other, or close it if it is open."""
        before, self.pane = self.pane, None
        if before:
            before.hide()
        self.trend.mark(None)
        self.trend.plot.select(None)
        if self.state and not isinstance(before, kind):
            self.pane = self._panes.get(kind) or self._build(kind, self.state)
            self.pane.show_state(self.state, at_once=True)
            self.pane.show()
            width = min(kind.WIDTH, self._splitter.width() - _LEAST_TREND)
            self._splitter.setSizes([self._splitter.width() - width, *[width] * len(self._panes)])
        (self.pane or self.trend.plot).setFocus()
        for each, switch in self.switches.items():
            switch.setChecked(isinstance(self.pane, each))

    def export(self) -> None:
        """Ask where to save all estimates so far, as they were shown."""
        name = self._path.with_name(f"{self._path.stem} estimates.csv")
        if (snapshot := self._runner.snapshot) is None or not len(snapshot.trend):
            self.banner.say("There is no estimate to export yet.", "notice")
        elif path := ask_save_path(self, "Export estimates", str(name), "CSV (*.csv)"):
            job = partial(export, path, snapshot, self._path)
            self._runner.send_many(job, lambda words: self.banner.say(words, "notice"))

    def offer_running(self) -> None:
        """Point the engineer to a plant-running condition, if the history suggests one."""

        def tell(suggested: Running | None) -> None:
            if suggested:
                where = "To suspend alarms in a shutdown, apply it under Set up, Plant running."
                self.banner.say(f"{offer(suggested)} {where}", "notice")

        self._runner.send(SuggestRunning(), tell, kind="offer")

    def retire(self) -> None:
        """Remove the screen, since the sensor has stopped."""
        self.menu.close_dialog()
        self.hide()
        self.deleteLater()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.headline.set_compact(self.height() < _LOW or self.width() < _NARROW)

    def _lay_out(self) -> None:
        self._splitter.addWidget(self.trend)
        side = card(column(self.alarms, self.form), "")
        side.setFixedWidth(_SIDE_WIDTH)
        left = column(self._splitter, self._advice)
        left.setStretch(0, 1)
        setup = named(QPushButton("Set up"), "Set up", "Limits, alarm rules, source and outputs")
        setup.setMenu(self.menu)
        self.stop = button("Stop", self.stop_wanted.emit, "Stop the sensor. Its file is kept.")
        save = button("Export…", self.export, "Save the estimates, as they were shown, as CSV")
        foot = row(*self.switches.values(), 8, self.source, setup, save, self.stop, spacing=6)
        foot.setStretchFactor(self.source, 1)
        page = column(self.headline, self._held, self.trouble, self.banner, row(left, side), foot)
        page.setStretch(4, 1)
        self.setLayout(page)

    def _switch(self, kind: type[Pane]) -> QPushButton:
        switch = button(kind.NAME, partial(self.toggle, kind), f"Open or close ({kind.KEY})")
        switch.setCheckable(True)
        self._key(kind.KEY, switch.click)
        return switch

    def _key(self, key: str, action: Callable[[], object]) -> None:
        shortcut = QShortcut(QKeySequence(key), self, autoRepeat=False)
        shortcut.setContext(Qt.ShortcutContext.WindowShortcut)
        shortcut.activated.connect(action)

    def _build(self, kind: type[Pane], state: LiveScreenState) -> Pane:
        pane = self._panes[kind] = kind(self._runner, state)
        self._splitter.addWidget(pane)
        tab_after(self.trend.plot, pane)
        if isinstance(pane, WhyPane):
            pane.explained.connect(
                lambda period: self.trend.mark(period if pane is self.pane else None)
            )
        if isinstance(pane, LabResultsPane):
            pane.correction_wanted.connect(self.form.correct)
        return pane

    def _pick(self, time: float | None) -> None:
        if self.pane:
            self.pane.pick(time)

    def _judge(self, verdict: Verdict) -> None:
        labs = self._runner.snapshot.labs if self._runner.snapshot else ()
        ids = {(lab.drawn, lab.value): lab.id for lab in labs if not lab.withdrawn}
        if id := ids.get((verdict.drawn, verdict.value)):
            self._runner.send(JudgeLab(id, verdict.accept))


def _source(snapshot: Snapshot) -> str:
    """Where the data comes from and how old it is, or how far an Apply has come."""
    connection = snapshot.setup.connection
    if snapshot.applying is not None:
        return f"Applying new settings: {snapshot.applying:.0%}. The old model runs meanwhile."
    source = connection.source
    name = connection.label if isinstance(source, OpcUa) else Path(source.path).name
    if isinstance(source, Replay):
        return f"Not the plant: a replay of {name}"
    return f"Newest row {age_text(snapshot.age)} old · {connection.zone} · {name}"
