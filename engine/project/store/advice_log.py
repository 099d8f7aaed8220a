"""An entry of the advice log: the moves that were advised, and what became of them."""

from dataclasses import dataclass, fields

from tuyere.engine.sensor.gains.followup import AdviceOutcome
from tuyere.engine.sensor.gains.results import MoveAdvice


@dataclass(frozen=True)
class LoggedAdvice:
    """The fields up to `settles` are those of a `MoveAdvice`. `version` is the model's.

    There is no `outcome` while it is too early to tell.
    """

    time: float
    reason: str
    moves: dict[str, float]
    start: dict[str, float]
    expected: float | None
    lower: float | None
    upper: float | None
    unmoved: float | None
    settles: float
    version: int
    outcome: AdviceOutcome | None = None

    @staticmethod
    def of(advice: MoveAdvice, version: int) -> "LoggedAdvice":
        return LoggedAdvice(**{name: getattr(advice, name) for name in _SHARED}, version=version)

    @property
    def advice(self) -> MoveAdvice:
        return MoveAdvice(**{name: getattr(self, name) for name in _SHARED})


_SHARED = [f.name for f in fields(LoggedAdvice) if f.name not in ("version", "outcome")]
