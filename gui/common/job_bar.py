"""What a worker is doing, how far it has come, and Cancel."""

from PySide6.QtWidgets import QProgressBar, QWidget

from tuyere.gui.common.widgets import ElidedLabel, button, named, row
from tuyere.gui.common.worker import Worker

_STEPS = 1000


class JobBar(QWidget):
    """A progress bar, shown while the worker is busy. With `keep_place` it moves nothing aside."""

    def __init__(self, worker: Worker, *, keep_place: bool = True) -> None:
        super().__init__()
        self.doing = ElidedLabel(role="muted")
        self.bar = named(QProgressBar(maximum=_STEPS, textVisible=False), "Progress")
        self.bar.setFixedWidth(140)
        self.cancel = button("Cancel", worker.cancel, "Stop this work")
        self.setLayout(row(None, self.doing, self.bar, self.cancel))
        policy = self.sizePolicy()
        policy.setRetainSizeWhenHidden(keep_place)
        self.setSizePolicy(policy)
        worker.progressed.connect(self._show_progress)
        worker.busy_changed.connect(self._show_busy)
        self.hide()

    def _show_progress(self, done: float, doing: str) -> None:
        self.bar.setMaximum(_STEPS if done > 0 else 0)  # with no maximum it only shows life
        self.bar.setValue(round(min(max(done, 0), 1) * _STEPS))
        self.doing.setText(doing)

    def _show_busy(self, busy: bool) -> None:
        self._show_progress(0, "Working")
        self.setVisible(busy)
