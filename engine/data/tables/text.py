"""Read delimited text, a block at a time, whole or as it grows."""

import codecs
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import chardet
import numpy as np
import pyarrow as pa
from pyarrow import csv

from tuyere.engine.core.progress import Progress
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.windows import open_shared
from tuyere.engine.data.errors import NoRows, UnreadableFileError
from tuyere.engine.data.tables import size_limits as limits
from tuyere.engine.data.tables.cells import DecimalMark, from_text
from tuyere.engine.data.tables.heading import HEAD_ROWS, Heading, find_heading
from tuyere.engine.data.tables.repair import LineRepair, before_second_header
from tuyere.engine.data.tables.rows import BLANKS, find_separator, last_row_end, split
from tuyere.engine.data.tables.table import Table, from_rows, join_blocks

BLOCK_BYTES = 2**22  # decoding one holds up other threads for a few milliseconds only
_HEAD_BYTES = 2**19  # show the encoding, the separator and the heading
# A header has too few letters to tell all code pages apart, so only Windows' commonest compete.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "gb2312", "euc_kr", "cp932"),
)
# Lines of ASCII, and the zeros that a logger leaves, would drown the few that show the encoding.
_PLAIN_LINE = re.compile(rb"(?<![^\r\n])(?:[^\0\r\n\x80-\xff]++|\0{4,}+)*+(?:[\r\n]|\Z)")
_MARKUP = re.compile(r"<(?:!doctype|\?xml|html|workbook)\b|</t[dhr]>", re.IGNORECASE)


class TextFile:
    """A text file's dialect and heading, and how far it has been read.

    `usual` is the decimal mark of the plant's earlier files.
    """

    def __init__(self, path: Path, options: ReadOptions, usual: DecimalMark | None = None) -> None:
        self.path, self._options, self._usual = path, options, usual
        with open_shared(path) as stream:
            head = stream.read(_HEAD_BYTES)
        self.encoding = options.encoding or _detect_encoding(path.name, head)
        text = self._head_text(head, final=True)
        if not text.strip():
            raise NoRows(path.name, "is empty")
        if _MARKUP.search(text):
            raise UnreadableFileError(
                f"{path.name} is a web page (HTML) or an XML file, whatever its name says."
                " Open it in a spreadsheet program and save it as xlsx or CSV."
            )
        lines = text.split("\n")
        limits.check(path.name, max(map(len, lines)), limits.MAX_LINE, "characters in a line")
        self.separator = find_separator(lines[: HEAD_ROWS + (options.header_line or 0)])
        heading = self._find_heading(text, options.decimal)
        if heading is None:
            raise NoRows(path.name)
        self._take_heading(heading, text)
        for question in heading.questions:  # a rewritten file may be too short to settle it again
            self._options = question.choices[question.chosen].options
        # Half the estimate: later lines may be longer, and rows are counted as they are read.
        rows = len(lines) * path.stat().st_size / len(head)
        limits.check_shape(path.name, rows / 2, len(heading.names))

    def rewind(self) -> None:
        """Expect the file's first byte next."""
        try:
            b"a".decode(self.encoding, "replace")  # refuses codecs that do not give text
            decoder = codecs.getincrementaldecoder(self.encoding)("replace")
        except (LookupError, UnicodeError):
            raise UnreadableFileError(
                f"There is no text encoding named '{self.encoding}'. Try utf-8, utf-16 or cp1252.",
                "encoding",
            ) from None
        self._decoder = io.IncrementalNewlineDecoder(decoder, translate=True)
        self.offset, self._line, self._unfinished = 0, 1, ""

    def read(self, progress: Progress, growing: bool = False) -> Table:
        """All that the file holds. If it is `growing`, a line counts once it has its line end."""
        whole = join_blocks(self._blocks(progress, growing)).with_heading(self.heading)
        return replace(whole, encoding=self.encoding.lower(), decimal=self.heading.mark)

    def feed(self, data: bytes) -> Table:
        """The rows that the next bytes complete."""
        rows = join_blocks(self._parse(self._whole_rows(data, final=False)))
        return replace(rows, other_names=self.heading.other_names)

    def adopt(self, head: bytes) -> bool:
        """Take the heading of the rewritten file that starts thus. False if it has no row yet."""
        old, text = self.heading, self._head_text(head, final=False)
        new = self._find_heading(text, old.mark)
        if new is None or (not new.named and len(new.names) != len(old.names)):
            return False
        names = new.names if new.named else old.names
        marks = dict(zip(old.names, old.marks, strict=True))
        own = tuple(marks.get(name, old.mark) for name in names)
        self._take_heading(replace(new, names=names, marks=own), text)
        return True

    def _take_heading(self, heading: Heading, text: str) -> None:
        top = split(text.split("\n"), 1, self.separator)
        self.heading, self._repair = heading, LineRepair(self.path.name, heading, top)

    def _head_text(self, head: bytes, final: bool) -> str:
        self.rewind()
        text = self._whole_rows(head, final)
        self.rewind()
        return text

    def _find_heading(self, text: str, mark: DecimalMark | None) -> Heading | None:
        rows = before_second_header(split(text.split("\n"), 1, self.separator))
        usual = self._usual or ("comma" if self.separator == ";" else None)
        options = replace(self._options, decimal=mark)
        return find_heading(self.path.name, rows, options, usual, exact=self.separator == BLANKS)

    def _blocks(self, progress: Progress, growing: bool) -> Iterator[Table]:
        size, ended = self.path.stat().st_size, False
        with open_shared(self.path) as stream:
            while not ended:
                data = stream.read(min(BLOCK_BYTES, size - self.offset))
                ended = not data or self.offset + len(data) >= size
                for block in self._parse(self._whole_rows(data, final=ended and not growing)):
                    progress(self.offset / max(size, 1), f"Reading {self.path.name}")
                    yield block

    def _whole_rows(self, data: bytes, final: bool) -> str:
        """The text up to the last complete row. The rest is kept for the next call."""
        try:
            text = self._unfinished + self._decoder.decode(data, final)
        except UnicodeError as error:
            message = f"{self.path.name} is not {self.encoding}: {error}. Name another encoding."
            raise UnreadableFileError(message, "encoding") from None
        text = text.removeprefix("\ufeff") + ("\n" if final and not text.endswith("\n") else "")
        end = len(text) if final else last_row_end(text, self.separator)
        self.offset, self._unfinished = self.offset + len(data), text[end:]
        limits.check(self.path.name, len(text) - end, limits.MAX_LINE, "characters in a line")
        return text[:end]

    def _parse(self, text: str) -> Iterator[Table]:
        """The next whole lines as one or more tables, less any that stand above the data."""
        heading, first = self.heading, max(self._line, self.heading.start)
        above, self._line = first - self._line, self._line + text.count("\n")
        text = text.split("\n", above)[-1]
        columns = self._regular_columns(text, self._line - first)
        if columns is None:
            rows = split(text.split("\n")[:-1], first, self.separator)
            for part in from_rows(self.path.name, heading, self._repair.mend(rows)):
                yield replace(part, skipped=part.skipped + self._repair.take_skipped())
        else:
            cells = tuple(map(from_text, columns, heading.marks))
            lines = np.arange(first, self._line)
            yield Table(self.path.name, heading.names, heading.units, cells, lines)

    def _regular_columns(self, text: str, lines: int) -> list[pa.Array] | None:
        """The columns as Arrow parses them. None unless each line is one row of the same width."""
        if not text or self.separator == BLANKS:
            return None
        width = len(self.heading.names)
        top = next(split([text[: text.index("\n")]], 1, self.separator))
        types = {str(column): pa.string() for column in range(max(width, len(top.cells)))}
        data = pa.py_buffer(text.encode(errors="replace"))
        reading = csv.ReadOptions(column_names=list(types), use_threads=False, block_size=data.size)
        parsing = csv.ParseOptions(delimiter=self.separator, ignore_empty_lines=False)
        as_text = csv.ConvertOptions(column_types=types, null_values=[""], strings_can_be_null=True)
        try:
            parsed = csv.read_csv(data, reading, parsing, as_text)
        except pa.ArrowInvalid:
            return None
        if len(parsed) != lines or any(c.null_count < lines for c in parsed.columns[width:]):
            return None
        columns = [column.combine_chunks() for column in parsed.columns]
        return columns[:width] if self._repair.passes(columns) else None


def _detect_encoding(file: str, head: bytes) -> str:
    found = chardet.detect(_PLAIN_LINE.sub(b"", head), include_encodings=_ENCODINGS)["encoding"]
    if found is None:
        raise UnreadableFileError(
            f"{file} is a binary file, or text in another encoding. Save it as CSV, xlsx or"
            " Parquet, or name the encoding with --encoding.",
            "encoding",
        )
    return found
