"""Open a file of any form as a table."""

from pathlib import Path

from tuyere.engine.core.progress import Progress
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.windows import cause_of, open_shared
from tuyere.engine.data.errors import UnreadableFileError
from tuyere.engine.data.tables import size_limits as limits
from tuyere.engine.data.tables.table import Table
from tuyere.engine.data.tables.text import TextFile

_FORMS = {b"PK\x03\x04": "workbook", b"\xd0\xcf\x11\xe0": "workbook", b"PAR1": "parquet"}
_DATABASE = b"SQLite format 3\0"


def form_of(path: Path) -> str:
    """`workbook`, `parquet` or `text`, by the first bytes: exports are often misnamed."""
    if path.is_dir():
        raise UnreadableFileError(f"{path} is a folder. Give the name of a file.")
    try:
        limits.check(path.name, path.stat().st_size, limits.MAX_BYTES, "bytes")
        if not path.is_file():
            raise UnreadableFileError(
                f"{path} is a pipe or a device. Save the data to a file first."
            )
        with open_shared(path) as stream:
            start = stream.read(len(_DATABASE))
    except FileNotFoundError:
        raise UnreadableFileError(
            f"The file {path} does not exist. Check its name and folder."
        ) from None
    except OSError as error:
        raise UnreadableFileError(
            f"Cannot read {path}: {cause_of(error)}. Close it in other programs, or use a copy."
        ) from None
    if start == _DATABASE:
        raise UnreadableFileError(
            f"{path.name} is a project or another database, not an export of data. Open a project"
            " in the window, or run it with `tuyere watch`."
        )
    return _FORMS.get(start[:4], "text")


def read_table(path: Path, sheet: str | None, options: ReadOptions, progress: Progress) -> Table:
    """The file's table. `sheet` is heeded in a workbook only."""
    form = form_of(path)
    if form == "workbook":
        from tuyere.engine.data.tables.workbook import read_workbook

        return read_workbook(path, sheet, options, progress)
    if form == "parquet":
        from tuyere.engine.data.tables.parquet import read_parquet

        return read_parquet(path, options.decimal, progress)
    return TextFile(path, options).read(progress)
