"""A live project's calculated tags: on each new row, and again on the stored rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.record import Tag, TagList
from tuyere.engine.data.formulas.calculator import Calculator
from tuyere.engine.data.formulas.formula import tags_in
from tuyere.engine.plant.context import ProjectContext
from tuyere.engine.plant.labs import LiveLabs
from tuyere.engine.plant.sources.base import Batch

OUTDATED = "recalculate"
"""The document that is true while the stored columns lack a change of the rows or results."""


class LiveCalculator:
    """Goes on after the stored rows. Make a new one when the tags or those rows have changed."""

    def __init__(self, context: ProjectContext, labs: Sequence[LiveLabs]) -> None:
        if context.file.get(OUTDATED, bool, False):
            store_columns(context, context.tags, labs)
            context.file.commit()
        self._labs, self._calculator = _used(labs, context.tags), Calculator(context.tags)
        if reach := self._calculator.reach:
            rows = context.file.rows.read(context.freshness.newest - reach)
            self._columns(rows.time, rows.values[:, self._calculator.read])

    def complete(self, batch: Batch) -> Batch:
        """A source's batch with a column for every tag. Its lab results must be in the journals."""
        return replace(batch, values=self._columns(batch.time, batch.values))

    def _columns(self, time: Floats, values: Floats) -> Floats:
        return self._calculator.add_columns(time, values, _held(self._labs, time))


def store_columns(context: ProjectContext, tags: TagList, labs: Sequence[LiveLabs]) -> None:
    """Work out the calculated ones of these `tags` on all stored rows, and queue their values."""
    used = {name for tag in tags.tags for name in tags_in(tag.formula)}
    needed = tuple(tag for tag in tags.tags if tag.formula or tag.name in used)
    if needed:
        for each in _used(labs, tags):
            each.whole()
        rows = context.file.rows.read(tags=[tag.name for tag in needed if not tag.formula])
        held = _held(_used(labs, tags), rows.time)
        values = Calculator(replace(tags, tags=needed)).add_columns(rows.time, rows.values, held)
        for tag, column in zip(needed, values.T, strict=True):
            if tag.formula:
                context.file.rows.fill(tag.name, column)
    context.file.put(OUTDATED, False)


def same_columns(old: Sequence[Tag], new: Sequence[Tag]) -> list[int]:
    """Each `old` tag's place among the `new`, or -1 if it is gone or has been redefined."""
    places = {(tag.name, tag.formula): at for at, tag in enumerate(new)}
    found: dict[str, int] = {}
    for tag in old:  # a calculated tag follows the tags that it uses
        intact = all(found.get(name, 0) >= 0 for name in tags_in(tag.formula))
        found[tag.name] = places.get((tag.name, tag.formula), -1) if intact else -1
    return list(found.values())


def _used(labs: Sequence[LiveLabs], tags: TagList) -> list[LiveLabs]:
    """Of the qualities that the formulas name."""
    names = {name for tag in tags.tags for name in tags_in(tag.formula)}
    return [each for each in labs if each.name in names]


def _held(labs: Sequence[LiveLabs], time: Floats) -> Mapping[str, Floats]:
    return {each.name: each.held(time) for each in labs}
