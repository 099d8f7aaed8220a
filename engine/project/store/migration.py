"""Turn a file of format 1 into format 2. Format 1's tables and documents never change."""

import filecmp
import json
import logging
import math
import shutil
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from tuyere.engine.core.lab_results import LabEvent, LabResult, Screened, Withdrawn
from tuyere.engine.core.progress import Progress
from tuyere.engine.core.record import Plant, TagList
from tuyere.engine.project.config.alarms import MonitorState
from tuyere.engine.project.config.setup import ModelVersion, ProjectSetup, QualitySetup, Setup
from tuyere.engine.project.store.database import SUFFIX, Database, explained_os_error
from tuyere.engine.project.store.documents import Documents, setup_document
from tuyere.engine.project.store.files import drafted
from tuyere.engine.project.store.journal import LabJournal, opening_events
from tuyere.engine.project.store.quality_store import QualityStore
from tuyere.engine.project.store.rows import RowStore
from tuyere.engine.project.store.schema import SCHEMA
from tuyere.engine.settings import Verdict

_COPIED = {
    "estimates": "time estimate lower upper lower50 upper50 status reason lab last_lab last_drawn"
    " tags_help low target high off_spec shown_at",
    "alarms": "time kind change detail",
}
_LABS = "drawn, arrived, value, origin, accepted, reason, withdrawn, estimate"
_LINES_AT_ONCE = 20_000  # to a transaction: some megabytes, whatever the file's size
_BLOCKS_AT_ONCE = 256  # most hold one row, and a history's hold 4,096

_log = logging.getLogger(__name__)


def migrate(path: Path, progress: Progress) -> None:
    """Put format 2 in the file's place, once it is whole and the original has been kept beside it.

    The caller holds the run lock.
    """
    with drafted(path, replace=True) as draft:
        with (
            closing(Database.open(path)) as old,
            old.reading(),
            Database.create(draft, SCHEMA) as new,
            closing(new),
        ):
            if not old.is_sound():
                raise old.damaged()
            _convert(old, new, progress)
        kept = _keep_original(path.resolve())
    _log.info("Migrated %s to format 2. The original is %s", path, kept)


def _convert(old: Database, new: Database, progress: Progress) -> None:
    documents = {n: json.loads(t) for n, t in old.read("SELECT name, json FROM documents")}
    documents["plant"].setdefault("habits", {}).setdefault("bare_stamps", True)
    tags, measured = msgspec.convert(documents.pop("plant"), Plant).split()
    name, setup, project = measured.name, _take_setup(documents), Documents(new)
    whole = ProjectSetup(setup.settings.reading, (QualitySetup(name),)).with_setup(name, setup)
    project.put("setup", setup_document(whole))
    project.put("qualities", [measured])
    project.put("censored", {name: msgspec.convert(documents.pop("censored"), list[float])})
    quality = QualityStore(new, name)
    quality.put("monitor", msgspec.convert(documents.pop("monitor"), MonitorState))
    for other, document in documents.items():  # `place` and `unwritten`, if there are any
        project.put(other, document)
    log = old.read("SELECT at, login, text, '' FROM log ORDER BY rowid")
    if log:
        new.write("INSERT INTO log (at, author, text, quality) VALUES (?, ?, ?, ?)", *log)
    quality.add_version(_first_version(setup, log))
    _copy_journal(old, quality, setup.settings.verdicts)
    _copy_rows(old, new, tags, progress)
    for table, names in _COPIED.items():
        columns = names.split()
        for lines in _batches(old, table, ", ".join(columns), _LINES_AT_ONCE, progress):
            quality.insert(table, columns, lines)
            new.commit()
            # Damage must show now, while the original is still in its place.
            if table == "alarms":
                quality.events(len(lines))
            else:
                quality.trend(-math.inf, math.inf, len(lines))
    new.commit()
    quality.journal()


def _take_setup(documents: dict[str, Any]) -> Setup:
    fields = {name: documents.pop(name) for name in ("settings", "connection", "specs", "rules")}
    fields["connection"]["source"]["type"] = fields["connection"].pop("kind")
    fields["history_end"], fields["live_from"] = documents.pop("times")
    return msgspec.convert(fields, Setup)


def _first_version(setup: Setup, log: Sequence[Any]) -> ModelVersion:
    """Format 1 kept only the running settings. The log says who last applied any."""
    applied = [line for line in log if line[2].startswith("Applied settings")] or log[:1]
    at, author = applied[-1][:2] if applied else (time.time(), "")
    return ModelVersion(1, setup.settings, setup.history_end, at, author)


def _copy_journal(old: Database, quality: QualityStore, verdicts: Sequence[Verdict]) -> None:
    journal = LabJournal()
    results = old.read(f"SELECT rowid, {_LABS} FROM labs ORDER BY rowid")
    if not old.read("SELECT 1 FROM sqlite_master WHERE name = 'journal'"):
        quality.add_lab_events(journal, _events_of(results, verdicts), time.time())
        return
    decoder = msgspec.json.Decoder(LabEvent)
    for at, login, text in old.read("SELECT at, login, json FROM journal ORDER BY rowid"):
        quality.add_lab_events(journal, [decoder.decode(text)], at, login)


def _events_of(rows: Sequence[Any], verdicts: Sequence[Verdict]) -> list[LabEvent]:
    """Without a journal, a correction is a withdrawn row and a later one of the same draw time."""
    results: list[LabResult] = []
    standings: list[LabEvent] = []
    later: dict[float, int] = {}
    for id, drawn, arrived, value, origin, accepted, reason, withdrawn, estimate in reversed(rows):
        if not (withdrawn and drawn in later):
            later[drawn] = id
            if accepted is not None:
                standings.append(Screened(id, None, bool(accepted), reason, estimate))
            if withdrawn:
                standings.append(Withdrawn(id, None))
        results.append(LabResult(later[drawn], float(drawn), float(arrived), float(value), origin))
    return opening_events(results[::-1], verdicts) + standings


def _copy_rows(old: Database, new: Database, tags: TagList, progress: Progress) -> None:
    """Each of format 1's blocks has, for each row, its time and then its tags."""
    rows, copied = RowStore(new), 0
    rows.put_tags(tags)
    for blocks in _batches(old, "rows", "numbers, crc32, grades", _BLOCKS_AT_ONCE, progress):
        tables, grades = [], list[str | None]()
        for numbers, crc32, named in blocks:
            if zlib.crc32(numbers) != crc32:
                raise old.damaged()
            tables.append(np.frombuffer(numbers, "<f8").reshape(-1, 1 + len(tags.tags)))
            grades += json.loads(named) or [None] * len(tables[-1])
        table = np.concatenate(tables)
        rows.append(table[:, 0], table[:, 1:], np.array(grades, np.object_).reshape(len(table)))
        new.commit()
        copied += len(table)
    if not copied:
        raise old.damaged()


def _batches(
    old: Database, table: str, columns: str, size: int, progress: Progress
) -> Iterator[list[Any]]:
    [(last,)] = old.read(f"SELECT coalesce(max(rowid), 0) FROM {table}")
    query = f"SELECT {columns} FROM {table} WHERE rowid > ? AND rowid <= ? ORDER BY rowid"
    for done in range(0, last, size):
        progress(done / last, f"Converting the file's {table}")
        if lines := old.read(query, done, done + size):
            yield lines


def _keep_original(path: Path) -> Path:
    """Copy it to a name that is free, unless a migration that was cut off has done so."""
    names = (f"{path.stem}.format1{f'-{n}' if n > 1 else ''}{SUFFIX}" for n in count(1))
    with explained_os_error(f"Cannot keep a copy of {path}"):
        for kept in map(path.with_name, names):
            if not kept.exists():
                with drafted(kept, replace=True) as draft:
                    shutil.copy(path, draft)
            if filecmp.cmp(path, kept, shallow=False):
                break
    return kept
