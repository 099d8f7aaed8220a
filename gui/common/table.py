"""Read-only tables of text: a short one filled at once, and a long one worded as it is seen."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtWidgets import (
    QHeaderView,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QTableWidget,
    QTableWidgetItem,
)

from tuyere.gui.common.widgets import tip

Index = QModelIndex | QPersistentModelIndex

_Role = Qt.ItemDataRole
_WIDEST = 380  # pixels: one long name must not push the other columns out of view


class _NameDelegate(QStyledItemDelegate):
    """Cuts a long name in the middle, since names often differ only at the end."""

    def initStyleOption(self, option: QStyleOptionViewItem, index: Index) -> None:
        super().initStyleOption(option, index)
        option.textElideMode = Qt.TextElideMode.ElideMiddle


def _alignment(figures: bool) -> Qt.AlignmentFlag:
    side = Qt.AlignmentFlag.AlignRight if figures else Qt.AlignmentFlag.AlignLeft
    return side | Qt.AlignmentFlag.AlignVCenter


def _make_read_only(table: QTableView) -> None:
    """Read-only rows without a grid, which the Tab key passes over. The first column names them."""
    table.setEditTriggers(table.EditTrigger.NoEditTriggers)
    table.setSelectionBehavior(table.SelectionBehavior.SelectRows)
    table.setSelectionMode(table.SelectionMode.SingleSelection)
    table.setTabKeyNavigation(False)
    table.setShowGrid(False)
    table.setWordWrap(False)
    table.setItemDelegateForColumn(0, _NameDelegate(table))
    table.setAlternatingRowColors(True)
    table.verticalHeader().hide()
    table.verticalHeader().setDefaultSectionSize(table.fontMetrics().height() + 9)
    table.horizontalHeader().setHighlightSections(False)


class TableWidget(QTableWidget):
    """A short table. Columns in `words` are set left; column `wide` takes the spare room."""

    def __init__(
        self, headers: Sequence[str], words: Sequence[int] = (0,), wide: int | None = 0
    ) -> None:
        super().__init__(0, 0)
        self._words, self._wide = words, wide
        _make_read_only(self)
        self.horizontalHeader().setResizeContentsPrecision(20)
        self.set_headers(headers)

    def set_headers(self, headers: Sequence[str], tips: Sequence[str] = ()) -> None:
        """Name the columns, and perhaps explain them."""
        self.setColumnCount(len(headers))
        for column, text in enumerate(headers):
            item = self._cell(text, column)
            item.setToolTip(tip(tips[column]) if tips else "")
            self.setHorizontalHeaderItem(column, item)
        if self._wide is not None and self._wide < len(headers):
            self.horizontalHeader().setSectionResizeMode(self._wide, QHeaderView.ResizeMode.Stretch)

    def fill(self, rows: Sequence[Sequence[str]]) -> None:
        """Show these rows. The selection and the scrolling stay where they were."""
        self.setRowCount(len(rows))
        for index, cells in enumerate(rows):
            for column, text in enumerate(cells):
                old = self.item(index, column)
                if old is None or old.text() != text:
                    self.setItem(index, column, self._cell(text, column))
        for column in range(self.columnCount()):
            if column != self._wide:
                self.resizeColumnToContents(column)
                self.setColumnWidth(column, min(self.columnWidth(column) + 20, _WIDEST))

    def _cell(self, text: str, column: int) -> QTableWidgetItem:
        item = QTableWidgetItem(text)
        item.setTextAlignment(_alignment(column not in self._words))
        if column in self._words:
            item.setToolTip(tip(text))
        return item


class TextModel(QAbstractTableModel):
    """The rows of a long table. Subclasses give a cell's `text`; `figures` are set right."""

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
        return _alignment(column in self._figures) if role == _Role.TextAlignmentRole else None


class TextTable(QTableView):
    """A read-only view of a `TextModel`, whose last column takes the spare room."""

    def __init__(self, model: TextModel, name: str) -> None:
        super().__init__()
        _make_read_only(self)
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
