"""The Live view's place in the window, and the preview of its settings in the Model view."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QMessageBox

from tuyere.engine.core.record import PlantData
from tuyere.engine.settings import Settings
from tuyere.gui.common.widgets import button, label, notice

if TYPE_CHECKING:
    from tuyere.engine.core.record import Record
    from tuyere.gui.plant.view import LiveView
    from tuyere.gui.shell.frame import WindowFrame


class LiveViewController(QObject):
    """Joins the Live view to the window. A study of the live record is a preview until Apply."""

    def __init__(self, window: "WindowFrame") -> None:
        super().__init__(window)
        self._window, self._study = window, window.study
        self.view: LiveView | None = None
        self.started = False
        self.ask_before_closing = True
        self.name = ""
        self._record: PlantData | None = None
        self._source_at_start: object = None
        self.words = label(wrap=True)
        self.apply = button("&Apply", self._apply, "Make these the live settings", "primary")
        self.discard = button("Discard", self._discard, "Go back to the live settings")
        self.fetch = button("Take the live record", self._fetch, "Study all rows up to now")
        self.preview = notice(self.words, self.fetch, self.discard, self.apply)
        self._study.settings_changed.connect(self.show_preview)

    @property
    def settings(self) -> Settings | None:
        """Those of the sensor that is running, if one is."""
        return self.view.settings if self.view else None

    @property
    def previewed(self) -> bool:
        """Whether the study is of the running sensor's record."""
        subject = self._study.subject
        return bool(self.settings and subject and subject.data is self._record)

    @property
    def beside_study(self) -> bool:
        """Whether a sensor runs, or the study is of the past of one that has stopped."""
        subject, source = self._study.subject, self._study.source
        its_past = subject and (subject.data is self._record or source is self._source_at_start)
        return bool(self.settings or its_past)

    def go_live(self) -> None:
        """Ask how the open record, or with none an OPC UA server, is to be followed."""
        subject = self._study.subject if self._study.ready else None
        record, path = (subject.record, subject.path or None) if subject else (None, None)
        settings = self._study.settings
        self.with_view(lambda view: view.go_live(record, path, settings))

    def open_sensor(self, path: str) -> None:
        """Resume a saved sensor."""
        self.with_view(lambda view: view.open_sensor(path))

    def files(self) -> list[str]:
        """Those that the running sensor reads or writes."""
        return self.view.files() if self.view else []

    def export(self) -> None:
        if self.view and self.view.console:
            self.view.console.export()

    def fetch_preview(self) -> None:
        """Study the sensor's record, unless another file has been opened since it started."""
        free = self._study.subject is None or self._study.source is self._source_at_start
        if free and not self.previewed:
            self._fetch()

    def show_preview(self) -> None:
        """Say, above the Trend and Model views, that they are not the live sensor."""
        self._window.sensor.set_live(self.beside_study)
        live = self.settings
        differs = bool(live and self._with_preview(live) != live)
        self.preview.setVisible(bool(live) and self._window.view in ("Trend", "Model"))
        for control in (self.apply, self.discard):
            control.setVisible(self.previewed)
            control.setEnabled(differs)
        if not self.previewed:
            self.words.setText("This is a file under study. The running sensor is under Live.")
        elif differs:
            self.words.setText("Preview. The live sensor keeps its own settings until you Apply.")
        else:
            self.words.setText("Preview on past rows. The present estimate is under Live.")

    def may_close(self) -> bool:
        """Ask first while a sensor is running."""
        if self.settings is None or not self.ask_before_closing:
            return True
        buttons = QMessageBox.StandardButton
        box = QMessageBox(
            QMessageBox.Icon.Question,
            "Stop the live sensor?",
            "Closing stops the estimates, alarms and outputs until the sensor is opened again.",
            buttons.Close | buttons.Cancel,
            self._window,
        )
        box.button(buttons.Close).setText("&Stop and close")
        box.button(buttons.Cancel).setText("&Keep it running")
        box.setDefaultButton(buttons.Cancel)
        answer = box.exec()
        box.deleteLater()
        return answer == buttons.Close

    def with_view(self, act: "Callable[[LiveView], object]") -> None:
        """Do this with the Live view, once it has been imported and built."""

        def build(module: ModuleType) -> None:
            if self.view is None:
                self.view = view = module.LiveView()
                self._window.views.mount("Live", view)
                view.starting.connect(self._start)
                view.changed.connect(self._take_change)
                view.record_ready.connect(self._study_record)
                view.attention.connect(partial(self._window.set_view_note, "Live"))
            act(self.view)

        self._window.views.load("tuyere.gui.plant.view", build)

    def _start(self) -> None:
        self.started = True
        self._window.show_view("Live")

    def _take_change(self, path: str) -> None:
        name = Path(path).name if self.settings else ""
        if name and not self.name:
            self._source_at_start, self._record = self._study.source, None
            self._window.note_recent(path)
        self.name = name
        self._window.show_state()

    def _fetch(self) -> None:
        if self.view and self.settings:
            self.view.request_record()

    def _study_record(self, record: "Record") -> None:
        if live := self.settings:
            settings, self._record = self._with_preview(live), PlantData.of(record)
            by_name = {record.plant.target: settings}
            self._study.adopt(f"{self.name} (preview)", self._record, by_name)

    def _with_preview(self, live: Settings) -> Settings:
        if not self.previewed:
            return live
        tried = self._study.settings  # its history is fixed, and its verdicts are given under Live
        return replace(tried, reading=live.reading, train=live.train, verdicts=live.verdicts)

    def _apply(self) -> None:
        if self.view and self.settings:
            self.view.apply(self._with_preview(self.settings))
            self.show_preview()

    def _discard(self) -> None:
        if self.settings:
            self._study.change(self.settings)
