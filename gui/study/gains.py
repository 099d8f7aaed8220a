"""The Gains view of a study. It estimates the gains only while it is in view."""

from functools import partial

from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QFrame

from tuyere.engine.core.record import Record
from tuyere.engine.sensor.gains.cost import rule_cost
from tuyere.engine.sensor.gains.estimate import estimate_gains
from tuyere.engine.sensor.gains.model import GainModel
from tuyere.engine.settings import Settings
from tuyere.gui.advice.gains_view import GainsView
from tuyere.gui.common.widgets import column
from tuyere.gui.study.study import Study

_JOB = "gains"


class StudyGains(QFrame):
    """Keeps a `GainsView` in step with the study."""

    def __init__(self, study: Study) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._study, self.view = study, GainsView()
        self._asked: object = None  # the subject and settings of the gains shown, or under way
        self._has_gains = False
        self.setLayout(column(self.view, margin=10))
        self.setFocusProxy(self.view)
        self.view.settings_changed.connect(study.change)
        study.run_changed.connect(self._follow)
        study.worker.cancelled.connect(self._stopped)

    def showEvent(self, event: QShowEvent) -> None:
        if not self._has_gains:
            self._asked = None
        self._follow()

    def hideEvent(self, event: QHideEvent) -> None:
        if self._study.worker.running(_JOB):
            self._study.worker.cancel(_JOB)
            self._has_gains = False

    def _follow(self) -> None:
        study = self._study
        subject, settings = study.subject if study.ready else None, study.settings
        if (subject, settings) == self._asked or not self.isVisible():
            return
        self._asked, self._has_gains = (subject, settings), False
        study.worker.cancel(_JOB)
        self.view.show_note("Estimating the gains…" if subject else study.outdated)
        if subject:
            asked = subject.record, settings
            work, take = partial(estimate_gains, *asked), partial(self._take, *asked)
            study.worker.submit(_JOB, work, take, self.view.show_note)

    def _take(self, record: Record, settings: Settings, model: GainModel) -> None:
        self._has_gains = True
        self.view.show_gains(model.gains, record.plant, settings)
        self._study.worker.submit(_JOB, partial(rule_cost, record, settings), self.view.show_cost)

    def _stopped(self, kind: str) -> None:
        if kind == _JOB and not self._has_gains:
            self.view.show_note("Stopped. Turn to another view and back to estimate the gains.")
