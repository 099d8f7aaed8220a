"""When alarms are raised and return, and whether they sound."""

from dataclasses import dataclass, replace
from typing import Any

from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from tuyere.engine.core.numbers import parse_number
from tuyere.engine.service import Snapshot
from tuyere.engine.service.messages import SetAlarmRules
from tuyere.gui.common.widgets import STRETCH, label, named, row
from tuyere.gui.plant.connect.fields import form
from tuyere.gui.plant.dialogs.form import FormDialog
from tuyere.gui.plant.runner import Runner


@dataclass(frozen=True)
class _RuleLine:
    """How a rule is shown: its value times `scale`, between the `title` and the words `after`."""

    title: str
    scale: float
    after: str


def _fields(stamped: bool) -> dict[str, _RuleLine]:
    scale, unit = (1 / 60, "min") if stamped else (1.0, "rows")
    return {
        "probability": _RuleLine("Raise at", 100, "% chance of being off specification"),
        "deadband": _RuleLine("Deadband", 100, "points below that, the alarm returns"),
        "on_delay": _RuleLine("On-delay", scale, f"{unit} off specification or Bad, to raise it"),
        "off_delay": _RuleLine("Off-delay", scale, f"{unit} back to normal, before it returns"),
        "stale_after": _RuleLine("Stale after", 1 / 60, "min without a new row"),
        "drift_limit": _RuleLine("Drift limit", 1, "standard deviations of summed lab errors"),
    }


class RulesDialog(FormDialog):
    def __init__(self, runner: Runner, snapshot: Snapshot, parent: QWidget) -> None:
        super().__init__(runner, parent)
        self._rules, self._quality = snapshot.setup.rules, snapshot.name
        self._kinds = _fields(snapshot.plant.clock.stamped)
        self.fields = {
            name: named(QLineEdit(self._shown(name)), kind.title)
            for name, kind in self._kinds.items()
        }
        for field in self.fields.values():
            field.setMaximumWidth(80)
        self.sound = QCheckBox("&Sound until acknowledged")
        self.sound.setChecked(self._rules.sound)
        self.early = QCheckBox("Warn &early, from the forecast")
        self.early.setChecked(self._rules.early_warning)
        lines = [
            (kind.title, row(self.fields[name], label(kind.after, "muted"), STRETCH))
            for name, kind in self._kinds.items()
        ]
        about = f"For {snapshot.name}. The deadband and delays stop chatter. A change is logged."
        lines += [("Forecast", row(self.early, STRETCH)), ("Sound", row(self.sound, STRETCH))]
        self.lay_out("Alarm rules", about, form(*lines))

    def request(self) -> SetAlarmRules:
        changed: dict[str, Any] = {
            name: round(parse_number(self.fields[name].text(), kind.title) / kind.scale, 9)
            for name, kind in self._kinds.items()
            if self.fields[name].text() != self._shown(name)
        }
        changed |= {"sound": self.sound.isChecked(), "early_warning": self.early.isChecked()}
        return SetAlarmRules(replace(self._rules, **changed), quality=self._quality)

    def _shown(self, name: str) -> str:
        return f"{round(getattr(self._rules, name) * self._kinds[name].scale, 2):g}"
