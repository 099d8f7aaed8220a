"""Give a running project a new tag, another lab delay or a longer history."""

from pathlib import Path

from PySide6.QtWidgets import QLineEdit, QWidget

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.numbers import parse_duration
from tuyere.engine.project.config.connection import OpcUa
from tuyere.engine.service import Snapshot
from tuyere.engine.service.messages import AddHistory, AddTag, SetLabDelay
from tuyere.gui.common.widgets import named
from tuyere.gui.plant.connect.fields import PathField, form
from tuyere.gui.plant.dialogs.form import FormDialog
from tuyere.gui.plant.runner import Runner

_MEANWHILE = "The history is then learned again, and the estimates go on meanwhile."


class NewTagDialog(FormDialog):
    def __init__(self, runner: Runner, snapshot: Snapshot, parent: QWidget) -> None:
        super().__init__(runner, parent)
        self._from_server = isinstance(snapshot.setup.connection.source, OpcUa)
        self.name = named(QLineEdit(placeholderText="As its column is headed"), "Tag")
        self.node = named(QLineEdit(placeholderText="ns=2;s=Unit.Flow"), "Node")
        self.export = PathField("The tag's past", "Optional: an export with that column")
        lines = [("Tag", self.name), ("Node", self.node)][: 1 + self._from_server]
        about = f"The source must have the tag. An export can add to its past. {_MEANWHILE}"
        self.lay_out("New tag", about, form(*lines, ("Its past", self.export)))

    def request(self) -> AddTag:
        name, node, export = self.name.text().strip(), self.node.text().strip(), self.export.path()
        if not name:
            raise InputError("Name the tag.")
        if self._from_server and not node:
            raise InputError("Give the tag's node on the server.")
        return AddTag(name, Path(export) if export else None, node)


class LabDelayDialog(FormDialog):
    def __init__(self, runner: Runner, snapshot: Snapshot, parent: QWidget) -> None:
        super().__init__(runner, parent)
        plant, self._quality = snapshot.plant, snapshot.name
        self._stamped = plant.clock.stamped
        hint = "Such as 48min or 2h" if self._stamped else "In rows"
        self.delay = named(QLineEdit(placeholderText=hint), "Lab delay")
        about = (
            f"The time from drawing a sample of {plant.target} until its result is known. "
            f"It is now {plant.clock.span(plant.delay)}. {_MEANWHILE}"
        )
        self.lay_out("Lab delay", about, form(("Lab delay", self.delay)))

    def request(self) -> SetLabDelay:
        if not (text := self.delay.text().strip()):
            raise InputError("Type the new lab delay.")
        return SetLabDelay(parse_duration(text, self._stamped), quality=self._quality)


class HistoryDialog(FormDialog):
    def __init__(self, runner: Runner, snapshot: Snapshot, parent: QWidget) -> None:
        super().__init__(runner, parent)
        self.export = PathField("Earlier history", "An export with the same columns")
        about = f"Its rows and lab results from before the project's first are added. {_MEANWHILE}"
        self.lay_out("Longer history", about, form(("File", self.export)))

    def request(self) -> AddHistory:
        if not (export := self.export.path()):
            raise InputError("Choose the file with the earlier history.")
        return AddHistory(Path(export))
