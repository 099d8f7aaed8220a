"""The Live view's place in the window, and the preview of its settings in the Model view."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from types import ModuleType
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QMessageBox

from tuyere.engine.settings import Settings
from tuyere.gui.common.widgets import button, label, notice

if TYPE_CHECKING:
    from tuyere.engine.core.record import PlantData
    from tuyere.engine.service.client import Client
    from tuyere.engine.service.handler import Person
    from tuyere.gui.plant.new_project import NewProject
    from tuyere.gui.plant.view import LiveView
    from tuyere.gui.shell.frame import WindowFrame

_ABOUT_APPLY = "See these settings beside the running model, then apply them or try them unseen"


class LiveViewController(QObject):
    """Joins the Live view to the window. A study of the live record is a preview until Apply."""

    handed_over = Signal(str, str)  # a new service's address, and a token for it

    def __init__(self, window: "WindowFrame") -> None:
        super().__init__(window)
        self._window, self._study = window, window.study
        self.view: LiveView | None = None
        self.started = False
        self.ask_before_closing = True
        self.name = ""
        self._data: PlantData | None = None
        self._data_at_start: PlantData | None = None
        self.words = label(wrap=True)
        self.apply = button("&Apply…", self._apply, _ABOUT_APPLY, "primary")
        self.discard = button("Discard", self._discard, "Go back to the live settings")
        self.fetch = button("Take the live record", self._fetch, "Study all rows up to now")
        self.preview = notice(self.words, self.fetch, self.discard, self.apply)
        self._study.settings_changed.connect(self.show_preview)

    @property
    def settings(self) -> Settings | None:
        """The live settings of the quality in the preview, or else of the one last shown."""
        if self.previewed and self.view and self.view.console:
            return self.view.console.project.snapshot.quality(self._study.quality).setup.settings
        return self.view.settings if self.view else None

    @property
    def attached(self) -> bool:
        """Whether the window shows a project that runs in a service."""
        return bool(self.view and self.view.runner.attached)

    @property
    def person(self) -> "Person | None":
        return self.view.runner.person if self.view else None

    @property
    def may_set_up(self) -> bool:
        """Whether a project runs, and whoever is at this window may change its set-up."""
        return bool(self.view and self.view.may_set_up)

    @property
    def previewed(self) -> bool:
        """Whether the study is of the running project's data."""
        return bool(self.view and self.view.console) and self._studies_live_data

    @property
    def beside_study(self) -> bool:
        """Whether a project runs, or the study is of the past of one that has stopped."""
        went_live = self._study.subject and self._study.data is self._data_at_start
        return bool(self.settings or self._studies_live_data or went_live)

    @property
    def _studies_live_data(self) -> bool:
        return self._data is not None and self._study.data is self._data

    def go_live(self) -> None:
        """Ask how the open study, or with none an OPC UA server, is to be followed."""

        def ask(view: "LiveView") -> None:
            from tuyere.gui.plant.new_project import NewProject  # loaded with the view

            study, new = self._study, None
            if study.ready and study.data:
                places = study.origin, study.lab_origin, study.file
                new = NewProject(study.data, study.setup(), *places)
            view.go_live(new)

        self.with_view(ask)

    def open_sensor(self, path: str) -> None:
        """Resume a saved sensor."""
        self.with_view(lambda view: view.open_sensor(path))

    def attach(self, client: "Client", again: Callable[[], object]) -> None:
        """Show a service's project, and close the `client` afterwards. `again` attaches anew."""
        self.with_view(lambda view: view.attach(client, again))

    def files(self) -> list[str]:
        """Those that the running sensor reads or writes."""
        return self.view.files() if self.view else []

    def export(self) -> None:
        if self.view and self.view.console:
            self.view.console.export()

    def ask_report(self) -> None:
        if self.view and self.view.console:
            self.view.console.ask_report()

    def back_up(self) -> None:
        """Ask for a name, and save a whole copy of the running project."""
        if self.view and self.view.console:
            self._window.show_view("Live")
            self.view.console.menu.ask_backup()

    def fetch_preview(self) -> None:
        """Study the sensor's record, unless another file has been opened since it started."""
        free = self._study.subject is None or self._study.data is self._data_at_start
        if free and not (self.previewed or self._study.modified):
            self._fetch()

    def show_preview(self) -> None:
        """Say, above the Trend and Model views, that they are not the live sensor."""
        self._window.sensor.set_live(self.beside_study)
        live = self.settings
        differs = bool(live and self._with_preview(live) != live)
        self.preview.setVisible(bool(live) and self._window.view in ("Trend", "Model"))
        for control in (self.apply, self.discard):
            control.setVisible(self.previewed)
        self.apply.setEnabled(differs and self.may_set_up)
        self.discard.setEnabled(differs)
        if not self.previewed:
            self.words.setText("This is a file under study. The running sensor is under Live.")
        elif differs:
            self.words.setText("Preview. The live sensor keeps its own settings until you Apply.")
        else:
            self.words.setText("Preview on past rows. The present estimate is under Live.")

    def may_close(self) -> bool:
        """Ask first while a project is running in this program."""
        if self.settings is None or self.attached or not self.ask_before_closing:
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
                view.data_ready.connect(self._preview)
                view.handed_over.connect(self.handed_over)
                view.went_live.connect(self._note_gone_live)
                view.attention.connect(partial(self._window.set_view_note, "Live"))
            act(self.view)

        self._window.views.load("tuyere.gui.plant.view", build)

    def _start(self) -> None:
        self.started = True
        self._window.show_view("Live")

    def _take_change(self, place: str) -> None:
        name = link.label if place and self.view and (link := self.view.runner.link) else ""
        if name and not self.name:
            self._data_at_start, self._data = self._study.data, None
            self._window.note_recent(place)
        self.name = name
        self._window.show_state()

    def _fetch(self) -> None:
        if self.view and self.settings:
            self.view.request_data()

    def _note_gone_live(self, new: "NewProject") -> None:
        if self._study.data is new.data:
            self._study.went_live()

    def _preview(self, data: "PlantData") -> None:
        """What was being tried in the preview is kept."""
        if self.view and (console := self.view.console):
            live = console.project.snapshot.setup.qualities
            settings = {each.name: self._with_preview(each.settings, each.name) for each in live}
            quality = self._study.quality if self.previewed else console.quality
            self._data = data
            self._study.adopt(f"{self.name} (preview)", data, settings, quality)

    def _with_preview(self, live: Settings, quality: str = "") -> Settings:
        """The history is fixed at going live, and verdicts are given in the Live view."""
        if not self.previewed:
            return live
        tried = self._study.setup().quality(quality).settings if quality else self._study.settings
        return replace(tried, reading=live.reading, train=live.train, verdicts=live.verdicts)

    def _apply(self) -> None:
        if self.view and self.view.console and self.settings:
            proposed = self._with_preview(self.settings)
            self.view.console.menu.show_versions(self._study.quality, proposed)

    def _discard(self) -> None:
        if self.settings:
            self._study.change(self.settings)
