"""The one interface behind which every output stands."""

from collections.abc import Callable
from typing import Protocol

from tuyere.engine.core.estimates import Estimates

StoredRows = Callable[[float], Estimates]
"""Gives the live rows after a time, as they were shown."""


class Output(Protocol):
    """Used from one thread, never the window's."""

    def publish(
        self, estimates: Estimates | None, stale: str = "", results: Estimates | None = None
    ) -> str:
        """Send the new rows, if any, and beat the heart: call it after every poll.

        `stale` says why the last estimate no longer holds, and makes its status Bad. `results`
        has a row for each lab result that is new but not in `estimates`, or was withdrawn (NaN).
        The answer says what is wrong with the output itself, or is empty.
        """

    def close(self) -> None:
        """Tell readers that the sensor has stopped, and let go."""
