"""A plant's tags in a list that is searched by name or description."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QAbstractListModel, QModelIndex, Qt, Signal
from PySide6.QtWidgets import QLineEdit, QListView, QWidget

from tuyere.engine.core.read_options import fold
from tuyere.engine.core.record import Tag
from tuyere.gui.common.table import Index
from tuyere.gui.common.widgets import column, named, tip

_Role, _Check = Qt.ItemDataRole, Qt.CheckState


def matching(tags: Sequence[Tag], words: str) -> list[Tag]:
    """The tags that have all these words, in any case, in their name or description."""
    wanted = fold(words).split()
    texts = ((tag, fold(f"{tag.name} {tag.description}")) for tag in tags)
    return [tag for tag, text in texts if all(word in text for word in wanted)]


def tag_title(tag: Tag) -> str:
    """The name with any description."""
    return f"{tag.name} · {tag.description}" if tag.description else tag.name


class _TagModel(QAbstractListModel):
    tick_asked = Signal(str)

    def __init__(self, parent: QWidget, ticks: bool) -> None:
        super().__init__(parent)
        self.tags: list[Tag] = []
        self.ticked: Sequence[str] = ()
        self._ticks = ticks

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.tags)

    def flags(self, index: Index) -> Qt.ItemFlag:
        return super().flags(index) | Qt.ItemFlag.ItemIsUserCheckable

    def data(self, index: Index, role: int = 0) -> Any:
        tag = self.tags[index.row()]
        if role == _Role.DisplayRole:
            return "ƒ " * bool(tag.formula) + tag_title(tag)
        if role == _Role.ToolTipRole:
            lines = tag.name, tag.description, tag.unit, tag.formula and f"= {tag.formula}"
            return tip("\n".join(filter(None, lines)))
        if role == _Role.CheckStateRole and self._ticks:
            return _Check.Checked if tag.name in self.ticked else _Check.Unchecked
        return None

    def setData(self, index: Index, value: Any, role: int = 0) -> bool:
        self.tick_asked.emit(self.tags[index.row()].name)
        return True


class TagFinder(QWidget):
    """`chosen` gives the tag that the user has made current, `tick_asked` one whose box was hit."""

    chosen = Signal(str)
    tick_asked = Signal(str)

    def __init__(self, *, ticks: bool) -> None:
        super().__init__()
        self._tags: Sequence[Tag] = ()
        self._current = ""
        self._model = _TagModel(self, ticks)
        self.search = named(QLineEdit(clearButtonEnabled=True), "Search the tags")
        self.search.setPlaceholderText("Search by name or description")
        self.list = named(QListView(uniformItemSizes=True, spacing=2), "Tags")
        self.list.setModel(self._model)
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setLayout(column(self.search, self.list, spacing=6))
        self.search.textChanged.connect(self._fill)
        self.search.returnPressed.connect(self._take_first)
        self._model.tick_asked.connect(self.tick_asked)
        self.list.selectionModel().currentChanged.connect(self._moved)

    def show_tags(self, tags: Sequence[Tag], current: str) -> None:
        self._tags, self._current = tags, current
        self._fill()

    def show_ticks(self, names: Sequence[str]) -> None:
        self._model.ticked = names
        self.list.viewport().update()

    def _fill(self) -> None:
        model, tags = self._model, matching(self._tags, self.search.text())
        if len(tags) == len(model.tags):  # a reset would lose a click that is under way
            model.tags = tags
            self.list.setCurrentIndex(QModelIndex())
            self.list.viewport().update()
        else:
            model.beginResetModel()
            model.tags = tags
            model.endResetModel()
        names = [tag.name for tag in tags]
        if self._current in names:
            self.list.setCurrentIndex(self._model.index(names.index(self._current)))

    def _take_first(self) -> None:
        self.list.setCurrentIndex(self._model.index(0))
        self.list.setFocus()

    def _moved(self, index: Index) -> None:
        if index.isValid() and (name := self._model.tags[index.row()].name) != self._current:
            self._current = name
            self.chosen.emit(name)
