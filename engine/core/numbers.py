"""Numbers and lengths of time as people type them, and the numbers that stand for no value.

Importing this module loads no numerical library. A file's cells are read in `data/tables/cells.py`.
"""

import math
import re

from tuyere.engine.core.errors import InputError

TWO_WAYS = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")
"""A number whose point or comma may mark either decimals or thousands."""

_NINES = [float(f"{'9' * n}.{'9' * decimals}") for n in range(2, 11) for decimals in range(5)]
_INTEGER_ENDS = [32767, 32768, 65535, 2**23 - 1, 2**24 - 1, 2**31 - 1, 2**31, 2**32 - 1]
_SCALED_ENDS = [327.67, 327.68, 655.35, 3276.7, 3276.8, 6553.5]
_SIZES = [*_NINES, *_INTEGER_ENDS, *_SCALED_ENDS, 999.25, 6999, 7777, 7999, 8888]
NO_VALUE_CODES = frozenset([-size for size in _SIZES] + [size for size in _SIZES if size > 100])
"""What plant systems write where they have no value. Not 99.9, which is an everyday percentage."""
OVERFLOWS = (1e20, 1e20), (1e29, 3.5e38), (9e98, 1e100), (1e307, math.inf)
"""The sizes, from and to, that they write for an overflow."""

_SECONDS = {
    **dict.fromkeys(("s", "sec", "second"), 1),
    **dict.fromkeys(("m", "min", "minute"), 60),
    **dict.fromkeys(("h", "hr", "hour"), 3600),
    **dict.fromkeys(("d", "day"), 86400),
}
_AMOUNT = r"(\d{1,9}(?:\.\d*)?|\.\d+)\s*"
_PART = rf"{_AMOUNT}({'|'.join(_SECONDS)})s?(?![a-z])\s*"


def looks_like_code(value: float) -> bool:
    """Whether a number is written like a code for no value, such as -9999 or 3.4e38."""
    return value in NO_VALUE_CODES or any(least <= abs(value) <= most for least, most in OVERFLOWS)


def parse_number(text: str, what: str = "") -> float:
    """A typed number, with a decimal point or comma. `what` names the field in the refusal."""
    plain = text.replace("\N{MINUS SIGN}", "-").strip().removesuffix("%").strip()
    if "," in plain and TWO_WAYS.fullmatch(plain):
        whole, fraction = plain.replace(",", ""), plain.replace(",", ".")
        raise InputError(f"{plain} can be read in two ways. Write {whole} or {fraction}.")
    try:
        value = float(plain.replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        fault = f"{what} must be a number," if what else f"{text.strip()!r} is not a number"
        raise InputError(f"{fault} such as 100, -5 or 0.45.")
    return value


def optional_number(text: str, what: str = "") -> float | None:
    """As `parse_number`, but None for an empty field."""
    return parse_number(text, what) if text.strip() else None


def written(value: float | None) -> str:
    """A number as text that reads back as it was, or nothing for None."""
    return "" if value is None else f"{value:.12g}"


def parse_duration(text: str, stamped: bool = True, what: str = "The delay") -> float:
    """`48min`, `2h` or `1h 30min` in seconds, or a number of rows where rows are not `stamped`."""
    typed = text.strip().lower().replace(",", ".")
    rows = re.fullmatch(f"{_AMOUNT}(?:rows?)?", typed)
    if re.fullmatch(f"(?:{_PART})+", typed) and not typed.endswith("ms"):
        length = sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(_PART, typed))
        if stamped or length == 0:
            return length
        problem = "is a time, but the record has no clock. Give a number of rows, such as 3."
    elif rows and (not stamped or float(rows[1]) == 0):
        return float(rows[1])
    elif rows:
        problem = "needs a unit, since the record has a clock. Write it like 48min, 2h or 1d."
    else:
        problem = f"is not understood. Write it like {'48min, 2h or 1d' if stamped else 3}."
    raise InputError(f"{what} '{text}' {problem}")
