"""The tables of format 2, which docs/project.md describes. None of this may change.

Every statement elsewhere names its columns, so a later release may add tables and columns.
"""

from tuyere.engine.project.store.database import Database

_EVENT = "quality TEXT, number INTEGER, result INTEGER, drawn REAL, at REAL, author TEXT, json TEXT"
TABLES = {
    "documents": "quality TEXT, name TEXT, json TEXT, PRIMARY KEY (quality, name)",
    "items": "kind TEXT, key TEXT, time REAL, json TEXT, PRIMARY KEY (kind, key)",
    "log": "at REAL, author TEXT, text TEXT, quality TEXT",
    "files": "file INTEGER, part INTEGER, zlib BLOB, PRIMARY KEY (file, part)",
    "blocks": "start INTEGER PRIMARY KEY, count INTEGER, first REAL, last REAL, by_tag INTEGER,"
    " crc32 INTEGER, numbers BLOB",
    "tag_blocks": "tag TEXT, start INTEGER, crc32 INTEGER, numbers BLOB, PRIMARY KEY (tag, start)",
    "grades": "start INTEGER PRIMARY KEY, time REAL, grade TEXT",
    "journal": f"{_EVENT}, PRIMARY KEY (quality, number)",
    "former_journal": _EVENT,
    "estimates": "quality TEXT, time REAL, estimate REAL, lower REAL, upper REAL, lower50 REAL,"
    " upper50 REAL, status INTEGER, reason TEXT, lab REAL, last_lab REAL, last_drawn REAL,"
    " tags_help INTEGER, low REAL, target REAL, high REAL, off_spec REAL, shown_at REAL,"
    " version INTEGER",
    "alarms": "quality TEXT, time REAL, kind TEXT, change TEXT, detail TEXT",
    "versions": "quality TEXT, number INTEGER, json TEXT, PRIMARY KEY (quality, number)",
    "checkpoints": "quality TEXT PRIMARY KEY, rows INTEGER, events INTEGER, version INTEGER,"
    " crc32 INTEGER, data BLOB",
}
SCHEMA = (
    *(f"CREATE TABLE {name} ({columns})" for name, columns in TABLES.items()),
    "CREATE INDEX items_by_time ON items (kind, time)",
    "CREATE INDEX blocks_by_time ON blocks (last)",
    "CREATE INDEX blocks_by_row ON blocks (start) WHERE NOT by_tag",
    "CREATE INDEX journal_by_draw ON journal (quality, drawn)",
    "CREATE INDEX journal_by_result ON journal (quality, result)",
    "CREATE INDEX estimates_by_time ON estimates (quality, time)",
    "CREATE INDEX alarms_by_quality ON alarms (quality)",
)


def check_tables(database: Database, thorough: bool) -> None:
    """StoreError if a table is missing or, when `thorough`, any page or block is damaged."""
    found = {name for (name,) in database.read("SELECT name FROM sqlite_master")}
    spoilt = "SELECT 1 FROM {} WHERE crc32 IS NOT checksum(numbers) LIMIT 1"
    if not found >= TABLES.keys() or (thorough and not database.is_sound()):
        raise database.damaged()
    if thorough and any(database.read(spoilt.format(name)) for name in ("blocks", "tag_blocks")):
        raise database.damaged()
