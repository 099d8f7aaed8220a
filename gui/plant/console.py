"""The operator's screen: the Overview or one quality, beside the alarms of all."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeySequence, QResizeEvent, QShortcut
from PySide6.QtWidgets import QMenu, QPushButton, QWidget

from tuyere.engine.sensor.gains.results import MoveAdvice
from tuyere.engine.service import ProjectSnapshot, messages
from tuyere.engine.settings import Running, Verdict
from tuyere.gui.common import widgets
from tuyere.gui.common.widgets import ElidedLabel, button, card, column, label, row
from tuyere.gui.plant.advice_strip import AdviceStrip
from tuyere.gui.plant.alarms import AlarmList
from tuyere.gui.plant.console_layout import ConsoleLayout
from tuyere.gui.plant.dialogs.running import offer
from tuyere.gui.plant.headline import LiveHeadline
from tuyere.gui.plant.horn import Horn
from tuyere.gui.plant.lab_form import LabForm
from tuyere.gui.plant.more_menu import MoreMenu
from tuyere.gui.plant.note_pins import NotePins
from tuyere.gui.plant.overview import Overview
from tuyere.gui.plant.panes.advice import AdvicePane
from tuyere.gui.plant.panes.engines import EnginesPane
from tuyere.gui.plant.panes.journal import JournalPane
from tuyere.gui.plant.panes.lab_results import LabResultsPane
from tuyere.gui.plant.panes.pane import Pane
from tuyere.gui.plant.panes.what_if import WhatIfPane
from tuyere.gui.plant.panes.why import WhyPane
from tuyere.gui.plant.prompts import Notice
from tuyere.gui.plant.runner import Runner
from tuyere.gui.plant.screen_state import LiveScreenState, ProjectScreenState
from tuyere.gui.plant.setup_menu import SetupMenu
from tuyere.gui.plant.trend import LiveTrend

_PANES: tuple[type[Pane], ...] = (
    LabResultsPane,
    WhyPane,
    WhatIfPane,
    AdvicePane,
    JournalPane,
    EnginesPane,
)
_NO_MOVES = MoveAdvice(0.0, "")
_LONGEST_NAME = 20  # letters of a person's name that the bottom row has room for
_LOW, _NARROW = 500, 1250  # below this height or width the headline and the buttons are smaller


class Console(QWidget):
    """The operator's screen. Panes open beside the trend, so nothing is ever covered.

    `quality` is the one shown, or last shown while `on_overview`. Files are offered beside `path`.
    """

    stop_wanted = Signal()

    def __init__(self, runner: Runner, horn: Horn, path: Path, first: ProjectSnapshot) -> None:
        super().__init__()
        self._runner, self._horn = runner, horn
        self.project = ProjectScreenState.of(first, 0.0, False, None)
        self.quality, self.on_overview = first.qualities[0].name, False
        self.overview, self.alarms = Overview(self.project.states), AlarmList(runner, horn)
        self.headline, self.trend = LiveHeadline(), LiveTrend()
        self.pins = NotePins(self.trend.plot.box)
        strip = self._advice = AdviceStrip()
        self.advice, self.moves, self.version = strip.sampling, strip.moves, strip.version
        self._moves_drawn = _NO_MOVES
        self.source = ElidedLabel(role="muted")
        self.silence = button("Silence", self._silence, "Stop the sound until the service is back")
        self._silenced, self.person = False, label(role="muted")
        self.trouble = Notice(beside=self.silence)
        self.banner, self.held = widgets.Banner(), label(wrap=True)
        turn_on = partial(runner.send, messages.ConfirmOutputs())
        self.release = button("Turn the outputs on", turn_on)
        self.menu = SetupMenu(runner, self, path)
        self.more = MoreMenu(runner, self, path, self.menu)
        self.pane: Pane | None = None
        self.to_overview = self._switch("Overview", "F6", self._switch_overview)
        self.switches = {
            kind: self._switch(kind.NAME, kind.KEY, partial(self.toggle, kind)) for kind in _PANES
        }
        self._panes: dict[type[Pane], Pane] = {}
        self._forms: dict[str, LabForm] = {}
        self._lay_out()
        self._key("F2", self._begin_lab_entry)
        self._key("F9", self.alarms.acknowledge_first)
        self.overview.opened.connect(self.show_quality)
        self.menu.reported.connect(self._report)
        self.more.reported.connect(self._report)
        self.trend.plot.selected.connect(lambda time: self.pane and self.pane.pick(time))
        self.trend.plot.verdict_given.connect(self._judge)
        self._turn_to(self.quality, overview=len(first.qualities) > 1)

    @property
    def state(self) -> LiveScreenState:
        return self.project.states[self.quality]

    @property
    def form(self) -> LabForm:
        """Each quality has its own, so that what was typed for one never goes to another."""
        if self.quality not in self._forms:
            form = self._forms[self.quality] = LabForm(self._runner, self.quality)
            self._parts.add_form(form)
        return self._forms[self.quality]

    @property
    def sounding(self) -> bool:
        """For an unacknowledged alarm or a lost service, and only where it can be answered."""
        if not self._runner.allows(messages.Acknowledge):
            return False
        if self._runner.lost:
            return self.project.has_sound and not self._silenced
        return self.project.snapshot.sounding

    def show_snapshot(self, snapshot: ProjectSnapshot, silence: float) -> None:
        """`silence` is the seconds since the snapshot was taken."""
        self.project = ProjectScreenState.of(snapshot, silence, self._runner.lost, self.project)
        self._draw()

    def show_quality(self, name: str) -> None:
        self._turn_to(name, overview=False)

    def toggle(self, kind: type[Pane]) -> None:
        """Open this pane in place of any other, or close it if it is open."""
        before, self.pane = self.pane, None
        self.trend.mark(None)
        if before or kind is not JournalPane:  # a time that was just selected is for a note
            self.trend.plot.select(None)
        if not isinstance(before, kind):
            self.pane = self._panes.get(kind) or self._build(kind)
            self.pane.show_state(self.state, at_once=True)
        self._parts.show_pane(self.pane)
        self._fit()
        (self.pane or self).setFocus()
        for each, switch in self.switches.items():
            switch.setChecked(isinstance(self.pane, each))

    def export(self) -> None:
        self.more.export()

    def ask_report(self) -> None:
        self.more.ask_report()

    def offer_running(self) -> None:
        """Point the engineer to a plant-running condition, if the history suggests one."""

        def tell(suggested: Running | None) -> None:
            if suggested:
                where = "To suspend alarms in a shutdown, apply it under Set up, Plant running."
                self._report(f"{offer(suggested)} {where}")

        self._runner.send(messages.SuggestRunning(), tell, kind="offer")

    def retire(self) -> None:
        """Remove the screen, since the sensor has stopped."""
        self.menu.close_dialog()
        self.more.close_dialogs()
        self.hide()
        self.deleteLater()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def _fit(self) -> None:
        narrow, stacked = self.width() < _NARROW, self._parts.stacked
        self.headline.set_compact(self.height() < _LOW or narrow or stacked)
        for kind, switch in self.switches.items():
            switch.setText((narrow and kind.SHORT_NAME) or kind.NAME)
        self.alarms.show_project(self.project)
        self._draw_role()

    def _draw(self) -> None:
        project = self.project
        if self.on_overview:
            self.overview.show_states(project.states.values())
        else:
            self._draw_quality(self.state)
        self.alarms.show_project(project)
        for menu in (self.menu, self.more):
            menu.show_project(project, None if self.on_overview else self.quality)
        self.source.setText(project.source_text)
        urgent = [words for words in (project.unheard, project.snapshot.unsaved) if words]
        troubles = filter(None, [*urgent, *project.snapshot.notices, self._horn.trouble])
        self.trouble.say("\n".join(troubles), "error" if urgent else "warning")
        self.held.setText(project.snapshot.outputs_held)
        self._held.setVisible(bool(project.snapshot.outputs_held))
        self._draw_role()
        if self.pane and self.switches[type(self.pane)].isHidden():  # the window was locked
            self.toggle(type(self.pane))
        if self.pane and self.isVisible():
            self.pane.show_state(self.state)

    def _draw_role(self) -> None:
        runner, person = self._runner, self._runner.person
        engineer = runner.allows(messages.Message)
        for control in (self.release, self.set_up):
            control.setVisible(engineer)
        self.stop.setVisible(engineer or runner.attached)
        self.version.setVisible(not (runner.operator or self._parts.stacked))
        for kind, switch in self.switches.items():
            has_place = kind is JournalPane or not self.on_overview
            needed = kind.for_operators(self.state) or not runner.operator
            switch.setVisible(has_place and needed)
        if person and (runner.attached or not engineer):
            self.person.setText(f"{person.name[:_LONGEST_NAME] or 'Locked'} ({person.role.label})")
        else:
            self.person.clear()
        self._silenced &= runner.lost
        self.silence.setVisible(runner.lost and self.sounding)

    def _silence(self) -> None:
        self._silenced = True
        self.silence.hide()
        self._horn.stop()

    def _draw_quality(self, state: LiveScreenState) -> None:
        self.headline.show_state(state)
        self.trend.show_state(state)
        self.pins.show_notes(self.project.snapshot.notes)
        self.form.show_snapshot(state.snapshot)
        self.form.setVisible(self._runner.allows(messages.EnterLab))
        self._advice.show_state(state)
        if (moves := state.snapshot.moves or _NO_MOVES) is not self._moves_drawn:
            self._moves_drawn = moves
            self.trend.plot.show_advised(moves.ahead, moves.course, moves.change)

    def _turn_to(self, quality: str, overview: bool) -> None:
        """The open pane stays open, for the new quality, if it has a place there."""
        kind = type(self.pane) if self.pane else None
        if kind:
            self.toggle(kind)
        self.trend.plot.select(None)
        if quality != self.quality:
            for each in self._panes.keys() - {JournalPane}:  # the journal is of all qualities
                self._panes[each].forget_query()
                self._panes.pop(each).deleteLater()
        self.quality, self.on_overview = quality, overview
        for part in (self.headline, self.trend, self._advice):
            part.setVisible(not overview)
        for form in self._forms.values():
            form.hide()
        self.overview.setVisible(overview)
        self.to_overview.setChecked(overview)
        self.setFocusProxy(self.overview.tiles[quality] if overview else self.trend.plot)
        self._draw()
        if self.isVisible():
            self.setFocus()
        if kind and (kind is JournalPane or not overview):
            self.toggle(kind)

    def _switch_overview(self) -> None:
        self._turn_to(self.overview.focused or self.quality, not self.on_overview)

    def _begin_lab_entry(self) -> None:
        if self.on_overview:
            self._switch_overview()
        if self.pane and not self._parts.forms.isVisible():
            self.toggle(type(self.pane))
        self.form.begin()

    def _lay_out(self) -> None:
        self._held = widgets.notice(self.held, self.release, role="warning")
        main = card(column(self.overview, self.trend), "")
        middle = self._parts = ConsoleLayout(main, self._advice, self.alarms)
        self.set_up = _menu_button("Set up", "Limits, alarms, model and source", self.menu)
        self.stop = button("Stop", self.stop_wanted.emit, "Stop the sensor. Its file is kept.")
        if self._runner.attached:
            self.stop.setText("Detach")
            self.stop.setToolTip("Leave the service, which runs on")
        more = _menu_button("More", "Reports, exports and trends of the tags", self.more)
        switches = (self.to_overview, *self.switches.values())
        right = (self.person, more, self.set_up, self.stop)
        foot = row(*switches, 8, self.source, *right, spacing=6, grow=self.source)
        notices = (self._held, self.trouble, self.banner)
        self.setLayout(column(self.headline, *notices, middle, foot, grow=middle))

    def _switch(self, name: str, key: str, action: Callable[[], object]) -> QPushButton:
        switch = button(name, action, f"Open or close ({key})")
        switch.setCheckable(True)
        self._key(key, lambda: None if switch.isHidden() else switch.click())
        return switch

    def _key(self, key: str, action: Callable[[], object]) -> None:
        shortcut = QShortcut(QKeySequence(key), self, autoRepeat=False)
        shortcut.setContext(Qt.ShortcutContext.WindowShortcut)
        shortcut.activated.connect(action)

    def _build(self, kind: type[Pane]) -> Pane:
        pane = self._panes[kind] = kind(self._runner, self.state)
        pane.join(self.trend.plot)
        self._parts.add_pane(pane)
        widgets.tab_after(self.trend.plot, pane)
        if isinstance(pane, WhyPane):
            pane.explained.connect(
                lambda period: self.trend.mark(period if pane is self.pane else None)
            )
        if isinstance(pane, LabResultsPane):
            pane.correction_wanted.connect(self.form.correct)
        return pane

    def _judge(self, verdict: Verdict) -> None:
        labs = self.state.snapshot.labs
        ids = {(lab.drawn, lab.value): lab.id for lab in labs if not lab.withdrawn}
        if id := ids.get((verdict.drawn, verdict.value)):
            self._runner.send(messages.JudgeLab(id, verdict.accept, quality=self.quality))

    def _report(self, words: str) -> None:
        self.banner.say(words, "notice")
        self.banner.setVisible(bool(words))


def _menu_button(name: str, about: str, menu: QMenu) -> QPushButton:
    made = widgets.named(QPushButton(name), name, about)
    made.setMenu(menu)
    return made
