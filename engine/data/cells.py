"""A column's cells as numbers, and the words that stood in their place."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tuyere.engine.arrays import Bools, Floats, Ints

Mark = Literal["point", "comma"]

_POWER = r"(?:[eE][-+]?[0-9]+)?"
_PLAIN = rf"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+){_POWER}"
_SPELLINGS: dict[Mark, str] = {
    "point": rf"{_PLAIN}|"
    r"[-+]?[1-9][0-9]{0,2}(?:[, '’][0-9]{2,3})*[, '’][0-9]{3}(?:\.[0-9]*)?",
    "comma": rf"[-+]?(?:[0-9]+,?[0-9]*|,[0-9]+){_POWER}"
    r"|[-+]?[1-9][0-9]{0,2}(?:[. '’][0-9]{3})+(?:,[0-9]*)?",
}
_LIMIT = r"^[<>≤≥]=?\s*"
_UNIT = r"\s*(?:(?:wt|vol|mol)? ?%|pp[mb]|°[CF]|m?bar|[kM]Pa|(?:k?g|t|N?m3)/h|mg/[lL]|g/10 ?min)$"
_NUMBER = re.compile(rf"(?:{_LIMIT})?(?:{'|'.join(_SPELLINGS.values())})(?:{_UNIT})?")
_READS = {mark: re.compile(spelling).fullmatch for mark, spelling in _SPELLINGS.items()}
_SIMPLE = {  # for bytes.translate: a decimal point for the mark, and 0 for what no number holds
    mark: bytes(ord(".") if c == ord(sign) else c * (c in b"-0123456789") for c in range(256))
    for mark, sign in (("point", "."), ("comma", ","))
}
_PADDING = ' \t\n\r"\xa0\u3000\ufeff\x00\x1a'
DOUBTFUL = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")

NO_VALUE = re.compile(
    r"[-?!*_.—–]+|#.*|\[-?\d+\].*|bad(?:[ _].*)?|n\.?/?a\.?|nan|nat|null|none|[-+]?inf(?:inity)?"
    r"|i/o timeout|timeout|no (?:data|value|result|sample)|shutdown|error|missing|invalid"
    r"|(?:comm|calc|scan|intf) (?:fail(?:ed)?|off|shut|timeout)|pt created|configure|not connect"
    r"|(?:over|under) ?range|out of serv(?:ice)?|arc off-line",
    re.IGNORECASE,
)
"""What historians and spreadsheets write where they have no number."""


@dataclass(frozen=True, eq=False)
class Cells:
    """`numbers` is NaN where there is none. `words` is null but for cells of text, or None.

    A limit such as `<0.05` is both a number and a word. `words` is `pooled`, since a long export
    repeats its stamps and names millions of times.
    """

    numbers: Floats
    words: pa.Array | None = None

    @classmethod
    def of_words(cls, words: pa.Array) -> "Cells":
        """A column without numbers, which then take no memory."""
        return cls(np.broadcast_to(np.nan, len(words)), pooled(words))

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: Ints | slice) -> "Cells":
        if self.words is None:
            return Cells(self.numbers[rows])
        words = self.words[rows] if isinstance(rows, slice) else self.words.take(rows)
        return Cells(self.numbers[rows], words)

    @property
    def worded(self) -> Bools:
        return np.zeros(len(self), bool) if self.words is None else _mask(self.words.is_valid())

    @property
    def numbered(self) -> Bools:
        return np.isfinite(self.numbers)

    @property
    def filled(self) -> Bools:
        return self.numbered if self.words is None else self.numbered | self.worded

    @property
    def texts(self) -> pa.Array:
        """`words` as plain text."""
        return pa.nulls(len(self), pa.string()) if self.words is None else self.words.cast("string")

    def first_filled(self, count: int) -> Ints:
        """The rows of the first cells that are not empty."""
        top = self[:count].filled
        return np.flatnonzero(top if top.all() else self.filled)[:count]

    def first_numbers(self, count: int) -> Floats:
        """The first numbers, found without looking through a column that is full."""
        numbers = self.numbers[:count]
        return numbers if np.isfinite(numbers).all() else self.numbers[self.numbered][:count]

    def vocabulary(self) -> tuple[Ints, list[str]]:
        """Each cell's place, or -1, among the distinct words in order of first appearance."""
        if self.words is None:
            return np.full(len(self), -1), []
        used = self.words.indices.dictionary_encode()
        distinct = self.words.dictionary.take(used.dictionary).dictionary_encode()
        return np.append(places(distinct), -1)[places(used)], _listed(distinct.dictionary)

    def matches(self, pattern: re.Pattern[str]) -> Bools:
        """Which cells hold a word that is wholly of this pattern."""
        codes, words = self.vocabulary()
        return np.array([*(bool(pattern.fullmatch(word)) for word in words), False])[codes]

    def remarks(self) -> Bools:
        """Which cells hold text that is neither a limit nor a historian's word for no value."""
        return self.worded & ~self.numbered & ~self.matches(NO_VALUE)

    def text(self, row: int) -> str:
        """One cell for a message."""
        word = None if self.words is None else self.words[row].as_py()
        return word or ("" if np.isnan(self.numbers[row]) else f"{self.numbers[row]:.15g}")

    def as_words(self) -> "Cells":
        """Every cell as text, for a column of names of which some look like numbers."""
        if not self.numbered.any():
            return self
        figures = pa.array(self.numbers, from_pandas=True).cast(pa.string())
        return Cells.of_words(pc.coalesce(self.texts, figures))

    def blanked(self, rows: Bools, words: pa.Array | str) -> "Cells":
        """These rows with words in place of their numbers."""
        if not rows.any():
            return self
        texts = pc.if_else(rows, words, self.texts)
        return Cells(np.where(rows, np.nan, self.numbers), pooled(texts))


def joined(columns: Iterable[Cells], between: str) -> Cells:
    """Each row's cells as one text, or empty if one of them is."""
    words = [cells.as_words() for cells in columns]
    if len(words) == 1:
        return words[0]
    return Cells.of_words(pc.binary_join_element_wise(*(own.texts for own in words), between))


def pooled(texts: pa.Array) -> pa.DictionaryArray:
    """Texts as places in a pool. If the first never comes again, repeats are not looked for."""
    if pa.types.is_dictionary(texts.type):
        return texts
    if not len(texts) or texts.null_count or pc.equal(texts, texts[0]).true_count > 1:
        return texts.dictionary_encode()
    return from_places(np.arange(len(texts), dtype=np.int32), texts)


def places(words: pa.DictionaryArray) -> NDArray[np.int32]:
    """Each word's place in its pool, or -1 for a null."""
    codes = words.indices
    return np.asarray((codes.fill_null(-1) if codes.null_count else codes).to_numpy())


def from_places(codes: NDArray[np.integer], pool: pa.Array) -> pa.DictionaryArray:
    """The reverse of `places`."""
    own = pa.array(codes.astype(np.int32, copy=False), mask=codes < 0)
    return pa.DictionaryArray.from_arrays(own, pool, safe=False)


def is_number(text: str) -> bool:
    """Whether a cell reads as a number with either decimal mark."""
    return _NUMBER.fullmatch(" ".join(text.split())) is not None


def marks_seen(texts: Iterable[str]) -> Mark | None:
    """The decimal mark of most cells that can be read only one way."""
    lead = 0
    for text in map(" ".join, map(str.split, texts)):
        lead += bool(_READS["point"](text)) - bool(_READS["comma"](text))
        if abs(lead) >= 10:
            break
    return None if lead == 0 else "point" if lead > 0 else "comma"


def from_numbers(column: pa.ChunkedArray) -> Cells:
    """Cells from floats. NaN and infinity count as words."""
    numbers = column.to_numpy()
    finite = np.isfinite(numbers)
    if np.count_nonzero(finite) + column.null_count == len(numbers):
        return Cells(numbers)
    return Cells(numbers).blanked(~finite, column.combine_chunks().cast(pa.string()))


def from_text(column: pa.Array, mark: Mark) -> Cells:
    """Cells from an array of text. `mark` settles those, like 1,234, that read both ways."""
    first = (column[0].as_py() or "") if len(column) else ""
    if (
        first[:1].isdigit()
        and ":" in first
        and pc.match_substring(column, ":").true_count == len(column)
    ):
        return Cells.of_words(column)  # stamps
    numbers = np.full(len(column), np.nan) if first[:1].isalpha() else _simple(column, mark)
    rows = np.flatnonzero(np.isnan(numbers) & _mask(column.is_valid()))
    words = pooled(
        pc.utf8_trim(column if len(rows) == len(column) else column.take(rows), _PADDING)
    )
    values, worded = _judged(words.dictionary, mark)
    if len(rows) == len(column) > 0 and worded.all() and np.isnan(values).all():
        return Cells.of_words(words)
    numbers[rows] = values[places(words)]
    if not worded.any():
        return Cells(numbers)
    codes = np.full(len(column), -1)
    codes[rows] = np.where(worded, np.cumsum(worded) - 1, -1)[places(words)]
    return Cells(numbers, from_places(codes, words.dictionary.filter(worded)))


def _judged(texts: pa.Array, mark: Mark) -> tuple[Floats, Bools]:
    """Each text's number, if it has one, and whether it counts as a word."""
    values, worded = np.full(len(texts), np.nan), _mask(pc.not_equal(texts, ""))
    odd = np.flatnonzero(~_mask(pc.match_substring(texts, ":")))
    if len(odd := odd[_mask(pc.match_substring_regex(texts.take(odd), r"\pN"))]):
        tidy = pc.replace_substring(pc.utf8_normalize(texts.take(odd), "NFKC"), "−", "-")
        values[odd] = _spelled(pc.replace_substring_regex(tidy, f"{_LIMIT}|{_UNIT}", ""), mark)
        worded[odd] = np.isnan(values[odd]) | _mask(pc.match_substring_regex(tidy, _LIMIT))
    return values, worded


def _simple(column: pa.Array, mark: Mark) -> Floats:
    """The fast way for the many cells of nothing but digits, a sign and the decimal mark."""
    none = np.full(len(column), np.nan)
    _, offsets, data = column.buffers()
    if data is None or not len(column):
        return none
    ends = np.frombuffer(offsets, np.int32, len(column) + 1, 4 * column.offset)
    letters = data.to_pybytes().translate(_SIMPLE[mark])
    others = np.flatnonzero(np.frombuffer(letters, np.uint8, ends[-1])[ends[0] :] == 0) + ends[0]
    simple = np.diff(ends) > 0
    simple[np.searchsorted(ends, others, "right") - 1] = False
    valid = pa.py_buffer(np.packbits(simple & _mask(column.is_valid()), bitorder="little"))
    figures = pa.StringArray.from_buffers(
        len(column), pa.py_buffer(ends), pa.py_buffer(letters), valid
    )
    try:
        figures[:4].cast(pa.float64())  # a cast that fails on every cell is slow
        numbers = figures.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return none
    return np.where(np.isinf(numbers), np.nan, numbers)


def _spelled(texts: pa.Array, mark: Mark) -> Floats:
    numbers = np.full(len(texts), np.nan)
    rows = np.arange(len(texts))
    for spelling in sorted(_SPELLINGS, key=lambda other: other != mark):
        fits = _mask(pc.match_substring_regex(texts, f"^(?:{_SPELLINGS[spelling]})$"))
        figures = texts.filter(fits)
        written = figures.buffers()[2].to_pybytes() if len(figures) else b""
        for separator in " '’" + ("," if spelling == "point" else "."):
            if separator.encode() in written:
                figures = pc.replace_substring(figures, separator, "")
        if spelling == "comma":
            figures = pc.replace_substring(figures, ",", ".")
        numbers[rows[fits]] = figures.cast(pa.float64()).to_numpy()
        texts, rows = texts.filter(~fits), rows[~fits]
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _listed(words: pa.Array) -> list[str]:
    """In pieces, since other threads wait meanwhile."""
    return [word for at in range(0, len(words), 10_000) for word in words[at:][:10_000].tolist()]


def _mask(flags: pa.Array) -> Bools:
    known = flags.fill_null(False) if flags.null_count else flags
    return np.asarray(known.to_numpy(zero_copy_only=False), bool)
