"""Lets a live row reach the screen before refits go on. They all share Python's one GIL."""

import threading
import time

CLAIM, REST = 0.035, 0.15
"""Seconds for which a row has priority, and after which the next one may have it."""


class Priority:
    """One thread claims a moment, and the others sit it out at their next chance."""

    def __init__(self) -> None:
        self._until = -float("inf")
        self._thread = 0

    def claim(self) -> None:
        """Rows in quick succession do not all get one, so that other work is never starved."""
        now = time.monotonic()
        if now > self._until + REST:
            self._thread, self._until = threading.get_ident(), now + CLAIM

    def give_way(self) -> None:
        left = self._until - time.monotonic()
        if left > 0 and threading.get_ident() != self._thread:
            time.sleep(left)


PRIORITY = Priority()
