"""The live headline: the estimate, unless data has stopped, and how it stands to the limits."""

from PySide6.QtCore import Qt

from tuyere.engine.core.estimates import Status
from tuyere.gui.common.widgets import STRETCH, ElidedLabel, column, label, set_role, tip
from tuyere.gui.plant.screen_state import LiveScreenState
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
        if snapshot.outage:
            self.set_stale(state.status_text, snapshot.outage, "bad")
        elif not len(snapshot.trend):
            self.set_stale(state.status_text, snapshot.reason)
        elif not snapshot.running:
            self.set_stale(state.status_text, "Learning and alarms are suspended until it runs.")
        self.limits.setText(state.limits_text)
        self._show_off_spec(state)

    def _show_off_spec(self, state: LiveScreenState) -> None:
        """Off specification is said in words and framed, whatever has been acknowledged."""
        snapshot, flag = state.snapshot, state.off_spec_text
        unstated = "See lab" if snapshot.status is Status.GOOD else "Unsure"
        chance = unstated if snapshot.off_spec is None else _percent(snapshot.off_spec)
        self.chance.setText(chance if state.judged else "–")
        self.chance.setEnabled(state.judged)
        self.flag.setText(flag)
        self.flag.setVisible(bool(flag))
        set_role(self.lab_caption, "call" if state.lab_is_off else "caption")
        if state.lab_is_off:
            rejected = snapshot.last_lab and snapshot.last_lab.accepted is False
            self.lab_caption.setText("OFF SPEC, rejected" if rejected else "Lab OFF SPEC")
            self.lab.setEnabled(True)
        set_role(self, "off" if flag or state.lab_is_off else "card")


def _percent(chance: float) -> str:
    return "<1%" if chance < 0.01 else ">99%" if chance > 0.99 else f"{chance:.0%}"
