"""A lab result, the events that can befall it, and its standing after them."""

from dataclasses import dataclass, field, replace
from typing import Literal

from msgspec import Struct

Origin = Literal["history", "source", "lab file", "form"]


@dataclass(frozen=True)
class LabResult:
    """`id` is given on first sight, from 1 up, and survives corrections.

    `qualifier` is `<` or `>` for a result given as a limit. `sample` is the lab's sample number.
    """

    id: int
    drawn: float
    arrived: float
    value: float
    origin: Origin
    qualifier: str = ""
    sample: str = ""


@dataclass(frozen=True)
class LabStanding(LabResult):
    """A result as last corrected, and whether it is used.

    `accepted` is None until the sensor or the operator has judged it, and `overruled` says that the
    operator has. `estimate` is what was shown at the draw. `vanished` marks a withdrawal by the lab
    file. `given` is the result as each origin last gave it, so that reading a file again undoes no
    correction, and `in_lab_file` says that it was there when that file was last read.
    """

    accepted: bool | None = None
    reason: str = ""
    overruled: bool = False
    estimate: float | None = None
    withdrawn: bool = False
    vanished: bool = False
    corrected_from: float | None = None
    given: dict[Origin, LabResult] = field(default_factory=dict)
    in_lab_file: bool = False


class _Event(Struct, frozen=True, tag=True, omit_defaults=True):
    """It holds for rows from the record's time `at` on.

    `at` is None where the sensor need not be told: it has the fact from its history or settings.
    """

    id: int
    at: float | None


class Reported(_Event, frozen=True):
    """A new result."""

    result: LabResult


class Corrected(_Event, frozen=True):
    """Another value or draw time takes the place of the result's own."""

    result: LabResult


class Withdrawn(_Event, frozen=True):
    """No longer used: by the operator's wish, or because it has `vanished` from the lab file."""

    vanished: bool = False


class Reinstated(_Event, frozen=True):
    """The operator takes a withdrawal back."""


class Overruled(_Event, frozen=True):
    """The operator accepts or rejects the result, whatever the sensor makes of it."""

    accept: bool


class Screened(_Event, frozen=True):
    """The sensor accepts or rejects the result."""

    accepted: bool
    reason: str = ""
    estimate: float | None = None


class Listed(_Event, frozen=True):
    """A source gives a result that is already known. With None, the lab file no longer has it."""

    result: LabResult | None


LabEvent = Reported | Corrected | Withdrawn | Reinstated | Overruled | Screened | Listed


def standing_after(before: LabStanding | None, event: LabEvent) -> LabStanding:
    """A result's standing after one more event. The first event is always `Reported`."""
    if isinstance(event, Reported):
        return _given(LabStanding(**vars(event.result)), event.result)
    assert before is not None
    match event:
        case Corrected(result=result):
            was = before.value if before.value != result.value else before.corrected_from
            kept = {name: getattr(before, name) for name in ("given", "in_lab_file", "sample")}
            return _given(LabStanding(**vars(result) | kept, corrected_from=was), result)
        case Withdrawn(vanished=vanished):
            return replace(before, withdrawn=True, vanished=vanished)
        case Reinstated():
            return _overruled(replace(before, withdrawn=False, vanished=False), True)
        case Overruled(accept=accept):
            return _overruled(before, accept)
        case Screened() if before.overruled and before.accepted != event.accepted:
            return replace(before, estimate=event.estimate)
        case Screened(accepted=accepted, reason=reason, estimate=estimate):
            return replace(before, accepted=accepted, reason=reason, estimate=estimate)
        case Listed(result=listed):
            return _given(before, listed) if listed else replace(before, in_lab_file=False)


def _given(lab: LabStanding, result: LabResult) -> LabStanding:
    return replace(
        lab,
        given=lab.given | {result.origin: result},
        sample=result.sample or lab.sample,
        in_lab_file=lab.in_lab_file or result.origin == "lab file",
    )


def _overruled(lab: LabStanding, accept: bool) -> LabStanding:
    reason = lab.reason if accept == lab.accepted else ""
    return replace(lab, accepted=accept, reason=reason, overruled=True)
