"""What the user may say about a file. Whatever is left unsaid is guessed."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class ReadOptions:
    """The DATA options of the command line, and the editable guess in the window.

    `inputs`, if given, are the only tags used. `live` and `delayed` overrule the guess of which
    columns are other lab results. `lab_held` says whether the target's column is held at its last
    value between results. `zone` names the time zone of stamps that carry no offset. `missing`
    lists codes, such as -9999, that stand for no value.
    """

    target: str | None = None
    time: str | None = None
    ignore: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()
    lab_file: str | None = None
    lab_delay: str | None = None
    lab_stamp: Literal["drawn", "reported"] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    zone: str | None = None
    sheet: str | None = None
    lab_sheet: str | None = None
    encoding: str | None = None
    decimal: Literal["point", "comma"] | None = None
    missing: tuple[str, ...] = ()
    live: tuple[str, ...] = ()
    delayed: tuple[str, ...] = ()
    lab_held: bool | None = None
    grade: str | None = None
