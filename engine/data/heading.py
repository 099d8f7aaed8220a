"""Find the names, the units and the first row of data among a table's first rows."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from tuyere.engine.data import limits
from tuyere.engine.data.cells import DOUBTFUL, NO_VALUE, Mark, is_number, marks_seen
from tuyere.engine.data.dates import is_stamp
from tuyere.engine.data.names import BRACKETED, COUNTER_WORDS, TIME_WORDS, distinct, fold, says
from tuyere.engine.data.refusal import Refusal

HEAD_ROWS = 300
_UNIT = re.compile(
    r"[(\[].*[)\]]|.{0,6}[%°℃‰].{0,6}|\S{1,6}/.{1,8}|-+|units?|deg ?[cfk]?"
    r"|[kmµμ]?(?:pa|bar|psi)[ag]?|.*(?:yy|hh:).*|utc"
    r"|[kmµμ]?(?:g|m|l|w|wh|v|a|s|j|hz)|[cfkth]|pp[mb]v?|rpm|min|ph|cp|cst|n?m[23]"
)
_TIME_NAMES = {"time", "date", "timestamp", "datetime"}
_GENERIC = ("value", "values", "val", "pv", "wert", "")


class Row(NamedTuple):
    """A row's line in the file, from 1, and its cells."""

    line: int
    cells: list[str]


@dataclass(frozen=True)
class Heading:
    """`start` is the first line of data, and `titles` are the lines above it that go unused."""

    names: tuple[str, ...]
    units: tuple[str, ...]
    marks: tuple[Mark, ...]
    start: int
    titles: tuple[int, ...]
    named: bool

    @cached_property
    def mark(self) -> Mark:
        """The decimal mark of most columns."""
        return Counter(self.marks).most_common(1)[0][0]


@lru_cache(maxsize=16384)
def kind_of(cell: str) -> str:
    """`number`, `stamp`, `gap` (a historian's word), `word` or `empty`."""
    if not (cell := cell.strip()):
        return "empty"
    if len(cell) > 60:
        return "word"
    if is_number(cell):
        return "number"
    return "gap" if NO_VALUE.fullmatch(cell) else "stamp" if is_stamp(cell) else "word"


def find_heading(
    file: str, rows: Sequence[Row], mark: Mark | None, usual: Mark | None, exact: bool = False
) -> Heading | None:
    """None if the rows hold no numbers.

    `mark` is the decimal mark as the user gave it, and `usual` the one to assume where no cell
    shows it. With `exact`, as for blank-separated text, a header names every column.
    """
    rows = [Row(line, [cell.strip() for cell in cells]) for line, cells in rows]
    rows = [row for row in rows if any(row.cells)]
    limits.check_shape(file, 0, max((len(row.cells) for row in rows), default=0))
    rows = rows[: max(30, 30_000 // max((len(row.cells) for row in rows), default=1))]
    kinds = _column_kinds(rows)
    start = _first_data_row(rows, kinds)
    if start is None:
        return None
    start += _names_are_numbers(rows, start, kinds)
    top, data = rows[:start], rows[start:]
    if top and _lacks_first_name(top[-1], data, kinds):
        top[-1] = Row(top[-1].line, ["", *top[-1].cells])
    header = _header(top, _usual(map(_extent, data)), len(kinds), exact)
    width = _width(file, header, data)
    below = [row for row in top if header and row.line > header.line]
    units = next((row for row in below if _has_units(row)), None) or next(
        (row for row in below if max(map(len, row.cells)) <= 12), None
    )
    names, upper = _names(header, top, width, kinds)
    return Heading(
        names,
        tuple(map(_unit, names, _padded(units, width))),
        _marks(file, data, width, mark, usual),
        data[0].line,
        tuple(row.line for row in top if row not in (header, units, upper)),
        header is not None,
    )


def _column_kinds(rows: Sequence[Row]) -> dict[int, str]:
    """What each column mostly holds, judged on the later rows that have a value."""
    valued = [row for row in rows if any(kind_of(c) in ("number", "stamp") for c in row.cells)]
    seen: dict[int, Counter[str]] = {}
    for row in valued[len(valued) // 3 :][-70:]:
        for column, kind in enumerate(map(kind_of, row.cells)):
            if kind != "empty":
                seen.setdefault(column, Counter())["number" if kind == "gap" else kind] += 1
    return {column: counts.most_common(1)[0][0] for column, counts in seen.items()}


def _first_data_row(rows: Sequence[Row], kinds: dict[int, str]) -> int | None:
    stamps = [column for column, kind in kinds.items() if kind == "stamp"]
    numbers = [column for column, kind in kinds.items() if kind == "number"]

    def is_data(row: Row) -> bool:
        found = dict(enumerate(map(kind_of, row.cells)))
        counts = Counter(found.get(column) for column in numbers)
        if stamps:  # a spreadsheet may have turned some of them into serial numbers
            times = {found.get(column) for column in stamps}
            return "stamp" in times or (times == {"number"} and counts["number"] > counts["word"])
        return counts["number"] > counts["word"]

    def is_names(row: Row) -> bool:
        return sum(kind_of(cell) == "word" for cell in row.cells) > 0.6 * len(kinds)

    headed = False
    for index, row in enumerate(rows if numbers else ()):
        if not is_data(row):
            headed = headed or is_names(row)
        elif headed or not any(is_names(r) and not is_data(r) for r in rows[index + 1 :][:4]):
            return index
    return None


def _names_are_numbers(rows: Sequence[Row], start: int, kinds: dict[int, str]) -> bool:
    """Whether the top row is a header after all: `0,1,2,3`, or `1100,1102,1104,octane`."""
    cells = rows[0].cells
    if start or len(rows) < 4 or len(cells) < 3:
        return False
    words = [n for n, cell in enumerate(cells) if kind_of(cell) == "word"]
    figures = [int(cell) for cell in cells if cell.isdecimal()]
    if not words:
        counting = figures in (list(range(len(cells))), list(range(1, len(cells) + 1)))
        return counting and not all(cell.isdecimal() for cell in rows[1].cells)
    rising = len(figures) == len(cells) - len(words) and figures == sorted(set(figures))
    return rising and all(kinds.get(n) == "number" for n in words)


def _lacks_first_name(header: Row, data: Sequence[Row], kinds: dict[int, str]) -> bool:
    """R and pandas may write no name, not even an empty one, over their rows' stamps or numbers."""
    labels = [row.cells[0] for row in data[:3]]
    labelled = kinds.get(0) == "stamp" or labels in (["0", "1", "2"], ["1", "2", "3"])
    named = says(header.cells[0], f"{TIME_WORDS}|{COUNTER_WORDS}|t")
    one_more = max(map(_extent, data)) == len(header.cells) + 1 and all(header.cells)
    return (
        labelled
        and not named
        and one_more
        and _usual(len(r.cells) for r in data) > len(header.cells)
    )


def _usual(counts: Iterable[int]) -> int:
    return Counter(counts).most_common(1)[0][0]


def _width(file: str, header: Row | None, data: Sequence[Row]) -> int:
    """The number of columns. Rows that outgrow their header would shift its names."""
    extents, length = sorted(map(_extent, data)), _usual(len(row.cells) for row in data)
    if header is None:
        return max(length, extents[-min(2, len(data))])
    names = len(header.cells)
    longer = [row for row in data if _extent(row) > names]
    if longer and (length > names or len(longer) > 2 + len(data) / 10):
        raise Refusal(
            f"{file}: rows such as line {longer[0].line} have {_extent(longer[0])} cells, but the"
            f" header on line {header.line} has {names} names. Name every column, and put quotes"
            " around numbers that hold the separator."
        )
    return max(_extent(header), min(extents[-1], names))


def _header(top: Sequence[Row], width: int, used: int, exact: bool) -> Row | None:
    """Of the last rows above the data, the one that names the most columns."""
    wide = [row for row in top[-6:] if sum(map(bool, row.cells)) >= max(used / 2, min(used, 2))]
    wide = wide or [row for row in top[-1:] if len(row.cells) == used and not row.cells[0]]
    if exact:
        wide = [row for row in wide if max(width, used) == len(row.cells)]
    wide = [row for row in wide if _TIME_NAMES & set(map(fold, row.cells))] or wide
    plain = [row for row in wide if not _has_units(row)] or wide[:1]

    def naming(row: Row) -> int:
        words = [c for c in row.cells if kind_of(c) in ("word", "gap") and not c.endswith(":")]
        return len(words) + len(set(words))

    return max(plain if used > 2 else plain[::-1], key=naming, default=None)


def _has_units(row: Row) -> bool:
    cells = [fold(cell) for cell in row.cells if cell]
    return 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in cells) >= len(cells)


def _names(
    header: Row | None, top: Sequence[Row], width: int, kinds: dict[int, str]
) -> tuple[tuple[str, ...], Row | None]:
    """A repeated `Value` gives way to the tag's name above or beside it, whose row is given too."""
    names = [" ".join(cell.split()) for cell in _padded(header, width)]
    repeats = Counter(map(fold, names))
    above = top[top.index(header) - 1] if header and header != top[0] else None
    owners = _padded(above or header, width)
    upper = None
    for column in range(1, width) if sum(map(bool, owners)) > 1 else ():
        name = fold(names[column])
        owner = (owners[column] if above else "") or owners[column - 1]
        paired = name or above or kinds.get(column - 1) == "stamp" or not any(owners[1::2])
        unique = owner and owners.count(owner) <= 2 and fold(owner) not in _TIME_NAMES
        if name in _GENERIC and repeats[name] > 1 and paired and unique:
            names[column], upper = owner, above
            names[column - 1] += " time" if names[column - 1] == owner else ""
    return distinct(name or f"c{number}" for number, name in enumerate(names, 1)), upper


def _unit(name: str, cell: str) -> str:
    if cell:
        return cell[1:-1] if BRACKETED.fullmatch(cell) else cell.strip("-")
    found = BRACKETED.search(name)
    return found[1] if found and _UNIT.fullmatch(fold(found[1])) else ""


def _marks(
    file: str, data: Sequence[Row], width: int, given: Mark | None, usual: Mark | None
) -> tuple[Mark, ...]:
    """Each column's decimal mark: its own cells decide, or else the rest of the table's."""
    if given:
        return (given,) * width
    columns = list(zip(*(_padded(row, width) for row in data), strict=True))
    own = [marks_seen(column) for column in columns]
    common = next((mark for mark, _ in Counter(filter(None, own)).most_common(1)), None)
    if common is None:
        doubts = [
            (row.line, cell) for row in data for cell in row.cells if DOUBTFUL.fullmatch(cell)
        ]
        commas = [(line, cell) for line, cell in doubts if "," in cell]
        if commas and (usual is None or len(commas) < len(doubts)):
            raise Refusal(
                f"{file}, line {commas[0][0]}: the comma in '{commas[0][1]}' may mark decimals or"
                " thousands. Give the decimal mark with --decimal comma or --decimal point.",
                "decimal",
            )
        common = "point" if doubts and not commas else usual
    return tuple(mark or common or "point" for mark in own)


def _extent(row: Row) -> int:
    return next(column for column in range(len(row.cells), 0, -1) if row.cells[column - 1])


def _padded(row: Row | None, width: int) -> list[str]:
    return ((row.cells if row else []) + [""] * width)[:width]
