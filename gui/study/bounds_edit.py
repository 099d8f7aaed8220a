"""The lowest and highest value that the quality can have, with the record's suggestion."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from tuyere.engine.conditions import Bounds, bounds_from, bounds_words, written
from tuyere.engine.core.errors import InputError
from tuyere.gui.common.widgets import button, column, label, named, row

_ABOUT = "What is physically possible, not the specification. The estimate and band stay within."


class BoundsEdit(QWidget):
    """An empty field is no bound. `changed` gives the pair once it has been typed in full."""

    changed = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.low = named(QLineEdit(placeholderText="none"), "Lowest possible", _ABOUT)
        self.high = named(QLineEdit(placeholderText="none"), "Highest possible", _ABOUT)
        self.problem = label(wrap=True)
        self.offer = button(
            "", lambda: self.changed.emit(self._suggested), "As the unit or the name suggests"
        )
        self._bounds: Bounds | None = None
        self._suggested: Bounds | None = None
        fields = row(self.low, label("to", "muted"), self.high)
        self.setLayout(column(fields, self.problem, self.offer, spacing=5))
        for field in (self.low, self.high):
            field.editingFinished.connect(self._edited)

    def show_bounds(self, bounds: Bounds, suggested: Bounds | None) -> None:
        """What is being typed stays, unless the bounds have changed."""
        if bounds != self._bounds or not (self.low.hasFocus() or self.high.hasFocus()):
            for field, value in zip((self.low, self.high), bounds, strict=True):
                field.setText(written(value))
            self.problem.hide()
        self._bounds, self._suggested = bounds, suggested
        self.offer.setText(f"Use {bounds_words(suggested)}" if suggested else "")
        self.offer.setVisible(suggested is not None and bounds == (None, None))

    def _edited(self) -> None:
        try:
            bounds = bounds_from(self.low.text(), self.high.text())
        except InputError as error:
            self.problem.setText(f"✕ {error}")
            self.problem.show()
        else:
            self.problem.hide()
            if bounds != self._bounds:
                self.changed.emit(bounds)
