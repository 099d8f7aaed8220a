"""For the advice log: which advice is new, whether it was followed, and what came of it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from tuyere.engine.core.record import Record
from tuyere.engine.core.spacing import usual_spacing
from tuyere.engine.sensor.gains.results import MoveAdvice, figure

Followed = Literal["followed", "partly", "not followed"]

SAME = 0.5
"""An advice repeats the last if each handle's new value is within this share of that move."""
FOLLOWED, IGNORED = 0.35, 0.25
"""A move was followed if made to within the first share of it, and not if below the second."""
PATIENCE = 5
"""Lab intervals after which an advice is closed without a result."""


@dataclass(frozen=True)
class AdviceOutcome:
    """What became of an advice. `result` is the first lab result drawn once it had settled."""

    followed: Followed
    result: float | None
    words: str


def is_new(advice: MoveAdvice, last: MoveAdvice | None) -> bool:
    """Whether it advises moves that the `last` logged advice did not."""
    if not advice.moves:
        return False
    if last is None or advice.moves.keys() != last.moves.keys():
        return True
    return any(
        abs(advice.start[tag] + advice.moves[tag] - last.start[tag] - move) > SAME * abs(move)
        for tag, move in last.moves.items()
    )


def follow_up(advice: MoveAdvice, recent: Record) -> AdviceOutcome | None:
    """The outcome of an advice with moves, or None while it is too early to tell.

    Operators have one lab interval to make the moves. The result waits for them to settle.
    """
    labs, now = recent.labs, recent.time[-1]
    interval = usual_spacing(labs.drawn, usual_spacing(recent.time, 1.0))
    if now < advice.time + interval:
        return None
    followed, made = _moves_made(advice, recent, interval)
    due = made + advice.settles
    after = labs.value[(labs.drawn >= due) & (labs.arrived <= now)]
    if not len(after):
        if now < due + recent.plant.delay + PATIENCE * interval:
            return None
        return AdviceOutcome(
            followed, None, f"{followed.capitalize()}. No lab result came in time."
        )
    expected, unmoved = (figure(each or 0.0, 4) for each in (advice.expected, advice.unmoved))
    words = (
        f"{followed.capitalize()}. The lab found {after[0]:g}; expected were {expected} with the "
        f"move and {unmoved} without."
    )
    return AdviceOutcome(followed, float(after[0]), words)


def _moves_made(advice: MoveAdvice, recent: Record, interval: float) -> tuple[Followed, float]:
    """How far the moves were made, and when."""
    names = [tag.name for tag in recent.plant.tags]
    rows = (recent.time > advice.time) & (recent.time <= advice.time + interval)
    if not rows.any() or not set(advice.moves) <= set(names):
        return "not followed", advice.time
    values = recent.values[rows][:, [names.index(tag) for tag in advice.moves]]
    start, moves = (
        np.array([own[t] for t in advice.moves]) for own in (advice.start, advice.moves)
    )
    shares = np.nan_to_num((values - start) / moves)
    # The median of the last rows, since a measured tag is noisy.
    reached = np.median(shares[-max(len(shares) // 4, 1) :], axis=0)
    if (reached < IGNORED).all():
        return "not followed", advice.time
    made = float(recent.time[rows][(shares >= IGNORED).any(axis=1).argmax()])
    return "followed" if (np.abs(reached - 1) <= FOLLOWED).all() else "partly", made
