"""An operator's note for the next shift."""

from dataclasses import dataclass

LONGEST_NOTE = 2000  # characters


@dataclass(frozen=True)
class Note:
    """It is pinned to `time` on the record's clock, and was written at the real time `at`.

    `quality` names the trend on which it was pinned, or is empty.
    """

    time: float
    text: str
    author: str
    at: float
    quality: str = ""
