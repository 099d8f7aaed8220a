"""What the live screen shows at one instant."""

from dataclasses import dataclass, replace

import numpy as np

from tuyere.engine.core.estimates import LabReview
from tuyere.engine.core.lab_results import LabStanding
from tuyere.engine.core.record import Labs
from tuyere.engine.evaluation.timeline import decimals
from tuyere.engine.plant.alarms.advice import Advice
from tuyere.engine.plant.snapshot import Snapshot
from tuyere.engine.project.config.limits import Spec, spec_of
from tuyere.gui.plant.typed import age
from tuyere.gui.trend.trend_data import TrendData

_HUNG = 5.0
"""The seconds without a step after which a snapshot is not believed."""


@dataclass(frozen=True, eq=False)
class LiveScreenState:
    """`labs` and `scene` stay the same objects until they change."""

    snapshot: Snapshot
    scene: TrendData

    @staticmethod
    def of(
        snapshot: Snapshot, silence: float, before: "LiveScreenState | None"
    ) -> "LiveScreenState":
        """`silence` is the seconds since the snapshot was taken."""
        if silence > _HUNG:
            why = f"The sensor has not answered for {age(silence)}. Check its disk or share."
            snapshot = replace(snapshot, stale=why, age=snapshot.age + silence, advice="")
        same_labs = before and before.snapshot.labs is snapshot.labs
        scene = before.scene if before and same_labs else _scene(snapshot, before)
        if scene.estimates is not snapshot.trend.estimates:
            scene = replace(scene, estimates=snapshot.trend.estimates)
        return LiveScreenState(snapshot, scene)

    @property
    def labs(self) -> tuple[LabStanding, ...]:
        return self.snapshot.labs

    @property
    def spec(self) -> Spec:
        """The limits and target of the grade being made."""
        return spec_of(self.snapshot.setup.specs, self.snapshot.grade)

    @property
    def judged_by_spec(self) -> bool:
        """Whether the newest row was set against `spec`: not so just after the limits change."""
        trend, now = self.snapshot.trend, np.array([self.spec.low, self.spec.high], dtype=float)
        return np.array_equal(np.append(trend.low[-1:], trend.high[-1:]), now, equal_nan=True)

    @property
    def advice(self) -> str:
        """No sample is skipped on the strength of limits that no longer hold."""
        outdated = self.snapshot.advice == Advice.SKIP.value and not self.judged_by_spec
        return "" if outdated else self.snapshot.advice

    def amount(self, value: float) -> str:
        """A value of the target with its unit."""
        return f"{self.scene.figure(value)} {self.scene.plant.unit}".strip()

    def signed(self, change: float) -> str:
        """A change of the target."""
        return f"{change:+z.{self.scene.decimals}f}"


def _scene(snapshot: Snapshot, before: LiveScreenState | None) -> TrendData:
    kept = [lab for lab in snapshot.labs if not lab.withdrawn]
    labs = Labs.of([(lab.drawn, lab.arrived, lab.value) for lab in kept])
    rejected = tuple(
        LabReview(lab.drawn, lab.value, lab.arrived, False, lab.reason)
        for lab in kept
        if lab.accepted is False
    )
    places = before.scene.decimals if before else decimals(labs)
    return TrendData(snapshot.plant, labs, places, rejected=rejected)
