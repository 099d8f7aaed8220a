"""A column's cells as numbers, and the words that stand in place of numbers."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tuyere.engine.core.arrays import Bools, Floats, Ints
from tuyere.engine.data.names import WORDS

DecimalMark = Literal["point", "comma"]
# Shares of a column's cells that the guesses ask for, since no export is without its odd lines:
NEARLY_ALL = 0.9  # where a true tag could come close
MOSTLY = 0.8  # where it could not

_POWER = r"(?:[eE][-+]?[0-9]+)?"
_PLAIN: dict[DecimalMark, str] = {
    "point": rf"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+){_POWER}",
    "comma": rf"[-+]?(?:[0-9]+,?[0-9]*|,[0-9]+){_POWER}",
}
_SPELLINGS: dict[DecimalMark, str] = {  # plain, or with thousands separators
    "point": _PLAIN["point"]
    + r"|[-+]?[1-9][0-9]{0,2}(?:[, '’][0-9]{2,3})*[, '’][0-9]{3}(?:\.[0-9]*)?",
    "comma": _PLAIN["comma"] + r"|[-+]?[1-9][0-9]{0,2}(?:[. '’][0-9]{3})+(?:,[0-9]*)?",
}
_THOUSANDS = {"point": "[, '’]", "comma": "[. '’]"}
_LIMIT = r"^[<>≤≥]=?\s*"
_UNIT = rf"\s*(?:{WORDS['cell_unit']})$|\s*[$€£¥]\s*"
_AROUND = re.compile(f"{_LIMIT}|{_UNIT}")
_READS = {mark: re.compile(spelling).fullmatch for mark, spelling in _SPELLINGS.items()}
_PADDING = ' \t\n\r"\xa0\u3000\ufeff\x00\x1a'
NO_VALUE = re.compile(WORDS["no_value"], re.IGNORECASE)
"""What historians and spreadsheets write where they have no number."""


@dataclass(frozen=True, eq=False)
class Cells:
    """One column. `numbers` is NaN where a cell has none, and `words` is null where it has none.

    A limit such as `<0.05` is both a number and a word. `words` is None in a column without any.
    It is dictionary-encoded, since a long export repeats its stamps and names millions of times.
    """

    numbers: Floats
    words: pa.DictionaryArray | None = None

    @classmethod
    def of_words(cls, words: pa.Array) -> "Cells":
        """A column without numbers, which then take no memory."""
        return cls(np.broadcast_to(np.nan, len(words)), words.dictionary_encode())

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
        return self.numbered | self.worded

    @property
    def constant(self) -> bool:
        return bool(np.nanmin(self.numbers) == np.nanmax(self.numbers))

    @property
    def texts(self) -> pa.Array:
        """`words` as plain text."""
        return pa.nulls(len(self), pa.string()) if self.words is None else self.words.cast("string")

    def first_filled(self, count: int) -> Ints:
        """The rows of the first cells that are not empty."""
        return np.flatnonzero(self.filled)[:count].copy()

    def first_numbers(self, count: int) -> Floats:
        """The first numbers, without the gaps between them."""
        return self.numbers[np.flatnonzero(self.numbered)[:count]]

    def vocabulary(self) -> tuple[Ints, list[str]]:
        """Each cell's index, or -1, among the distinct words in order of first appearance."""
        if self.words is None:
            return np.full(len(self), -1), []
        used = self.words.indices.dictionary_encode()
        words = self.words.dictionary.take(used.dictionary)
        listed = [word.as_py() for word in words]  # one `tolist` would hold up the window's thread
        return used.indices.fill_null(-1).to_numpy(), listed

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
        """A copy with `words` in place of the numbers in these rows."""
        if not rows.any():
            return self
        texts = pc.if_else(rows, words, self.texts)
        return Cells(np.where(rows, np.nan, self.numbers), texts.dictionary_encode())


def joined(columns: Iterable[Cells], between: str) -> Cells:
    """Each row's cells as one text, or empty if one of them is."""
    words = [cells.as_words() for cells in columns]
    if len(words) == 1:
        return words[0]
    return Cells.of_words(pc.binary_join_element_wise(*(own.texts for own in words), between))


def is_number(text: str) -> bool:
    """Whether a cell reads as a number with either decimal mark."""
    bare = _AROUND.sub("", " ".join(text.split()))
    return any(reads(bare) for reads in _READS.values())


def marks_seen(texts: Iterable[str]) -> DecimalMark | None:
    """The decimal mark of most cells that can be read only one way."""
    tidy = (_AROUND.sub("", " ".join(text.split())) for text in texts)
    lead = sum(bool(_READS["point"](text)) - bool(_READS["comma"](text)) for text in tidy)
    return None if lead == 0 else "point" if lead > 0 else "comma"


def from_text(column: pa.Array, mark: DecimalMark) -> Cells:
    """Cells from an array of text. `mark` settles those, like 1,234, that read both ways."""
    numbers = _plain_numbers(column, mark)
    others = np.isnan(numbers) & _mask(column.is_valid())
    if not others.any():
        return Cells(numbers)
    coded = column.filter(others).dictionary_encode()  # each distinct text is read once
    texts, codes = pc.utf8_trim(coded.dictionary, _PADDING), np.zeros(len(column), np.int32)
    values, worded = _numbers_and_words(texts, mark)
    codes[others] = coded.indices.to_numpy()
    numbers[others] = values[codes[others]]
    if not worded.any():
        return Cells(numbers)
    words = pc.if_else(worded, texts, None).dictionary_encode().take(pa.array(codes, mask=~others))
    return Cells(numbers, words) if np.isfinite(numbers).any() else Cells.of_words(words)


def _plain_numbers(column: pa.Array, mark: DecimalMark) -> Floats:
    """The cells that are nothing but a number, and NaN for the rest."""
    if mark == "point":
        with suppress(pa.ArrowInvalid):
            _floats(column[:20], mark)  # first a few: a cast that fails on every cell is slow
            return _floats(column, mark)
    return _floats(pc.if_else(_fits(column, _PLAIN[mark]), column, None), mark)


def _numbers_and_words(texts: pa.Array, mark: DecimalMark) -> tuple[Floats, Bools]:
    """Each text's number, in any spelling, and whether it counts as a word."""
    values = np.full(len(texts), np.nan)
    rows = _mask(_fits(texts, r"[^:]*\pN[^:]*"))  # has a digit, and is no time of day
    tidy = pc.replace_substring(pc.utf8_normalize(texts.filter(rows), "NFKC"), "−", "-")
    bare = pc.replace_substring_regex(tidy, _AROUND.pattern, "")
    for spelling in sorted(_SPELLINGS, key=lambda other: other != mark) if rows.any() else ():
        figures = pc.if_else(_fits(bare, _SPELLINGS[spelling]), bare, None)
        found = _floats(pc.replace_substring_regex(figures, _THOUSANDS[spelling], ""), spelling)
        values[rows] = np.where(np.isnan(values[rows]), found, values[rows])
    worded = np.isnan(values) & _mask(pc.not_equal(texts, ""))
    worded[rows] |= _mask(pc.match_substring_regex(tidy, _LIMIT))
    return values, worded


def _fits(texts: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(texts, f"^(?:{pattern})$")


def _floats(figures: pa.Array, mark: DecimalMark) -> Floats:
    """Plain numbers as floats, with NaN for a null or an overflow."""
    pointed = pc.replace_substring(figures, ",", ".") if mark == "comma" else figures
    numbers = pointed.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return np.where(np.isinf(numbers), np.nan, numbers)


def _mask(flags: pa.Array) -> Bools:
    return np.asarray(flags.to_numpy(zero_copy_only=False), bool)
