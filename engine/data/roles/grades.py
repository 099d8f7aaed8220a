"""Columns of text, such as the grade, which give an input of 0 or 1 for each of their values."""

import re
from collections.abc import Mapping

import numpy as np

from tuyere.engine.core.arrays import Ints
from tuyere.engine.core.record import Tag
from tuyere.engine.data.names import WORDS, fold
from tuyere.engine.data.tables.cells import Cells

FLAG = " = "  # between the column and the value in a name such as `Grade = A`
_NO_TEXT = re.compile(WORDS["no_text"], re.IGNORECASE)


def grade_key(text: str) -> str:
    """A grade's name without case and blanks, in which its spellings may differ."""
    return fold(text).replace(" ", "")


def text_values(cells: Cells) -> tuple[Ints, list[str]]:
    """Each cell's place, or -1, among the column's values, as they are first spelt."""
    codes, words = cells.as_words().vocabulary()
    values: dict[str, tuple[int, str]] = {}
    places = np.full(len(words) + 1, -1)  # the last is for cells without a word
    for code, word in enumerate(words):
        if not _NO_TEXT.fullmatch(word):
            places[code] = values.setdefault(grade_key(word), (len(values), word))[0]
    return places[codes], [word for _, word in values.values()]


def source_of(tag: Tag, names: Mapping[str, object]) -> str:
    """The column that a tag comes from."""
    if tag.kind != "flag":
        return tag.name
    owners = (name for name in names if tag.name.startswith(name + FLAG))
    return max(owners, key=len, default=tag.name.partition(FLAG)[0])
