"""What the user may say about a file. Whatever is left unsaid is guessed."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class ReadOptions:
    """The DATA options of the command line, and the editable guess in the window."""

    target: str | None = None
    time: str | None = None
    ignore: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()
    lab_file: str | None = None
    lab_delay: str | None = None
    lab_stamp: Literal["drawn", "reported"] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    zone: str | None = None
