"""Lengths of time as people type them."""

from tuyere.engine.core.clock import Clock
from tuyere.engine.core.numbers import parse_duration


def parse_span(text: str, clock: Clock) -> float:
    return parse_duration(text, clock.stamped)
