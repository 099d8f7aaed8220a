"""Progress on standard error."""

import sys
import time


class Meter:
    """A `Progress`: one line rewritten in place on a terminal, a line now and then in a log."""

    def __init__(self) -> None:
        self._terminal = sys.stderr.isatty()
        self._every = 0.2 if self._terminal else 10.0
        self._next = time.monotonic() + self._every
        self._width = 0

    def __call__(self, done: float, doing: str) -> None:
        if time.monotonic() < self._next:
            return
        self._next = time.monotonic() + self._every
        text = f"{doing}: {done:.0%}"
        print(text.ljust(self._width), end="\r" if self._terminal else "\n", file=sys.stderr)
        self._width = len(text) * self._terminal

    def close(self) -> None:
        """Clear the line."""
        if self._width:
            print(" " * self._width, end="\r", file=sys.stderr)
