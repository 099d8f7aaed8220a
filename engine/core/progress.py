"""How a long job reports its progress and is cancelled."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Called often with the share done and what is being done. It cancels by raising `Cancelled`."""


class Cancelled(Exception):
    """Raised by a `Progress` callback to stop the job that called it."""


def silent(done: float, doing: str) -> None:
    """The `Progress` that shows nothing and never cancels."""
