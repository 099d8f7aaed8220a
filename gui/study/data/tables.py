"""The Data view's two tables: the file's columns with their roles, and the cells set aside."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QPainter
from PySide6.QtWidgets import QMenu, QStyledItemDelegate, QStyleOptionViewItem

from tuyere.engine.data.import_report import Column
from tuyere.engine.data.printout import ROLES, remark, spark_levels, value_range
from tuyere.engine.data.tables.table import SkippedCells
from tuyere.gui.common import theme
from tuyere.gui.common.table import Index, TextModel, TextTable
from tuyere.gui.common.widgets import tip

_Role = Qt.ItemDataRole
NAME, ROLE, UNIT, COUNT, GAPS, RANGE, TREND, NOTE = range(8)
_HEADERS = ("Column", "Role", "Unit", "Count", "Gaps", "Range", "Trend", "Note")
_LAB_RESULTS_FIRST = {"target": 0, "delayed": 1}
_MEANINGS = {
    "time": "gives each row's time",
    "target": "the lab result to be estimated",
    "input": "a tag, known at once",
    "delayed": "known only after the lab delay",
    "ignored": "left out",
}


class _ColumnModel(TextModel):
    def __init__(self) -> None:
        super().__init__(_HEADERS, (COUNT, GAPS))
        self.columns: Sequence[Column] = ()

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.columns)

    def text(self, row: int, column: int) -> str:
        own = self.columns[row]
        figures = f"{own.count:,}", f"{own.gaps:,}", value_range(own)
        note = remark(own)
        note = note if own.description else note[:1].upper() + note[1:]
        return (own.name, f"{ROLES[own.role]}  ▾", own.unit, *figures, "", note)[column]

    def data(self, index: Index, role: int = 0) -> Any:
        own = self.columns[index.row()]
        if role == _Role.ForegroundRole:
            if index.column() == ROLE:
                return theme.colour("accent")
            quiet = own.role == "ignored" or index.column() == NOTE
            return theme.colour("muted" if quiet else "text")
        if role == _Role.ToolTipRole and index.column() == ROLE:
            return tip(f"{ROLES[own.role]}: {_MEANINGS[own.role]}. Click to change.")
        return super().data(index, role)


class _Sparkline(QStyledItemDelegate):
    def __init__(self, model: _ColumnModel) -> None:
        super().__init__(model)
        self._model = model

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, option, index)
        column = self._model.columns[index.row()]
        box = option.rect.adjusted(6, 4, -6, -4)
        ink = theme.colour({"target": "accent", "ignored": "faint"}.get(column.role, "muted"))
        levels = np.ravel(spark_levels(column, len(column.spark)))
        known = np.flatnonzero(np.isfinite(levels))
        if not len(known):
            return
        # A stretch without values breaks the line, unless the column is that sparse throughout.
        joined = np.diff(known, append=0) < 5 * len(levels) / len(known)
        x = box.left() + box.width() * (known // 2 * 2) / len(levels)
        line = pg.arrayToQPath(x, box.bottom() - box.height() * levels[known], joined)
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(ink)
        painter.drawPath(line)
        painter.restore()


class ColumnTable(TextTable):
    """The file's columns. A click on a role, or Space, Enter or F2 on a row, offers the others.

    `role_chosen` gives the column's name and its new role. `delay_wanted` gives the name of a
    column that is to have a lab delay of its own.
    """

    role_chosen = Signal(str, str)
    delay_wanted = Signal(str)

    def __init__(self) -> None:
        self._model = _ColumnModel()
        super().__init__(self._model, "Columns")
        self.setItemDelegateForColumn(TREND, _Sparkline(self._model))
        self.menu = QMenu(self)
        self.clicked.connect(self._click)

    def show_columns(self, columns: Sequence[Column]) -> None:
        """Show these columns, lab results first. The current one stays current."""
        current, scrolled = self.currentIndex().row(), self.verticalScrollBar().value()
        name = self._model.columns[current].name if current >= 0 else None
        self._model.beginResetModel()
        self._model.columns = sorted(
            columns, key=lambda column: _LAB_RESULTS_FIRST.get(column.role, 2)
        )
        self._model.endResetModel()
        names = [column.name for column in self._model.columns]
        if name in names:
            self.verticalScrollBar().setValue(scrolled)
            self.setCurrentIndex(self._model.index(names.index(name), ROLE))
        self.fit(NAME, names, 250)
        self.fit(ROLE, [f"{words}  ▾" for words in ROLES.values()], 150)
        self.fit(UNIT, [column.unit for column in columns], 140)
        self.fit(COUNT, [f"{max((column.count for column in columns), default=0):,}"], 120)
        self.fit(GAPS, [f"{max((column.gaps for column in columns), default=0):,}"], 120)
        self.fit(RANGE, [value_range(column) for column in columns], 260)
        self.setColumnWidth(TREND, 133)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        keys = (Qt.Key.Key_Space, Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_F2)
        if event.key() in keys and self.currentIndex().isValid():
            self._offer(self.currentIndex().row())
        else:
            super().keyPressEvent(event)

    def _click(self, index: Index) -> None:
        if index.column() == ROLE:
            self._offer(index.row())

    def _offer(self, row: int) -> None:
        column = self._model.columns[row]
        self.menu.clear()
        for role in column.possible_roles():
            action = self.menu.addAction(f"{ROLES[role]}: {_MEANINGS[role]}")
            action.triggered.connect(lambda _, own=role: self.role_chosen.emit(column.name, own))
            action.setCheckable(True)
            action.setChecked(role == column.role)
            if role == column.role:
                self.menu.setActiveAction(action)
        if column.role != "target" and "delayed" in column.possible_roles():
            self.menu.addSeparator()
            words = "Delayed, by a lab delay of its own…"
            self.menu.addAction(words, lambda: self.delay_wanted.emit(column.name))
        cell = self.visualRect(self._model.index(row, ROLE))
        self.menu.popup(self.viewport().mapToGlobal(cell.bottomLeft()))


FILE, LINE, COLUMN, REASON = range(4)
_LISTED = 20_000  # of one kind; Qt lays out every row of a table on the window's thread
_MOST_ROWS = 200_000  # of all kinds together


class _SkippedModel(TextModel):
    def __init__(self) -> None:
        super().__init__(("File", "Line", "Column", "Reason"), (LINE,))
        self._asides: Sequence[SkippedCells] = ()
        self._starts = [0]

    def show(self, asides: Sequence[SkippedCells]) -> None:
        self.beginResetModel()
        self._most = max(10, min(_LISTED, _MOST_ROWS // max(len(asides), 1)))
        self._asides = asides
        self._starts = [0, *accumulate(min(len(aside.lines), self._most + 1) for aside in asides)]
        self.endResetModel()

    def rowCount(self, parent: Index | None = None) -> int:
        return self._starts[-1]

    def text(self, row: int, column: int) -> str:
        group = bisect_right(self._starts, row) - 1
        aside, place = self._asides[group], row - self._starts[group]
        reason = aside.reason[0].upper() + aside.reason[1:]
        if place == self._most and (more := len(aside.lines) - place - 1):
            reason += f"; and {more:,} more, which tuyere inspect lists"
        return (aside.file, f"{aside.lines[place]:,}", aside.column or "Whole row", reason)[column]


class SkippedTable(TextTable):
    """Lists each line with the reason that it, or a cell of it, was not used as it stands."""

    def __init__(self) -> None:
        self._model = _SkippedModel()
        super().__init__(self._model, "Set aside")

    def show_skipped(self, asides: Sequence[SkippedCells]) -> None:
        self._model.show(asides)
        self.fit(FILE, [aside.file for aside in asides], 240)
        self.fit(LINE, [f"{aside.lines[-1]:,}" for aside in asides], 120)
        self.fit(COLUMN, ["Whole row", *(aside.column for aside in asides)], 280)
