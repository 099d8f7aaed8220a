"""The advice as an operator reads it: what to move, from where to where, and what to expect."""

from PySide6.QtWidgets import QWidget

from tuyere.engine.core.record import Plant
from tuyere.engine.sensor.gains.results import MoveAdvice, figure
from tuyere.gui.common.table import TableWidget
from tuyere.gui.common.widgets import STRETCH, ElidedLabel, column, label

_REFUSAL = "Cannot advise, because"  # which the headline has said


class AdviceCard(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.headline, self.words = ElidedLabel(role="large"), label(wrap=True)
        self.table = TableWidget(["Handle", "Now", "Move", "Set to"])
        self.table.setAccessibleName("Advised moves")
        self.table.hide()
        self.note = label("Advice only: Tuyere moves nothing.", "muted", wrap=True)
        parts = self.headline, self.table, self.words, self.note, STRETCH
        self.setLayout(column(*parts, spacing=6))

    def show_advice(self, advice: MoveAdvice, plant: Plant) -> None:
        units = {tag.name: f" ({tag.unit})" for tag in plant.tags if tag.unit}
        rows = []
        for name, move in advice.moves.items():
            start = advice.start[name]
            now, then = (figure(value, _digits(value, move)) for value in (start, start + move))
            rows.append([name + units.get(name, ""), now, figure(move, signed=True), then])
        self.table.fill(rows)
        self.table.setVisible(bool(rows))
        header, line = self.table.horizontalHeader(), self.table.verticalHeader()
        self.table.setMaximumHeight(header.sizeHint().height() + line.length() + 4)
        without = "Cannot advise" if advice.refused else "No move needed"
        self.headline.setText("Advised move" + "s" * (len(rows) > 1) if rows else without)
        self.words.setText(
            advice.reason.removeprefix("No move needed. ").replace(_REFUSAL, "Because", 1)
        )


def _digits(value: float, move: float) -> int:
    """Enough significant digits of the value to show three of the move."""
    return 2 + len(str(int(abs(value / move))))
