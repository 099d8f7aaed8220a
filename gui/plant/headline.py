"""The live headline: the estimate, unless data has stopped, and how it stands to the limits."""

from PySide6.QtCore import Qt

from tuyere.engine.core.estimates import Status
from tuyere.engine.project.config.alarms import AlarmType
from tuyere.engine.project.config.limits import Spec
from tuyere.gui.common.widgets import STRETCH, ElidedLabel, column, label, set_role, tip
from tuyere.gui.plant.screen_state import LiveScreenState
from tuyere.gui.plant.time_text import age_text
from tuyere.gui.trend.headline import Headline

_ABOUT_CHANCE = (
    "The chance that a sample drawn now would be outside the limits. It is given only while the "
    "status is Good, and never against a lab result that is off specification."
)


class LiveHeadline(Headline):
    """The headline of the present, whatever is selected on the trend."""

    def __init__(self) -> None:
        super().__init__()
        caption = ElidedLabel("Chance off spec", "caption")
        caption.setToolTip(tip(_ABOUT_CHANCE))
        self.chance, self.limits = label("–", "lab"), ElidedLabel(role="muted")
        self.add_block(column(caption, self.chance, self.limits, STRETCH, spacing=0), 5)
        self.flag = label(role="call")
        self.flag.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.figure_row.addWidget(self.flag, alignment=Qt.AlignmentFlag.AlignVCenter)

    def show_state(self, state: LiveScreenState) -> None:
        snapshot = state.snapshot
        self._blocks.setStretch(0, 11 + min(len(snapshot.plant.unit), 8) // 4)  # room for the unit
        self.show_data(state.trend_data, now=snapshot.now)
        if lab := snapshot.last_lab:  # it may have been typed since the newest row
            self._show_lab(state.trend_data, lab.value, lab.drawn, snapshot.now)
        if snapshot.stale:
            self.set_stale(f"✕ No data for {age_text(snapshot.age)}", snapshot.stale, "bad")
        elif not len(snapshot.trend):
            self.set_stale("No estimate", snapshot.reason)
        elif not snapshot.running:
            self.set_stale("Plant stopped", "Learning and alarms are suspended until it runs.")
        self.limits.setText(": ".join(filter(None, [snapshot.grade, _limits_text(state.spec)])))
        self._show_off_spec(state)

    def _show_off_spec(self, state: LiveScreenState) -> None:
        """Off specification is said in words and framed, whatever has been acknowledged."""
        snapshot, spec = state.snapshot, state.spec
        usable = snapshot.running and snapshot.status is not Status.BAD
        judged = usable and (spec.low, spec.high) != (None, None) and state.judged_by_spec
        chance = snapshot.off_spec if judged else None
        unstated = "See lab" if snapshot.status is Status.GOOD else "Unsure"
        self.chance.setText(_percent(chance) if chance is not None else unstated if judged else "–")
        self.chance.setEnabled(judged)
        flag = _off_spec_words(state, chance) if usable else ""
        self.flag.setText(flag)
        self.flag.setVisible(bool(flag))
        lab_is_off = any(alarm.active for alarm in snapshot.alarms if alarm.kind is AlarmType.LAB)
        set_role(self.lab_caption, "call" if lab_is_off else "caption")
        if lab_is_off:
            rejected = snapshot.last_lab and snapshot.last_lab.accepted is False
            self.lab_caption.setText("OFF SPEC, rejected" if rejected else "Lab OFF SPEC")
            self.lab.setEnabled(True)
        set_role(self, "off" if flag or lab_is_off else "card")


def _off_spec_words(state: LiveScreenState, chance: float | None) -> str:
    """Words beside an estimate that is outside the limits, or likely enough to be."""
    estimate, spec = float(state.snapshot.trend.estimates.estimate[-1]), state.spec
    if spec.breach(estimate):
        return "OFF SPEC\n" + (
            "↑ high" if spec.high is not None and estimate > spec.high else "↓ low"
        )
    likely = chance is not None and chance >= state.snapshot.setup.rules.probability
    return "MAY BE\nOFF SPEC" if likely else ""


def _percent(chance: float) -> str:
    return "<1%" if chance < 0.01 else ">99%" if chance > 0.99 else f"{chance:.0%}"


def _limits_text(spec: Spec) -> str:
    if spec.low is None:
        return "no limits set" if spec.high is None else f"at most {spec.high:g}"
    return (
        f"at least {spec.low:g}" if spec.high is None else f"limits {spec.low:g} to {spec.high:g}"
    )
