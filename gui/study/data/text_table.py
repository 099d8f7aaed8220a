"""A table of any length, whose cells are put into words only when they are seen."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, Qt
from PySide6.QtWidgets import QHeaderView, QTableView

from tuyere.gui.common.table import Index, make_quiet
from tuyere.gui.common.widgets import tip

_Role = Qt.ItemDataRole


class TextModel(QAbstractTableModel):
    """Subclasses give the `text` of a cell. `figures` columns are set right."""

    def __init__(self, headers: Sequence[str], figures: Sequence[int]) -> None:
        super().__init__()
        self._headers, self._figures = headers, figures

    def text(self, row: int, column: int) -> str:
        raise NotImplementedError

    def columnCount(self, parent: Index | None = None) -> int:
        return len(self._headers)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation != Qt.Orientation.Horizontal:
            return None
        return self._headers[section] if role == _Role.DisplayRole else self._side(section, role)

    def data(self, index: Index, role: int = 0) -> Any:
        if role == _Role.DisplayRole:
            return self.text(index.row(), index.column())
        if role == _Role.ToolTipRole:
            return tip(self.text(index.row(), index.column()))
        return self._side(index.column(), role)

    def _side(self, column: int, role: int) -> Qt.AlignmentFlag | None:
        if role != _Role.TextAlignmentRole:
            return None
        side = (
            Qt.AlignmentFlag.AlignRight if column in self._figures else Qt.AlignmentFlag.AlignLeft
        )
        return side | Qt.AlignmentFlag.AlignVCenter


class TextTable(QTableView):
    """A quiet, read-only view of a `TextModel`, whose last column takes the spare room."""

    def __init__(self, model: TextModel, name: str) -> None:
        super().__init__()
        make_quiet(self)
        self.setModel(model)
        model.setParent(self)
        self.setAccessibleName(name)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.horizontalHeader().setStretchLastSection(True)

    def fit(self, column: int, texts: Sequence[str], most: int) -> None:
        """Make a column wide enough for the longest of these texts, up to `most` pixels."""
        header = self.model().headerData(column, Qt.Orientation.Horizontal)
        longest = sorted(texts, key=len)[-5:]
        wanted = max(map(self.fontMetrics().horizontalAdvance, [header, *longest]))
        self.setColumnWidth(column, min(wanted + 24, most))
