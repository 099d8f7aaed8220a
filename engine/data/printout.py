"""An import report in words and as JSON, for the command line and the window."""

import math
import re
from typing import Any

import numpy as np
from tabulate import tabulate

from tuyere.engine.core.arrays import Ints
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import PlantData, Quality
from tuyere.engine.data.import_report import Column, ImportReport
from tuyere.engine.data.names import fold
from tuyere.engine.data.tables.table import SkippedCells

ROLES = {
    "time": "Time",
    "target": "Target",
    "input": "Input",
    "delayed": "Delayed lab",
    "ignored": "Ignored",
}
_HEADS = "Column", "Role", "Unit", "Count", "Gaps", "Range", "Trend", ""
_FLAGS = {
    "lab_file": "lab",
    "more_targets": "target",
    "lab_delays": "lab-delay",
    "lab_forms": "lab-form",
}
_AS_READ = "as read here"
_BARS = "▁▂▃▄▅▆▇█"
_SPARK_BARS = 20


def overview(report: ImportReport) -> str:
    """The data in one line."""
    data, clock = report.data, report.data.tags.clock
    rows = f"{len(data.time):,} rows, {clock.label(data.time[0])} to {clock.label(data.time[-1])}"
    parts = [rows, f"{sum(tag.used for tag in data.tags.tags)} inputs"]
    for quality in data.qualities:
        count = f"{len(data.labs[quality.name]):,} lab results"
        delay = f"lab delay {clock.span(quality.delay)}{' (assumed)' * quality.delay_assumed}"
        parts += [f"{quality.name}: {count}, {delay}"] if data.names[1:] else [count, delay]
    return "; ".join(parts)


def value_range(column: Column) -> str:
    """A column's least and greatest value, or nothing."""
    return "" if math.isnan(column.low) else f"{column.low:.6g} to {column.high:.6g}"


def remark(column: Column) -> str:
    """A column's description, and the reason for its role."""
    return "; ".join(filter(None, (column.description, column.reason)))


def spark_levels(column: Column, count: int) -> list[list[float]]:
    """A sparkline of `count` bars, each from its low to its high on a scale of 0 to 1, or NaN."""
    if not column.numeric or count < 1:
        return []
    starts = np.linspace(0, len(column.spark), count, endpoint=False).astype(np.intp)
    lows = np.fmin.reduceat(column.spark[:, 0], starts)
    highs = np.fmax.reduceat(column.spark[:, 1], starts)
    reach = column.high / 2 - column.low / 2
    levels = (np.column_stack([lows, highs]) / 2 - column.low / 2) / (reach or 1)
    return list((levels + (0 if reach else 0.5)).tolist())


def line_ranges(lines: Ints) -> str:
    """Ascending line numbers as `3, 7-12`."""
    ends = np.flatnonzero(np.diff(lines, append=lines[-1] + 2) > 1)
    starts = np.append(0, ends[:-1] + 1)
    runs = zip(lines[starts].tolist(), lines[ends].tolist(), strict=True)
    return ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in runs)


def as_lines(report: ImportReport) -> list[str]:
    """What `tuyere inspect` prints."""
    about = [report.name, report.sheet and f"sheet {report.sheet}", report.encoding]
    rows = [
        (c.name, ROLES[c.role], c.unit, c.count, c.gaps, value_range(c), _spark(c), remark(c))
        for c in report.columns
    ]
    table = tabulate(rows, _HEADS, "plain", disable_numparse=True, preserve_whitespace=True)
    lines = [", ".join(filter(None, about)), overview(report), "", *table.split("\n")]
    lines += ["", *report.notes] if report.notes else []
    for question in report.questions:
        lines += ["", question.text]
        for place, choice in enumerate(question.choices):
            how = _flags(report.options, choice.options) if place != question.chosen else _AS_READ
            lines.append(f"  {choice.label}: {how}")
    lines += ["", "Set aside:", *map(_skipped_line, report.skipped)] if report.skipped else []
    return ["".join(c if c.isprintable() else " " for c in line) for line in lines]


def as_json(report: ImportReport) -> dict[str, Any]:
    """What `tuyere inspect --json` prints. `columns` are those of numbers."""
    data, clock = report.data, report.data.tags.clock
    ends = data.time[[0, -1]]
    start, end = clock.iso(ends) if clock.stamped else ends.astype(int).tolist()
    numeric = [column for column in report.columns if column.numeric]
    qualities = [_quality(data, own) for own in data.qualities]
    return {
        "rows": len(data.time),
        "time": report.time,
        "start": start,
        "end": end,
        **qualities[0],
        "lab_stamp": "reported" if report.lab_reported else "drawn",
        **({"qualities": qualities} if qualities[1:] else {}),
        "inputs": [tag.name for tag in data.tags.tags if tag.used],
        "columns": {
            c.name: _role(c) | {"mean": c.mean, "min": c.low, "max": c.high} for c in numeric
        },
        "other_columns": {c.name: _role(c) for c in report.columns if c not in numeric},
        "set_aside": [
            vars(a) | {"column": a.column or None, "lines": a.lines.tolist()}
            for a in report.skipped
        ],
        "questions": [
            {
                "text": q.text,
                "chosen": q.choices[q.chosen].label,
                "answers": {c.label: _flags(report.options, c.options) for c in q.choices},
            }
            for q in report.questions
        ],
        "notes": list(report.notes),
    }


def _quality(data: PlantData, quality: Quality) -> dict[str, Any]:
    return {
        "target": quality.name,
        "labs": len(data.labs[quality.name]),
        "lab_delay": quality.delay,
        "lab_delay_assumed": quality.delay_assumed,
        "lab_held": quality.held,
        "lab_interpolated": quality.rounding is not None,
        "censored": len(data.censored[quality.name]),
    }


def _flags(given: ReadOptions, wanted: ReadOptions) -> str:
    """How to change the command line from the options `given` to those `wanted`."""
    added, dropped = [], []
    for field, new in vars(wanted).items():
        old, flag = getattr(given, field), _FLAGS.get(field, field.replace("_", "-"))
        if new == old:
            continue
        if isinstance(new, tuple):
            old, new = ([n if isinstance(n, str) else "=".join(n) for n in o] for o in (old, new))
            added += [f"--{flag} {_quoted(n)}" for n in new if fold(n) not in map(fold, old)]
            dropped += [f"--{flag} {_quoted(n)}" for n in old if fold(n) not in map(fold, new)]
        elif new is None:
            dropped += [] if old is None else [f"--{'no-' * (old is False)}{flag}"]
        elif fold(str(new)) != fold(str(old)) or old is None:
            switch = f"--{'' if new else 'no-'}{flag}"
            added.append(switch if isinstance(new, bool) else f"--{flag} {_quoted(str(new))}")
    return " ".join([*added, *(["without", *dropped] if dropped else [])])


def _quoted(word: str) -> str:
    """In double quotes where needed, which Windows and Unix shells both take."""
    return word if re.fullmatch(r"[\w./+=-]+", word) else f'"{word}"'


def _role(column: Column) -> dict[str, Any]:
    names = "role", "reason", "unit", "count", "gaps", *(["description"] * bool(column.description))
    return {name: getattr(column, name) for name in names}


def _skipped_line(skip: SkippedCells) -> str:
    count = len(skip.lines)
    what = f"{count} {'cell' if skip.column else 'row'}{'s' * (count > 1)}"
    where = f" of '{skip.column}'" if skip.column else ""
    lines = f"line{'s' * (count > 1)} {line_ranges(skip.lines)}"
    return f"  {what}{where}: {skip.reason} ({skip.file}, {lines})"


def _spark(column: Column) -> str:
    middles = [(low + high) / 2 for low, high in spark_levels(column, _SPARK_BARS)]
    return "".join(" " if math.isnan(m) else _BARS[round(m * (len(_BARS) - 1))] for m in middles)
