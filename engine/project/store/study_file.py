"""Save a study with the files that it was read from, and open it again anywhere."""

import re
import shutil
import tempfile
import zlib
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.project.config.setup import ProjectSetup
from tuyere.engine.project.store.database import (
    Database,
    StoreError,
    check_name,
    explained_os_error,
)
from tuyere.engine.project.store.files import drafted, run_lock
from tuyere.engine.project.store.project_file import ProjectFile, is_live
from tuyere.engine.project.store.schema import SCHEMA

_PART = 4 << 20  # bytes packed at a time, between reports of progress
_LONGEST_NAME = 60  # characters: within every system's limit at four bytes each


@dataclass(frozen=True)
class SavedStudy:
    """`path` is the data file, or a demo's name. `view` is whatever the window wants kept.

    `origins` gives, for a file that was unpacked from a saved study, where it first came from.
    """

    setup: ProjectSetup
    path: str
    view: dict[str, Any] = field(default_factory=dict)
    origins: dict[str, str] = field(default_factory=dict)

    @property
    def files(self) -> list[str]:
        """The data file and any lab file, each once."""
        named = dict.fromkeys((self.path, self.setup.reading.lab_file))
        return [path for path in named if path and not path.startswith("demo:")]


@dataclass(frozen=True)
class StudyContents:
    """Where a saved study's data came from, and the size of each of its `files` by that name."""

    path: str
    files: dict[str, int]


def save_study(target: Path, study: SavedStudy, progress: Progress = silent) -> None:
    """Save it with its files as they are now. An earlier save stays until this one is whole."""
    check_name(target)
    with run_lock(target):
        _check_replaceable(target)
        with (
            drafted(target, replace=True) as draft,
            Database.create(draft, SCHEMA) as database,
            closing(database),
        ):
            file, stored = ProjectFile(database), _under_origins(study)
            sizes = [_pack(database, n, path, progress) for n, path in enumerate(study.files)]
            file.put(
                "study", StudyContents(stored.path, dict(zip(stored.files, sizes, strict=True)))
            )
            _put_choices(file, stored)


def save_choices(target: Path, study: SavedStudy) -> None:
    """Save only the set-up and the view, in a study that was saved with the same files."""
    stored = _under_origins(study)
    with run_lock(target):
        _check_replaceable(target)
        with closing(ProjectFile.visit(target)) as file:
            contents = file.get("study", StudyContents)
            if (contents.path, list(contents.files)) != (stored.path, stored.files):
                raise StoreError(f"{target} holds other data. Save the whole study.")
            _put_choices(file, stored)


def open_study(path: Path, scratch: Path, progress: Progress = silent) -> SavedStudy:
    """The study, naming copies of its files that are unpacked in a new folder in `scratch`."""
    if is_live(path):
        raise StoreError(f"{path} is a live project, not a study.")
    with closing(ProjectFile.visit(path)) as file, file.database.reading():
        contents = file.get("study", StudyContents)
        study = SavedStudy(file.setup(), contents.path, file.get("view", dict[str, Any]))
        if list(contents.files) != study.files or not file.database.is_sound():
            raise file.database.damaged()
        copies = {}
        with explained_os_error(f"Cannot unpack the data of {path} in {scratch}"):
            if sum(contents.files.values()) > shutil.disk_usage(scratch).free:
                raise StoreError(f"There is no room in {scratch} for the data of {path}.")
            for number, (origin, size) in enumerate(contents.files.items()):
                copies[origin] = str(Path(tempfile.mkdtemp(dir=scratch), _safe_name(origin)))
                _unpack(file.database, number, size, Path(copies[origin]), progress)
    return replace(_renamed(study, copies), origins={copy: at for at, copy in copies.items()})


def _check_replaceable(target: Path) -> None:
    """Only a study gives way, or the empty file that some save dialogs leave."""
    if target.exists() and target.stat().st_size and is_live(target):
        raise StoreError(f"{target} is a live project and would be lost. Give another name.")


def _put_choices(file: ProjectFile, study: SavedStudy) -> None:
    file.put_setup(replace(study.setup, connection=None, live_from=None))
    file.put("view", study.view)
    file.commit()


def _under_origins(study: SavedStudy) -> SavedStudy:
    """Naming its files as they first were, unless a copy is in use beside its original."""
    named = _renamed(study, study.origins)
    return named if len(named.files) == len(study.files) else study


def _renamed(study: SavedStudy, names: dict[str, str]) -> SavedStudy:
    reading = study.setup.reading
    reading = replace(reading, lab_file=names.get(reading.lab_file or "", reading.lab_file))
    path = names.get(study.path, study.path)
    return replace(study, setup=replace(study.setup, reading=reading), path=path)


def _pack(database: Database, number: int, path: str, progress: Progress) -> int:
    """Put a file in the table of files, and give its size."""
    with (
        explained_os_error(f"The study is saved with its data, but {path} cannot be read"),
        Path(path).open("rb") as source,
    ):
        size = Path(path).stat().st_size
        for part, data in enumerate(iter(partial(source.read, _PART), b"")):
            row = (number, part, zlib.compress(data, 1))
            database.write("INSERT INTO files (file, part, zlib) VALUES (?, ?, ?)", row)
            database.commit()
            progress(source.tell() / max(size, source.tell()), f"Saving {Path(path).name}")
        return source.tell()


def _unpack(database: Database, number: int, size: int, copy: Path, progress: Progress) -> None:
    query = "SELECT zlib FROM files WHERE file = ? AND part = ?"
    with copy.open("xb") as written:
        part = 0
        while written.tell() < size:
            [(packed,)] = database.read(query, number, part)
            unpacker = zlib.decompressobj()
            written.write(unpacker.decompress(packed, _PART + 1))
            if not unpacker.eof or written.tell() > size:
                raise database.damaged()
            progress(written.tell() / size, f"Unpacking {copy.name}")
            part += 1


def _safe_name(origin: str) -> str:
    """The last part of a path from any system, as a plain file's name on every system."""
    name = re.sub(r'[\x00-\x1f<>:"|?*\ud800-\udfff]', "_", PureWindowsPath(origin).name)
    name = name[-_LONGEST_NAME:].rstrip(". ")
    return f"data {name}".strip() if not name or PureWindowsPath(name).is_reserved() else name
