"""The window's way to a live project: typed messages, and the plant's values that it shows."""

from tuyere.engine.plant.alarms.advice import Advice
from tuyere.engine.plant.candidate import Candidate, CandidateComparison
from tuyere.engine.plant.snapshot import ProjectSnapshot, Snapshot
from tuyere.engine.project.config.alarms import Alarm, AlarmEvent, AlarmRules, AlarmState, AlarmType

__all__ = [
    "Advice",
    "Alarm",
    "AlarmEvent",
    "AlarmRules",
    "AlarmState",
    "AlarmType",
    "Candidate",
    "CandidateComparison",
    "ProjectSnapshot",
    "Snapshot",
]
