"""Decide what each column is for.

Guesses rest on a column's structure or on its early part, so that later values cannot change
earlier rows of the record.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.data.errors import UnreadableFileError
from tuyere.engine.data.import_report import Role
from tuyere.engine.data.names import BRACKETED, WORDS, find, fold, listed, says
from tuyere.engine.data.questions import Question
from tuyere.engine.data.roles.grades import text_values
from tuyere.engine.data.roles.labs import looks_like_lab, looks_sparse
from tuyere.engine.data.series.timed_table import Series
from tuyere.engine.data.tables.cells import NEARLY_ALL, Cells
from tuyere.engine.data.tables.dates import DAY

Content = Literal["numbers", "text", "nothing"]

EARLY_ROWS = 2000  # the guesses about a column rest on so many of its first values
_FEW_VALUES = 20  # text with more is taken for remarks or batch names, unless its values recur
_FEW_GRADES = 8  # whole numbers with more distinct values are likelier measured
_MOST_FLAGS = 200  # inputs from one text column; each costs memory and time to fit
_FEW_WORDS = 50  # a historian has fewer states to write among a tag's numbers
_FEW_LIMITS = 5  # a limit takes fewer distinct values, and a measurement at least so many
_LASTING = 3  # rows for which a grade stands, at least, on average
_RECURRING = 1.3  # campaigns for each value, where grades come back and batch names do not
_ONWARD = 0.6  # of a count's steps go on; it restarts at the rest, as 1, 2, 3, 1 does
_LARGEST_COUNT = 1e18  # about what 64 bits hold
_SPARSER = 0.6  # in a long export, a lab has at most this share of the fullest tag's values
_AS_SPARSE = 1.5  # and at most so many times those of the sparsest
_CLOCK_WORDS = f"{WORDS['time']}|{WORDS['elapsed']}"
_LAB_WORDS = f"{WORDS['lab']}|{WORDS['assay']}"


@dataclass(frozen=True)
class ColumnRole:
    """A column's role with its reason. `values` are those of a text column that is used."""

    role: Role
    reason: str = ""
    values: tuple[str, ...] = ()
    questions: tuple[Question, ...] = ()


def content_of(cells: Cells) -> Content:
    """Whether a column holds numbers, text or nothing. Words such as `Bad` do not count."""
    if cells.words is None:
        return "numbers" if len(cells.first_numbers(1)) else "nothing"
    numbers = np.count_nonzero(cells.numbered)
    if numbers > 2 * (len(cells) - cells.words.null_count):
        return "numbers"
    if not numbers and cells[:EARLY_ROWS].remarks().any():
        return "text"
    texts, words = np.count_nonzero(cells.remarks()), cells.vocabulary()[1]
    early = cells.first_numbers(EARLY_ROWS)
    measured = len(np.unique(early)) > (_FEW_VALUES if len(words) > 1 else 2) or np.any(early % 1)
    if numbers > 2 * texts or (measured and (numbers > texts or len(words) < _FEW_WORDS)):
        return "numbers"
    return "text" if texts else "nothing"


def is_counter(series: Series, last: bool = False) -> bool:
    """Whether a column merely numbers the rows or the samples, or counts the time.

    One that stands after the `last` measurement may count on from any number.
    """
    name, numbers = series.name, series.cells.first_numbers(EARLY_ROWS)
    if len(numbers) < 3 or series.long or np.abs(numbers).max() > _LARGEST_COUNT:
        return False
    named, steps = says(name, WORDS["counter"]), np.diff(numbers)
    if says(name, WORDS["lab"]) and not named:
        return False
    running = bool(np.all(steps > 0) or np.all(steps < 0))
    if running and re.fullmatch(_CLOCK_WORDS, fold(BRACKETED.sub("", name))):
        return True
    step = _count_step(numbers)
    of_day = re.fullmatch(WORDS["time_of_day"], fold(name)) and says(name, "day|midnight")
    if of_day or (step > 0 and np.ptp(numbers) + step in (DAY, DAY / 60)):
        return True  # the seconds or minutes since midnight
    if named and not np.any(numbers % 1):
        return running or step != 0
    by_one = abs(step) == 1 and not np.any(numbers % 1) and np.mean(steps == step) > _ONWARD
    expected = last or numbers.min() in (0, 1) or says(name, rf"{_CLOCK_WORDS}|c\d+")
    return bool(by_one and expected)


def _count_step(numbers: Floats) -> float:
    """The one step by which numbers go on, between any returns to their start. Otherwise 0."""
    numbers = numbers[np.diff(numbers, prepend=np.nan) != 0]
    if len(numbers) < 3 or np.abs(numbers).max() > _LARGEST_COUNT:
        return 0.0
    steps = np.diff(numbers)
    step = np.quantile(steps, 0.5, method="higher")
    start = numbers.min() if step > 0 else numbers.max()
    restarts = (steps * step < 0) & (np.abs(numbers[1:] - start) < 0.99 * abs(step))
    return float(step) if np.mean(np.isclose(steps, step, atol=0) | restarts) > NEARLY_ALL else 0.0


def choose_targets(
    candidates: Sequence[Series], everything: Sequence[Series], options: ReadOptions
) -> list[Series]:
    """The named columns, or else the one guessed."""
    if options.targets:
        named = {series.name: series for series in (*everything, *candidates)}
        found = (named[find(name, list(named), option="target")] for name in options.targets)
        return list(dict.fromkeys(found))
    if guessed := guess_target(candidates, options):
        return [guessed]
    raise UnreadableFileError(
        f"{candidates[0].file} has no column of numbers left to be the target. Name one of"
        f" {listed([series.name for series in candidates])} with --target.",
        "target",
    )


def guess_target(candidates: Sequence[Series], options: ReadOptions) -> Series | None:
    """The likely target: the last column of measurements, or a long export's last sparse tag.

    If the last column is full and the first alone is sparse, it is the first.
    """
    spoken = {fold(name) for name in (*options.ignore, *options.live, *options.delayed)}
    spoken |= {fold(name) for name in (options.time, options.grade) if name}
    free = [s for s in candidates if fold(s.name) not in spoken and not is_counter(s)]
    numeric = [series for series in free if content_of(series.cells) == "numbers"]
    if not numeric:
        return None
    if numeric[-1].long:
        return _sparsest(numeric)
    last = last_measured(numeric) or numeric[0]
    after = free[free.index(last) + 1 :]
    # A lab column that is still empty or never moves is refused, and not replaced by a tag.
    empty = [s for s in after if content_of(s.cells) == "nothing"]
    unusable = [s for s in empty if says(s.name, WORDS["lab"])]
    if not (looks_like_lab(last) or says(last.name, _LAB_WORDS)):
        unusable += [s for s in after if s in numeric and _is_stuck_lab(s)]
        sparse = [s for s in numeric if looks_sparse(s) and not is_annotation(s)]
        live = says(numeric[0].name, f"{WORDS['online']}|{WORDS['set_point']}")
        if sparse == numeric[:1] and not live:
            return sparse[0]
    return (unusable or [last])[-1]


def last_measured(columns: Sequence[Series]) -> Series | None:
    """The last column of numbers that are measurements."""
    numeric = (s for s in reversed(columns) if content_of(s.cells) == "numbers")
    return next((s for s in numeric if not is_annotation(s) and not is_counter(s)), None)


def is_annotation(series: Series) -> bool:
    """Whether a column is no measurement, but a limit, a batch number, a count or a constant."""
    name, numbers = series.name, series.cells.first_numbers(EARLY_ROWS)
    distinct, whole = len(np.unique(numbers)), not np.any(numbers % 1)
    if says(name, WORDS["limit"]) and distinct < _FEW_LIMITS:
        return True
    if whole and (says(name, WORDS["batch"]) or is_grade(series, ReadOptions())):
        return True
    step, steps = _count_step(numbers), np.diff(numbers)
    if whole and distinct == 2 and np.mean(steps != 0) > NEARLY_ALL:
        return True  # a watchdog that toggles on every row
    numbering = step != 0 and np.mean(steps[steps != 0] * step > 0) > _ONWARD
    return bool(numbering and not says(name, _LAB_WORDS)) or series.cells.constant


def _is_stuck_lab(series: Series) -> bool:
    """Whether a constant column is likelier a lab result than a limit or a unit's number."""
    if not series.cells.constant or says(series.name, WORDS["limit"]):
        return False
    whole = series.cells.first_numbers(1)[0] % 1 == 0
    return says(series.name, _LAB_WORDS) or looks_sparse(series) or not whole


def _sparsest(tags: list[Series]) -> Series:
    """The likeliest lab result in a long export. A set point logged a few times is none."""
    distinct = {s: len(np.unique(s.cells.first_numbers(EARLY_ROWS))) for s in tags}
    moving = [s for s in tags if distinct[s] >= _FEW_LIMITS] or tags
    lengths = [len(series.time) for series in moving]
    most = min(_SPARSER * max(lengths), _AS_SPARSE * min(lengths))
    labs = [series for series in tags if says(series.name, WORDS["lab"])]
    return (labs or [series for series in moving if len(series.time) <= most] or moving)[-1]


def obvious_role(series: Series, options: ReadOptions, lab: bool, last: bool) -> ColumnRole | None:
    """The role of a column other than the target. None for numbers that may be live or delayed.

    Names in `options` are exact by now. `lab` says that the column is from the lab file, and
    `last` that it stands after the last measurement, where a count is no process tag.
    """
    name, content = series.name, content_of(series.cells)
    wanted = name in (*options.inputs, *options.live, *options.delayed)
    if name in options.ignore or (options.inputs and not wanted):
        return ColumnRole("ignored", "names the grade" if is_grade(series, options) else "left out")
    if content == "nothing":
        return ColumnRole("ignored", "it has no values")
    if lab and not wanted:
        return ColumnRole("ignored", "another column of the lab file")
    if not wanted and (name == options.time or is_counter(series, last)):
        return ColumnRole("ignored", "it counts the rows")
    if content == "text" or is_grade(series, options):
        return _text_role(series, options, wanted, lab)
    return ColumnRole("delayed", "another lab result") if lab and name not in options.live else None


def is_grade(series: Series, options: ReadOptions) -> bool:
    """Whether a column names the grade, in words or by whole numbers."""
    if options.grade is not None:
        return series.name == options.grade
    if not says(series.name, WORDS["grade"]):
        return False
    if content_of(series.cells) == "text":
        return True
    numbers, coded = series.cells.first_numbers(EARLY_ROWS), WORDS["numbered_grade"]
    if not says(series.name, coded) or np.any(numbers % 1):
        return False
    # An ore's `Feed grade` may be in whole numbers too, but has many and keeps none for long.
    plainly = re.fullmatch(rf"(?:{coded})[\W_]*(?:{WORDS['counter']}|code)?\.?", fold(series.name))
    lasting = np.count_nonzero(np.diff(numbers)) < len(numbers) / _LASTING
    return len(np.unique(numbers)) <= _FEW_GRADES or bool(plainly and lasting)


def _text_role(series: Series, options: ReadOptions, wanted: bool, lab: bool) -> ColumnRole:
    early, names = text_values(series.cells[:EARLY_ROWS])
    if not wanted and not is_grade(series, options):
        filled = early[early >= 0]
        runs = np.count_nonzero(np.diff(filled)) + 1
        campaigns = _RECURRING * len(names) < runs < len(filled) / _LASTING
        if len(names) > min(_FEW_VALUES, max(2, len(filled) / _LASTING)) and not campaigns:
            return ColumnRole("ignored", f"text with too many values: {len(names)}")
        if len(filled) < NEARLY_ALL * len(early):
            return ColumnRole("ignored", "text on only some rows")
    _, values = text_values(series.cells)
    if len(values) < 2:
        return ColumnRole("ignored", "text that never changes")
    reason = f"text with the values {listed(values, 6)}"
    if len(values) > _MOST_FLAGS:
        reason = f"text with {len(values)} values, of which the first {_MOST_FLAGS} are inputs"
    role: Role = "delayed" if lab or series.name in options.delayed else "input"
    return ColumnRole(role, reason, tuple(values[:_MOST_FLAGS]))
