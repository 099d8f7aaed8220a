"""The Overview screen: a tile for each quality."""

from collections.abc import Iterable
from functools import partial
from math import ceil

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QGridLayout, QScrollArea

from tuyere.gui.common.widgets import card
from tuyere.gui.plant.redraw_queue import RedrawQueue
from tuyere.gui.plant.screen_state import LiveScreenState
from tuyere.gui.plant.tile import LEAST_TILE, QualityTile

_GAP = 6
_SHAPE = 1.5  # width over height, at which a tile's figures and trend both read well


class Overview(QScrollArea):
    """The tiles in a grid that fills the room, in a fixed order. `opened` names a quality."""

    opened = Signal(str)

    def __init__(self, names: Iterable[str]) -> None:
        super().__init__(widgetResizable=True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.tiles = {name: QualityTile(name) for name in names}
        self.queue = RedrawQueue(self)
        self._grid, self._columns = QGridLayout(), 0
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(_GAP)
        self.setWidget(card(self._grid, ""))
        for name, tile in self.tiles.items():
            tile.clicked.connect(partial(self._open, name))
            tile.trend_outdated.connect(partial(self.queue.put, name, tile.draw_trend))
        self._arrange()

    def show_states(self, states: Iterable[LiveScreenState]) -> None:
        """Figures change at once, and the small trends follow in turns."""
        for state in states:
            self.tiles[state.name].show_state(state)

    @property
    def focused(self) -> str | None:
        """The quality whose tile has the keyboard."""
        return next((name for name, tile in self.tiles.items() if tile.hasFocus()), None)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()
        super().resizeEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        keys, names = Qt.Key, list(self.tiles)
        moves: dict[int, int] = {keys.Key_Left: -1, keys.Key_Right: 1}
        moves |= {keys.Key_Up: -self._columns, keys.Key_Down: self._columns}
        if not self.focused or event.key() not in moves:
            super().keyPressEvent(event)
        elif 0 <= (place := names.index(self.focused) + moves[event.key()]) < len(names):
            self.tiles[names[place]].setFocus()
            self.ensureWidgetVisible(self.tiles[names[place]], 0, 0)

    def _open(self, name: str) -> None:
        self.opened.emit(name)

    def _arrange(self) -> None:
        """Take the number of columns that gives the largest tiles. Too many tiles are scrolled."""
        count, room = len(self.tiles), self.viewport().size()
        most = max(1, min(count, (room.width() + _GAP) // (LEAST_TILE.width() + _GAP)))
        columns = max(
            range(1, most + 1),
            key=lambda n: (min(room.width() / n / _SHAPE, room.height() / ceil(count / n)), n),
        )
        if columns != self._columns:
            self._columns = columns
            for place, tile in enumerate(self.tiles.values()):
                self._grid.removeWidget(tile)
                self._grid.addWidget(tile, *divmod(place, columns))
            self._grid.activate()  # or the scroll area keeps the old height
