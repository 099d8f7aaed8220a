"""The engineer's choice of handles, with their ranges, largest steps and costs, and the goal."""

from collections.abc import Sequence

from PySide6.QtCore import QSignalBlocker, Qt, QTimer
from PySide6.QtWidgets import QAbstractItemView, QLineEdit, QTableWidgetItem, QWidget

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.numbers import optional_number, written
from tuyere.engine.core.record import Plant
from tuyere.engine.sensor.gains.handles import Handle, movable
from tuyere.engine.sensor.gains.results import TagGain, figure
from tuyere.gui.common.table import TableWidget
from tuyere.gui.common.widgets import STRETCH, column, label, named, row, tip

_FIELDS = {
    "low": ("Lowest", "Empty: as low as it has been seen"),
    "high": ("Highest", "Empty: as high as it has been seen"),
    "step": ("Largest step", "The most that one advice may move it. Empty: no limit"),
    "cost": ("Cost", "Of moving it by one unit. Empty: one standard deviation costs 1"),
}
_FIRST_FIELD = 3  # after the tag, its gain and its range
_ROWS_AT_ONCE, _PAUSE_MS = 40, 5  # hundreds of rows at one go would hold up the window
_SPARE = 16  # pixels in each column, for wider figures further down
_FIGURES = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_NOTE = (
    "Tick the tags that operators may move, and type in their rows. Advice stays within the range "
    "seen, uses the cheapest handle first, and leaves out any whose gain is not known."
)


class HandlesEditor(QWidget):
    """`gains` may be empty while they are being estimated."""

    def __init__(
        self, gains: Sequence[TagGain], plant: Plant, handles: Sequence[Handle], goal: float | None
    ) -> None:
        super().__init__()
        known, chosen = {gain.name: gain for gain in gains}, {own.tag: own for own in handles}
        units = {tag.name: tag.unit for tag in plant.tags if movable(tag)}
        self._names = [name for name in dict.fromkeys([*chosen, *known, *units]) if name in units]
        titles, tips = zip(*_FIELDS.values(), strict=True)
        self.table = named(TableWidget([]), "Handles")
        self.table.set_headers(["Tag", "Gain", "Range seen", *titles], ["", "", "", *tips])
        self._tags = [(n, units[n], known.get(n), chosen.get(n)) for n in self._names]
        self._filler = QTimer(self, interval=_PAUSE_MS)
        self._filler.timeout.connect(self._add_rows)
        self._add_rows()
        for place in range(1, self.table.columnCount()):
            self.table.resizeColumnToContents(place)
            self.table.setColumnWidth(place, self.table.columnWidth(place) + _SPARE)
        self._filler.start()
        self.table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectItems)
        self.table.setEditTriggers(QAbstractItemView.EditTrigger.AllEditTriggers)
        self.table.setShowGrid(True)
        self.table.setMinimumSize(800, 220)
        self.table.itemChanged.connect(self._tick_row)
        self.goal = named(
            QLineEdit(written(goal)), "Goal", f"The value of {plant.target} to aim at"
        )
        self.goal.setMaximumWidth(110)
        otherwise = label(f"{plant.unit} Empty: stay within the limits.".strip(), "muted")
        aim = row(label("Goal"), self.goal, otherwise, STRETCH)
        self.setLayout(column(label(_NOTE, "muted", wrap=True), self.table, aim, grow=self.table))

    def cell(self, at: int, place: int) -> QTableWidgetItem:
        item = self.table.item(at, place)
        assert item is not None
        return item

    def value(self) -> tuple[tuple[Handle, ...], float | None]:
        """The handles and the goal. Raises `InputError`."""
        self.table.setCurrentCell(-1, -1)  # which ends any typing
        handles = []
        for at, name in enumerate(self._names[: self.table.rowCount()]):
            if self.cell(at, 0).checkState() is Qt.CheckState.Checked:
                texts = (self.cell(at, _FIRST_FIELD + n).text() for n in range(len(_FIELDS)))
                try:
                    numbers = [optional_number(text) for text in texts]
                except InputError as error:
                    raise InputError(f"{name}: {error}") from None
                handles.append(Handle(name, *numbers))
        return tuple(handles), optional_number(self.goal.text(), "The goal")

    def _add_rows(self) -> None:
        """The next few. The handles come first, and are always there."""
        table, done = self.table, self.table.rowCount()
        count = max(done + _ROWS_AT_ONCE, sum(handle is not None for *_, handle in self._tags))
        with QSignalBlocker(table):
            table.setRowCount(min(count, len(self._tags)))
            for at, (name, unit, gain, handle) in enumerate(self._tags[done:count], done):
                for place, text in enumerate(_cells(name, unit, gain, handle)):
                    table.setItem(at, place, item := QTableWidgetItem(text))
                    if place < _FIRST_FIELD:
                        item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsEditable)
                    if place:
                        item.setTextAlignment(_FIGURES)
                ticked = Qt.CheckState.Checked if handle else Qt.CheckState.Unchecked
                self.cell(at, 0).setCheckState(ticked)
                self.cell(at, 0).setToolTip(tip(name))
                self.cell(at, 1).setToolTip(tip(gain.verdict if gain else ""))
        if count >= len(self._tags):
            self._filler.stop()

    def _tick_row(self, item: QTableWidgetItem) -> None:
        if item.column() >= _FIRST_FIELD and item.text().strip():
            self.cell(item.row(), 0).setCheckState(Qt.CheckState.Checked)


def _cells(name: str, unit: str, gain: TagGain | None, handle: Handle | None) -> list[str]:
    size = seen = ""
    if gain:
        size = (
            figure(gain.gain, signed=True) if gain.acts else "none" if gain.known else "not known"
        )
        seen = f"{figure(gain.low, 4)} to {figure(gain.high, 4)}"
    typed = (written(getattr(handle or Handle(name), field)) for field in _FIELDS)
    return [f"{name} ({unit})" if unit else name, size, seen, *typed]
