"""The condition under which the plant counts as running."""

from dataclasses import replace

from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QWidget

from tuyere.engine.conditions import running_words, written
from tuyere.engine.plant.live_project import LiveProject
from tuyere.engine.plant.snapshot import Snapshot
from tuyere.engine.sensor.tags.shutdown import suggest_running
from tuyere.engine.settings import Running
from tuyere.gui.common.widgets import label, named, row
from tuyere.gui.plant import typed
from tuyere.gui.plant.dialogs.form import FormDialog, Request
from tuyere.gui.plant.runner import Runner

_ABOUT = (
    "During a shutdown the sensor learns nothing, and alarms only if the data stops. After a "
    "change it learns its history again, and goes on estimating meanwhile."
)


def suggestion(session: LiveProject) -> Running | None:
    """The condition that tells the history's shutdowns, unless one has been set."""
    settings = session.setup.settings
    return None if settings.running else suggest_running(session.record(), settings)


def offer(suggested: Running) -> str:
    return f"The history has shutdowns. The plant seems to run while {running_words(suggested)}."


class RunningDialog(FormDialog):
    """It opens on the condition in force, or else on the `suggested` one."""

    def __init__(
        self, runner: Runner, snapshot: Snapshot, suggested: Running | None, parent: QWidget
    ) -> None:
        super().__init__(runner, parent)
        rule, self._tags = snapshot.setup.settings.running or suggested, snapshot.plant.tags
        self.used = QCheckBox("The plant &runs only while")
        self.used.setChecked(rule is not None)
        self.tag = named(QComboBox(minimumContentsLength=20), "Tag")
        self.tag.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.tag.addItems([tag.name for tag in self._tags])
        self.threshold = named(QLineEdit(), "Threshold")
        self.threshold.setMaximumWidth(90)
        self._unit = label()
        if rule:
            self.tag.setCurrentText(rule.tag)
            self.threshold.setText(written(rule.threshold))
        condition = row(self.tag, label("is above"), self.threshold, self._unit)
        condition.setStretch(0, 1)
        self.lay_out("Plant running", _ABOUT, self.used, condition)
        if suggested:
            self.banner.say(f"{offer(suggested)} It is not in force until you Apply.", "notice")
        self.used.toggled.connect(self._show_choice)
        self.tag.currentIndexChanged.connect(self._show_choice)
        self._show_choice()

    def request(self) -> Request:
        rule = None
        if self.used.isChecked():
            threshold = typed.number(self.threshold.text(), "The threshold")
            rule = Running(self.tag.currentText(), threshold)
        return lambda session: session.apply(replace(session.setup.settings, running=rule))

    def _show_choice(self) -> None:
        self._unit.setText(self._tags[self.tag.currentIndex()].unit)
        for field in (self.tag, self.threshold):
            field.setEnabled(self.used.isChecked())
