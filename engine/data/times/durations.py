"""Lengths of time as people type them."""

import re

from tuyere.engine.core.clock import Clock
from tuyere.engine.data.errors import UnreadableFileError

_SECONDS = {
    **dict.fromkeys(("s", "sec", "second"), 1),
    **dict.fromkeys(("m", "min", "minute"), 60),
    **dict.fromkeys(("h", "hr", "hour"), 3600),
    **dict.fromkeys(("d", "day"), 86400),
}
_AMOUNT = r"(\d{1,9}(?:\.\d*)?|\.\d+)\s*"
_PART = rf"{_AMOUNT}({'|'.join(_SECONDS)})s?(?![a-z])\s*"


def parse_span(text: str, clock: Clock) -> float:
    """`48min`, `2h` or `1h 30min` in seconds, or a number of rows where there is no clock."""
    typed = text.strip().lower().replace(",", ".")
    timed = re.fullmatch(f"(?:{_PART})+", typed)
    rows = re.fullmatch(f"{_AMOUNT}(?:rows?)?", typed)
    if timed and not typed.endswith("ms"):
        length = sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(_PART, typed))
        if clock.stamped or length == 0:
            return length
        problem = "is a time, but the record has no clock. Give a number of rows, such as 3."
    elif rows and (not clock.stamped or float(rows[1]) == 0):
        return float(rows[1])
    elif rows:
        problem = "needs a unit, since the record has a clock. Write it like 48min, 2h or 1d."
    else:
        problem = f"is not understood. Write it like {'48min, 2h or 1d' if clock.stamped else 3}."
    raise UnreadableFileError(f"The delay '{text}' {problem}", "lab_delay")
