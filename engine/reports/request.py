"""Which report is wanted. Importing this loads no numerical library."""

from collections.abc import Sequence
from dataclasses import dataclass

from tuyere.engine.core.errors import InputError

KINDS = {"sign-off": "Sign-off", "monthly": "Monthly check", "shift": "Shift handover"}


@dataclass(frozen=True)
class ReportRequest:
    """One of `KINDS`, for one `quality`, from `start` to `end` as typed on the plant's clock.

    What is left empty takes its default: the sign-off for a study and the monthly check for a live
    project, over the kind's usual period, for all qualities.
    """

    kind: str = ""
    start: str = ""
    end: str = ""
    quality: str = ""

    def __post_init__(self) -> None:
        if self.kind and self.kind not in KINDS:
            raise InputError(f"There is no report {self.kind!r}. Choose from {', '.join(KINDS)}.")

    def qualities(self, names: Sequence[str]) -> Sequence[str]:
        """Those of a project's qualities that are wanted."""
        from tuyere.engine.data.names import find

        return [find(self.quality, names, "quality", "quality")] if self.quality else names


@dataclass(frozen=True)
class Report:
    """A finished report: the whole page, and its verdicts or news in a line for each quality.

    It is `usable` if every quality is judged good enough to use, or to use with care.
    """

    html: str
    summary: str
    usable: bool = False
