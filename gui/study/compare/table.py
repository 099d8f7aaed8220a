"""The sortable table of models."""

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QToolButton

from tuyere.engine.evaluation.comparison import Comparison
from tuyere.engine.evaluation.findings import ScoreColumn, columns
from tuyere.engine.evaluation.metrics import METRICS
from tuyere.engine.models.registry import MODELS
from tuyere.gui.common.table import TableWidget
from tuyere.gui.common.widgets import tip

_LEAD = {
    "Model": "Ticked models are drawn. Figures of one model show the selected row.",
    "Sensor": "Make this model the sensor's",
}
SCORE_SETS = {
    "Plant scores": ("hit_rate", "mean_std", "re", "mre", "tic", "std"),
    "The papers' scores": ("skill", "r2", "direction", "coverage", "interval_score"),
    "All scores": (),
}
"""The metrics that each choice of columns leaves out, since all of them do not fit a screen."""
_WITH_SPREAD = ("MAE", "RMSE")
_TICKED_AT_FIRST = 3


class ModelTable(TableWidget):
    """The models' scores. A click on a heading puts the best first, and a second the worst."""

    chosen = Signal(str)
    shown_changed = Signal()

    def __init__(self) -> None:
        super().__init__([], words=(0, 1, 2), wide=None)  # spare room is shared out
        self.setAccessibleName("Models compared")
        self.names: list[str] = []
        self._columns: list[ScoreColumn] = []
        self._in_use, self._score_set = "", next(iter(SCORE_SETS))
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 12)
        self.setHorizontalScrollMode(TableWidget.ScrollMode.ScrollPerPixel)
        header = self.horizontalHeader()
        header.setSectionsClickable(True)
        header.setStyleSheet("QHeaderView::section { padding-left: 3px; padding-right: 3px; }")
        header.sortIndicatorChanged.connect(lambda: self._show_rows(self.ticked, self.focus))
        self.itemChanged.connect(self.shown_changed)
        self.itemSelectionChanged.connect(self.shown_changed)

    @property
    def focus(self) -> str:
        """The model of the current row."""
        return self.names[max(self.currentRow(), 0)]

    @property
    def ticked(self) -> tuple[str, ...]:
        return tuple(
            name
            for row, name in enumerate(self.names)
            if (cell := self.item(row, 0)) and cell.checkState() == Qt.CheckState.Checked
        )

    def show_comparison(self, comparison: Comparison) -> None:
        """The best first, with the first few ticked."""
        self._columns, self.names = columns(comparison), list(comparison.outcomes)
        with QSignalBlocker(self.horizontalHeader()):
            self.horizontalHeader().setSortIndicator(len(_LEAD), Qt.SortOrder.AscendingOrder)
        self._show_rows(tuple(self.names[:_TICKED_AT_FIRST]), comparison.best)

    def show_scores(self, score_set: str) -> None:
        """Show the columns of one of `SCORE_SETS`."""
        self._score_set = score_set
        self._fit_columns()

    def show_in_use(self, name: str) -> None:
        """Mark the sensor's model."""
        self._in_use = name
        for row, each in enumerate(self.names):
            use = self.cellWidget(row, 1)
            assert isinstance(use, QToolButton)
            use.setText("In use" if each == name else "Use")
            use.setEnabled(each != name)

    def height_needed(self) -> int:
        """To show every row."""
        bars = self.horizontalHeader().sizeHint() + self.horizontalScrollBar().sizeHint()
        return self.verticalHeader().length() + bars.height() + 2 * self.frameWidth()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.chosen.emit(self.focus)
        elif event.key() == Qt.Key.Key_S:
            self.horizontalHeader().setSortIndicator(
                self.currentColumn(), Qt.SortOrder.AscendingOrder
            )
        else:
            super().keyPressEvent(event)

    def _show_rows(self, ticked: tuple[str, ...], focus: str) -> None:
        self._sort()
        with QSignalBlocker(self):
            self._show_headers()
            self.setRowCount(len(self.names))
            for row, name in enumerate(self.names):
                self._show_row(row, name, name in ticked)
            self.show_in_use(self._in_use)
            self._fit_columns()
            self.setCurrentCell(self.names.index(focus), max(self.currentColumn(), 0))

    def _show_headers(self) -> None:
        """Qt's own sort arrow would take room in every column, so the one sorted by is marked."""
        heads = _LEAD | {column.label: column.about for column in self._columns}
        labels, header = list(heads), self.horizontalHeader()
        best_first = header.sortIndicatorOrder() == Qt.SortOrder.AscendingOrder
        labels[header.sortIndicatorSection()] += " ▾" if best_first else " ▴"
        self.set_headers(labels, list(heads.values()))

    def _fit_columns(self) -> None:
        left_out = {METRICS[key].label for key in SCORE_SETS[self._score_set]}
        for place, column in enumerate(self._columns, len(_LEAD)):
            self.setColumnHidden(place, column.label in left_out)
        self.resizeColumnsToContents()
        self.setColumnWidth(0, self.columnWidth(0) + 10)
        self.setColumnWidth(1, self.fontMetrics().horizontalAdvance("  In use  ") + 26)
        spare = max(self.viewport().width() - self.horizontalHeader().length(), 0)
        shown = [place for place in range(self.columnCount()) if not self.isColumnHidden(place)]
        for place in shown:
            self.setColumnWidth(place, self.columnWidth(place) + spare // len(shown))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()

    def _sort(self) -> None:
        header = self.horizontalHeader()
        place = header.sortIndicatorSection() - len(_LEAD)
        reverse = header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder
        if place < 0:
            self.names.sort(key=lambda name: MODELS[name].label.casefold(), reverse=reverse)
        else:
            self.names.sort(key=lambda name: self._columns[place].cells[name].rank, reverse=reverse)

    def _show_row(self, row: int, name: str, ticked: bool) -> None:
        title = self._cell(MODELS[name].label, 0)
        title.setToolTip(tip(MODELS[name].about))
        title.setCheckState(Qt.CheckState.Checked if ticked else Qt.CheckState.Unchecked)
        self.setItem(row, 0, title)
        use = QToolButton()
        use.setToolTip(tip(f"Make {MODELS[name].label} the sensor's model (Enter)"))
        use.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        use.clicked.connect(lambda: self.chosen.emit(name))
        self.setCellWidget(row, 1, use)
        for place, column in enumerate(self._columns, len(_LEAD)):
            cell = column.cells[name]
            whole = f"{cell.text} {cell.spread}".strip()
            item = self._cell(whole if column.label in _WITH_SPREAD else cell.text, place)
            item.setToolTip(tip(f"{whole} over the splits" if cell.spread else column.about))
            self.setItem(row, place, item)
