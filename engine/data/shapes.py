"""How a table is laid out: which columns go by which time, and whether it is a long export."""

import re
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from tuyere.engine.data.cells import Cells, joined
from tuyere.engine.data.names import GRADE_WORDS, fold, says
from tuyere.engine.data.table import Table
from tuyere.engine.data.timing import REPORT_WORDS, TimeColumn, find_times

_SURE_TAG_WORDS = "tag|tagname|tagid|tagindex|var|variable|field|signal|位号"
_TAG_WORDS = (
    f"{_SURE_TAG_WORDS}|name|point|item|parameter|channel|sensor|analysis|analyte|test|component"
    "|property|attribute"
)
_VALUE_WORDS = "value|val|result|reading|wert|数值"
_SURE_VALUE = "(?:_|var|float|tag ?)?val(?:ue)?|wert|数值"
_SIDE_WORDS = r"id|no|nr|number|index|row|sample|ms|millitm|min|max|low|high|limit|spec|c\d+"
_QUALITY_WORDS = "quality|status|q|flag|qualität|confidence|valid|validity|good|questionable"
_PART_WORDS = "point|location|stream|component|parameter|attribute|field|measurement"
_VERDICTS = "good.*", "ok", "(?:bad|uncertain).*"
_SAMPLE = 200


@dataclass(frozen=True)
class Group:
    """Columns that share a time column. `reported` is when their lab results came."""

    time: TimeColumn | None
    columns: tuple[str, ...]
    reported: TimeColumn | None = None


@dataclass(frozen=True)
class Shape:
    """In a long export the `tag` columns name the tags, and the one group's column has the values.

    `quality` maps a column to the one that says whether its values are good. `unused` gives the
    reason for each column that has no part.
    """

    groups: tuple[Group, ...]
    tag: tuple[str, ...] = ()
    unit: str | None = None
    quality: dict[str, str] = field(default_factory=dict)
    unused: dict[str, str] = field(default_factory=dict)

    @property
    def times(self) -> list[TimeColumn]:
        return [column for g in self.groups for column in (g.time, g.reported) if column]


def find_shape(
    table: Table, time: str | None, lab: bool, untimed: frozenset[str], clock_form: str | None
) -> Shape:
    """`time` is the user's choice of time column. `untimed` are folded names that give no time."""
    samples = {name: table[name][table[name].first_filled(_SAMPLE)] for name in table.names}
    usable = {name: cells for name, cells in samples.items() if fold(name) not in untimed}
    times, unused = find_times(table, usable, time, lab, clock_form)
    taken = {name for column in times for name in column.names}
    rest = [name for name in table.names if name not in taken and name not in unused]
    groups = _groups(table.names, times, rest, lab)
    quality = {
        left: name
        for left, name in pairwise(rest)
        if _is_quality(name, samples[name]) and samples[left].numbered.any()
    }
    shape = Shape(groups, quality=quality)
    if len(groups) == 1 and groups[0].time:
        shape = _long(table, groups[0], samples, lab) or shape
    marks = set(shape.quality.values())
    groups = tuple(
        replace(g, columns=tuple(c for c in g.columns if c not in marks)) for g in shape.groups
    )
    used = {c for g in groups for c in g.columns} | {n for t in shape.times for n in t.names}
    unused |= dict.fromkeys(taken - used, "another time column")
    unused |= {name: f"the quality of '{column}'" for column, name in shape.quality.items()}
    return replace(shape, groups=groups, unused=unused)


def _groups(
    names: tuple[str, ...], times: list[TimeColumn], rest: list[str], lab: bool
) -> tuple[Group, ...]:
    """Each column goes by the nearest time column on its left."""
    if not times:
        return (Group(None, tuple(rest)),)
    reports = [column for column in times if says(column.name, REPORT_WORDS)]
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


def _is_quality(name: str, cells: Cells) -> bool:
    good, ok, bad = (cells.matches(re.compile(words, re.IGNORECASE)) for words in _VERDICTS)
    if good.any():
        return bool(np.mean(good | bad) > 0.8)
    named = len(cells) > 0 and says(name, _QUALITY_WORDS)
    return bool(named and (np.mean(cells.numbers == 192) > 0.5 or (ok.any() and all(ok | bad))))


def _long(table: Table, group: Group, samples: dict[str, Cells], lab: bool) -> Shape | None:
    """The shape of a table with a row for each time, tag and value, if it is one."""

    def named(words: str, among: list[str]) -> str | None:
        return next((name for name in among if says(name, words)), None)

    columns = [name for name in group.columns if len(samples[name])]
    quality = next((name for name in columns if _is_quality(name, samples[name])), None)
    if quality is None and named(_VALUE_WORDS, columns):
        quality = named(_QUALITY_WORDS, [c for c in columns if not says(c, _VALUE_WORDS)])
        quality = named("opcquality", columns) or quality
    unit = named("units?|uom|eu|einheit", columns)
    columns = [name for name in columns if name not in (quality, unit)]
    texts = [c for c in columns if samples[c].remarks().mean() > 0.9 and not says(c, GRADE_WORDS)]
    ranked = sorted(texts, key=lambda name: not says(name, f"{_SURE_TAG_WORDS}|test|analysis"))
    tag = named(_TAG_WORDS, ranked) or named("tag ?(?:id|index)", columns)
    numbers = [c for c in columns if c not in (tag, *texts) and samples[c].numbered.any()]
    value = named(_VALUE_WORDS, numbers)
    alone = all(name == value or says(name, _SIDE_WORDS) for name in numbers)
    sure = tag and value and says(tag, _SURE_TAG_WORDS) and re.fullmatch(_SURE_VALUE, fold(value))
    if not (tag and value and (alone or sure)):
        value = numbers[0] if len(numbers) == 1 else None
        tag = tag or (texts[0] if texts else None)
        if value is None or tag is None or not _names_tags(samples[tag], value, lab):
            return None
    marks = {value: quality} if quality else {}
    parts = [name for name in texts if name != tag and says(name, _PART_WORDS)]
    return Shape((replace(group, columns=(value,)),), _naming(table, tag, parts), unit, marks)


def _naming(table: Table, tag: str, parts: list[str]) -> tuple[str, ...]:
    """One analysis of a lab export may have several components, or be made at several points."""
    top, naming = table.top(100 * _SAMPLE), [tag]

    def count(names: list[str]) -> int:
        return len(joined([top[name] for name in names], " ").vocabulary()[1])

    for part in parts:
        if top[part].filled.all() and count([*naming, part]) > count(naming):
            naming.append(part)
    return tuple(name for name in table.names if name in naming)


def _names_tags(names: Cells, value: str, lab: bool) -> bool:
    """With one column of numbers, a file of tags can only be long, but a lab sheet need not be."""
    codes, _ = names.vocabulary()
    turns = len(set(codes[:2])) == 2 and bool(
        np.array_equal(codes[:2], codes[len(set(codes)) :][:2])
    )
    return not lab or (turns and says(value, _VALUE_WORDS))
