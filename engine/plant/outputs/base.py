"""The one interface behind which every output stands."""

from typing import Protocol

from tuyere.engine.sensor.estimates import Estimates


class Output(Protocol):
    """Used from one thread, never the window's."""

    def publish(self, estimates: Estimates | None, stale: str = "") -> str:
        """Send the new rows, if any, and beat the heart: call it after every poll.

        `stale` says why the last estimate no longer holds, and makes its status Bad.
        The answer says what is wrong with the output itself, or is empty.
        """

    def close(self) -> None:
        """Tell readers that the sensor has stopped, and let go."""
