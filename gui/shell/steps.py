"""The way from a file to a live sensor: Predict, Sign-off, Go live, and which comes next."""

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QPushButton

from tuyere.gui.common.widgets import ElidedLabel, button, label, row, set_role
from tuyere.gui.study.study import Study

_GUIDE = {
    "refused": "Step 1 of 3: mend how the file is read, below. Then click Predict.",
    "predict": "Step 1 of 3: check the quality and its lab delay under Data. Then click Predict.",
    "computing": "Step 1 of 3: the sensor learns from the history, then predicts the rest unseen.",
    "sign-off": (
        "Step 2 of 3: look over the Trend, Model and Gains. "
        "Then Sign-off says whether the estimate is good enough to use."
    ),
    "unfit": (
        "The sign-off does not support going live, and its page says why. "
        "Check the lab delay, add tags that lead the quality, or use a longer record."
    ),
    "live": "Step 3 of 3: Go live runs this sensor on the plant.",
}


def signed_state(study: Study) -> object:
    """What a sign-off that is begun now is about: the files as they were read, and the choices."""
    subject = study.subject
    return subject and (subject.path, subject.stamps, study.choices)


class Steps(QFrame):
    """A button for each of the three actions, the next one lit. `guide` says so in words."""

    def __init__(self, study: Study, predict: QAction, sign_off: QAction, go_live: QAction) -> None:
        super().__init__()
        self._study = study
        self._signed: object = None
        self._usable = False
        self.guide = ElidedLabel(role="muted")
        self.guide.setContentsMargins(6, 0, 0, 0)
        self.predict = _button(predict, "Compute the estimates (Ctrl+P)")
        self.sign_off = _button(
            sign_off, "A report on whether it is good enough to use (Ctrl+Shift+P)"
        )
        self.go_live = _button(go_live, "Run on the plant (Ctrl+G)")
        first, self._second = label("→", "muted"), label("→", "muted")
        self.setLayout(
            row(self.predict, first, self.sign_off, self._second, self.go_live, spacing=4)
        )

    def note_signed(self, signed: object, usable: bool) -> None:
        """A sign-off has been written for this `signed_state`, with this verdict."""
        self._signed, self._usable = signed, usable
        self.show_next()

    def set_running(self, running: bool) -> None:
        """While a sensor runs, Go live leaves its room to the Live tab's note."""
        self._second.setVisible(not running)
        self.go_live.setVisible(not running)

    def show_next(self) -> None:
        study = self._study
        if study.subject and self._signed == signed_state(study):
            step = "live" if self._usable else "unfit"
        elif study.finished:
            step = "sign-off"
        else:
            step = "computing" if study.computing else "predict" if study.subject else "refused"
        self.guide.setText(_GUIDE[step])
        leading = self.go_live.isEnabled()  # a sensor that runs already needs no leading
        set_role(self.predict, "primary" if step in ("refused", "predict") else "")
        set_role(self.sign_off, "primary" if leading and step == "sign-off" else "")
        set_role(self.go_live, "primary" if leading and step == "live" else "")


def _button(action: QAction, about: str) -> QPushButton:
    made = button(action.text().replace("&", ""), action.trigger, about)
    action.enabledChanged.connect(made.setEnabled)
    return made
