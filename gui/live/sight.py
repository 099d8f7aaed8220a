"""What the live screen shows at one instant."""

from dataclasses import dataclass, replace

from tuyere.engine.data.record import Labs
from tuyere.engine.evaluation.timeline import decimals
from tuyere.engine.plant.labs import LabEntry
from tuyere.engine.plant.limits import Spec
from tuyere.engine.plant.snapshot import Snapshot
from tuyere.engine.sensor.estimates import LabReview
from tuyere.gui.live.typed import age
from tuyere.gui.scene import Scene

_HUNG = 5.0
"""The seconds without a step after which a snapshot is not believed."""


@dataclass(frozen=True, eq=False)
class Sight:
    """`labs` stand as the operator last ruled, which the sensor takes up only with its next row.

    `labs` and `scene` stay the same objects until they change.
    """

    snapshot: Snapshot
    labs: tuple[LabEntry, ...]
    scene: Scene

    @staticmethod
    def of(snapshot: Snapshot, silence: float, before: "Sight | None") -> "Sight":
        """`silence` is the seconds since the snapshot was taken."""
        if silence > _HUNG:
            why = f"The sensor has not answered for {age(silence)}. Check its disk or share."
            snapshot = replace(snapshot, stale=why, age=snapshot.age + silence, advice="")
        if before and before.snapshot.labs is snapshot.labs:
            labs, scene = before.labs, before.scene
        else:
            labs = _as_ruled(snapshot)
            scene = _scene(snapshot, labs, before)
        if scene.estimates is not snapshot.trend.estimates:
            scene = replace(scene, estimates=snapshot.trend.estimates)
        return Sight(snapshot, labs, scene)

    @property
    def spec(self) -> Spec:
        """The limits and target of the grade being made."""
        by_grade = {spec.grade: spec for spec in self.snapshot.setup.specs}
        return by_grade.get(self.snapshot.grade) or by_grade.get(None) or Spec()

    def amount(self, value: float) -> str:
        """A value of the target with its unit."""
        return f"{self.scene.figure(value)} {self.scene.plant.unit}".strip()

    def signed(self, change: float) -> str:
        """A change of the target."""
        return f"{change:+z.{self.scene.decimals}f}"


def _as_ruled(snapshot: Snapshot) -> tuple[LabEntry, ...]:
    ruled = {(v.drawn, v.value): v.accept for v in snapshot.setup.settings.verdicts}
    return tuple(
        lab
        if (accept := ruled.get((lab.drawn, lab.value), lab.accepted)) == lab.accepted
        else replace(lab, accepted=accept, reason="")
        for lab in snapshot.labs
    )


def _scene(snapshot: Snapshot, entries: tuple[LabEntry, ...], before: Sight | None) -> Scene:
    kept = [lab for lab in entries if not lab.withdrawn]
    labs = Labs.of([(lab.drawn, lab.arrived, lab.value) for lab in kept])
    rejected = tuple(
        LabReview(lab.drawn, lab.value, lab.arrived, False, lab.reason)
        for lab in kept
        if lab.accepted is False
    )
    places = before.scene.decimals if before else decimals(labs)
    return Scene(snapshot.plant, labs, places, rejected=rejected)
