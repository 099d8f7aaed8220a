"""The window's way to a live project: typed messages, and the plant's values that it shows."""

from tuyere.engine.plant.alarms.advice import Advice
from tuyere.engine.plant.snapshot import Snapshot
from tuyere.engine.project.config.alarms import Alarm, AlarmEvent, AlarmRules, AlarmState, AlarmType

__all__ = ["Advice", "Alarm", "AlarmEvent", "AlarmRules", "AlarmState", "AlarmType", "Snapshot"]
