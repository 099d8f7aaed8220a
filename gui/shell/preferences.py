"""What the window remembers from one day to the next."""

from threading import Thread
from urllib.parse import quote

import msgspec
from PySide6.QtCore import QByteArray, QEvent, QSettings, Qt, QTimer
from PySide6.QtGui import QGuiApplication

from tuyere.engine.core.read_options import ReadOptions
from tuyere.gui.common.theme import THEMES

_MOST_RECENT = 8  # a short menu
_WRITE_DELAY_MS = 300  # a read waits for a write, and most reads closely follow a change


def is_address(name: str) -> bool:
    """Whether what is to be opened is a service, not a file."""
    return name.strip().lower().startswith(("http://", "https://"))


class _SettingsFile(QSettings):
    """The INI file, written on another thread: Qt's own write would wait for the disk on this one.

    All such objects on one file share their changes at once.
    """

    def __init__(self) -> None:
        super().__init__(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "Tuyere", "Tuyere")
        self._write_soon = QTimer(self, singleShot=True, interval=_WRITE_DELAY_MS)
        self._write_soon.timeout.connect(self._write)

    def keep(self, key: str, value: object) -> None:
        self.setValue(key, value)
        self._write_soon.start()

    def event(self, event: QEvent) -> bool:
        return event.type() == QEvent.Type.UpdateRequest or super().event(event)

    def _write(self) -> None:
        path = self.fileName()
        Thread(target=lambda: QSettings(path, QSettings.Format.IniFormat).sync()).start()


class Preferences:
    """A small INI file of the user's. An entry that makes no sense gives way to its default."""

    def __init__(self) -> None:
        self._store = _SettingsFile()

    @property
    def theme(self) -> str:
        """The one last chosen, or else the desktop's."""
        if (name := str(self._store.value("theme"))) in THEMES:
            return name
        desktop = QGuiApplication.styleHints().colorScheme()
        return "dark" if desktop == Qt.ColorScheme.Dark else "light"

    @property
    def recent(self) -> list[str]:
        return self.texts("recent")

    def note_recent(self, path: str) -> None:
        self.keep("recent", [path, *(each for each in self.recent if each != path)][:_MOST_RECENT])

    def reading(self, path: str) -> ReadOptions:
        """What the user said about this file when it was last read, if it is a recent one."""
        return self._readings().get(path, ReadOptions())

    def note_reading(self, path: str, options: ReadOptions) -> None:
        readings = self._readings() | {path: options}
        recent = {each: readings[each] for each in self.recent if each in readings}
        self.keep("readings", msgspec.json.encode(recent).decode())

    def certificate(self, url: str) -> str:
        """The fingerprint of the certificate that is trusted for a service, or nothing."""
        return str(self._store.value(f"certificates/{quote(url, safe='')}") or "")

    def note_certificate(self, url: str, fingerprint: str) -> None:
        self.keep(f"certificates/{quote(url, safe='')}", fingerprint)

    def keep(self, key: str, value: object) -> None:
        self._store.keep(key, value)

    def close(self) -> None:
        """Write what is yet to be written."""
        self._store.sync()

    def texts(self, key: str) -> list[str]:
        value = self._store.value(key) or []
        return [str(each) for each in value] if isinstance(value, list) else [str(value)]

    def state(self, key: str) -> QByteArray:
        """What a widget's `saveState` or `saveGeometry` gave."""
        value = self._store.value(key)
        return value if isinstance(value, QByteArray) else QByteArray()

    def _readings(self) -> dict[str, ReadOptions]:
        kept = str(self._store.value("readings"))
        try:
            return msgspec.json.decode(kept, type=dict[str, ReadOptions])
        except msgspec.DecodeError:
            return {}
