"""Read one sheet of a workbook."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import BinaryIO

import python_calamine as calamine

from tuyere.engine.core.numbers import TWO_WAYS
from tuyere.engine.core.progress import Progress
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.windows import open_shared
from tuyere.engine.data.errors import NoRows, UnreadableFileError
from tuyere.engine.data.names import find
from tuyere.engine.data.tables import size_limits as limits
from tuyere.engine.data.tables.heading import find_heading
from tuyere.engine.data.tables.rows import Row
from tuyere.engine.data.tables.table import Table, from_rows, join_blocks

_LEAST_ROWS = 10  # a sheet with fewer is probably a cover or a summary


def read_workbook(path: Path, sheet: str | None, options: ReadOptions, progress: Progress) -> Table:
    """The named sheet, or else the first that holds a table of numbers."""
    sheets: tuple[str, ...] = ()
    try:
        with open_shared(path) as stream:
            _check_size(path.name, stream)
            stream.seek(0)
            book = calamine.CalamineWorkbook.from_filelike(stream)
        found = [m for m in book.sheets_metadata if m.typ == calamine.SheetTypeEnum.WorkSheet]
        found.sort(key=lambda m: m.visible != calamine.SheetVisibleEnum.Visible)
        sheets = tuple(m.name for m in found)
        tables = []
        for name in sheets if sheet is None else [_named(sheet, sheets)]:
            progress(0.0, f"Unpacking sheet {name}")
            loaded = book.get_sheet_by_name(name, load_merged_cells=False)
            tables += _read_sheet(path.name, loaded, options, progress)
            if tables and len(tables[-1]) >= _LEAST_ROWS:
                break
        if not tables:
            raise NoRows(path.name if sheet is None else f"Sheet '{sheet}' of {path.name}")
        return replace(max(tables, key=len), sheets=sheets)
    except UnreadableFileError as refusal:
        refusal.sheets = sheets
        raise
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise UnreadableFileError(
            f"{path.name} is a binary file that cannot be read as a workbook ({error})."
            " Save it again as xlsx or CSV, without a password."
        ) from None


def _named(sheet: str, sheets: tuple[str, ...]) -> str:
    if sheet not in sheets and sheet.isdecimal() and 1 <= int(sheet) <= len(sheets):
        return sheets[int(sheet) - 1]
    return find(sheet, sheets, "sheet", "sheet")


def _check_size(name: str, file: BinaryIO) -> None:
    """Refuse a huge workbook before unpacking it, when even its empty cells take memory."""
    if not zipfile.is_zipfile(file):
        return
    with zipfile.ZipFile(file) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        limits.check(name, unpacked, limits.MAX_UNPACKED_BYTES, "bytes when unpacked")
        for member in archive.infolist():
            if member.filename.startswith("xl/worksheets/") and not member.flag_bits & 1:
                with archive.open(member) as stream:
                    corner = re.search(rb'dimension ref="\w+:([A-Z]+)(\d+)"', stream.read(4096))
                if corner:
                    width = sum((c - 64) * 26**n for n, c in enumerate(reversed(corner[1])))
                    cells = width * int(corner[2])
                    limits.check(name, cells, limits.MAX_SHEET_CELLS, "cells in a sheet")


def _read_sheet(
    file: str, sheet: calamine.CalamineSheet, options: ReadOptions, progress: Progress
) -> list[Table]:
    """The sheet's table, if it has one. A merged cell has its text in its top left corner."""
    if sheet.start is None:
        return []
    limits.check_shape(file, sheet.height, sheet.width)

    def rows(first: int) -> Iterator[Row]:
        grid: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
        for line, cells in enumerate(grid, 1):
            progress(min(1.0, line / (sheet.total_height + 1)), f"Reading {file}")
            if line >= first:
                yield Row(line, [_text(cell) for cell in cells])

    heading = find_heading(file, rows(sheet.start[0] + 1), options, None)
    if heading is None:
        return []
    whole = join_blocks(from_rows(file, heading, rows(heading.start)))
    return [replace(whole.with_heading(heading), sheet=sheet.name)]


def _text(cell: object) -> str:
    """A cell as text that can be read in one way only."""
    if isinstance(cell, float):
        text = repr(cell).removesuffix(".0")
        return f"{text}0" if TWO_WAYS.fullmatch(text) else text
    if isinstance(cell, datetime):  # a serial's last bit leaves a stamp a moment short
        return (cell + timedelta(microseconds=5000)).isoformat(timespec="milliseconds")[:-1]
    return cell.value if isinstance(cell, calamine.CellError) else str(cell)
