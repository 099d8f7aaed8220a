"""The quality's bounds and the plant-running condition, as an engineer types and reads them."""

import math
import re

from tuyere.engine.core.errors import InputError
from tuyere.engine.settings import Running

Bounds = tuple[float | None, float | None]

_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def parse_bounds(text: str) -> Bounds:
    """From `LOW:HIGH`, where either side may be empty."""
    if text.count(":") != 1:
        raise InputError(f"{text!r} is not LOW:HIGH. Write 0:100, or 0: or :100 for one bound.")
    return bounds_from(*text.split(":"))


def bounds_from(lowest: str, highest: str) -> Bounds:
    """From two numbers as typed. An empty one is no bound."""
    low, high = (_number(text) if text.strip() else None for text in (lowest, highest))
    if low is not None and high is not None and low >= high:
        raise InputError(f"The lower bound, {written(low)}, must be below the upper one.")
    return low, high


def parse_running(text: str) -> Running:
    """From `TAG>VALUE`."""
    tag, _, value = text.rpartition(">")
    if not tag.strip() or value.startswith("="):
        raise InputError(f'{text!r} is not TAG>VALUE. Write it in quotes, such as "Feed flow>20".')
    return Running(tag.strip(), _number(value))


def written(value: float | None) -> str:
    """A number to be read back as it was, or nothing."""
    return "" if value is None else f"{value:.12g}"


def bounds_words(bounds: Bounds) -> str:
    """Such as `0 to 100`, or nothing where there is no bound."""
    low, high = map(written, bounds)
    if low and high:
        return f"{low} to {high}"
    return f"at least {low}" if low else f"at most {high}" if high else ""


def running_words(running: Running) -> str:
    return f"{running.tag} is above {written(running.threshold)}"


def _number(text: str) -> float:
    """With a decimal point or comma, and perhaps a typeset minus or a percent sign."""
    plain = text.replace("\N{MINUS SIGN}", "-").strip().removesuffix("%").strip()
    if _THOUSANDS.fullmatch(plain):
        whole, fraction = plain.replace(",", ""), plain.replace(",", ".")
        raise InputError(f"{plain} can be read in two ways. Write {whole} or {fraction}.")
    try:
        value = float(plain.replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{text.strip()!r} is not a number such as 100, -5 or 0.45.")
    return value
