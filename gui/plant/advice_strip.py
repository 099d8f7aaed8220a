"""The strip under the trend that says what to do: which moves to make, and whether to sample."""

from PySide6.QtWidgets import QFrame

from tuyere.engine.core.record import Plant
from tuyere.engine.sensor.gains.results import MoveAdvice, figure
from tuyere.gui.common.widgets import ElidedLabel, column, label, row, set_role, tip
from tuyere.gui.plant.screen_state import LiveScreenState

_ROOMY = 420  # pixels: in a narrower strip, large words would take a third line


class AdviceStrip(QFrame):
    """What calls for action is set large. `moves` is there only once handles are named."""

    def __init__(self) -> None:
        super().__init__()
        self.moves, self.sampling = ElidedLabel(), label(wrap=True)
        self.version = label(role="muted")
        words = column(self.moves, self.sampling, spacing=0)
        self.setLayout(row(4, words, self.version, 4, margin=4, grow=words))

    def show_state(self, state: LiveScreenState) -> None:
        advice, version = state.snapshot.moves, state.snapshot.version
        to_move, large = bool(advice and advice.moves), self.width() >= _ROOMY
        self.moves.setVisible(advice is not None)
        if advice:
            self.moves.setText(_in_brief(advice, state.snapshot.plant))
            self.moves.setToolTip(tip(advice.reason))
        self.sampling.setText(state.advice or "No sampling advice")
        self.sampling.setEnabled(bool(state.advice))
        for words, urgent in ((self.moves, to_move), (self.sampling, state.sample_wanted)):
            set_role(words, ("large" if large else "heading") if urgent else "")
        set_role(self, "notice" if to_move or state.sample_wanted else "card")
        self.version.setText(f"Model version {version.number}")
        self.version.setToolTip(tip(f"Applied by {version.author}\n{version.note}".strip()))


def _in_brief(advice: MoveAdvice, plant: Plant) -> str:
    """The moves alone, or else why there are none."""
    units = {tag.name: tag.unit for tag in plant.tags}
    steps = (
        f"{'Raise' if move > 0 else 'Lower'} {name} by {figure(abs(move))} {units.get(name, '')}"
        for name, move in advice.moves.items()
    )
    return " ".join(f"{step.strip()}." for step in steps) or advice.reason
