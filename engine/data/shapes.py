"""How a table is laid out: which columns give the time, and whether it is a long export."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from tuyere.engine.data import dates
from tuyere.engine.data.cells import NO_VALUE, Cells
from tuyere.engine.data.names import find, fold, says
from tuyere.engine.data.refusal import Refusal
from tuyere.engine.data.table import Table

TIME_WORDS = (
    "time|date|datetime|timestamp|stamp|ts|epoch|unix|utc|zeit|zeitstempel|uhrzeit|datum|fecha|hora"
    "|heure|sampled|drawn|reported|时间|日期|時刻|日時|время|дата"
)
GRADE_WORDS = "grade|product|recipe|sorte|牌号"
_REPORT_WORDS = (
    r"report\w*|result\w*|approv\w*|releas\w*|authori\w*|arriv\w*|enter\w*|complet\w*|analy[sz]ed"
    r"|avail\w*|报告"
)
_TAG_WORDS = (
    "tag|tagname|name|point|item|variable|parameter|signal|channel|sensor|analysis|analyte|test"
    "|component|property|attribute|位号"
)
_VALUE_WORDS = "value|val|result|reading|wert|数值"
_SIDE_WORDS = r"id|no|nr|number|index|row|sample|ms|millitm|min|max|low|high|limit|spec|c\d+"
_QUALITY_WORDS = "quality|status|q|flag|qualität"
BAD_QUALITY = re.compile(r"bad|uncertain|questionable|fail|reject|suspect|stale", re.IGNORECASE)
_SAMPLE = 200
_YEAR = 366 * dates.DAY


@dataclass(frozen=True)
class TimeColumn:
    """A column of stamps, or one of dates with another of times of day."""

    name: str
    time_of_day: str | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name,) if self.time_of_day is None else (self.name, self.time_of_day)


@dataclass(frozen=True)
class Group:
    """Columns that share a time column. `reported` is when their lab results came."""

    time: TimeColumn | None
    columns: tuple[str, ...]
    reported: TimeColumn | None = None


@dataclass(frozen=True)
class Shape:
    """In a long export `tag` is the column of tag names, and the one group's column has the values.

    `quality` maps a column to the one that says whether its values are good. `unused` gives the
    reason for each column that has no part.
    """

    groups: tuple[Group, ...]
    tag: str | None = None
    unit: str | None = None
    quality: dict[str, str] = field(default_factory=dict)
    unused: dict[str, str] = field(default_factory=dict)

    @property
    def times(self) -> list[TimeColumn]:
        return [column for g in self.groups for column in (g.time, g.reported) if column]


def find_shape(table: Table, time: str | None, lab: bool, ignored: frozenset[str]) -> Shape:
    """`time` is the user's choice of time column. `ignored` holds folded names."""
    samples = {name: _sample(table[name]) for name in table.names}
    kinds = _time_kinds(samples)
    timed = {name: kind for name, kind in kinds.items() if fold(name) not in ignored}
    times = _time_columns(table, timed, samples, time, lab)
    if time is None and not kinds:
        _require_understood(table, samples, ignored)
    taken = {name for column in times for name in column.names}
    unused = {
        name: "a time of day without a date" if kind == "clock" else "another time column"
        for name, kind in kinds.items()
        if name not in taken
    }
    rest = [name for name in table.names if name not in taken and name not in unused]
    groups = _groups(table.names, times, rest, lab)
    quality = {
        left: name
        for left, name in pairwise(rest)
        if _is_quality(samples[name]) and samples[left].numbered.any()
    }
    shape = Shape(groups, quality=quality)
    if len(groups) == 1 and groups[0].time:
        shape = _long(groups[0], samples, lab) or shape
    marks = set(shape.quality.values())
    groups = tuple(
        replace(g, columns=tuple(c for c in g.columns if c not in marks)) for g in shape.groups
    )
    used = {c for g in groups for c in g.columns} | {n for t in shape.times for n in t.names}
    unused |= dict.fromkeys(taken - used, "another time column")
    unused |= {name: f"the quality of '{column}'" for column, name in shape.quality.items()}
    return replace(shape, groups=groups, unused=unused)


def _require_understood(table: Table, samples: dict[str, Cells], ignored: frozenset[str]) -> None:
    """Stamps that cannot be read must not pass for a record without a clock."""
    for name, cells in samples.items():
        named = re.fullmatch(TIME_WORDS, fold(name)) and fold(name) not in ignored
        if named and len(cells) and cells.worded.all():
            raise Refusal(
                f"{table.file}: the times in '{name}', such as '{cells.text(0)}', are not"
                " understood. Export them like 2024-03-01 14:05, or number rows with --time none.",
                "time",
            )


def _sample(cells: Cells) -> Cells:
    return cells[cells.first_filled(_SAMPLE)]


def _time_kinds(samples: dict[str, Cells]) -> dict[str, str]:
    """The columns of times. Running hours can pass for dates, but not for those of the others."""
    found = {n: _time_kind(n, cells, n == next(iter(samples))) for n, cells in samples.items()}
    kinds = {name: kind for name, kind in found.items() if kind}
    starts = {}
    for name in (name for name, kind in kinds.items() if kind != "clock"):
        cells = samples[name]
        worded = cells.worded.mean() > 0.5
        days = dates.parse(cells.words).days if worded else dates.from_numbers(cells.numbers)
        starts[name] = worded, np.nanmin(np.atleast_2d(days)[:2], initial=np.inf)
    _, reference = max(starts.values(), key=lambda start: start[0], default=(True, 0.0))
    strays = [
        n for n, (worded, day) in starts.items() if not worded and abs(day - reference) > _YEAR
    ]
    return {name: kind for name, kind in kinds.items() if name not in strays}


def _time_kind(name: str, cells: Cells, first: bool) -> str | None:
    """`stamp`, `date` (all at midnight), `clock` (a time of day) or None."""
    if not len(cells):
        return None
    if cells.words is not None and cells.worded.mean() > 0.5:
        parts = dates.parse(cells.words)
        dated = np.isfinite(parts.days).any(axis=0)
        if dated.mean() >= 0.5 * cells.worded.mean():
            return "stamp" if np.any(parts.clock[dated] > 0) else "date"
        return "clock" if np.isfinite(parts.clock).mean() >= 0.5 else None
    seconds = dates.from_numbers(cells.numbers)
    named = says(name, TIME_WORDS)
    steps = np.diff(seconds)
    running = max(np.sum(steps >= 0), np.sum(steps <= 0)) >= 0.75 * len(steps)
    unnamed = re.fullmatch(r"c\d+|t", fold(name)) or np.nanmin(cells.numbers) > 1e9
    if np.isfinite(seconds).mean() > 0.8 and (
        (named and first) or (running and (named or (first and unnamed)))
    ):
        return "stamp" if np.any(seconds % dates.DAY > 0) else "date"
    fraction = np.all((cells.numbers >= 0) & (cells.numbers < 1))
    return "clock" if fraction and fold(name) in ("time", "zeit", "uhrzeit") else None


def _time_columns(
    table: Table, kinds: dict[str, str], samples: dict[str, Cells], chosen: str | None, lab: bool
) -> list[TimeColumn]:
    if chosen is not None and fold(chosen) == "none" and "none" not in map(fold, table.names):
        return []
    if chosen is not None:
        chosen = find(chosen, table.names, option="time")
        if kind := _time_kind("time", samples[chosen], True):
            kinds = {n: kinds.get(n, kind) for n in table.names if n in kinds or n == chosen}
        elif samples[chosen].numbered.any():
            return []  # a count of rows, minutes or hours, which has no date to be a clock
        else:
            raise Refusal(
                f"The column '{chosen}' holds no dates and times. Choose another with --time, or"
                " --time none to number the rows.",
                "time",
            )
    clocks = [name for name, kind in kinds.items() if kind == "clock"]
    columns = []
    for name in (name for name, kind in kinds.items() if kind != "clock"):
        place = table.names.index(name)
        beside = [c for c in clocks if abs(table.names.index(c) - place) == 1]
        clock = beside[0] if beside and kinds[name] == "date" else None
        clocks = [other for other in clocks if other != clock]
        columns.append(TimeColumn(name, clock))
    first = next((place for place, column in enumerate(columns) if chosen in column.names), 0)
    reports = [column for column in columns[:first] if says(column.name, _REPORT_WORDS)]
    others = [c for c in columns[first + 1 :] if _is_own_clock(c, samples[c.name], lab)]
    return [*columns[first : first + 1], *others, *reports]


def _is_own_clock(column: TimeColumn, cells: Cells, lab: bool) -> bool:
    """A further time column that seldom changes, such as a batch's start, times nothing."""
    codes, _ = cells.as_words().vocabulary()
    named = says(column.name, f"{_REPORT_WORDS}|sampl\\w*|drawn?|lab")
    return lab or named or bool(column.time_of_day) or len(set(codes)) > len(codes) / 2


def _groups(
    names: tuple[str, ...], times: list[TimeColumn], rest: list[str], lab: bool
) -> tuple[Group, ...]:
    """Each column goes by the nearest time column on its left."""
    if not times:
        return (Group(None, tuple(rest)),)
    reports = [column for column in times if says(column.name, _REPORT_WORDS)]
    if len(reports) == len(times):
        reports = reports[1:]
    clocks = [column for column in times if column not in reports]

    def owner(name: str) -> TimeColumn:
        left = [c for c in clocks if names.index(c.name) < names.index(name)]
        return left[-1] if left else clocks[0]

    if lab and len(times) == 2 and not reports and len(set(map(owner, rest))) == 1:
        return (Group(times[0], tuple(rest), times[1]),)
    # Of time columns side by side, such as local time and UTC, the first stands for them all.
    for left, right in list(pairwise(clocks))[::-1]:
        if not any(owner(name) == left for name in rest):
            clocks.remove(right)
    reported = {owner(column.name): column for column in reports}
    groups = [
        Group(clock, tuple(name for name in rest if owner(name) == clock), reported.get(clock))
        for clock in clocks
    ]
    return tuple(group for group in groups if group.columns or group is groups[0])


def _is_quality(cells: Cells) -> bool:
    codes, words = cells.vocabulary()
    counts = Counter(words[code] for code in codes if code >= 0)
    known = sum(n for word, n in counts.items() if re.match(r"(?i)good|bad|uncertain", word))
    return known > 0.8 * len(cells) and any(fold(word).startswith("good") for word in counts)


def _long(group: Group, samples: dict[str, Cells], lab: bool) -> Shape | None:
    """The shape of a table with a row for each time, tag and value, if it is one."""

    def named(words: str, among: list[str]) -> str | None:
        return next((name for name in among if says(name, words)), None)

    def is_text(cells: Cells) -> bool:
        codes, words = cells.vocabulary()
        return sum(not NO_VALUE.fullmatch(words[c]) for c in codes if c >= 0) > 0.9 * len(cells)

    columns = [name for name in group.columns if len(samples[name])]
    quality = next((name for name in columns if _is_quality(samples[name])), None)
    if quality is None and named(_VALUE_WORDS, columns):
        quality = named(_QUALITY_WORDS, [c for c in columns if not says(c, _VALUE_WORDS)])
    unit = named("units?|uom|eu|einheit", columns)
    columns = [name for name in columns if name not in (quality, unit)]
    texts = [name for name in columns if is_text(samples[name]) and not says(name, GRADE_WORDS)]
    tag = named(_TAG_WORDS, sorted(texts, key=lambda name: not says(name, "tag|test|analysis")))
    numbers = [c for c in columns if c not in texts and samples[c].numbered.any()]
    value = named(_VALUE_WORDS, numbers)
    if not (tag and value and all(n == value or says(n, _SIDE_WORDS) for n in numbers)):
        value = numbers[0] if len(numbers) == 1 else None
        tag = tag or (texts[0] if texts else None)
        if value is None or tag is None or not _names_tags(samples[tag], value, lab):
            return None
    marks = {value: quality} if quality else {}
    return Shape((replace(group, columns=(value,)),), tag, unit, marks)


def _names_tags(names: Cells, value: str, lab: bool) -> bool:
    """With one column of numbers, a file of tags can only be long, but a lab sheet need not be."""
    codes, _ = names.vocabulary()
    turns = len(set(codes[:2])) == 2 and bool(
        np.array_equal(codes[:2], codes[len(set(codes)) :][:2])
    )
    return not lab or (turns and says(value, _VALUE_WORDS))
