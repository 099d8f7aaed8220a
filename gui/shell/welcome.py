"""The first view: open or drop a file, take a recent one, or try a demo."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QPushButton, QSizePolicy, QWidget

from tuyere.engine.demo.plants import DEMOS
from tuyere.gui.common.theme import RESOURCES
from tuyere.gui.common.widgets import STRETCH, ElidedLabel, button, card, column, label, named, row
from tuyere.gui.shell.preferences import is_address

_WIDTH = 960  # pixels: longer lines are hard to read
_RECENT_SHOWN = 4  # as many as fit the smallest screen; the File menu has more


class _Tile(QPushButton):
    """A button with a name and a line about it."""

    def __init__(self, name: str, about: str, on_click: Callable[[], object]) -> None:
        super().__init__(autoDefault=True)
        named(self, name, f"{name}\n{about}")
        self.clicked.connect(lambda: on_click())
        lines = ElidedLabel(name, "heading"), ElidedLabel(about, "muted")
        self._lines = column(*lines, spacing=2, margin=(14, 9, 14, 9))
        self.setLayout(self._lines)
        for line in lines:
            line.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)

    def sizeHint(self) -> QSize:
        return self._lines.sizeHint()


class Welcome(QWidget):
    """The first view. `chosen` gives a path or a demo's name; the others ask for a dialog."""

    chosen = Signal(str)
    browse = Signal()
    connect_plant = Signal()
    attach = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.open = button("&Open a file…", self.browse.emit, "Ctrl+O", "primary")
        self.plant = button(
            "Connect to the &plant…", self.connect_plant.emit, "Read tags from an OPC UA server"
        )
        self.service = button("&Attach to a service…", self.attach.emit, "See a running project")
        self.demos = {
            name: self._tile(demo.title, demo.summary, f"demo:{name}")
            for name, demo in DEMOS.items()
        }
        self.recent: list[QPushButton] = []
        self._recent = column()
        self._no_recent = label("Files that you open will be listed here.", "muted")
        demos = column(label("Try a demo", "caption"), *self.demos.values(), STRETCH)
        recent = column(label("Recent files", "caption"), self._no_recent, self._recent, STRETCH)
        lists = row(spacing=24)
        for layout in (demos, recent):
            holder = card(layout, "")
            holder.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
            lists.addWidget(holder, 1)
        page = card(column(self._title(), self._drop_zone(), lists, spacing=22), "")
        page.setMaximumWidth(_WIDTH)
        centred = row(STRETCH, page, STRETCH)
        centred.setStretch(1, 100)
        self.setLayout(column(STRETCH, centred, STRETCH, margin=12))
        self.setFocusProxy(self.open)

    def show_recent(self, paths: Sequence[str]) -> None:
        """List these files, newest first."""
        for tile in self.recent:
            self._recent.removeWidget(tile)
            tile.hide()
            tile.deleteLater()
        self.recent = [
            self._tile(path, "A service", path)
            if is_address(path)
            else self._tile(Path(path).name, str(Path(path).parent), path)
            for path in paths[:_RECENT_SHOWN]
        ]
        for tile in self.recent:
            self._recent.addWidget(tile)
        self._no_recent.setVisible(not paths)

    def _tile(self, name: str, about: str, path: str) -> QPushButton:
        return _Tile(name, about, partial(self.chosen.emit, path))

    def _title(self) -> QWidget:
        icon = label()
        icon.setPixmap(QIcon(str(RESOURCES / "icon.svg")).pixmap(QSize(64, 64)))
        purpose = label("The lab's quality figure now, from your process tags.", "unit")
        words = column(label("Tuyere", "title"), purpose, spacing=0)
        return card(row(icon, words, STRETCH, spacing=18), "")

    def _drop_zone(self) -> QWidget:
        words = column(
            label("Drop a file anywhere in this window", "large"),
            label("An export (CSV, text, Excel, Parquet) or a project", "muted"),
            spacing=4,
        )
        return card(row(words, STRETCH, self.open, self.plant, self.service, margin=24), "drop")
