"""Finds long dead times and cycles in the history."""

import numpy as np

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.record import Plant
from tuyere.engine.sensor.history import History
from tuyere.engine.sensor.tags.activity import quantiles, readable
from tuyere.engine.sensor.tags.delay_line import DeadTime
from tuyere.engine.sensor.tags.shutdown import tag_index
from tuyere.engine.sensor.tags.timing import Timing
from tuyere.engine.settings import Settings, TagRule


def find_timing(plant: Plant, settings: Settings, history: History) -> Timing:
    """The dead times that the engineer has set."""
    given = [_set_dead_time(rule, plant, history) for rule in settings.rules if rule.delay]
    return Timing(tuple(sorted(given, key=lambda each: each.tag)))


def _set_dead_time(rule: TagRule, plant: Plant, history: History) -> DeadTime:
    tag, length = tag_index(plant, rule.name), rule.delay or 0.0
    if not rule.paced_by:
        return DeadTime(tag, length)
    pacer = tag_index(plant, rule.paced_by)
    drawn_on = np.maximum(history.time.searchsorted(history.labs.drawn, "right") - 1, 0)
    usual = float(quantiles(readable(history.values[drawn_on, pacer, None]), 0.5)[0, 0])
    if not usual > 0:
        raise InputError(f"{rule.paced_by} cannot pace a delay: it is not usually above zero.")
    return DeadTime(tag, length, pacer, usual)
