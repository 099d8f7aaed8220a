"""A small read-only table of text."""

from collections.abc import Sequence

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, Qt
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

_WIDEST = 380


class _Names(QStyledItemDelegate):
    """Long names often differ only at the end, so the middle gives way."""

    def initStyleOption(self, option: QStyleOptionViewItem, index: Index) -> None:
        super().initStyleOption(option, index)
        option.textElideMode = Qt.TextElideMode.ElideMiddle


def make_quiet(table: QTableView) -> None:
    """Read-only rows without a grid, which the Tab key passes over. The first column names them."""
    table.setEditTriggers(table.EditTrigger.NoEditTriggers)
    table.setSelectionBehavior(table.SelectionBehavior.SelectRows)
    table.setSelectionMode(table.SelectionMode.SingleSelection)
    table.setTabKeyNavigation(False)
    table.setShowGrid(False)
    table.setWordWrap(False)
    table.setItemDelegateForColumn(0, _Names(table))
    table.setAlternatingRowColors(True)
    table.verticalHeader().hide()
    table.verticalHeader().setDefaultSectionSize(table.fontMetrics().height() + 9)
    table.horizontalHeader().setHighlightSections(False)


class TableWidget(QTableWidget):
    """Columns listed in `words` are set left, the others right. Column `wide` takes spare room."""

    def __init__(
        self, headers: Sequence[str], words: Sequence[int] = (0,), wide: int | None = 0
    ) -> None:
        super().__init__(0, 0)
        self._words, self._wide = words, wide
        make_quiet(self)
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
        words = column in self._words
        side = Qt.AlignmentFlag.AlignLeft if words else Qt.AlignmentFlag.AlignRight
        item.setTextAlignment(side | Qt.AlignmentFlag.AlignVCenter)
        if words:
            item.setToolTip(tip(text))
        return item
