"""The bytes that another program adds to a file."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from tuyere.engine.core.windows import open_shared

_AT_ONCE = 2**21  # bytes, so that one poll is quick
_COMPARED = 2**16  # bytes already taken that must still be there, or the file was rewritten


@dataclass(frozen=True)
class NewBytes:
    """Bytes that follow those given before or, if `anew`, begin the file. `more` are waiting."""

    data: bytes = b""
    anew: bool = False
    more: bool = False


class FileTail:
    """Follows `path` from `offset`. No file is kept open: on Windows that stops a replacement."""

    def __init__(self, path: Path, offset: int) -> None:
        self._path, self._offset = path, offset
        self._seen: tuple[int, int, int] | None = None
        with open_shared(path) as file:
            self._identity = os.fstat(file.fileno()).st_ino
            file.seek(max(0, offset - _COMPARED))
            self._taken = file.read(min(offset, _COMPARED))

    def read(self) -> NewBytes:
        """What has been added. OSError if the file cannot be read just now."""
        with open_shared(self._path) as file:
            stat = os.fstat(file.fileno())
            seen = (stat.st_ino, stat.st_size, stat.st_mtime_ns)
            if seen == self._seen:
                return NewBytes()
            anew = not self._continues(file)
            if anew:
                file.seek(0)
            data = file.read(_AT_ONCE)
        # Searching the folder can be slow, so the file is closed first.
        if (anew or not self._offset) and (rest := self._rest_of_rotated(stat.st_ino)):
            return NewBytes(rest, more=len(rest) == _AT_ONCE)
        if anew:
            self._offset, self._taken = 0, b""
        more = len(data) == _AT_ONCE
        self._identity, self._seen = stat.st_ino, None if more else seen
        return NewBytes(self._take(data), anew, more)

    def _continues(self, file: BinaryIO) -> bool:
        """Whether `file` still has the bytes last taken, and if so leave it standing after them."""
        file.seek(self._offset - len(self._taken))
        return file.read(len(self._taken)) == self._taken

    def _rest_of_rotated(self, identity: int) -> bytes:
        """What was written just before the file was renamed, if it still lies in the folder."""
        if identity == self._identity:
            return b""
        with os.scandir(self._path.parent) as entries:
            old = next((entry.path for entry in entries if entry.inode() == self._identity), None)
        if old is None or not Path(old).is_file():
            return b""
        with open_shared(Path(old)) as file:
            return self._take(file.read(_AT_ONCE)) if self._continues(file) else b""

    def _take(self, data: bytes) -> bytes:
        self._offset += len(data)
        self._taken = (self._taken + data)[-_COMPARED:]
        return data
