"""The JSON documents of a project or of one of its qualities."""

import getpass
import json
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

import msgspec

from tuyere.engine.project.config.setup import ProjectSetup
from tuyere.engine.project.store.database import Database

T = TypeVar("T")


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
