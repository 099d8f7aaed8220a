"""Write results to files, so that no input and no earlier export is ever lost."""

import csv
import heapq
import os
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import repeat
from operator import itemgetter
from pathlib import Path
from typing import TextIO

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.clock import Clock
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import Estimates, Status
from tuyere.engine.core.record import Plant
from tuyere.engine.core.windows import cause_of

COLUMNS = ("time", "estimate", "lower", "upper", "lab", "status", "reason")
FORECAST_COLUMNS = ("forecast", "forecast_lower", "forecast_upper")
_ROWS_AT_ONCE = 4000  # formatted in one go, which holds up other threads
Line = tuple[str, ...]


def write_estimates(
    estimates: Estimates, plant: Plant, stream: TextIO, header: bool = True
) -> None:
    """One CSV row for each estimate, with its forecast if it has one."""
    forecast = estimates.forecast is not None
    write_qualities({plant.target: estimates}, plant.clock, stream, header, forecast)


def write_qualities(
    estimates: Mapping[str, Estimates | None],
    clock: Clock,
    stream: TextIO,
    header: bool = True,
    forecast: bool = False,
) -> None:
    """One CSV row for each estimate of each quality, in time order. Name those with none too.

    With `forecast`, the `FORECAST_COLUMNS` follow the others.
    """
    writer, several = csv.writer(stream, lineterminator="\n"), len(estimates) > 1
    if header:
        writer.writerow(columns(several, forecast))
    timed = [
        zip(rows.time.tolist(), repeat(name), estimate_cells(rows, clock, forecast))
        for name, rows in estimates.items()
        if rows
    ]
    for _, name, cells in heapq.merge(*timed, key=itemgetter(0)):
        writer.writerow(with_quality(cells, name, several))


def columns(several: bool, forecast: bool = False) -> Line:
    """The header for one quality, or for `several`."""
    return with_quality(COLUMNS + FORECAST_COLUMNS * forecast, "quality", several)


def with_quality(cells: Line, name: str, several: bool) -> Line:
    """The cells under `COLUMNS`, with the quality's name after the time if there are `several`."""
    return (cells[0], as_text(name), *cells[1:]) if several else cells


def estimate_cells(estimates: Estimates, clock: Clock, forecast: bool = False) -> Iterator[Line]:
    """Each estimate's cells under `COLUMNS`, and perhaps under `FORECAST_COLUMNS`."""
    labels = {int(status): status.label for status in Status}
    for first in range(0, len(estimates), _ROWS_AT_ONCE):
        part = estimates[first : first + _ROWS_AT_ONCE]
        ahead = part.forecast.at() if part.forecast else (np.full(len(part), np.nan),) * 3
        yield from zip(
            clock.iso(part.time),
            *map(_figures, (part.estimate, part.lower, part.upper, part.lab)),
            [labels[status] for status in part.status.tolist()],
            map(as_text, part.reason),
            *map(_figures, ahead if forecast else ()),
            strict=True,
        )


def result_cells(results: Estimates, clock: Clock) -> Iterator[Line]:
    """Each lab result under `COLUMNS`, with no estimate or status to be taken as current."""
    for drawn, value in zip(clock.iso(results.time), _figures(results.lab), strict=True):
        yield drawn, "", "", "", value, "", "Lab result" if value else "Lab result withdrawn"


def as_text(text: str) -> str:
    """A cell that a spreadsheet shows as it stands, and does not run as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


@contextmanager
def atomic_write(path: str | Path, protect: Iterable[str | Path | None] = ()) -> Iterator[Path]:
    """Give a scratch file, with the same suffix, that becomes `path` once the block has succeeded.

    `path` is refused if it is one of the inputs in `protect`, under whatever name.
    """
    given = Path(path)
    if given.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    if given.exists():
        if any(kept and Path(kept).exists() and given.samefile(kept) for kept in protect):
            raise InputError(f"{path} is an input and would be overwritten. Choose another name.")
        if not given.is_file():  # a pipe or a device cannot be replaced, and has nothing to lose
            yield given
            return
    final = given.resolve()
    scratch = final.with_name(f".tuyere-{secrets.token_hex(6)}{given.suffix}")
    try:
        scratch.touch(exist_ok=False)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another folder.") from None
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if final.exists():
            scratch.chmod(final.stat().st_mode)
        try:
            scratch.replace(final)
        except PermissionError as error:
            raise InputError(
                f"Cannot replace {path}: {cause_of(error)}. Close it, or choose another name."
            ) from None
    finally:
        scratch.unlink(missing_ok=True)


def _figures(values: Floats) -> list[str]:
    return [f"{value:.12g}" if value == value else "" for value in values.tolist()]
