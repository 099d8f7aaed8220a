"""Which of a server's variables feeds which tag."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from tuyere.engine.core.record import Tag
from tuyere.engine.data.roles.grades import FLAG, source_of
from tuyere.engine.project.config.connection import OpcUa

_VALUE_LEAVES = ("pv", "value", "cv")  # names that control systems give to any block's value


@dataclass(frozen=True)
class Variable:
    """A server's variable. `path` holds the names from the top folder down to its own."""

    node: str
    path: tuple[str, ...]

    @property
    def label(self) -> str:
        return " / ".join(self.path)

    @property
    def name(self) -> str:
        """Its own name, with its parent's where that says little: `FIC101.PV`."""
        return ".".join(
            self.path[-2:] if _plain(self.path[-1]) in _VALUE_LEAVES else self.path[-1:]
        )


@dataclass(frozen=True)
class Catalogue:
    """A server's variables. It is not `complete` if the server has too many to list.

    `unlisted` are the folders whose contents the server failed to give, wholly or in part.
    """

    variables: tuple[Variable, ...]
    complete: bool = True
    unlisted: tuple[str, ...] = ()


def feed_of(tag: Tag) -> tuple[str, str | None]:
    """The name under which a tag is mapped and, for a flag, the text that raises it."""
    column = source_of(tag, {})
    return column, tag.name.removeprefix(column + FLAG) if tag.kind == "flag" else None


def lab_nodes(server: OpcUa, qualities: Sequence[str]) -> dict[str, str]:
    """The node of each quality that has one. The first quality's is the server's `lab_node`."""
    nodes = {qualities[0]: server.lab_node, **dict(server.lab_nodes)}
    return {name: nodes[name] for name in qualities if nodes.get(name)}


def match(names: Sequence[str], variables: Sequence[Variable]) -> dict[str, Variable]:
    """The one variable that bears each name, whatever the case and punctuation.

    A near name is no match, since TI101 is not TI102; nor is a name that two variables bear.
    """
    bearers: dict[str, set[Variable]] = {}
    for variable in variables:
        path = variable.path
        spellings = ["".join(path[first:]) for first in range(len(path))]
        spellings.append(variable.node.partition(";s=")[2])
        if _plain(path[-1]) in _VALUE_LEAVES:
            spellings += path[-2:-1]
        for spelling in filter(None, map(_plain, spellings)):
            bearers.setdefault(spelling, set()).add(variable)
    found = {name: bearers.get(_plain(name), set()) for name in names}
    return {name: next(iter(those)) for name, those in found.items() if len(those) == 1}


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())
