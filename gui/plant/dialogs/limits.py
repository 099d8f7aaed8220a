"""Specification limits and target, for each grade."""

from collections.abc import Iterable

from PySide6.QtWidgets import QGridLayout, QLineEdit, QWidget

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.numbers import optional_number, written
from tuyere.engine.data.roles.grades import grade_key
from tuyere.engine.project.config.limits import Spec
from tuyere.engine.service import Snapshot
from tuyere.engine.service.messages import SetLimits
from tuyere.gui.common.widgets import STRETCH, ElidedLabel, card, column, label, named, scrolled
from tuyere.gui.plant.dialogs.form import FormDialog
from tuyere.gui.plant.runner import Runner

_COLUMNS = {"low": "Low limit", "target": "Target", "high": "High limit"}
_ROWS_UNSCROLLED = 9  # more grades would outgrow a small screen


class LimitsDialog(FormDialog):
    """A line of limits for each of the `grades` seen, and one for a grade yet to be made."""

    def __init__(
        self, runner: Runner, snapshot: Snapshot, grades: Iterable[str], parent: QWidget
    ) -> None:
        super().__init__(runner, parent)
        self._quality = snapshot.name
        specs = {spec.grade: spec for spec in snapshot.setup.specs}
        listed = sorted({grade_key(name): name for name in (*grades, *specs) if name}.values())
        self._grid = QGridLayout()
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setColumnStretch(0, bool(listed))
        for place, title in enumerate(_COLUMNS.values(), start=1):
            self._grid.addWidget(label(title, "caption"), 0, place)
        self.fields: dict[str | None, list[QLineEdit]] = {
            grade: self._line(
                ElidedLabel(grade or ("Any other grade" if listed else "")),
                specs.get(grade, Spec()),
            )
            for grade in (*listed, None)
        }
        self.new_grade = named(QLineEdit(placeholderText="New grade"), "New grade")
        self.new_fields = self._line(self.new_grade, Spec()) if listed else []
        lines: QWidget = card(column(self._grid, STRETCH), "")
        if len(listed) > _ROWS_UNSCROLLED:
            lines = scrolled(lines)
            lines.setMinimumHeight(320)
        plant = snapshot.plant
        unit = f" in {plant.unit}" if plant.unit else ""
        about = (
            f"For {plant.target}{unit}. Leave empty what does not apply. "
            "A change holds from the next row, and is logged."
        )
        self.lay_out("Limits and target", about, lines)

    def request(self) -> SetLimits:
        specs = [_spec(grade, fields) for grade, fields in self.fields.items()]
        if any(field.text().strip() for field in self.new_fields):
            if not (grade := self.new_grade.text().strip()):
                raise InputError("Name the new grade, as the plant's data spells it.")
            specs.append(_spec(grade, self.new_fields))
        given = [spec for spec in specs if spec != Spec(grade=spec.grade)]
        keys = [grade_key(spec.grade) for spec in given if spec.grade]
        if len(set(keys)) < len(keys):
            raise InputError("A grade has two sets of limits. Keep one of them.")
        return SetLimits(tuple(given), quality=self._quality)

    def _line(self, name: ElidedLabel | QLineEdit, spec: Spec) -> list[QLineEdit]:
        line = self._grid.rowCount()
        self._grid.addWidget(name, line, 0)
        fields = []
        for place, (key, title) in enumerate(_COLUMNS.items(), start=1):
            field = QLineEdit(written(getattr(spec, key)))
            field.setAccessibleName(f"{name.text()} {title}".strip())
            self._grid.addWidget(field, line, place)
            fields.append(field)
        return fields


def _spec(grade: str | None, fields: list[QLineEdit]) -> Spec:
    try:
        low, target, high = (optional_number(f.text(), "A limit or target") for f in fields)
        return Spec(low, target, high, grade)
    except InputError as error:
        raise InputError(f"{grade}: {error}" if grade else str(error)) from None
