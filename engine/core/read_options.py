"""What the user may say about a file. Whatever is left unsaid is guessed."""

import unicodedata
from dataclasses import dataclass, replace
from typing import Any, Literal


def fold(name: str) -> str:
    """A name without its case and padding, by which options match a file's columns."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


@dataclass(frozen=True)
class ReadOptions:
    """The DATA options of the command line, and the editable guess in the window.

    `inputs`, if given, are the only tags used. `live` and `delayed` overrule the guess of which
    columns are other lab results. `lab_held` says whether the target's column is held at its last
    value between results, and `lab_interpolated` whether straight lines join them. `zone` names
    the time zone of stamps that carry no offset. `missing` lists codes, such as -9999, that stand
    for no value, and `keep` true values that look like such codes. `header_line` is the line with
    the data file's column names, from 1, or 0 for no header.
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
    keep: tuple[str, ...] = ()
    header_line: int | None = None
    lab_interpolated: bool | None = None

    def with_role(self, name: str, role: str) -> "ReadOptions":
        """With one column as `time`, `target`, `input`, `delayed` or `ignored` alone.

        A target that gives way to another becomes `delayed`, since it is still a lab result.
        """
        if role == "target" and self.target is not None and fold(self.target) != fold(name):
            former = self.with_role(self.target, "delayed")
            return replace(former, lab_held=None, lab_interpolated=None).with_role(name, role)
        said: dict[str, Any] = {}
        for field, own in (("live", "input"), ("delayed", "delayed"), ("ignore", "ignored")):
            others = tuple(other for other in getattr(self, field) if fold(other) != fold(name))
            said[field] = (*others, name) if role == own else others
        for field in ("time", "target"):
            chosen = getattr(self, field)
            same = chosen is not None and fold(chosen) == fold(name)
            said[field] = name if role == field else None if same else chosen
        return replace(self, **said)

    def without_columns(self) -> "ReadOptions":
        """Without what was said of single columns, which another sheet will not have."""
        unnamed = replace(self, ignore=(), inputs=(), live=(), delayed=())
        return replace(unnamed, target=None, time=None, grade=None, header_line=None)
