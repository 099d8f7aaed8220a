"""Find the files into which a followed file's earlier rows were renamed or copied."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.record import PlantData
from tuyere.engine.core.windows import open_shared

_MOST_FILES = 400  # of the folder's newest: a year of daily files
_ROTATION_MARKS = re.compile(r"(?i)[\W\d_]+|old|bak|backup|prev(?:ious)?|copy|archived?")


def earlier_files(
    path: Path, read: Callable[[Path], PlantData], last: tuple[float, Floats], until: float
) -> list[Path]:
    """The files beside `path`, oldest first, with the rows from the `last` known one to `until`.

    A file that holds that very row is the plant's, whatever its name. One that lies wholly after it
    must be named like that file or like `path`, and must not share its period with another:
    a neighbouring unit's files may have the same columns.
    """
    time, values = last
    logged = np.isfinite(values) | np.isnan(values).all()  # a new tag has no value in that row
    anchor: list[Path] = []
    between: dict[Path, tuple[float, float]] = {}
    for other in _candidates(path):
        try:
            record = read(other)
        except (OSError, InputError) as error:
            logging.getLogger(__name__).info("%s holds no earlier rows: %s", other, error)
            continue
        rows = record.values[record.time == time]
        if len(record.time) and time < record.time[0] and record.time[-1] <= until:
            between[other] = record.time[0], record.time[-1]
        elif np.isclose(rows, values, equal_nan=True)[:, logged].all(axis=1).any():
            anchor = [other]
            break  # the files that are left were last written before this one
    families = {_family(named) for named in (path, *anchor)}
    spans = {other: span for other, span in between.items() if _family(other) in families}
    alone = [
        other
        for other, (start, end) in spans.items()
        if sum(start <= to and since <= end for since, to in spans.values()) == 1
    ]
    return anchor + sorted(alone, key=lambda other: spans[other])


def _candidates(path: Path) -> Iterator[Path]:
    """The folder's files that are named like `path` or begin as it does, newest first."""
    written = {}
    for other in path.parent.iterdir():
        with suppress(OSError):  # it may be rotated away meanwhile
            if other != path and other.is_file():
                written[other] = other.stat().st_mtime_ns
    top = _first_line(path)
    for other in sorted(written, key=written.__getitem__, reverse=True)[:_MOST_FILES]:
        if _family(other) == _family(path) or _first_line(other) == top:
            yield other


def _family(path: Path) -> str:
    """What is left of a name without the numbers, dates and words that rotation adds."""
    return _ROTATION_MARKS.sub("", re.sub(r"(?i)\.(?:csv|tsv|txt|log|dat)", "", path.name)).lower()


def _first_line(path: Path) -> bytes | None:
    with suppress(OSError), open_shared(path) as file:
        return file.readline(1000)
    return None
