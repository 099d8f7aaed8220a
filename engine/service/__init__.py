"""The window's way to a live project: typed messages, and the plant's values that it shows."""

from tuyere.engine.plant.alarms.advice import Advice
from tuyere.engine.plant.alarms.conditions import AlarmRules
from tuyere.engine.plant.alarms.states import Alarm, AlarmEvent, AlarmState, AlarmType
from tuyere.engine.plant.snapshot import Snapshot

__all__ = ["Advice", "Alarm", "AlarmEvent", "AlarmRules", "AlarmState", "AlarmType", "Snapshot"]
