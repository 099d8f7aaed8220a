"""The live headline: the estimate, unless data has stopped, and the chance of being off."""

from dataclasses import replace

import numpy as np

from tuyere.engine.plant.limits import Spec
from tuyere.gui.live.sight import Sight
from tuyere.gui.live.typed import age
from tuyere.gui.panels.headline import Headline
from tuyere.gui.scene import Scene
from tuyere.gui.widgets import STRETCH, ElidedLabel, column, label, tip


class LiveHeadline(Headline):
    """Always shows the present, whatever is selected on the trend."""

    def __init__(self) -> None:
        super().__init__()
        caption = ElidedLabel("Chance off spec", "caption")
        caption.setToolTip(tip("The chance that a sample drawn now would be outside the limits"))
        self.chance, self.limits = label("–", "lab"), ElidedLabel(role="muted")
        self.add_block(column(caption, self.chance, self.limits, STRETCH, spacing=0), 5)

    def show_sight(self, sight: Sight) -> None:
        snapshot = sight.snapshot
        self._blocks.setStretch(0, 11 + min(len(snapshot.plant.unit), 8) // 4)  # room for the unit
        self.show_scene(_newest(sight), now=snapshot.now)
        if snapshot.stale:
            self.set_stale(f"✕ No data for {age(snapshot.age)}", snapshot.stale, "bad")
        elif not len(snapshot.trend):
            self.set_stale("No estimate", snapshot.reason)
        elif not snapshot.running:
            self.set_stale("Plant stopped", "Learning and alarms are suspended until it runs.")
        chance = snapshot.off_spec if snapshot.running and _judged_by_spec(sight) else None
        self.chance.setText(_percent(chance))
        self.chance.setEnabled(chance is not None)
        self.limits.setText(": ".join(filter(None, [snapshot.grade, _limits(sight.spec)])))


def _newest(sight: Sight) -> Scene:
    """The newest row with the newest lab result, which may have been typed since."""
    row, lab = sight.snapshot.trend.estimates[-1:], sight.snapshot.last_lab
    if lab:
        row = replace(row, last_lab=np.array([lab.value]), last_drawn=np.array([lab.drawn]))
    return replace(sight.scene, estimates=row)


def _judged_by_spec(sight: Sight) -> bool:
    """Not so between a change of the limits and the next row."""
    trend, spec = sight.snapshot.trend, sight.spec
    then = np.concatenate([trend.low[-1:], trend.high[-1:]])
    return np.array_equal(then, np.array([spec.low, spec.high], dtype=float), equal_nan=True)


def _percent(chance: float | None) -> str:
    if chance is None:
        return "–"
    return "<1%" if chance < 0.01 else ">99%" if chance > 0.99 else f"{chance:.0%}"


def _limits(spec: Spec) -> str:
    if spec.low is None:
        return "no limits set" if spec.high is None else f"at most {spec.high:g}"
    return (
        f"at least {spec.low:g}" if spec.high is None else f"limits {spec.low:g} to {spec.high:g}"
    )
