"""Write results to files, so that no input and no earlier export is ever lost."""

import csv
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import Estimates, Status
from tuyere.engine.core.record import Plant

COLUMNS = ("time", "estimate", "lower", "upper", "lab", "status", "reason")
_ROWS_AT_ONCE = 4000


def write_estimates(
    estimates: Estimates, plant: Plant, stream: TextIO, header: bool = True
) -> None:
    """One CSV row for each estimate."""
    writer = csv.writer(stream, lineterminator="\n")
    if header:
        writer.writerow(COLUMNS)
    writer.writerows(estimate_cells(estimates, plant))


def estimate_cells(estimates: Estimates, plant: Plant) -> Iterator[tuple[str, ...]]:
    """Each estimate's cells under `COLUMNS`."""
    labels = {int(status): status.label for status in Status}
    for first in range(0, len(estimates), _ROWS_AT_ONCE):
        part = estimates[first : first + _ROWS_AT_ONCE]
        yield from zip(
            plant.clock.iso(part.time),
            *map(_figures, (part.estimate, part.lower, part.upper, part.lab)),
            [labels[status] for status in part.status.tolist()],
            map(as_text, part.reason),
            strict=True,
        )


def result_cells(results: Estimates, plant: Plant) -> Iterator[tuple[str, ...]]:
    """Each lab result under `COLUMNS`, with no estimate or status to be taken as current."""
    for drawn, value in zip(plant.clock.iso(results.time), _figures(results.lab), strict=True):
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
        scratch.replace(final)
    finally:
        scratch.unlink(missing_ok=True)


def _figures(values: Floats) -> list[str]:
    return [f"{value:.12g}" if value == value else "" for value in values.tolist()]
