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
import pyarrow.csv

from tuyere.engine.data import limits, table
from tuyere.engine.data.cells import Mark, from_numbers, from_text
from tuyere.engine.data.heading import HEAD_ROWS, Heading, find_heading
from tuyere.engine.data.options import ReadOptions
from tuyere.engine.data.refusal import NoRows, Refusal
from tuyere.engine.data.splitting import BLANKS, LINES_IN_A_CELL, find_separator, split
from tuyere.engine.data.table import Table
from tuyere.engine.progress import Progress

BLOCK_BYTES = 2**22
_CELLS_AT_ONCE = 50_000
# A header has too few letters to tell all code pages apart, so only Windows' commonest compete.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "gb2312", "euc_kr", "cp932"),
)
_PLAIN_LINE = re.compile(rb"(?m)^[\t\r -~]*(?:\n|\Z)")


class TextFile:
    """A text file's dialect and heading, and how far it has been read.

    `habit` is the decimal mark of the plant's earlier files.
    """

    def __init__(self, path: Path, options: ReadOptions, habit: Mark | None = None) -> None:
        self.path, self._habit = path, habit
        with path.open("rb") as stream:
            head = stream.read(BLOCK_BYTES)
        self.encoding = options.encoding or _encoding(head[: 2**17])
        self.rewind()
        text = self._decoder.decode(head, final=True)
        if re.search(r"[\x00-\x08]", text[:2000].rstrip("\x00")):
            raise Refusal(
                f"{path.name} is a binary file, or text in another encoding. Save it as CSV, xlsx"
                " or Parquet, or name the encoding with --encoding.",
                "encoding",
            )
        if not text.strip():
            raise NoRows(path.name, "is empty")
        lines = text.split("\n", HEAD_ROWS)[:HEAD_ROWS]
        limits.check(path.name, max(map(len, lines)), limits.MAX_LINE, "characters in a line")
        self.separator = find_separator(lines)
        heading = self._find_heading(lines, options.decimal)
        if heading is None:
            raise NoRows(path.name)
        self.heading = heading
        self._plain = [False] * len(heading.names)
        # Half the estimate: later lines may be longer, and rows are counted as they are read.
        rows = text.count("\n") * path.stat().st_size / len(head)
        limits.check_shape(path.name, rows / 2, len(heading.names))
        self.rewind()

    def rewind(self) -> None:
        """Expect the file's first byte next."""
        try:
            b"a".decode(self.encoding, "replace")
            decoder = codecs.getincrementaldecoder(self.encoding)("replace")
        except (LookupError, UnicodeError):
            raise Refusal(
                f"There is no text encoding named '{self.encoding}'. Try utf-8, utf-16 or cp1252.",
                "encoding",
            ) from None
        self._decoder = io.IncrementalNewlineDecoder(decoder, translate=True)
        self.offset = 0
        self._line = 1
        self._unfinished = ""

    def read(self, progress: Progress, growing: bool = False) -> Table:
        """All that the file holds. If it is `growing`, a line counts once it has its line end."""
        whole = table.join(self._blocks(progress, growing), progress)
        asides = table.above(whole.file, self.heading) + whole.asides
        mark = max(self.heading.marks, key=self.heading.marks.count)
        return replace(whole, asides=asides, encoding=self.encoding.lower(), decimal=mark)

    def feed(self, data: bytes, final: bool = False) -> Iterator[Table]:
        """The rows completed by the next bytes, as one or more blocks."""
        text = self._completed(data, final)
        first, self._line = self._line, self._line + text.count("\n")
        if (titles := self.heading.start - first) > 0:
            text, first = "".join(text.split("\n", titles)[titles:]), self.heading.start
        block = self._regular(text, first) if text and self.separator != BLANKS else None
        if block is not None:
            yield block
            return
        rows = []
        for row in split(text.split("\n")[:-1], first, self.separator):
            rows.append(row)
            if len(rows) >= max(200, _CELLS_AT_ONCE // len(self.heading.names)):
                yield table.from_rows(self.path.name, self.heading, rows)
                rows = []
        yield table.from_rows(self.path.name, self.heading, rows)

    def adopt(self, head: bytes) -> bool:
        """Take the heading of the rewritten file that starts thus. False if it has no row yet."""
        self.rewind()
        lines = self._completed(head, False).split("\n", HEAD_ROWS)[:-1]
        self.rewind()
        old = self.heading
        new = self._find_heading(lines, old.marks[-1])  # its marks are replaced below
        if new is None or (not new.named and len(new.names) != len(old.names)):
            return False
        if not new.named:
            new = replace(new, names=old.names)
        marks = dict(zip(old.names, old.marks, strict=True))
        self.heading = replace(new, marks=tuple(marks.get(n, old.marks[-1]) for n in new.names))
        self._plain = [False] * len(new.names)
        return True

    def _find_heading(self, lines: list[str], mark: Mark | None) -> Heading | None:
        rows = list(split(lines, 1, self.separator))
        usual = self._habit or ("comma" if self.separator == ";" else None)
        return find_heading(self.path.name, rows, mark, usual, exact=self.separator == BLANKS)

    def _blocks(self, progress: Progress, growing: bool) -> Iterator[Table]:
        size = self.path.stat().st_size
        with self.path.open("rb") as stream:
            while True:
                data = stream.read(min(BLOCK_BYTES, size - self.offset))
                for block in self.feed(data, final=not data and not growing):
                    progress(self.offset / max(size, 1), f"Reading {self.path.name}")
                    yield block
                if not data:
                    return

    def _completed(self, data: bytes, final: bool) -> str:
        """The text up to the last line end that is not inside a quoted cell."""
        try:
            text = self._unfinished + self._decoder.decode(data, final)
        except UnicodeError as error:
            raise Refusal(
                f"{self.path.name} is not {self.encoding}: {error}.", "encoding"
            ) from None
        if self.offset < 4:
            text = text.removeprefix("\ufeff")
        self.offset += len(data)
        if final and text and not text.endswith("\n"):
            text += "\n"
        end = text.rfind("\n") + 1
        quote = text.rfind('"', 0, end)
        if not final and quote >= 0 and text[quote - 1 : quote] in (self.separator, "\n", ""):
            start = text.rfind("\n", 0, quote) + 1
            unclosed = (
                text.count('"', start, end) % 2 and text[quote + 1] not in self.separator + "\n"
            )
            if unclosed and text.count("\n", start, end) < LINES_IN_A_CELL:
                end = start
        self._unfinished = text[end:]
        limits.check(self.path.name, len(self._unfinished), limits.MAX_LINE, "characters in a line")
        return text[:end]

    def _regular(self, text: str, first: int) -> Table | None:
        """The fast way, for a block whose every line is one row of the same width."""
        data = pa.py_buffer(text.encode(errors="replace"))
        width = len(self.heading.names)
        spare = max(0, len(next(split([text[: text.find("\n")]], 1, self.separator)).cells) - width)
        parsed = self._parse(data, self._plain + [False] * spare)
        if parsed is None and any(self._plain):
            parsed = self._parse(data, [False] * (width + spare))
        if parsed is None or parsed.num_rows != self._line - first:
            return None
        arrays = [column.combine_chunks() for column in parsed.columns]
        if any(array.null_count < len(array) for array in arrays[width:]):
            return None
        marks = self.heading.marks
        columns = tuple(
            from_numbers(array) if array.type == pa.float64() else from_text(array, mark)
            for array, mark in zip(arrays, marks, strict=False)
        )
        self._plain = [
            c.words is None and m == "point" for c, m in zip(columns, marks, strict=True)
        ]
        lines = np.arange(first, self._line)
        return Table(self.path.name, self.heading.names, self.heading.units, columns, lines)

    def _parse(self, data: pa.Buffer, plain: list[bool]) -> pa.Table | None:
        """Columns that lately held only `plain` numbers are converted as they are parsed."""
        types = {str(n): pa.float64() if floats else pa.string() for n, floats in enumerate(plain)}
        try:
            return pyarrow.csv.read_csv(
                data,
                pyarrow.csv.ReadOptions(
                    column_names=list(types), use_threads=False, block_size=len(data) + 1
                ),
                pyarrow.csv.ParseOptions(delimiter=self.separator, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(
                    column_types=types, null_values=[""], strings_can_be_null=True, check_utf8=False
                ),
            )
        except pa.ArrowInvalid:
            return None


def _encoding(head: bytes) -> str:
    """Lines of plain ASCII say nothing of the encoding, and would drown the few that do."""
    found = chardet.detect(_PLAIN_LINE.sub(b"", head), include_encodings=_ENCODINGS)["encoding"]
    return found or "utf-8"
