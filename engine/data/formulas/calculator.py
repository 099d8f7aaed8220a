"""Adds the calculated tags' columns to rows, from a file or live."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.core.record import Plant, PlantData, Tag, TagList, held_results
from tuyere.engine.data.errors import UnreadableFileError
from tuyere.engine.data.formulas.evaluator import Memory, evaluate
from tuyere.engine.data.formulas.formula import parse_formula
from tuyere.engine.data.formulas.functions import signal


class Calculator:
    """Takes rows in order of time. How they are cut into calls makes no difference.

    `read` marks the tags that come from the source. To go on after stored rows, first give a new
    calculator those of the last `reach`.
    """

    def __init__(self, tags: TagList) -> None:
        self._tags = tags.tags
        self.read = np.array([not tag.formula for tag in tags.tags], dtype=bool)
        self._formulas = {
            at: parse_formula(tag.formula, tags.clock.stamped)
            for at, tag in enumerate(tags.tags)
            if tag.formula
        }
        self._memories: dict[int, Memory] = {at: {} for at in self._formulas}
        reaches: dict[str, float] = {}
        for at, formula in self._formulas.items():
            inner = max(reaches.get(name, 0.0) for name in formula.tags)
            reaches[tags.tags[at].name] = formula.reach + inner
        self.reach = max(reaches.values(), default=0.0)

    def add_columns(
        self, time: Floats, values: Floats, held: Mapping[str, Floats], progress: Progress = silent
    ) -> Floats:
        """A column for every tag, from the `read` ones and each quality's last arrived result."""
        if not self._formulas:
            return values
        whole = np.empty((len(time), len(self._tags)))
        whole[:, self.read] = values
        places = {tag.name: at for at, tag in enumerate(self._tags)}

        def column(name: str) -> Floats:
            at = places.get(name)
            return held[name] if at is None else valid_values(self._tags[at], whole[:, at])

        for at, formula in self._formulas.items() if len(time) else ():
            progress(1.0, "Calculating tags")
            signals = {name: signal(column(name)) for name in formula.tags}
            with about_formula(self._tags[at].name):
                whole[:, at] = evaluate(formula, time, signals, self._memories[at])[0]
        return whole


def calculated(data: PlantData, tags: TagList, progress: Progress = silent) -> PlantData:
    """The data with these tags, which differ from its own in their formulas and details alone."""
    any_formula = any(tag.formula for tag in tags.tags)
    held = {name: held_results(labs, data.time) for name, labs in data.labs.items() if any_formula}
    values = without_calculated(data).values
    values = Calculator(tags).add_columns(data.time, values, held, progress)
    return replace(data, tags=tags, values=values)


def without_calculated(data: PlantData) -> PlantData:
    """The data as a source gives them."""
    read = [not tag.formula for tag in data.tags.tags]
    if all(read):
        return data
    tags = replace(data.tags, tags=tuple(tag for tag in data.tags.tags if not tag.formula))
    return replace(data, tags=tags, values=data.values[:, read])


def settled(plant: Plant, row: Floats) -> Floats:
    """A row with its calculated tags as they would be had the others stood so for long.

    One that uses the quality itself, or would have a gap, keeps its value.
    """
    row, places = row.copy(), {tag.name: at for at, tag in enumerate(plant.tags)}
    for at, tag in enumerate(plant.tags):
        if tag.formula:
            formula = parse_formula(tag.formula, plant.clock.stamped)
            given = {name: row[places[name]] if name in places else np.nan for name in formula.tags}
            signals = {name: signal(np.array([value])) for name, value in given.items()}
            value = evaluate(formula, np.zeros(1), signals, None)[0, 0]
            row[at] = row[at] if np.isnan(value) else value
    return row


def outside_valid(tags: Sequence[Tag], values: Floats) -> Bools:
    """Per row and tag, whether the value lies outside the tag's valid range."""
    outside = np.zeros(values.shape, dtype=bool)
    for at, tag in enumerate(tags):
        low, high = tag.valid
        if low is not None:
            outside[:, at] |= values[:, at] < low
        if high is not None:
            outside[:, at] |= values[:, at] > high
    return outside


def valid_values(tag: Tag, values: Floats) -> Floats:
    """A tag's values, with gaps for those outside its valid range."""
    return np.where(outside_valid([tag], values[:, None])[:, 0], np.nan, values)


@contextmanager
def about_formula(name: str) -> Iterator[None]:
    """Say which calculated tag a refusal in the block is about."""
    try:
        yield
    except InputError as error:
        raise UnreadableFileError(f"The formula of '{name}': {error}", "calc") from None
