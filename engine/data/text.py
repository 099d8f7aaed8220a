"""Read delimited text, a block at a time, whole or as it grows."""

import codecs
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import chardet

from tuyere.engine.data import limits, table
from tuyere.engine.data.blocks import Block, BlockParser
from tuyere.engine.data.cells import Mark
from tuyere.engine.data.heading import HEAD_ROWS, Heading, find_heading
from tuyere.engine.data.options import ReadOptions
from tuyere.engine.data.refusal import NoRows, Refusal
from tuyere.engine.data.splitting import BLANKS, find_separator, last_row_end, split
from tuyere.engine.data.table import Table
from tuyere.engine.progress import Progress

BLOCK_BYTES = 2**21
_HEAD_BYTES = 2**19
_THREADS = min((os.cpu_count() or 1) + 1, 6)  # one more than cores, as each often waits for Python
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
            head = stream.read(_HEAD_BYTES)
        self.encoding = options.encoding or _encoding(head[: 2**17])
        self.rewind()
        data = self._completed(head, final=True)
        text = data[:8000].decode(errors="ignore")
        if len(re.findall(r"[\x00-\x08]", start := text[:2000].rstrip("\x00"))) > len(start) / 200:
            raise Refusal(
                f"{path.name} is a binary file, or text in another encoding. Save it as CSV, xlsx"
                " or Parquet, or name the encoding with --encoding.",
                "encoding",
            )
        if not data.strip():
            raise NoRows(path.name, "is empty")
        block = Block(data, 1)
        lines = block.lines()[:HEAD_ROWS]
        limits.check(path.name, max(map(len, lines)), limits.MAX_LINE, "characters in a line")
        self.separator = find_separator(lines)
        heading = self._find_heading(lines, options.decimal)
        if heading is None:
            raise NoRows(path.name)
        self.heading = heading
        self._parser = BlockParser(path.name, heading, self.separator)
        # Half the estimate: later lines may be longer, and rows are counted as they are read.
        self._rows = block.end * path.stat().st_size / len(head)
        limits.check_shape(path.name, self._rows / 2, len(heading.names))
        self.rewind()

    def rewind(self) -> None:
        """Expect the file's first byte next."""
        try:
            self._keeps_ascii = b"a,\n".decode(self.encoding, "replace") == "a,\n"
            self._decoder = codecs.getincrementaldecoder(self.encoding)("replace")
        except (LookupError, UnicodeError):
            raise Refusal(
                f"There is no text encoding named '{self.encoding}'. Try utf-8, utf-16 or cp1252.",
                "encoding",
            ) from None
        self.offset = 0
        self._line = 1
        self._unfinished = b""

    def read(self, progress: Progress, growing: bool = False) -> Table:
        """All that the file holds. If it is `growing`, a line counts once it has its line end."""
        whole = table.join(self._tables(progress, growing), int(1.25 * self._rows))
        asides = table.above(whole.file, self.heading) + whole.asides
        return replace(
            whole, asides=asides, encoding=self.encoding.lower(), decimal=self.heading.mark
        )

    def feed(self, data: bytes) -> Table:
        """The rows that the next bytes complete."""
        block = self._block(data, final=False)
        return table.join(self._parsed(block, self._parser.regular(block)))

    def adopt(self, head: bytes) -> bool:
        """Take the heading of the rewritten file that starts thus. False if it has no row yet."""
        self.rewind()
        lines = Block(self._completed(head, final=False), 1).lines()[:HEAD_ROWS]
        self.rewind()
        old = self.heading
        new = self._find_heading(lines, old.marks[-1])  # its marks are replaced below
        if new is None or (not new.named and len(new.names) != len(old.names)):
            return False
        if not new.named:
            new = replace(new, names=old.names)
        marks = dict(zip(old.names, old.marks, strict=True))
        self.heading = replace(new, marks=tuple(marks.get(n, old.marks[-1]) for n in new.names))
        self._parser = BlockParser(self.path.name, self.heading, self.separator)
        return True

    def _find_heading(self, lines: list[str], mark: Mark | None) -> Heading | None:
        rows = list(split(lines, 1, self.separator))
        usual = self._habit or ("comma" if self.separator == ";" else None)
        return find_heading(self.path.name, rows, mark, usual, exact=self.separator == BLANKS)

    def _tables(self, progress: Progress, growing: bool) -> Iterator[Table]:
        """Blocks are parsed a few ahead on other threads, which Arrow lets run side by side."""
        size = self.path.stat().st_size
        ahead: deque[tuple[Block, Future[Table | None]]] = deque()
        with self.path.open("rb") as stream, ThreadPoolExecutor(_THREADS) as pool:
            ended = False
            while ahead or not ended:
                while not ended and len(ahead) < 2 * _THREADS:
                    data = stream.read(min(BLOCK_BYTES, size - self.offset))
                    # Up to a line end, if one is near: a block then needs no cutting and joining.
                    data += stream.readline(min(BLOCK_BYTES // 64, size - self.offset - len(data)))
                    ended = not data or self.offset + len(data) >= size
                    block = self._block(data, final=ended and not growing)
                    ahead.append((block, pool.submit(self._parser.regular, block)))
                block, parsing = ahead.popleft()
                for part in self._parsed(block, parsing.result()):
                    progress(self.offset / max(size, 1), f"Reading {self.path.name}")
                    yield part

    def _parsed(self, block: Block, regular: Table | None) -> Iterable[Table]:
        return self._parser.row_by_row(block) if regular is None else [regular]

    def _block(self, data: bytes, final: bool) -> Block:
        block = Block(self._completed(data, final), self._line)
        self._line = block.end
        if (titles := self.heading.start - block.first) <= 0:
            return block
        lines = block.data.splitlines(keepends=True)
        return Block(b"".join(lines[titles:]), self.heading.start)

    def _completed(self, data: bytes, final: bool) -> bytes:
        """As UTF-8, the text up to the last line end that is not inside a quoted cell."""
        data = self._unfinished + self._as_utf8(data, final)
        if final:
            self._unfinished = b""
            return data if data.endswith((b"\n", b"\r")) or not data else data + b"\n"
        end = last_row_end(data, self.separator)
        self._unfinished = data[end:]
        limits.check(self.path.name, len(data) - end, limits.MAX_LINE, "characters in a line")
        return data[:end]

    def _as_utf8(self, data: bytes, final: bool) -> bytes:
        first, self.offset = self.offset < 4, self.offset + len(data)
        if self._keeps_ascii and not first and data.isascii() and not self._decoder.getstate()[0]:
            return data
        try:
            text = self._decoder.decode(data, final)
        except UnicodeError as error:
            message = f"{self.path.name} is not {self.encoding}: {error}. Name another encoding."
            raise Refusal(message, "encoding") from None
        return (text.removeprefix("\ufeff") if first else text).encode(errors="replace")


def _encoding(head: bytes) -> str:
    """Lines of plain ASCII say nothing of the encoding, and would drown the few that do."""
    found = chardet.detect(_PLAIN_LINE.sub(b"", head), include_encodings=_ENCODINGS)["encoding"]
    return found or "utf-8"
