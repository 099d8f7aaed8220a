"""A running quality's gains, and the choice of its handles."""

from PySide6.QtWidgets import QWidget

from tuyere.engine.sensor.gains.results import TagGain
from tuyere.engine.service import Snapshot
from tuyere.engine.service.advising import AskGains, SetHandles
from tuyere.engine.service.messages import ApplySettings
from tuyere.gui.advice.gains_view import GainsView
from tuyere.gui.advice.handles_editor import HandlesEditor
from tuyere.gui.common.widgets import STRETCH, button, column, row
from tuyere.gui.plant.dialogs.following import FollowingDialog
from tuyere.gui.plant.dialogs.form import FormDialog
from tuyere.gui.plant.runner import Runner
from tuyere.gui.plant.screen_state import LiveScreenState


class GainsDialog(FollowingDialog):
    """A sign or a step test that is given here becomes a candidate, to be compared and applied."""

    def __init__(self, runner: Runner, state: LiveScreenState, parent: QWidget) -> None:
        super().__init__(runner, state, parent)
        self.setWindowTitle(f"Gains of {self.quality}")
        self.view = GainsView()
        self._asked_for: object = None
        foot = row(STRETCH, button("Close", self.reject))
        self.setLayout(column(self.view, foot, margin=12, grow=self.view))
        self.resize_within_screen(1180, 520)
        self.view.settings_changed.connect(self.proposed)
        self.show_state(state)

    def show_state(self, state: LiveScreenState) -> None:
        self.state, snapshot = state, state.snapshot
        self.view.form.setVisible(self.runner.allows(ApplySettings))
        given = snapshot.gain_fits, snapshot.setup.settings, snapshot.plant, snapshot.labs
        if given != self._asked_for:
            self._asked_for, query = given, AskGains(quality=self.quality)
            self.runner.send(query, self._show, self.view.show_note, "gains", self)

    def _show(self, gains: tuple[TagGain, ...]) -> None:
        snapshot = self.state.snapshot
        self.view.show_gains(gains, snapshot.plant, snapshot.setup.settings)


class HandlesDialog(FormDialog):
    def __init__(
        self, runner: Runner, snapshot: Snapshot, gains: tuple[TagGain, ...], parent: QWidget
    ) -> None:
        super().__init__(runner, parent)
        self._quality, setup = snapshot.name, snapshot.setup
        self.editor = HandlesEditor(gains, snapshot.plant, setup.handles, setup.goal)
        about = "Tuyere only advises: it moves nothing."
        self.lay_out(f"Handles and goal of {snapshot.name}", about, self.editor)

    def request(self) -> SetHandles:
        return SetHandles(*self.editor.value(), quality=self._quality)
