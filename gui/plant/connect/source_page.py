"""Where the rows and lab results come from, and the plant's time zone."""

from zoneinfo import available_timezones

import tzlocal
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QRadioButton, QWidget

from tuyere.engine.core.record import Plant
from tuyere.engine.project.config.connection import (
    Connection,
    FollowFile,
    OpcUa,
    Replay,
    can_be_followed,
)
from tuyere.engine.project.config.setup import absolute
from tuyere.gui.common.widgets import STRETCH, button, card, column, label, named, row, tip
from tuyere.gui.plant.connect.fields import ConnectWorker, PathField, form
from tuyere.gui.plant.connect.server_form import ServerForm

_SPEED = 600.0  # of a replay: a row a second where they are ten minutes apart
_OLD_HISTORY = 2 * 86400.0  # seconds: more than any time zone and a daily export account for


class SourcePage(QWidget):
    """The page of sources. With no `plant` there is no history, and only a server can give one."""

    kind_changed = Signal()

    def __init__(
        self,
        plant: Plant | None,
        path: str | None,
        current: Connection | None,
        worker: ConnectWorker,
    ) -> None:
        super().__init__()
        source = current.source if current else _likely_source(plant, path)
        self.replayed = PathField("File to replay", "The record whose later rows are played")
        self.replayed.edit.setText(
            source.path if isinstance(source, Replay) else _file(path) or path or ""
        )
        self.replay = QRadioButton("&Replay the record")
        self.replay.setEnabled(plant is not None)
        self.follow = QRadioButton("&Follow a growing file")
        self.follow.setEnabled(plant is not None)
        self.opcua = QRadioButton("OPC &UA server")
        self.opcua.setEnabled(plant is None or plant.clock.stamped)
        self.speed = named(QDoubleSpinBox(minimum=0.1, maximum=1e6, decimals=1), "Speed")
        self.speed.setSuffix(" × plant pace" if self.opcua.isEnabled() else " rows a second")
        self.speed.setValue(source.speed if isinstance(source, Replay) else _SPEED)
        self.file = PathField("File to follow", "A CSV file to which the historian appends rows")
        self.file.edit.setText(source.path if isinstance(source, FollowFile) else _file(path))
        self.server = ServerForm(source if current and isinstance(source, OpcUa) else None, worker)
        self.lab_file = PathField("Lab file", "None: results come from the source or are typed in")
        self.lab_file.edit.setText((current and current.lab_file) or "")
        self._own_lab_file = ""
        self.zone = _zone_box(current.zone if current else _likely_zone(plant), worker)
        pace = row(self.speed, label("The rows after the history, as if live", "muted"), STRETCH)
        self.age_note = label(role="heading", wrap=True)
        self.age_note.hide()
        self._forms = {
            self.replay: card(form(("File", self.replayed), ("Speed", pace)), ""),
            self.follow: card(column(form(("File", self.file)), self.age_note), ""),
            self.opcua: self.server,
        }
        kinds = row(self.replay, self.follow, self.opcua, STRETCH, spacing=24)
        self.drop_lab_file = button("Stop followin&g", self.lab_file.edit.clear)
        labs = row(self.lab_file, self.drop_lab_file)
        shared = form(("Lab file", labs), ("Time zone", row(self.zone, STRETCH)))
        self.setLayout(column(kinds, 4, *self._forms.values(), 8, shared, STRETCH, margin=12))
        by_kind = {Replay: self.replay, FollowFile: self.follow, OpcUa: self.opcua}
        by_kind[type(source)].setChecked(True)
        self.drop_lab_file.setVisible(worker.attached and bool(self.lab_file.path()))
        if worker.attached:
            self._fix_files()
        for choice in self._forms:
            choice.toggled.connect(self._show_kind)
        self._show_kind()

    def connection(self) -> Connection:
        """Without outputs, and for a server without nodes."""
        source: Replay | FollowFile | OpcUa = self.server.server()
        if self.replay.isChecked():
            source = Replay(self.replayed.path(), self.speed.value())
        elif self.follow.isChecked():
            source = FollowFile(self.file.path())
        return Connection(source, self.lab_file.path() or None, self.zone.currentText().strip())

    def suggest_lab_file(self, path: str | None) -> None:
        """The record's own lab file goes on being followed. A replay brings its results along."""
        self._own_lab_file = path or ""
        self._show_kind()

    def note_last_row(self, when: str, age: float) -> None:
        """Say so if the history is too old for its file to be growing. `age` is in seconds."""
        self.age_note.setText(
            f"The history ends at {when}. There will be no estimate until rows of the present are "
            "added to the file. To try the sensor on past rows, choose Replay the record."
        )
        self.age_note.setVisible(age > _OLD_HISTORY)

    def _fix_files(self) -> None:
        for field in (self.replayed, self.file, self.lab_file):
            field.fix()
        for choice in (self.replay, self.follow):
            choice.setEnabled(choice.isChecked())

    def _show_kind(self) -> None:
        if self._own_lab_file and self.lab_file.edit.text() in ("", self._own_lab_file):
            self.lab_file.edit.setText("" if self.replay.isChecked() else self._own_lab_file)
        for choice, fields in self._forms.items():
            fields.setVisible(choice.isChecked())
        if self.opcua.isChecked():
            self.server.ours.load()
        self.kind_changed.emit()


def _likely_source(plant: Plant | None, path: str | None) -> Replay | FollowFile | OpcUa:
    if plant is None:
        return OpcUa("")
    if not path or (plant.clock.stamped and can_be_followed(path)):
        return FollowFile(_file(path))
    return Replay(absolute(path), _SPEED if plant.clock.stamped else 1.0)


def _file(path: str | None) -> str:
    """The opened file, unless a demo was opened."""
    return "" if not path or path.startswith("demo:") else absolute(path)


def _likely_zone(plant: Plant | None) -> str:
    zone = plant and plant.clock.zone
    return zone if zone and "/" in zone else tzlocal.get_localzone_name() or "UTC"


def _zone_box(zone: str, worker: ConnectWorker) -> QComboBox:
    box = named(QComboBox(editable=True, minimumContentsLength=24), "Time zone")
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
    box.setToolTip(tip("The zone of the plant's clocks and files. OPC UA itself is in UTC."))
    box.setEditText(zone)
    if completer := box.completer():
        completer.setFilterMode(Qt.MatchFlag.MatchContains)
        completer.setCompletionMode(completer.CompletionMode.PopupCompletion)

    def fill(zones: list[str]) -> None:
        typed = box.currentText()
        box.addItems(zones)
        box.setCurrentIndex(box.findText(typed))
        box.setEditText(typed)

    worker.submit("zones", lambda progress: sorted(available_timezones()), fill, quiet=True)
    return box
