"""Find the column names, the units and the first row of data among a table's first rows."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile, islice, pairwise
from statistics import fmean, median_low, mode

import numpy as np
import pyarrow as pa

from tuyere.engine.core.numbers import TWO_WAYS
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.data.errors import UnreadableFileError
from tuyere.engine.data.names import BRACKETED, WORDS, distinct, fold, listed, says
from tuyere.engine.data.questions import Question, ask
from tuyere.engine.data.tables import size_limits as limits
from tuyere.engine.data.tables.cells import NEARLY_ALL, DecimalMark, from_text, marks_seen
from tuyere.engine.data.tables.rows import Row, kind_of

HEAD_ROWS = 300  # looked at for the heading: room for a long list of tags above it
_HEAD_CELLS = 30_000  # of a very wide table, fewer rows are looked at
_LEAST_ROWS = 30  # but never fewer than these
_KIND_ROWS = 70  # show what each column holds
_HEADER_ROWS = 6  # levels of names, descriptions and units
_LEAST_DATA = 4  # rows, below which a first row of numbers cannot be unlike the rest
_NEAR = 5  # rows below a dated note in which the true header is looked for
_LONGEST_UNIT = 12  # characters; a row of longer cells holds descriptions
_MOST = 0.6  # a row that fills more than this share of the columns is no mere title
_UNIT = re.compile(WORDS["header_unit"])
_GENERIC = re.compile(WORDS["generic_name"], re.IGNORECASE)
_TIME = re.compile(WORDS["plain_time"], re.IGNORECASE)
_Rows = Sequence[Row]
_Kinds = dict[int, str]
"""What each column that is not empty mostly holds: `number`, `stamp` or `word`."""


@dataclass(frozen=True)
class Heading:
    """What stands above the data, which begin on line `start`. `titles` are its unused lines.

    `other_names` are the other ways in which these lines could name the columns.
    """

    names: tuple[str, ...]
    units: tuple[str, ...]
    marks: tuple[DecimalMark, ...]
    start: int
    titles: tuple[int, ...]
    named: bool
    questions: tuple[Question, ...]
    other_names: tuple[tuple[str, ...], ...]

    @property
    def mark(self) -> DecimalMark:
        """The decimal mark of most columns."""
        return mode(self.marks)


def find_heading(
    file: str,
    lines: Iterable[Row],
    options: ReadOptions,
    usual: DecimalMark | None,
    exact: bool = False,
) -> Heading | None:
    """The heading of a table that starts with these rows, or None if they hold no numbers.

    `usual` is the decimal mark to assume where no cell shows it. With `exact`, as for
    blank-separated text, a header names every column.
    """
    given = options.header_line
    head = islice(lines, HEAD_ROWS + max(given or 0, 0))
    rows = [Row(n, [c.strip() for c in cells]) for n, cells in head if "".join(cells).strip()]
    widest = max((len(row.cells) for row in rows), default=1)
    limits.check_shape(file, 0, widest)
    rows = rows[: (given or 0) + max(_LEAST_ROWS, _HEAD_CELLS // widest)]
    kinds = _column_kinds([row for row in rows if row.line > (given or 0)])
    data = rows[_first_data_row(rows, kinds) :]
    if not data:
        return None
    top = _below_notes(rows[: -len(data)], kinds)
    header = _header(top[-_HEADER_ROWS:], mode(map(_extent, data)), len(kinds), exact)
    given, questions = _settle_header_line(file, top, header, data, kinds, options)
    if given is not None:
        header = next((row for row in rows if row.line == given), None)
        data = list(dropwhile(lambda row: row.line <= given or not _is_data(row, kinds), rows))
        if not data or (given and not header):
            raise UnreadableFileError(
                f"Line {given} of {file} is not a header above numbers.", "header_line"
            )
    top = rows[: -len(data)]
    if header and header == top[-1] and _lacks_first_name(header, data, kinds):
        header = top[-1] = Row(header.line, ["", *header.cells])
    width = _width(file, [row for row in top if header and row >= header], data)
    nearby = [] if exact else _below_notes(top, kinds)[-_HEADER_ROWS:]
    levels = _levels(header, nearby, width) if header else []
    below = [row for row in top if header and row.line > header.line and row not in levels]
    worded = (row for row in below if not {"number", "stamp"} >= set(map(kind_of, row.cells[1:])))
    short = (row for row in worded if max(map(len, row.cells)) <= _LONGEST_UNIT)
    units = next(filter(_has_units, below), None) or next(short, Row(0, []))
    names = _names(levels, width, kinds)
    return Heading(
        names,
        tuple(map(_unit, names, units.padded(width))),
        (options.decimal,) * width if options.decimal else _marks(file, data, width, usual),
        data[0].line,
        tuple(row.line for row in top if row not in (units, *levels)),
        header is not None,
        questions,
        tuple(_other_names(top[-_HEADER_ROWS:], width, kinds)),
    )


def _column_kinds(rows: _Rows) -> _Kinds:
    """What the columns hold, judged on the later rows since the first may be notes."""
    valued = [row for row in rows if any(kind_of(c) in ("number", "stamp") for c in row.cells)]
    seen: dict[int, list[str]] = {}
    for row in valued[len(valued) // 3 :][-_KIND_ROWS:]:
        for column, kind in enumerate(map(kind_of, row.cells)):
            if kind != "empty":
                seen.setdefault(column, []).append("number" if kind == "gap" else kind)
    return {column: mode(found) for column, found in seen.items()}


def _found_under(kind: str, row: Row, kinds: _Kinds) -> Counter[str]:
    """How many cells of each kind a row has in the columns that mostly hold `kind`."""
    return Counter(kind_of(cell) for n, cell in enumerate(row.cells) if kinds.get(n) == kind)


def _is_data(row: Row, kinds: _Kinds) -> bool:
    times, values = _found_under("stamp", row, kinds), _found_under("number", row, kinds)
    numeric = values["number"] > values["word"]
    if "stamp" not in kinds.values():
        return numeric
    serials = set(times) == {"number"} and numeric  # a spreadsheet has converted the stamps
    return serials or times["stamp"] >= max(times["word"], 1)


def _first_data_row(rows: _Rows, kinds: _Kinds) -> int:
    """The index of the first row of data, or `len(rows)`.

    A dated note can pass for data. So the search starts from the first row that is like the later
    ones, and goes up as far as the nearest row that could be a header.
    """
    data = [index for index, row in enumerate(rows) if _is_data(row, kinds)]
    if not data or "number" not in kinds.values():
        return len(rows)
    found = {index: _found_under("number", rows[index], kinds) for index in data}
    values = {index: own["number"] + own["gap"] for index, own in found.items()}
    usual = median_low(values.values())
    words = [
        set() if index in found else {cell for cell in row.cells if kind_of(cell) == "word"}
        for index, row in enumerate(rows)
    ]

    def is_typical(index: int) -> bool:
        above, below = max([set(), *words[:index]], key=len), max(words[index:][:_NEAR], key=len)
        richer = len(below) > len(above) or any(says(cell, WORDS["time"]) for cell in below)
        is_new_header = richer and len(below - above) > _MOST * len(kinds)
        fits = 2 * values[index] > usual and not found[index]["stamp"]
        return fits and values[index] > found[index]["word"] and not is_new_header

    typical = next(filter(is_typical, data), data[0])
    headers = [n for n in range(typical) if n not in found and _is_full(rows[n], kinds)]
    return next(index for index in data if index > max(headers, default=-1))


def _is_full(row: Row, kinds: _Kinds) -> bool:
    """Whether a row has enough distinct cells, other than stamps, to be a header."""
    cells = {cell for cell in row.cells if kind_of(cell) not in ("empty", "stamp")}
    return len(cells) > _MOST * len(kinds) and not _has_units(row)


def _below_notes(top: _Rows, kinds: _Kinds) -> _Rows:
    """The rows above the data, less notes that end in an empty line, a date or a list of tags."""
    steps = [row.line - above.line for above, row in pairwise(top)]
    least = min(steps, default=1)  # some programs end every line twice
    found = [set(_found_under("number", row, kinds)) for row in top]
    mixed = [{"word", "number"} <= own for own in found]
    for last in reversed(range(len(steps))):
        cells = list(map(kind_of, top[last].cells))
        each_tag_dated = found[last] == {"stamp"} and len(cells) >= len(kinds) > 2
        dated = "stamp" in cells and not each_tag_dated
        ended = steps[last] > least or dated or (last and mixed[last] and mixed[last - 1])
        if ended and any(_is_full(row, kinds) for row in top[last + 1 :]):
            return top[last + 1 :]
    return top


def _header(top: _Rows, width: int, used: int, exact: bool) -> Row | None:
    """Of these rows above the data, the one that names the most of the `used` columns."""
    wide = [row for row in top if sum(map(bool, row.cells)) >= max(used / 2, min(used, 2))]
    wide = wide or [row for row in top[-1:] if len(row.cells) == used and not row.cells[0]]
    wide = [row for row in wide if not exact or max(width, used) == len(row.cells)]
    wide = [row for row in wide if any(map(_TIME.fullmatch, row.cells))] or wide
    plain = [row for row in wide if not _has_units(row)] or wide[:1]

    def naming(row: Row) -> tuple[int, bool]:
        words = [c for c in row.cells if kind_of(c) in ("word", "gap") and not c.endswith(":")]
        return len(words) + len(set(words)), len(row.cells) >= width

    return max(plain if used > 2 else plain[::-1], key=naming, default=None)


def _settle_header_line(
    file: str, top: _Rows, header: Row | None, data: _Rows, kinds: _Kinds, options: ReadOptions
) -> tuple[int | None, tuple[Question, ...]]:
    """The header's line if given or in doubt, and the question whether numbers are names."""
    given, likely = options.header_line, _numbers_are_names(data, kinds)
    if likely is None or (header and not likely):
        return given, ()
    above = header if header and len(header.cells) >= len(kinds) else None
    answers = {data[0].line: "The names of the columns", above.line if above else 0: "Data"}
    if given is None:
        named = above and not _unclear(above.cells) and "stamp" not in map(kind_of, top[-1].cells)
        given = max(answers) if likely and not named else min(answers)
    if given not in answers:
        return given, ()
    text = f"Line {data[0].line} of {file} holds {listed(data[0].cells, 4)}. What are these?"
    choices = {label: replace(options, header_line=n) for n, label in answers.items()}
    return given, (ask(text, choices, list(answers).index(given)),)


def _numbers_are_names(data: _Rows, kinds: _Kinds) -> bool | None:
    """Whether the first row is likely to be tag numbers or wavelengths. None if surely not."""
    width = max(kinds) + 1
    names = data[0].padded(width)  # the first may be blank, over the rows' numbers
    columns = [n for n in sorted(kinds) if kinds[n] == "number" and (n or names[0])]
    cells = [names[n] for n in columns]
    plain = {"number", "word"}.issuperset(map(kind_of, [*cells, *filter(None, data[0].cells)]))
    if len(data) < _LEAST_DATA or not plain or len(set(cells)) < max(len(cells), 2):
        return None
    texts = [cell for row in data for cell in row.padded(width)]
    grid = from_text(pa.array(texts), marks_seen(texts) or "point").numbers.reshape(-1, width)
    first, rest = grid[0, columns], grid[1:, columns]
    low, high = np.fmin.reduce(rest), np.fmax.reduce(rest)
    inside = (first >= low - (high - low)) & (first <= high + (high - low))
    figures = first[np.isfinite(first)]
    whole, steps = np.all(figures % 1 == 0), np.diff(figures)
    if np.mean(inside) < 0.5:
        return bool(whole or np.all(steps > 0) or np.all(steps < 0))
    fractions = np.mean(rest % 1 > 0, axis=0) > 0.5
    if whole and fractions.mean() >= 0.5:  # a simulation, too, may start from round numbers
        odd = np.all(steps > 0) or not inside.all()
        return bool(len(figures) > 2 and odd and fractions.all())
    return None


def _lacks_first_name(header: Row, data: _Rows, kinds: _Kinds) -> bool:
    """Whether the header has no cell over the rows' stamps or numbers, as R and pandas write."""
    labels, names = [row.cells[0] for row in data[:3]], len(header.cells)
    labelled = kinds.get(0) == "stamp" or labels in (["0", "1", "2"], ["1", "2", "3"])
    named = says(header.cells[0], f"{WORDS['time']}|{WORDS['counter']}|t")
    one_more = max(map(_extent, data)) == names + 1 and mode(len(r.cells) for r in data) > names
    return labelled and not named and one_more and all(header.cells)


def _width(file: str, header: _Rows, data: _Rows) -> int:
    """The number of columns. Rows that outgrow their header are refused: names would shift."""
    extents, length = sorted(map(_extent, data)), mode(len(row.cells) for row in data)
    if not header:
        return max(length, extents[-min(2, len(data))])
    names = max(len(row.cells) for row in header[:2])  # its top level may stop short
    longer = [row for row in data if _extent(row) > names]
    if longer and (length > names or len(longer) > 2 + (1 - NEARLY_ALL) * len(data)):
        raise UnreadableFileError(
            f"{file}: rows such as line {longer[0].line} have {_extent(longer[0])} cells, but the"
            f" header on line {header[0].line} has {names} names. Name every column, and put quotes"
            " around numbers that hold the separator."
        )
    return max(_extent(header[0]), min(extents[-1], names))


def _levels(header: Row, nearby: _Rows, width: int) -> list[Row]:
    """The header, with those rows near it that tell its blank or repeated names apart."""
    levels, plain = [header], [row for row in nearby if _share_of_units(row) <= 0.5]
    for row in sorted(nearby, key=lambda row: (row not in plain, abs(row.line - header.line))):
        names = _combined(levels, width)
        end = _extent(row)
        short = end < width and all(row.cells[:end]) and not says(row.cells[0], WORDS["time"])
        title = row < header and (short or "stamp" in map(kind_of, row.cells))
        if title or (row not in plain and all(names[1:])):
            continue
        between = [own for own in plain if min(row, header) < own < max(row, header)]
        more = sorted({own.line: own for own in (*between, row, *levels)}.values())
        if _unclear(_combined(more, width)) < _unclear(names):
            levels = more
    return levels


def _unclear(names: Sequence[str]) -> int:
    """How many names are blank or repeat another."""
    return len(names) - len(set(filter(None, names)))


def _combined(levels: _Rows, width: int) -> list[str]:
    """Each column's name from all levels. An upper name also covers the blanks on its right."""
    names = levels[-1].padded(width)
    for level in reversed(range(len(levels) - 1)):
        cells, repeats = levels[level].padded(width), Counter(names)
        # If the first column is in no group, any after the last group may be in none.
        ungrouped = levels[level + 1].cells[0] and (not cells[0] or all(cells[:2]))
        end = _extent(levels[level]) if ungrouped else width
        for n in range(1, width):
            new_group = any(any(upper.cells[n : n + 1]) for upper in levels[: level + 1])
            lone = not names[n] or (n >= end and repeats[names[n]] == 1)
            timed = _TIME.fullmatch(cells[n - 1]) or _TIME.fullmatch(names[n])
            if not (new_group or lone or timed):
                cells[n] = cells[n - 1]
        names = [
            upper if upper and (upper == lower or _GENERIC.fullmatch(lower)) else f"{upper} {lower}"
            for upper, lower in zip(cells, names, strict=True)
        ]
        names = list(map(str.strip, names))
    return [" ".join(name.split()) for name in names]


def _names(levels: _Rows, width: int, kinds: _Kinds) -> tuple[str, ...]:
    """Distinct names. Where a tag's name stands over its times, it moves to the values beside."""
    names = _combined(levels, width) if levels else [""] * width
    repeats, in_pairs = Counter(names), not any(names[1::2])
    for n, (left, name) in enumerate(pairwise(list(names)), 1):
        vague = _GENERIC.fullmatch(name) or (not name and (in_pairs or kinds.get(n - 1) == "stamp"))
        tag = left and repeats[left] == 1 and not _TIME.fullmatch(left)
        if tag and vague and repeats[name] > 1:
            names[n - 1 : n + 1] = f"{left} time", left
    return distinct(name or f"c{number}" for number, name in enumerate(names, 1))


def _other_names(top: _Rows, width: int, kinds: _Kinds) -> Iterator[tuple[str, ...]]:
    """The columns' names by no row, by each row, and by each row completed from the one above."""
    yield _names([], width, kinds)
    for above, row in pairwise([Row(0, []), *top]):
        yield _names([row], width, kinds)
        upper, own = above.padded(width), row.padded(width)
        for n, name in enumerate(own[1:], 1):
            if not name or _GENERIC.fullmatch(name):
                own[n] = upper[n] or upper[n - 1] or name
        yield distinct(" ".join(name.split()) or f"c{n}" for n, name in enumerate(own, 1))


def _share_of_units(row: Row) -> float:
    return fmean(bool(_UNIT.fullmatch(fold(cell))) for cell in row.cells if cell)


def _has_units(row: Row) -> bool:
    return _share_of_units(row) >= 0.5


def _unit(name: str, cell: str) -> str:
    """A column's unit, from its cell in the row of units or from brackets in its name."""
    if cell:
        return cell[1:-1] if BRACKETED.fullmatch(cell) else cell.strip("-")
    found = BRACKETED.search(name)
    return found[1] if found and _UNIT.fullmatch(fold(found[1])) else ""


def _marks(
    file: str, data: _Rows, width: int, usual: DecimalMark | None
) -> tuple[DecimalMark, ...]:
    """Each column's decimal mark: its own cells decide, or else the rest of the table's."""
    own = [marks_seen(column) for column in zip(*(row.padded(width) for row in data), strict=True)]
    if shown := [mark for mark in own if mark]:
        common = mode(shown)
        return tuple(mark or common for mark in own)
    doubts = [(row.line, cell) for row in data for cell in row.cells if TWO_WAYS.fullmatch(cell)]
    commas = [(line, cell) for line, cell in doubts if "," in cell]
    if commas and (usual is None or len(commas) < len(doubts)):
        raise UnreadableFileError(
            f"{file}, line {commas[0][0]}: the comma in '{commas[0][1]}' may mark decimals or"
            " thousands. Give the decimal mark with --decimal comma or --decimal point.",
            "decimal",
        )
    return ("point" if usual is None or (doubts and not commas) else usual,) * width


def _extent(row: Row) -> int:
    """The number of cells up to the last that is filled."""
    return next(column for column in range(len(row.cells), 0, -1) if row.cells[column - 1])
