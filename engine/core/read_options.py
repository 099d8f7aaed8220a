"""What the user may say about a file. Whatever is left unsaid is guessed."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

_Pairs = tuple[tuple[str, str], ...]
LAB_FORMS = "held", "interpolated", "plain"
"""How a quality's column may be filled between results. In a `plain` one each value is a result."""


def fold(name: str) -> str:
    """A name without its case and padding, by which options match a file's columns."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


@dataclass(frozen=True)
class TagDetails:
    """A tag's readable name, its unit, and the range outside which its values are faults."""

    name: str
    description: str = ""
    unit: str = ""
    valid: tuple[float | None, float | None] = (None, None)


@dataclass(frozen=True)
class ReadOptions:
    """The DATA options of the command line, and the editable guess in the window.

    `inputs`, if given, are the only tags used. `live` and `delayed` overrule the guess of which
    columns are other lab results. `lab_held` says whether the target's column is held at its last
    value between results, and `lab_interpolated` whether straight lines join them. `zone` names
    the time zone of stamps that carry no offset. `missing` lists codes, such as -9999, that stand
    for no value, and `keep` true values that look like such codes. `header_line` is the line with
    the data file's column names, from 1, or 0 for no header.

    `more_targets` are further qualities. For a quality named in them, `lab_delays` overrules
    `lab_delay`, and `lab_forms` (see `LAB_FORMS`) overrules `lab_held` and `lab_interpolated`.

    `calc` holds the calculated tags, each written like `Ratio = [A] / [B]`.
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
    more_targets: tuple[str, ...] = ()
    lab_delays: tuple[tuple[str, str], ...] = ()
    lab_forms: tuple[tuple[str, str], ...] = ()
    calc: tuple[str, ...] = ()
    tag_details: tuple[TagDetails, ...] = ()

    @property
    def targets(self) -> tuple[str, ...]:
        """The named qualities in order. With none, one is guessed."""
        return (self.target, *self.more_targets) if self.target else self.more_targets

    def with_targets(self, names: Sequence[str]) -> "ReadOptions":
        """With exactly these qualities. One that is dropped is still a lab result: `delayed`."""
        options, kept = self, set(map(fold, names))
        for name in self.targets:
            options = options if fold(name) in kept else options.with_role(name, "delayed")
        for name in names:
            options = options._listed_as(name, "target")
        return replace(options, target=next(iter(names), None), more_targets=tuple(names[1:]))

    def with_lab_delay(self, name: str, delay: str | None) -> "ReadOptions":
        """With one quality's own lab delay, or without it."""
        return replace(self, lab_delays=_with(self.lab_delays, name, delay))

    def with_lab_form(self, name: str, form: str | None) -> "ReadOptions":
        """With how one quality's column is filled, or without a word on it."""
        return replace(self, lab_forms=_with(self.lab_forms, name, form))

    def with_role(self, name: str, role: str) -> "ReadOptions":
        """With one column as `time`, `target`, `input`, `delayed` or `ignored` alone.

        A new target takes the place of the first, which is still a lab result: `delayed`.
        """
        others = [own for own in self.targets if fold(own) != fold(name)]
        if role == "target":
            if not self.targets or len(others) < len(self.targets):
                return self.with_targets(self.targets or [name])
            unsaid = replace(self, lab_held=None, lab_interpolated=None)
            return unsaid.with_targets([name, *others[1:]])
        options = self._listed_as(name, role).with_lab_delay(name, None).with_lab_form(name, None)
        return replace(options, target=next(iter(others), None), more_targets=tuple(others[1:]))

    def without_columns(self) -> "ReadOptions":
        """Without what was said of single columns, which another sheet will not have."""
        lists = "ignore", "inputs", "live", "delayed", "more_targets", "lab_delays", "lab_forms"
        emptied: dict[str, Any] = dict.fromkeys((*lists, "calc", "tag_details"), ())
        return replace(self, target=None, time=None, grade=None, header_line=None, **emptied)

    def _listed_as(self, name: str, role: str) -> "ReadOptions":
        said: dict[str, Any] = {}
        for field, own in (("live", "input"), ("delayed", "delayed"), ("ignore", "ignored")):
            others = tuple(other for other in getattr(self, field) if fold(other) != fold(name))
            said[field] = (*others, name) if role == own else others
        time = None if fold(self.time or "") == fold(name) else self.time
        return replace(self, time=name if role == "time" else time, **said)


def _with(pairs: _Pairs, name: str, value: str | None) -> _Pairs:
    others = tuple(pair for pair in pairs if fold(pair[0]) != fold(name))
    return (*others, (name, value)) if value else others
