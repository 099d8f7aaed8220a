"""A small grid of shaded cells, of which one is chosen with a click or the keyboard."""

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QHelpEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QToolTip, QWidget

from tuyere.gui.common import theme
from tuyere.gui.common.widgets import tip

Place = tuple[int, int]  # a row and a column

_DEEPEST = 0.5  # opacity of the darkest shade: its text stays readable
_MOVES: dict[int, Place] = {
    Qt.Key.Key_Up: (-1, 0),
    Qt.Key.Key_Down: (1, 0),
    Qt.Key.Key_Left: (0, -1),
    Qt.Key.Key_Right: (0, 1),
}


@dataclass(frozen=True)
class GridCell:
    """A heading, or with a `choice` a cell that can be chosen. `depth` is its shade, 0 to 1."""

    text: str
    choice: object = None
    about: str = ""
    depth: float = 0.0
    framed: bool = False
    bold: bool = False


class CellGrid(QWidget):
    """Rows of cells. `chosen` gives the `choice` of the one clicked, or entered with Space."""

    chosen = Signal(object)

    def __init__(self, name: str) -> None:
        super().__init__()
        self.cells: dict[Place, GridCell] = {}
        self._columns, self._focused = 1, (0, 0)
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)

    def show_rows(self, rows: Sequence[Sequence[GridCell]]) -> None:
        self.cells = {(i, j): cell for i, row in enumerate(rows) for j, cell in enumerate(row)}
        self._columns = max(map(len, rows), default=1)
        if not self._can_choose(self._focused):
            self._focused = next(filter(self._can_choose, self.cells), (0, 0))
        self.setFixedHeight(len(rows) * self._row_height)
        self.update()

    def area(self, place: Place) -> QRectF:
        """Where this cell is drawn."""
        width, height = self.width() / self._columns, self._row_height
        return QRectF(place[1] * width, place[0] * height, width, height)

    def paintEvent(self, event: QPaintEvent) -> None:
        font = self.font()
        font.setPointSizeF(font.pointSizeF() - 1)
        with QPainter(self) as painter:
            for place, cell in self.cells.items():
                area = self.area(place).adjusted(0, 0, -1, -1)
                if cell.choice is not None:
                    painter.fillRect(area, theme.colour("accent", 0.05 + _DEEPEST * cell.depth))
                font.setBold(cell.bold)
                painter.setFont(font)
                painter.setPen(theme.colour("muted" if cell.choice is None else "text"))
                if painter.fontMetrics().horizontalAdvance(cell.text) <= area.width() + 1:
                    painter.drawText(area, Qt.AlignmentFlag.AlignCenter, cell.text)
                if cell.framed:
                    painter.drawRect(area.adjusted(0, 0, -1, 0))
            if self.hasFocus() and self.cells:
                painter.setPen(QPen(theme.colour("accent"), 2))
                painter.drawRect(self.area(self._focused).adjusted(1, 1, -1, -1))

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            cell = self.cells.get(self._place_at(QPointF(event.pos())))
            QToolTip.showText(event.globalPos(), tip(cell.about if cell else ""), self)
            return True
        return super().event(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self._choose(self._place_at(event.position()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if move := _MOVES.get(event.key()):
            row, column = self._focused
            beyond = ((row + n * move[0], column + n * move[1]) for n in (1, 2))  # over a heading
            self._focused = next(filter(self._can_choose, beyond), self._focused)
            self.update()
        elif event.key() in (Qt.Key.Key_Space, Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._choose(self._focused)
        else:
            event.ignore()

    @property
    def _row_height(self) -> int:
        return self.fontMetrics().height() + 2

    def _place_at(self, point: QPointF) -> Place:
        return int(point.y() / self._row_height), int(point.x() * self._columns / self.width())

    def _can_choose(self, place: Place) -> bool:
        return place in self.cells and self.cells[place].choice is not None

    def _choose(self, place: Place) -> None:
        if self._can_choose(place):
            self._focused = place
            self.chosen.emit(self.cells[place].choice)
