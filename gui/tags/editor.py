"""The dialog in which tags are calculated, and given a readable name, a unit and a valid range."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QCheckBox, QDialog, QFormLayout, QLineEdit, QWidget

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.numbers import optional_number, written
from tuyere.engine.core.read_options import ReadOptions, fold
from tuyere.engine.core.record import PlantData, Tag
from tuyere.engine.data.formulas.editing import TagDraft, TagPreview
from tuyere.engine.data.formulas.functions import FUNCTIONS
from tuyere.engine.evaluation.tag_series import value_span
from tuyere.gui.common import widgets
from tuyere.gui.common.widgets import STRETCH, button, card, column, label, named, row
from tuyere.gui.common.worker import Worker
from tuyere.gui.plots.time_plot import TimePlot
from tuyere.gui.tags.formula_field import FormulaField
from tuyere.gui.tags.tag_list import TagFinder

_PAUSE = 250  # milliseconds without typing, after which the preview is worked out
_HELP = f"Signs: + - * / ^ < > = <> and or not.  Functions: {', '.join(FUNCTIONS)}."


def edit_tags(data: PlantData, options: ReadOptions, parent: QWidget) -> ReadOptions | None:
    """Open the editor, and give the new options if anything was changed."""
    dialog = TagEditorDialog(data, options, parent)
    dialog.exec()
    dialog.deleteLater()
    return None if dialog.options == options else dialog.options


class TagEditorDialog(QDialog):
    """Once accepted, `options` has the new calculated tags and details. `data` are previewed."""

    def __init__(
        self, data: PlantData, options: ReadOptions, parent: QWidget | None = None
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Calculate and describe tags")
        self.options, self._data, self._draft = options, data, TagDraft(data, options)
        self._at, self.worker = 0, Worker(self)
        self.pause = QTimer(self, singleShot=True, interval=_PAUSE)
        self.finder, self.formula = TagFinder(ticks=False), FormulaField()
        self.name, self.description, self.unit, self.low, self.high = (
            named(QLineEdit(), name)
            for name in ("Name", "Description", "Unit", "Lowest valid value", "Highest valid value")
        )
        self.used = QCheckBox("Use it as an input of the &model")
        self.add = button("&New calculated tag", self._add)
        self.remove = button("&Remove", self._remove)
        self.ok = button("OK", self.accept, role="primary")
        self.message, self._help = label(wrap=True), label(_HELP, "muted", wrap=True)
        self._notice = widgets.notice(self.message)
        self.plot = named(TimePlot(), "Preview")
        self._valid, self._invalid = (
            self.plot.trace("accent"),
            self.plot.dots("bad", 5, pinned=True),
        )
        self._lay_out()
        self.plot.set_clock(data.tags.clock)
        self.plot.set_time(data.time)
        self.plot.reset_view()
        self.finder.chosen.connect(self._choose)
        self.pause.timeout.connect(self._preview)
        for field in (self.formula, self.description, self.unit, self.low, self.high):
            field.textEdited.connect(lambda: self.pause.start())
        self.used.clicked.connect(self._preview)
        self.name.editingFinished.connect(self._preview)
        self._show(self._draft.read if self._draft.tags[self._draft.read :] else 0)

    def accept(self) -> None:
        try:
            options = self._taken()
            self._draft.checked(options)
        except InputError as error:
            self._say(str(error), "error")
            return
        self.options = options
        super().accept()

    def done(self, result: int) -> None:
        self.pause.stop()
        self.worker.close()
        super().done(result)

    def _lay_out(self) -> None:
        side = card(column(self.finder, row(self.add, self.remove), grow=self.finder), "")
        side.setFixedWidth(280)
        self._form = form = QFormLayout()
        form.addRow("N&ame", self.name)
        form.addRow("&Formula", self.formula)
        form.addRow("", self._help)
        form.addRow("&Description", self.description)
        valid = label("Valid from"), self.low, label("to"), self.high
        form.addRow("Unit", row(self.unit, 12, *valid))
        form.addRow("", self.used)
        self.description.setPlaceholderText("A readable name, by which it can be searched")
        for field in (self.low, self.high):
            field.setPlaceholderText("No limit")
            field.setToolTip("A value outside the valid range is a fault, and is not used.")
        right = column(form, self._notice, self.plot, grow=self.plot)
        cancel = button("Cancel", self.reject)
        for control in (self.add, self.remove, self.ok, cancel):
            control.setAutoDefault(False)  # Enter takes a completion or a search's first tag
        main = row(side, right, spacing=14, grow=right)
        self.setLayout(column(main, row(STRETCH, self.ok, cancel), margin=12, grow=main))
        self.resize(1000, 600)

    def _show(self, at: int) -> None:
        self._at, draft = at, self._draft
        tag, is_calculated = draft.tags[at], at >= draft.read
        fields = self.name, self.formula, self.description, self.unit, self.low, self.high
        texts = tag.name, tag.formula, tag.description, tag.unit, *map(written, tag.valid)
        for field, text in zip(fields, texts, strict=True):
            field.setText(text)
        self.used.setChecked(tag.used)
        self.name.setReadOnly(not is_calculated)
        self.remove.setEnabled(is_calculated)
        for control in (self.formula, self._help, self.used):
            self._form.setRowVisible(control, is_calculated)
        qualities = (Tag(name, description="last result to arrive") for name in self._data.names)
        self.formula.tags = [*(other for other in draft.tags if other is not tag), *qualities]
        self._preview()

    def _taken(self) -> ReadOptions:
        """Put the fields into the draft, and give its options."""
        draft, at, name = self._draft, self._at, self.name.text().strip()
        valid = (
            optional_number(self.low.text(), "The lowest valid value"),
            optional_number(self.high.text(), "The highest valid value"),
        )
        draft.tags[at] = replace(
            draft.tags[at],
            formula=self.formula.text().strip(),
            description=self.description.text().strip(),
            unit=self.unit.text().strip(),
            valid=valid,
            used=self.used.isChecked(),
        )
        if at >= draft.read and name != draft.tags[at].name:
            others = [tag.name for tag in draft.tags if tag is not draft.tags[at]]
            if fold(name) in map(fold, (*others, *self._data.names)):
                raise InputError(f"The name '{name}' is taken. Choose another.")
            if not name or set(name) & set("=[]"):
                raise InputError("Give the tag a name, without = or square brackets.")
            draft.rename(at, name)
        return draft.options()

    def _leave(self) -> bool:
        """Keep the fields before another tag is shown. False if one must be mended first."""
        try:
            self._taken()
        except InputError:
            QTimer.singleShot(0, self, self._preview)  # once the list has finished moving
            return False
        return True

    def _choose(self, name: str) -> None:
        at = [tag.name for tag in self._draft.tags].index(name)
        if self._leave():
            QTimer.singleShot(0, self, lambda: self._show(at))

    def _add(self) -> None:
        if self._leave():
            self._draft.add()
            self.finder.search.clear()
            self._show(len(self._draft.tags) - 1)
            self.name.setFocus()
            self.name.selectAll()

    def _remove(self) -> None:
        del self._draft.tags[self._at]
        self._show(min(self._at, len(self._draft.tags) - 1))

    def _preview(self) -> None:
        self.pause.stop()
        self.worker.cancel("preview")
        try:
            options = self._taken()
        except InputError as error:
            self._refuse(str(error))
        else:
            draft, name = self._draft, self._draft.tags[self._at].name
            self.worker.submit(
                "preview", lambda p: draft.preview(options, name, p), self._draw, self._refuse
            )
        self.finder.show_tags(self._draft.tags, self._draft.tags[self._at].name)

    def _draw(self, preview: TagPreview) -> None:
        values, outside = np.where(preview.outside, np.nan, preview.values), preview.outside
        self._plot(values, self._data.time[outside], preview.values[outside])
        (low, high), gaps = value_span(values), np.count_nonzero(np.isnan(preview.values))
        words = [f"From {low:.6g} to {high:.6g}." if np.isfinite(low) else "There is no value."]
        words += [f"{gaps:,} of {len(values):,} rows have a gap."] * bool(gaps)
        words += [f"Outside the valid range, in red: {outside.sum():,}."] * bool(outside.any())
        self._say(" ".join(words), "notice" if np.isfinite(low) else "warning")

    def _refuse(self, message: str) -> None:
        self._plot(*[np.empty(0)] * 3)
        if self._at >= self._draft.read and not self.formula.text().strip():
            self._say("Type a formula. Its values are then shown here.", "notice")
        else:
            self._say(message, "error")

    def _plot(self, values: Floats, faulty_time: Floats, faulty: Floats) -> None:
        self._valid.values, self._invalid.time, self._invalid.values = values, faulty_time, faulty
        self.plot.set_labels(y=self.unit.text())
        self.plot.redraw()

    def _say(self, text: str, role: str) -> None:
        self.message.setText(text)
        widgets.set_role(self._notice, role)
        self._notice.show()
