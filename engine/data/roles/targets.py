"""Find each quality's results in its column, however that is filled between them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tuyere.engine.core.arrays import Ints
from tuyere.engine.core.clock import Clock
from tuyere.engine.core.read_options import LAB_FORMS, ReadOptions
from tuyere.engine.core.record import Quality
from tuyere.engine.data.errors import UnreadableFileError
from tuyere.engine.data.names import find, for_quality
from tuyere.engine.data.questions import Question, ask
from tuyere.engine.data.roles import corners, labs
from tuyere.engine.data.roles.column_roles import content_of
from tuyere.engine.data.series.codes import zero_question
from tuyere.engine.data.series.timed_table import Series

_LEAST_LABS = 3  # two to learn from and one to test
_OTHER = "choose another column with --target"


@dataclass(frozen=True, eq=False)
class TargetResults:
    """A quality, whose results stand in these `rows` of `series`.

    `reported` says that their stamps mark the report, and `fault` why nothing can be learned.
    """

    quality: Quality
    series: Series
    rows: Ints
    reported: bool
    fault: str
    questions: tuple[Question, ...]


def read_targets(
    columns: Sequence[Series], from_lab: Collection[str], options: ReadOptions, clock: Clock
) -> list[TargetResults]:
    """The results in each column. A quality with a fault is refused only if all have one."""
    names = [series.name for series in columns]
    targets = [_read(series, series.name in from_lab, options, names, clock) for series in columns]
    if all(target.fault for target in targets):
        option = "lab_held" if options.lab_held else "target"
        raise UnreadableFileError(f"The target '{names[0]}' {targets[0].fault}.", option)
    return targets


def _read(
    series: Series, apart: bool, options: ReadOptions, names: list[str], clock: Clock
) -> TargetResults:
    name, held, lines = series.name, options.lab_held, options.lab_interpolated
    if content_of(series.cells) == "text":
        message = f"The target '{name}' holds text, not numbers: {_OTHER}."
        raise UnreadableFileError(message, "target")
    if form := for_quality(options.lab_forms, name, names):
        form = find(form, LAB_FORMS, "form of a lab column")
        held, lines = form == "held", form == "interpolated"
    seems_lines = corners.looks_interpolated(series)
    seems_held = not (apart or seems_lines) and labs.looks_held(series)
    lines = seems_lines and not held if lines is None else lines
    held = not lines and (seems_held if held is None else held)
    rounding = corners.rounding_of(series) if lines else None
    results = series if rounding is None else corners.CornerFinder(rounding).add(series)
    rows = labs.result_rows(results, held)
    given = for_quality(options.lab_delays, name, names)
    given = options.lab_delay if given is None else given
    delay, assumed = labs.find_delay(results, rows, given, clock)
    quality = Quality(name, series.unit, delay, assumed, held, apart, rounding)
    reported = labs.stamps_are_reports(options, held) and series.reported is None
    doubts = _form_question(series, quality, seems_held, options, bool(names[1:] or form))
    zeros = zero_question(name, series.cells.numbers, options)
    return TargetResults(quality, results, rows, reported, _fault(series, rows), (*zeros, *doubts))


def _form_question(
    series: Series, quality: Quality, seems_held: bool, options: ReadOptions, by_name: bool
) -> Iterator[Question]:
    """Ask whether a column is interpolated or held. With `by_name`, answers are for it alone."""
    name, filled = series.name, np.count_nonzero(series.cells.numbered)
    if corners.interpolation(series) != "no":
        text = f"'{name}' runs in straight lines. Did the historian interpolate between results?"
        labels, form = ("Yes, take the corners", "No"), "interpolated"
        yes = replace(options, lab_interpolated=True, lab_held=None)
        no, taken = replace(options, lab_interpolated=False), quality.rounding is not None
    elif seems_held and filled < labs.SURELY_HELD * len(labs.result_rows(series, True)):
        text = f"'{name}' often repeats itself. Is it held at its last result until the next?"
        labels, form = ("Yes, take the changes", "No, every row is a result"), "held"
        yes, no = replace(options, lab_held=True), replace(options, lab_held=False)
        taken = quality.held
    else:
        return
    if by_name:
        yes, no = options.with_lab_form(name, form), options.with_lab_form(name, "plain")
    yield ask(text, dict(zip(labels, (yes, no), strict=True)), not taken)


def _fault(series: Series, rows: Ints) -> str:
    """Why nothing can be learned of a quality, in words that follow its name. Empty if it can."""
    numbers = series.cells.numbers[series.cells.numbered]
    if len(numbers) >= _LEAST_LABS and series.cells.constant:
        return (
            f"is constant at {numbers[0]:g}, so there is nothing to learn. Export a period in which"
            f" it moves, or {_OTHER}"
        )
    if len(rows) < _LEAST_LABS:
        return (
            f"has too few lab results: {len(rows)}. Export a longer period, give a file of results"
            f" with --lab, or {_OTHER}"
        )
    return ""
