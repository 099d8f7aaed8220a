"""The condition under which the plant counts as running."""

from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QWidget

from tuyere.engine.conditions import running_words
from tuyere.engine.core.numbers import parse_number, written
from tuyere.engine.service import Snapshot
from tuyere.engine.service.messages import SetRunning
from tuyere.engine.settings import Running
from tuyere.gui.common.widgets import label, named, row
from tuyere.gui.plant.dialogs.form import FormDialog
from tuyere.gui.plant.runner import Runner

_ABOUT = (
    "During a shutdown the sensor learns nothing, and alarms only if the data stops. After a "
    "change it learns its history again, and goes on estimating meanwhile."
)


def offer(suggested: Running) -> str:
    return f"The history has shutdowns. The plant seems to run while {running_words(suggested)}."


class RunningDialog(FormDialog):
    """The plant-running condition: the one in force, or else the `suggested` one."""

    def __init__(
        self, runner: Runner, snapshot: Snapshot, suggested: Running | None, parent: QWidget
    ) -> None:
        super().__init__(runner, parent)
        rule, self._tags = snapshot.setup.settings.running or suggested, snapshot.plant.tags
        self._quality = snapshot.name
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
        self.lay_out("Plant running", f"For {snapshot.name}. {_ABOUT}", self.used, condition)
        if suggested:
            self.banner.say(f"{offer(suggested)} It is not in force until you Apply.", "notice")
        self.used.toggled.connect(self._show_choice)
        self.tag.currentIndexChanged.connect(self._show_choice)
        self._show_choice()

    def request(self) -> SetRunning:
        if not self.used.isChecked():
            return SetRunning(None, quality=self._quality)
        threshold = parse_number(self.threshold.text(), "The threshold")
        return SetRunning(Running(self.tag.currentText(), threshold), quality=self._quality)

    def _show_choice(self) -> None:
        self._unit.setText(self._tags[self.tag.currentIndex()].unit)
        for field in (self.tag, self.threshold):
            field.setEnabled(self.used.isChecked())
