"""Decide what each column is for.

Guesses rest on a column's structure or on its early part, so that later values cannot change
earlier rows of the record.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from tuyere.engine.arrays import Floats, Ints
from tuyere.engine.data.cells import Cells
from tuyere.engine.data.labs import EARLY_LABS, FIRST_LABS
from tuyere.engine.data.names import (
    BRACKETED,
    COUNTER_WORDS,
    GRADE_WORDS,
    TIME_WORDS,
    find,
    fold,
    listed,
    says,
)
from tuyere.engine.data.options import ReadOptions
from tuyere.engine.data.refusal import Refusal
from tuyere.engine.data.series import Series

Role = Literal["time", "target", "input", "delayed", "ignored"]
Content = Literal["numbers", "text", "nothing"]

EARLY_ROWS = 2000
MOST_VALUES = 20
_CLOCK_WORDS = f"{TIME_WORDS}|t|elapsed(?: time)?|minutes?|hours?|seconds?"
_LAB_WORDS = "lab|target|result|y"
_LAGS = 20


@dataclass(frozen=True)
class Part:
    """A column's role with its reason. `values` are those of a text column that is used."""

    role: Role
    reason: str = ""
    values: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Results:
    """The target's `rows` that bring a result. `sparse` says that some tag is logged more often."""

    target: Series
    rows: Ints
    sparse: bool

    @cached_property
    def numbering(self) -> Floats:
        return np.arange(len(self.target.time), dtype=float)


def early_results(target: Series, rows: Ints, everything: Sequence[Series]) -> Results:
    """What the other columns are judged against."""
    early = target.time[rows[: FIRST_LABS + 1]]

    def logged(series: Series) -> int:
        start, end = np.searchsorted(series.time, [early[0], np.nextafter(early[-1], np.inf)])
        return int(np.count_nonzero(np.isfinite(series.cells.numbers[start:end])))

    return Results(target, rows, len(early) < 0.8 * max(map(logged, everything)))


def content_of(cells: Cells) -> Content:
    """What a column holds, historian words aside."""
    if cells.words is None:
        return "numbers" if len(cells.first_numbers(1)) else "nothing"
    numbers = np.count_nonzero(cells.numbered)
    if numbers > 2 * (len(cells) - cells.words.null_count):
        return "numbers"
    if not numbers and cells[:EARLY_ROWS].remarks().any():
        return "text"
    texts, words = np.count_nonzero(cells.remarks()), cells.vocabulary()[1]
    early = cells.first_numbers(EARLY_ROWS)
    measured = len(np.unique(early)) > (MOST_VALUES if len(words) > 1 else 2) or np.any(early % 1)
    if numbers > 2 * texts or (measured and (numbers > texts or len(words) < 50)):
        return "numbers"
    return "text" if texts else "nothing"


def is_counter(series: Series) -> bool:
    """Whether a column merely numbers the rows or the samples."""
    numbers = series.cells.first_numbers(EARLY_ROWS)
    if len(numbers) < 3 or series.long or np.abs(numbers).max() > 1e18:
        return False
    steps = np.diff(numbers)
    if says(series.name, _LAB_WORDS) and not says(series.name, COUNTER_WORDS):
        return False
    whole, running = not np.any(numbers % 1), np.all(steps > 0) or np.all(steps < 0)
    if whole and np.mean(np.abs(steps) == 1) > 0.9 and abs(np.mean(np.sign(steps))) > 0.9:
        return bool(
            numbers.min() in (0, 1) or says(series.name, rf"{COUNTER_WORDS}|{_CLOCK_WORDS}|c\d+")
        )
    if re.fullmatch(_CLOCK_WORDS, fold(BRACKETED.sub("", series.name))):
        return bool(running)
    return bool(running and whole and says(series.name, COUNTER_WORDS))


def choose_target(
    candidates: Sequence[Series], everything: Sequence[Series], options: ReadOptions
) -> Series:
    """The named column, or else the last of numbers. In a long export, the last sparse tag."""
    if options.target is not None:
        named = {series.name: series for series in (*everything, *candidates)}
        return named[find(options.target, list(named), option="target")]
    spoken = {fold(name) for name in (*options.ignore, *options.live, *options.delayed)}
    spoken |= {fold(name) for name in (options.time, options.grade) if name}
    free = [s for s in candidates if fold(s.name) not in spoken and not is_counter(s)]
    numeric = [series for series in free if content_of(series.cells) == "numbers"]
    if not numeric:
        raise Refusal(
            f"{candidates[0].file} has no column of numbers left to be the target. Name one of"
            f" {listed([series.name for series in candidates])} with --target.",
            "target",
        )
    while len(numeric) > 1 and _is_annotation(numeric[-1]):
        numeric.pop()
    if numeric[-1].long:
        return _sparsest(numeric)
    after = free[free.index(numeric[-1]) + 1 :]
    empty = [s for s in after if says(s.name, _LAB_WORDS) and content_of(s.cells) == "nothing"]
    return (empty or numeric)[-1]


def _is_annotation(series: Series) -> bool:
    """A lab system prints the specification or the batch's number beside each result."""
    numbers = series.cells.first_numbers(EARLY_ROWS)
    if says(series.name, "spec|limits?|lsl|usl"):
        return len(np.unique(numbers)) < 5
    return says(series.name, "batch|lot|id") and not np.any(numbers % 1)


def _sparsest(tags: list[Series]) -> Series:
    """The likeliest lab result in a long export. A set point logged a few times is none."""
    moving = [s for s in tags if len(np.unique(s.cells.first_numbers(EARLY_ROWS))) >= 5] or tags
    counts = [len(series.time) for series in moving]
    most = min(0.6 * max(counts), 1.5 * min(counts))
    labs = [series for series in tags if says(series.name, _LAB_WORDS)]
    return (labs or [series for series in moving if len(series.time) <= most] or moving)[-1]


def part_of(series: Series, results: Results, options: ReadOptions, lab: bool) -> Part:
    """The role of a column other than the target.

    Names in `options` are exact by now. `lab` says that the column is from the lab file.
    """
    name, content = series.name, content_of(series.cells)
    wanted = name in (*options.inputs, *options.live, *options.delayed)
    if name in options.ignore or (options.inputs and not wanted):
        return Part("ignored", "names the grade" if is_grade(series, options) else "left out")
    if content == "nothing":
        return Part("ignored", "it has no values")
    if lab and not wanted:
        return Part("ignored", "another column of the lab file")
    if not wanted and (name == options.time or is_counter(series)):
        return Part("ignored", "it counts the rows")
    if content == "text" or is_grade(series, options):
        return _text_part(series, options, wanted, lab)
    if name in options.live:
        return Part("input", "known at once, by choice")
    if lab or name in options.delayed:
        return Part("delayed", "another lab result" if lab else "a lab result, by choice")
    reason = _lab_like(series, results)
    return Part("delayed", reason) if reason else Part("input")


def is_grade(series: Series, options: ReadOptions) -> bool:
    """Whether a column names the grade, in words or by a few whole numbers."""
    if options.grade is not None:
        return series.name == options.grade
    if not says(series.name, GRADE_WORDS):
        return False
    numbers = series.cells.first_numbers(EARLY_ROWS)
    coded = says(series.name, "grade|recipe") and not np.any(numbers % 1)
    return content_of(series.cells) == "text" or (coded and len(np.unique(numbers)) <= 8)


def text_values(cells: Cells) -> tuple[Ints, list[str]]:
    """A text column's values in order of first appearance, and each cell's place or -1."""
    codes, words = cells.as_words().vocabulary()
    gap = re.compile(
        r"(?i)#.*|bad\b.*|bad quality|missing code .*|i/o timeout|no data|n/a|nan|null"
    )
    kept = np.array([*(not gap.fullmatch(word) for word in words), False])
    places = np.where(kept, np.cumsum(kept) - 1, -1)
    return places[codes], [word for word, keep in zip(words, kept, strict=False) if keep]


def _text_part(series: Series, options: ReadOptions, wanted: bool, lab: bool) -> Part:
    early, _ = text_values(series.cells[:EARLY_ROWS])
    distinct, filled = early.max(initial=-1) + 1, np.count_nonzero(early >= 0)
    if not wanted and not is_grade(series, options):
        if distinct > min(MOST_VALUES, max(2, filled / 3)):
            return Part("ignored", "text with too many values")
        if filled < 0.9 * len(early):
            return Part("ignored", "text on only some rows")
    _, values = text_values(series.cells)
    if len(values) < 2:
        return Part("ignored", "text that never changes")
    role: Role = "delayed" if lab or series.name in options.delayed else "input"
    used = tuple(values[:MOST_VALUES])
    return Part(role, f"text with the values {listed(used, 6)}", used)


def _lab_like(series: Series, results: Results) -> str:
    """Why a column of numbers is a lab result, or nothing."""
    target, rows = results.target, results.rows[: EARLY_LABS + 1]
    if series.time is target.time:  # rows may share a stamp, so their numbers are compared
        places, stamps, at = results.numbering, results.rows.astype(float), rows
    else:
        places, stamps = series.time, target.time[results.rows]
        at = np.searchsorted(places, target.time[rows], "right") - 1
    early = stamps[: FIRST_LABS + 1]
    numbers = series.cells.numbers[: np.searchsorted(places, early[-1], "right")]
    filled = places[: len(numbers)][np.isfinite(numbers)]
    changes = filled[1:][np.diff(numbers[np.isfinite(numbers)]) != 0]
    if len(filled) < 3:  # it is rare or starts later, so its own first values must show it
        filled = places[series.cells.numbered][:FIRST_LABS]
    if results.sparse and len(filled) >= 3 and _mostly_among(filled, stamps):
        return "filled only on lab rows"
    often = len(changes) > max(4, len(early) / 2)
    if results.sparse and often and _mostly_among(changes, stamps):
        return "changes only on lab rows"
    if _echoes(np.where(at >= 0, series.cells.numbers[at], np.nan), target.cells.numbers[rows]):
        return f"almost wholly explained by earlier results of '{target.name}'"
    return ""


def _mostly_among(times: Floats, stamps: Floats) -> bool:
    places = np.minimum(np.searchsorted(stamps, times), len(stamps) - 1)
    return bool(np.mean(stamps[places] == times) >= 0.9)


def _echoes(values: Floats, results: Floats) -> bool:
    """Whether earlier results explain a column far better than they explain the next result.

    A true tag that follows the quality shares in what is new about each result. A running mean of
    earlier results does not.
    """
    for lags in (_LAGS, 12, 6, 2):
        if len(results) < 3 * lags + 8:
            continue
        earlier = np.lib.stride_tricks.sliding_window_view(results[:-1], lags)
        known = np.isfinite(values[lags:])
        both = np.column_stack([values[lags:], results[lags:]])[known]
        if len(both) < 2 * lags + 8 or np.any(both.min(axis=0) == both.max(axis=0)):
            continue
        both, design = both / np.abs(both).max(axis=0), earlier[known] / np.abs(results).max()
        both, design = (both - both.mean(axis=0)) / both.std(axis=0), design - design.mean(axis=0)
        own, next_result = np.var(both - design @ np.linalg.lstsq(design, both)[0], axis=0)
        if own < 0.01 * next_result and next_result > 0.01:
            return True
        if own > 0.1:  # fewer lags would explain it no better
            break
    return False
