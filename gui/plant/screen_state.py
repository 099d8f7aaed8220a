"""What the live screen shows at one instant."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from tuyere.engine.core.estimates import LabReview, Status
from tuyere.engine.core.record import Labs
from tuyere.engine.evaluation.timeline import decimals, lab_interval
from tuyere.engine.project.config.connection import OpcUa, Replay
from tuyere.engine.project.config.limits import Spec, spec_of
from tuyere.engine.service import Advice, Alarm, AlarmState, AlarmType, ProjectSnapshot, Snapshot
from tuyere.gui.plant.time_text import age_text
from tuyere.gui.trend.trend_data import TrendData, status_with_sign

_HUNG_SECONDS = 5.0
"""A step takes well under a second, so after so long without one the figures count as stale."""
_LABS_IN_VIEW = 16  # enough to judge the estimate by
_LOST = "The service is lost. Go by the lab. This window reconnects and catches up by itself."


@dataclass(frozen=True, eq=False)
class LiveScreenState:
    """A quality's snapshot, and its `trend_data`, which stays the same object until it changes.

    `usual_period` is the length of time that a trend shows at first.
    """

    snapshot: Snapshot
    trend_data: TrendData
    usual_period: float

    @staticmethod
    def of(snapshot: Snapshot, before: "LiveScreenState | None") -> "LiveScreenState":
        if before and before.snapshot.labs is snapshot.labs:
            data, period = before.trend_data, before.usual_period
        else:
            data = _trend_data(snapshot, before)
            period = _LABS_IN_VIEW * lab_interval(data.labs)
        if data.estimates is not snapshot.trend.estimates or data.plant != snapshot.plant:
            data = replace(data, estimates=snapshot.trend.estimates, plant=snapshot.plant)
        if data.forecast is not snapshot.forecast:
            data = replace(data, forecast=snapshot.forecast)
        return LiveScreenState(snapshot, data, period)

    @property
    def name(self) -> str:
        return self.snapshot.name

    @cached_property
    def usable(self) -> bool:
        """Whether the estimate speaks of the product now. Otherwise it is greyed."""
        return self.snapshot.running and self.snapshot.status is not Status.BAD

    @property
    def status_text(self) -> str:
        snapshot = self.snapshot
        if snapshot.failure:
            return "✕ Sensor failed"
        if snapshot.stale:
            return f"✕ No data for {age_text(snapshot.age)}"
        if not len(snapshot.trend):
            return "No estimate"
        return status_with_sign(snapshot.status) if snapshot.running else "Plant stopped"

    @cached_property
    def spec(self) -> Spec:
        """The limits and target of the grade being made."""
        return spec_of(self.snapshot.setup.specs, self.snapshot.grade)

    @cached_property
    def judged_by_spec(self) -> bool:
        """Whether the newest row was set against `spec`: not so just after the limits change."""
        trend, now = self.snapshot.trend, np.array([self.spec.low, self.spec.high], dtype=float)
        return np.array_equal(np.append(trend.low[-1:], trend.high[-1:]), now, equal_nan=True)

    @property
    def has_limits(self) -> bool:
        return (self.spec.low, self.spec.high) != (None, None)

    @property
    def limits_text(self) -> str:
        """With the grade to which they belong."""
        low, high = self.spec.low, self.spec.high
        if low is None:
            words = "no limits set" if high is None else f"at most {high:g}"
        else:
            words = f"at least {low:g}" if high is None else f"limits {low:g} to {high:g}"
        return ": ".join(filter(None, [self.snapshot.grade, words]))

    @property
    def judged(self) -> bool:
        """Whether a usable estimate has been set against limits that still hold."""
        return self.usable and self.has_limits and self.judged_by_spec

    @cached_property
    def off_spec_text(self) -> str:
        """Words beside an estimate that is outside the limits, or likely enough to be."""
        if not self.usable:
            return ""
        estimate, high = float(self.snapshot.trend.estimates.estimate[-1]), self.spec.high
        if self.spec.breach(estimate):
            return "OFF SPEC\n" + ("↑ high" if high is not None and estimate > high else "↓ low")
        chance = self.snapshot.off_spec if self.judged else None
        likely = chance is not None and chance >= self.snapshot.setup.rules.probability
        return "MAY BE\nOFF SPEC" if likely else ""

    @property
    def lab_is_off(self) -> bool:
        """Whether the last lab result is off specification, whatever has been acknowledged."""
        return any(alarm.active for alarm in self.snapshot.alarms if alarm.kind is AlarmType.LAB)

    @property
    def applying_text(self) -> str:
        if (share := self.snapshot.applying) is None:
            return ""
        return f"Applying new settings: {share:.0%}. The old model runs meanwhile."

    @property
    def advice(self) -> str:
        """No sample is skipped on the strength of limits that no longer hold."""
        outdated = self.snapshot.advice == Advice.SKIP.value and not self.judged_by_spec
        return "" if outdated else self.snapshot.advice

    @property
    def sample_wanted(self) -> bool:
        return self.advice.startswith("Sample now")

    def amount(self, value: float) -> str:
        """A value of the target with its unit."""
        return f"{self.trend_data.figure(value)} {self.trend_data.plant.unit}".strip()

    def signed(self, change: float) -> str:
        """A change of the target."""
        return f"{change:+z.{self.trend_data.decimals}f}"


@dataclass(frozen=True, eq=False)
class ProjectScreenState:
    """Each quality's state by its name. `unheard` says why none of them is known now."""

    snapshot: ProjectSnapshot
    states: dict[str, LiveScreenState]
    unheard: str

    @staticmethod
    def of(
        snapshot: ProjectSnapshot, silence: float, lost: bool, before: "ProjectScreenState | None"
    ) -> "ProjectScreenState":
        """`silence` is the seconds since the snapshot was taken. Its service may be `lost`."""
        qualities, why = snapshot.qualities, ""
        if lost or silence > _HUNG_SECONDS:
            why = f"The sensor has not answered for {age_text(silence)}. Check its disk or share."
            why = _LOST if lost else why
            qualities = tuple(each.unheard(why, silence) for each in qualities)
        old = before.states if before else {}
        states = {each.name: LiveScreenState.of(each, old.get(each.name)) for each in qualities}
        return ProjectScreenState(snapshot, states, why)

    @property
    def has_sound(self) -> bool:
        return any(each.setup.rules.sound for each in self.snapshot.qualities)

    @property
    def source_text(self) -> str:
        """Where the data comes from and how old it is, or how far an Apply has come."""
        states = self.states.values()
        if applying := max(state.applying_text for state in states):
            return applying
        connection = self.snapshot.qualities[0].setup.connection
        source, age = connection.source, min(state.snapshot.age for state in states)
        name = connection.label if isinstance(source, OpcUa) else Path(source.path).name
        if isinstance(source, Replay):
            return f"Not the plant: a replay of {name}"
        return f"Newest row {age_text(age)} old · {connection.zone} · {name}"


def alarm_count(alarms: Iterable[Alarm]) -> str:
    """Such as `2 alarms`, or nothing. Shelved ones do not count."""
    count = sum(alarm.state not in (AlarmState.NORMAL, AlarmState.SHELVED) for alarm in alarms)
    return f"{count} alarm{'s' * (count > 1)}" if count else ""


def _trend_data(snapshot: Snapshot, before: LiveScreenState | None) -> TrendData:
    kept = [lab for lab in snapshot.labs if not lab.withdrawn]
    labs = Labs.of([(lab.drawn, lab.arrived, lab.value) for lab in kept])
    rejected = tuple(
        LabReview(lab.drawn, lab.value, lab.arrived, False, lab.reason)
        for lab in kept
        if lab.accepted is False
    )
    places = before.trend_data.decimals if before else decimals(labs)
    return TrendData(snapshot.plant, labs, places, rejected=rejected)


def tag_value(value: float) -> str:
    """A tag's value, to four figures and without an exponent."""
    if not np.isfinite(value):
        return "–"
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"
