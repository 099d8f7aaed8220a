"""How a table is laid out: which columns go by which time, and whether it is a long export."""

import re
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.data.names import WORDS, fold, listed, says
from tuyere.engine.data.questions import Question, ask
from tuyere.engine.data.series.status_columns import STATUS_WORDS, find_statuses, is_surely_status
from tuyere.engine.data.tables.cells import NEARLY_ALL, Cells, joined
from tuyere.engine.data.tables.table import Table
from tuyere.engine.data.times.time_columns import ColumnGroup, TimeColumn, find_times

_TAG_WORDS = f"{WORDS['sure_tag']}|{WORDS['tag']}"
_SURE_VALUE = re.compile(WORDS["sure_value"])
_SAMPLE = 200  # how many of a column's first values show what it holds


@dataclass(frozen=True)
class TableLayout:
    """The part that each column plays in a table.

    In a long export the `tag` columns name the tags, and the one group's column has the values.
    `statuses` maps each status column to the column whose values it judges. `unused` gives the
    reason for each column that has no part.
    """

    groups: tuple[ColumnGroup, ...]
    tag: tuple[str, ...] = ()
    unit: str | None = None
    statuses: dict[str, str] = field(default_factory=dict)
    unused: dict[str, str] = field(default_factory=dict)
    questions: tuple[Question, ...] = ()

    @property
    def times(self) -> list[TimeColumn]:
        return [column for g in self.groups for column in (g.time, g.reported) if column]


def find_layout(
    table: Table, options: ReadOptions, time: str | None, lab: bool, known: list[str] | None
) -> TableLayout:
    """The layout of a table. For `time` and `known`, see `find_times`."""
    samples = {name: table[name][table[name].first_filled(_SAMPLE)] for name in table.names}
    untimed = {*map(fold, (*options.ignore, *options.live, *options.targets))}
    untimed -= {fold(options.time or "")}
    usable = {name: cells for name, cells in samples.items() if fold(name) not in untimed}
    times, unused = find_times(table, usable, time, lab, known)
    taken = {name for column in times for name in column.names}
    rest = [name for name in table.names if name not in taken and name not in unused]
    groups = _groups(table.names, times, rest, lab)
    long = _long_layout(table, groups[0], samples, lab) if times and len(groups) == 1 else None
    layout = long or _wide_layout(groups, {name: samples[name] for name in rest}, options)
    used = {name for column in layout.times for name in column.names}
    unused |= dict.fromkeys(taken - used, "another time column")
    unused |= {name: f"the quality of '{column}'" for name, column in layout.statuses.items()}
    return replace(layout, unused=unused)


def _wide_layout(
    groups: tuple[ColumnGroup, ...], samples: dict[str, Cells], options: ReadOptions
) -> TableLayout:
    """The layout of a table with a column for each tag. A status is no tag, unless named."""
    found = find_statuses(samples)
    wanted = {*map(fold, (*options.live, *options.inputs, *options.delayed, *options.targets))}
    statuses = {name: tag for name, tag in found.items() if fold(name) not in wanted}
    tags = [replace(g, columns=tuple(c for c in g.columns if c not in statuses)) for g in groups]
    flags = [name for name in found if not is_surely_status(name, samples[name])]
    others = tuple(name for name in options.live if fold(name) not in map(fold, flags))
    text = f"Do the flags in {listed(flags, 3)} say whether another column's values are good?"
    yes, no = replace(options, live=others), replace(options, live=(*others, *flags))
    answers = {"Yes: read the flagged values as gaps": yes, "No: they are process tags": no}
    question = ask(text, answers, statuses.keys().isdisjoint(flags))
    return TableLayout(tuple(tags), statuses=statuses, questions=(question,) if flags else ())


def _groups(
    names: tuple[str, ...], times: list[TimeColumn], rest: list[str], lab: bool
) -> tuple[ColumnGroup, ...]:
    """The columns, grouped by the nearest time column on their left."""
    if not times:
        return (ColumnGroup(None, tuple(rest)),)
    reports = [column for column in times if says(column.name, WORDS["report"])]
    if len(reports) == len(times):
        reports = reports[1:]
    clocks = [column for column in times if column not in reports]

    def owner(name: str) -> TimeColumn:
        left = [c for c in clocks if names.index(c.name) < names.index(name)]
        return left[-1] if left else clocks[0]

    if lab and len(times) == 2 and not reports and len(set(map(owner, rest))) == 1:
        return (ColumnGroup(times[0], tuple(rest), times[1]),)
    # Of time columns side by side, such as local time and UTC, the first stands for them all.
    for left, right in list(pairwise(clocks))[::-1]:
        if not any(owner(name) == left for name in rest):
            clocks.remove(right)
    reported = {owner(column.name): column for column in reports}
    owned = {clock: tuple(name for name in rest if owner(name) == clock) for clock in clocks}
    groups = [ColumnGroup(clock, own, reported.get(clock)) for clock, own in owned.items()]
    return tuple(group for group in groups if group.columns or group is groups[0])


def _long_layout(
    table: Table, group: ColumnGroup, samples: dict[str, Cells], lab: bool
) -> TableLayout | None:
    """The layout of a table with a row for each time, tag and value, if it is one."""

    def named(words: str, among: list[str]) -> str | None:
        return next((name for name in among if says(name, words)), None)

    columns = [name for name in group.columns if len(samples[name])]
    quality = next((name for name in columns if is_surely_status(name, samples[name])), None)
    if quality is None and named(WORDS["value"], columns):
        quality = named(STATUS_WORDS, [c for c in columns if not says(c, WORDS["value"])])
        quality = named("opcquality", columns) or quality
    unit = named(WORDS["unit"], columns)
    columns = [name for name in columns if name not in (quality, unit)]
    texts = [name for name in columns if samples[name].remarks().mean() > NEARLY_ALL]
    texts = [name for name in texts if not says(name, WORDS["grade"])]
    ranked = sorted(texts, key=lambda name: not says(name, f"{WORDS['sure_tag']}|test|analysis"))
    tag = named(_TAG_WORDS, ranked) or named("tag ?(?:id|index)", columns)
    numbers = [c for c in columns if c not in (tag, *texts) and samples[c].numbered.any()]
    value = named(WORDS["value"], numbers)
    alone = all(name == value or says(name, WORDS["beside_value"]) for name in numbers)
    sure = says(tag or "", WORDS["sure_tag"]) and _SURE_VALUE.fullmatch(fold(value or ""))
    if not (tag and value and (alone or sure)):
        value = numbers[0] if len(numbers) == 1 else None
        tag = tag or (texts[0] if texts else None)
        if value is None or tag is None or not _names_tags(samples[tag], value, lab):
            return None
    marks = {quality: value} if quality else {}
    parts = [name for name in texts if name != tag and says(name, WORDS["tag_part"])]
    values = replace(group, columns=(value,))
    return TableLayout((values,), _tag_columns(table, tag, parts), unit, marks)


def _tag_columns(table: Table, tag: str, parts: list[str]) -> tuple[str, ...]:
    """The columns that name a tag together, as a lab's analysis, component and point may."""
    top, naming = table.top(100 * _SAMPLE), [tag]

    def count(names: list[str]) -> int:
        return len(joined([top[name] for name in names], " ").vocabulary()[1])

    for part in parts:
        if top[part].filled.all() and count([*naming, part]) > count(naming):
            naming.append(part)
    return tuple(name for name in table.names if name in naming)


def _names_tags(names: Cells, value: str, lab: bool) -> bool:
    """Whether text beside the only column of numbers names tags. In a lab file it need not."""
    codes, _ = names.vocabulary()
    turns = len(set(codes[:2])) == 2 and np.array_equal(codes[:2], codes[len(set(codes)) :][:2])
    return not lab or (turns and says(value, WORDS["value"]))
