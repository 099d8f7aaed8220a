"""A running project's tags: their trends, and the editor of formulas and descriptions."""

import time
from dataclasses import replace

from PySide6.QtWidgets import QDialog, QWidget

from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import PlantData
from tuyere.engine.service.inspection import ReadTagRecord
from tuyere.engine.service.messages import ApplySettings, DefineTags, RejectLabs
from tuyere.engine.settings import Settings
from tuyere.gui.common.widgets import STRETCH, button, column, row
from tuyere.gui.common.worker import Worker
from tuyere.gui.plant.dialogs.following import FollowingDialog
from tuyere.gui.plant.runner import Runner
from tuyere.gui.plant.screen_state import LiveScreenState
from tuyere.gui.tags.editor import TagEditorDialog
from tuyere.gui.tags.view import TagTrendView

_REFRESH_SECONDS = 60.0  # each refresh reads the shown tags' whole past
_ABOUT_APPLY = "Reject the selected results, and try the model without the excluded periods"


class TagTrendsDialog(FollowingDialog):
    """Exclusions made here change nothing until they are applied."""

    def __init__(self, runner: Runner, state: LiveScreenState, parent: QWidget) -> None:
        super().__init__(runner, state, parent)
        self.setWindowTitle(f"Tags and {self.quality}")
        self.worker = Worker(self)
        self.view = TagTrendView(self.worker)
        self.apply = button("&Apply the exclusions…", self._apply, _ABOUT_APPLY, "primary")
        self._live = self._tried = Settings()
        self._read_at, self._read_until = 0.0, state.snapshot.trend
        foot = row(STRETCH, self.apply, button("Close", self.reject))
        self.setLayout(column(self.view, self.banner, foot, margin=8, grow=self.view))
        self.resize_within_screen(1300, 720)
        self.view.tags_wanted.connect(self._read)
        self.view.settings_changed.connect(self._try)
        self.finished.connect(self.worker.close)
        self.apply.hide()
        self.view.set_editable(False)
        self._try(self._live)
        self.show_state(state)

    def show_state(self, state: LiveScreenState) -> None:
        self.state, snapshot = state, state.snapshot
        if (editable := self.runner.allows(ApplySettings)) == self.apply.isHidden():
            self.apply.setVisible(editable)
            self.view.set_editable(editable)
        self.view.set_plant(snapshot.plant)
        if snapshot.setup.settings.excluded != self._live.excluded:
            self._live = Settings(excluded=snapshot.setup.settings.excluded)
            self._try(self._live)
        waited = time.monotonic() - self._read_at >= _REFRESH_SECONDS
        if waited and snapshot.trend is not self._read_until:
            self.view.refresh()

    def _read(self, names: tuple[str, ...]) -> None:
        self._read_at, self._read_until = time.monotonic(), self.state.snapshot.trend
        query = ReadTagRecord(names, quality=self.quality)
        self.runner.send(query, self.view.show_record, self.banner.say, "tags", self)

    def _try(self, settings: Settings) -> None:
        self._tried = settings
        self.view.show_settings(settings)
        self.apply.setEnabled(settings != self._live)

    def _apply(self) -> None:
        def rejected(_: None) -> None:
            self._try(replace(self._tried, verdicts=()))
            self.view.refresh()

        if results := tuple((v.drawn, v.value) for v in self._tried.verdicts if not v.accept):
            message = RejectLabs(results, quality=self.quality)
            self.runner.send(message, rejected, self.banner.say, owner=self)
        if (excluded := self._tried.excluded) != self._live.excluded:
            self.proposed.emit(replace(self.state.snapshot.setup.settings, excluded=excluded))


class LiveTagEditor(TagEditorDialog):
    """It closes once the project has taken the changes, so a refusal loses no entry."""

    def __init__(
        self, runner: Runner, data: PlantData, options: ReadOptions, parent: QWidget
    ) -> None:
        super().__init__(data, options, parent)
        self._runner, self._saved = runner, options
        self.finished.connect(self.deleteLater)

    def done(self, result: int) -> None:
        def saved(_: None) -> None:
            self._saved = self.options = options
            self.done(result)

        def refused(why: str) -> None:
            self.ok.setEnabled(True)
            self._say(why, "error")

        if result == QDialog.DialogCode.Accepted and (options := self.options) != self._saved:
            self.ok.setEnabled(False)
            message = DefineTags(options.calc, options.tag_details, options.ignore)
            self._runner.send(message, saved, refused, owner=self)
        else:
            super().done(result)
