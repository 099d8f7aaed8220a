"""The tags as the editor holds them, the options that they amount to, and a preview of one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats
from tuyere.engine.core.progress import Progress
from tuyere.engine.core.read_options import ReadOptions, TagDetails, fold
from tuyere.engine.core.record import PlantData, Tag, TagList
from tuyere.engine.data.formulas.calculator import calculated, outside_valid
from tuyere.engine.data.formulas.definitions import defined_tags
from tuyere.engine.data.formulas.formula import renamed, tags_needed
from tuyere.engine.data.names import BRACKETED


@dataclass(frozen=True, eq=False)
class TagPreview:
    """A tag's values on the data's rows, and which of them lie `outside` its valid range."""

    values: Floats
    outside: Bools


class TagDraft:
    """The `tags` while they are edited. The first `read` of them come from the source."""

    def __init__(self, data: PlantData, options: ReadOptions) -> None:
        self._data, self._options = data, options
        self.tags = sorted(data.tags.tags, key=lambda tag: bool(tag.formula))
        self.read = sum(not tag.formula for tag in self.tags)
        self._as_given = {tag.name: tag for tag in self.tags}

    def add(self) -> None:
        """Append a calculated tag with a free name and no formula yet."""
        taken = {fold(name) for name in (*(tag.name for tag in self.tags), *self._data.names)}
        names = (f"Calculated {number}" for number in range(1, len(taken) + 2))
        self.tags.append(Tag(next(name for name in names if fold(name) not in taken)))

    def rename(self, at: int, name: str) -> None:
        """Rename a calculated tag, in the formulas that use it too."""
        old = fold(self.tags[at].name)
        self.tags[at] = replace(self.tags[at], name=name)
        self.tags = [
            replace(tag, formula=renamed(tag.formula, lambda n: name if fold(n) == old else n))
            for tag in self.tags
        ]

    def options(self) -> ReadOptions:
        """The given options with these tags. Details of columns that are no tags now are kept."""
        given, calculated_tags = self._options, self.tags[self.read :]
        former = {fold(tag.name) for tag in self._as_given.values() if tag.formula}
        said = {self._tag_meant(own.name): own for own in given.tag_details}
        details = [own for own in given.tag_details if self._tag_meant(own.name) is None]
        for at, tag in enumerate(self.tags):
            own_unit = at >= self.read or tag.unit != self._as_given[tag.name].unit
            unit = tag.unit if own_unit or said.get(tag.name, TagDetails("")).unit else ""
            if (own := TagDetails(tag.name, tag.description, unit, tag.valid)) != TagDetails(
                tag.name
            ):
                details.append(own)
        ignore, inputs, live = (
            tuple(name for name in names if fold(name) not in former)
            for names in (given.ignore, given.inputs, given.live)
        )
        return replace(
            given,
            calc=tuple(f"{tag.name} = {tag.formula}" for tag in calculated_tags),
            tag_details=tuple(details),
            ignore=(*ignore, *(tag.name for tag in calculated_tags if not tag.used)),
            inputs=inputs or tuple(t.name for t in calculated_tags if given.inputs),
            live=live,
        )

    def checked(self, options: ReadOptions) -> TagList:
        """The tags that these options give. Raises `InputError` for a wrong formula or range."""
        others = [own.name for own in self._options.tag_details if not self._tag_meant(own.name)]
        return defined_tags(self._data.tags, self._data.names, options, others)

    def preview(self, options: ReadOptions, name: str, progress: Progress) -> TagPreview:
        """One tag under these options. It does not look at `tags`, so it may run on a worker."""
        data, defined = self._data, self.checked(options)
        needed = tags_needed(defined.tags, [name])
        read = [tag.name in needed and not tag.formula for tag in data.tags.tags]
        few = replace(defined, tags=tuple(tag for tag in defined.tags if tag.name in needed))
        sources = replace(few, tags=tuple(tag for tag in few.tags if not tag.formula))
        data = calculated(replace(data, tags=sources, values=data.values[:, read]), few, progress)
        at = needed.index(name)
        values = np.ascontiguousarray(data.values[:, at])
        return TagPreview(values, outside_valid([few.tags[at]], values[:, None])[:, 0])

    def _tag_meant(self, typed: str) -> str | None:
        names: Sequence[str] = list(self._as_given)
        forms = (lambda name: name, lambda name: BRACKETED.sub("", name))
        return next((n for form in forms for n in names if fold(form(n)) == fold(typed)), None)
