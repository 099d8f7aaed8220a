"""The JSON documents of a project or of one of its qualities, and the project's items."""

import getpass
import json
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

import msgspec

from tuyere.engine.project.config.setup import ProjectSetup
from tuyere.engine.project.store.database import Database

T = TypeVar("T")

_NEWEST = "ORDER BY time DESC, rowid DESC LIMIT ?"


class Documents:
    """Dataclasses or plain values by name. Those of the whole project have the `quality` ""."""

    def __init__(self, database: Database, quality: str = "") -> None:
        self.database = database
        self._quality = quality

    def put(self, name: str, document: object) -> None:
        statement = "REPLACE INTO documents (quality, name, json) VALUES (?, ?, ?)"
        self.database.write(statement, (self._quality, name, to_json(document)))

    def get(self, name: str, kind: type[T], default: T | None = None) -> T:
        """A document, or any `default` if the file has none. Missing fields take their defaults."""
        query = "SELECT json FROM documents WHERE quality = ? AND name = ?"
        with self.database.reading():
            found = self.database.read(query, self._quality, name)
            return default if default is not None and not found else from_json(found[0][0], kind)

    def put_item(self, kind: str, key: str, document: object, time: float = 0.0) -> None:
        """Keep one of many documents of a kind, such as a token, in place of any of that key."""
        statement = "REPLACE INTO items (kind, key, time, json) VALUES (?, ?, ?, ?)"
        self.database.write(statement, (kind, key, time, to_json(document)))

    def item(self, kind: str, key: str, type: type[T]) -> T | None:
        return self._items(type, "key = ?", kind, key).get(key)

    def items(self, kind: str, type: type[T], most: int = -1) -> dict[str, T]:
        """The `most` newest by key, newest first."""
        return self._items(type, f"1 {_NEWEST}", kind, most)

    def items_between(
        self, kind: str, type: type[T], start: float, end: float, most: int = -1
    ) -> tuple[T, ...]:
        """Those timed within a period, or the `most` newest of them, oldest first."""
        found = self._items(type, f"time BETWEEN ? AND ? {_NEWEST}", kind, start, end, most)
        return tuple(reversed(found.values()))

    def remove_item(self, kind: str, key: str) -> None:
        self.database.write("DELETE FROM items WHERE kind = ? AND key = ?", (kind, key))

    def remove_items(self, kind: str, before: float) -> None:
        self.database.write("DELETE FROM items WHERE kind = ? AND time < ?", (kind, before))

    def _items(self, type: type[T], which: str, *parameters: object) -> dict[str, T]:
        query = f"SELECT key, json FROM items WHERE kind = ? AND {which}"
        with self.database.reading():
            return {key: from_json(t, type) for key, t in self.database.read(query, *parameters)}


def to_plain(document: object) -> Any:
    """A dataclass or struct as dictionaries, lists and numbers, with every field written out."""
    if is_dataclass(document):  # msgspec leaves out those that took their defaults on decoding
        document = {field.name: getattr(document, field.name) for field in fields(document)}
    if isinstance(document, dict):
        return {key: to_plain(value) for key, value in document.items()}
    if isinstance(document, list | tuple):
        return list(map(to_plain, document))
    return msgspec.to_builtins(document, enc_hook=lambda number: number.item())


def to_json(document: object) -> str:
    """Python's own JSON, since msgspec's would turn an infinite time into null."""
    return json.dumps(to_plain(document), separators=(",", ":"))


def from_json(text: str, kind: type[T]) -> T:
    return msgspec.convert(json.loads(text), kind, str_keys=True)


def setup_document(setup: ProjectSetup) -> Any:
    """The set-up as it is stored: with the read options once, not again in each quality."""
    plain = to_plain(setup)
    for quality in plain["qualities"]:
        for settings in filter(None, (quality["settings"], quality["shadow"])):
            del settings["reading"]
    msgspec.convert(plain, ProjectSetup)  # one that could not be read again must not be saved
    return plain


def author_or_login(author: str | None) -> str:
    """Whom to record: `author`, or else the account under which this process runs."""
    try:
        return author or getpass.getuser()
    except (KeyError, OSError):  # an account with no name, as in some containers
        return "unknown"
