"""The quality's bounds and the plant-running condition, as an engineer types and reads them."""

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.numbers import optional_number, parse_number, written
from tuyere.engine.settings import Running

Bounds = tuple[float | None, float | None]


def parse_bounds(text: str) -> Bounds:
    """From `LOW:HIGH`, where either side may be empty."""
    if text.count(":") != 1:
        raise InputError(f"{text!r} is not LOW:HIGH. Write 0:100, or 0: or :100 for one bound.")
    return bounds_from(*text.split(":"))


def bounds_from(lowest: str, highest: str) -> Bounds:
    """From two numbers as typed. An empty one is no bound."""
    low, high = optional_number(lowest), optional_number(highest)
    if low is not None and high is not None and low >= high:
        raise InputError(f"The lower bound, {written(low)}, must be below the upper one.")
    return low, high


def parse_running(text: str) -> Running:
    """From `TAG>VALUE`."""
    tag, _, value = text.rpartition(">")
    if not tag.strip() or value.startswith("="):
        raise InputError(f'{text!r} is not TAG>VALUE. Write it in quotes, such as "Feed flow>20".')
    return Running(tag.strip(), parse_number(value))


def bounds_words(bounds: Bounds) -> str:
    """Such as `0 to 100`, or nothing where there is no bound."""
    low, high = map(written, bounds)
    if low and high:
        return f"{low} to {high}"
    return f"at least {low}" if low else f"at most {high}" if high else ""


def running_words(running: Running) -> str:
    """Such as `Feed flow is above 20`."""
    return f"{running.tag} is above {written(running.threshold)}"
