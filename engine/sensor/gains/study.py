"""Advice for the last row of a record, learned from the whole of it."""

from collections.abc import Sequence
from contextlib import closing

from tuyere.engine.core.estimates import Estimates
from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.core.record import Record
from tuyere.engine.sensor.gains.advice import Limits, advise_moves
from tuyere.engine.sensor.gains.estimate import estimate_gains
from tuyere.engine.sensor.gains.handles import Handle, check_handles
from tuyere.engine.sensor.gains.results import MoveAdvice
from tuyere.engine.sensor.sensor import start
from tuyere.engine.settings import Settings

_DEFAULT = Settings()


def advise(
    record: Record,
    handles: Sequence[Handle | str],
    goal: float | None = None,
    limits: Limits = (None, None),
    settings: Settings = _DEFAULT,
    progress: Progress = silent,
) -> MoveAdvice:
    """The least move that aims at the `goal`, or else keeps the quality within the `limits`.

    A handle given by its name alone may go anywhere in the range seen.
    """
    named = [Handle(each) if isinstance(each, str) else each for each in handles]
    check_handles(named, record.plant)
    sensor, parts = start(record, settings, progress, resume=True)
    with closing(sensor):
        now = Estimates.join(list(parts))
    model = estimate_gains(record, settings, progress)
    return advise_moves(model, record, now, named, goal, limits)
