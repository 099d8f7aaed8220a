"""Which of a file's columns the formulas need, though the options may leave them out."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import TagList
from tuyere.engine.data.errors import UnreadableFileError
from tuyere.engine.data.formulas.definitions import formulas_of
from tuyere.engine.data.formulas.formula import tags_in
from tuyere.engine.data.names import find, fold
from tuyere.engine.data.roles.assignment import exact_names
from tuyere.engine.data.roles.column_roles import ColumnRole, choose_targets
from tuyere.engine.data.roles.grades import FLAG, source_of
from tuyere.engine.data.series.timed_table import Series


class FormulaColumns:
    """`options` are those for giving roles, with exact names and every needed column let in.

    Such a column is judged like any other, so a lab result is still delayed. Those that were let in
    for formulas alone are no inputs of the model.
    """

    def __init__(
        self,
        given: ReadOptions,
        names: Sequence[str],
        series: Mapping[str, Series],
        from_lab: Mapping[str, Series],
    ) -> None:
        formulas = formulas_of(given)
        own = set(map(fold, formulas))
        ignore, inputs, live = (
            tuple(name for name in listed if fold(name) not in own)
            for listed in (given.ignore, given.inputs, given.live)
        )
        said = exact_names(replace(given, ignore=ignore, inputs=inputs, live=live), names)
        typed = [name for text in formulas.values() for name in tags_in(text)]
        self._needed = _columns([name for name in typed if fold(name) not in own], names)
        wanted = {*said.inputs, *said.live, *said.delayed}
        self._let_in = [
            name
            for name in self._needed
            if name in said.ignore or (name not in wanted and (given.inputs or name in from_lab))
        ]
        if self._let_in and not said.targets:  # letting them in must not change the guess
            everything = list({**series, **from_lab}.values())
            guessed = choose_targets(list(from_lab.values()) or everything, everything, said)
            said = replace(said, target=guessed[0].name)
        self.options = replace(
            said,
            ignore=tuple(name for name in said.ignore if name not in self._let_in),
            inputs=(*said.inputs, *self._let_in) if given.inputs else (),
            delayed=(*said.delayed, *(name for name in self._let_in if name in from_lab)),
        )

    def mark(self, tags: TagList, roles: dict[str, ColumnRole]) -> TagList:
        """Mark the tags that formulas alone use, in `roles` too. Refuse a column that is unfit."""
        for name in self._needed:
            role = roles.get(name, ColumnRole("ignored", "it is not a tag"))
            if role.role == "ignored":
                raise UnreadableFileError(
                    f"A formula uses '{name}', which is left out: {role.reason}.", "calc"
                )
            if name in self._let_in and role.role != "target":
                roles[name] = ColumnRole("ignored", "read for a formula alone")
        marked = (replace(t, used=source_of(t, roles) not in self._let_in) for t in tags.tags)
        return replace(tags, tags=tuple(marked))


def _columns(typed: Collection[str], names: Sequence[str]) -> list[str]:
    """The columns behind these tags. A name that is not found is refused later, by its formula."""
    found = []
    for name in typed:
        for column in (name, name.partition(FLAG)[0]):
            with suppress(InputError):
                found.append(find(column, names))
                break
    return list(dict.fromkeys(found))
