"""The recent lab results, to be corrected, withdrawn or used again."""

from PySide6.QtCore import Signal

from tuyere.engine.core.lab_results import LabStanding
from tuyere.engine.service.messages import JudgeLab, WithdrawLab
from tuyere.gui.common.table import TableWidget
from tuyere.gui.common.widgets import STRETCH, button, column, label, row
from tuyere.gui.plant.panes.pane import Pane
from tuyere.gui.plant.runner import Runner
from tuyere.gui.plant.screen_state import LiveScreenState
from tuyere.gui.plant.time_text import time_labels

_LISTED = 150  # as many as are drawn well within 50 ms


class LabResultsPane(Pane):
    """The list of results. The selection stays on its result as newer ones push it down."""

    NAME, KEY = "Lab results", "F3"
    SHORT_NAME, REFRESH_SECONDS = "Lab", 0.0
    correction_wanted = Signal(object)

    def __init__(self, runner: Runner, state: LiveScreenState) -> None:
        super().__init__(runner, state)
        self._labs: tuple[LabStanding, ...] = ()
        self.table = TableWidget(["Drawn", "Result", "Estimate", "Standing"], words=(0, 3), wide=3)
        self.table.setAccessibleName(self.NAME)
        self.correct = button("Correct", self._correct, "Change its value or its draw time")
        self.withdraw = button("Withdraw", self._withdraw, "Stop using it. It stays on record.")
        self.use = button("Use it", self._use, "Use this result after all")
        actions = row(self.correct, self.withdraw, self.use, STRETCH)
        self.setLayout(column(label(self.NAME, "heading"), self.table, actions, margin=8))
        self.table.itemSelectionChanged.connect(self._enable_buttons)
        self.table.activated.connect(self.correct.click)
        self.setFocusProxy(self.table)

    @property
    def selected(self) -> LabStanding | None:
        rows = self.table.selectionModel().selectedRows()
        return self._labs[rows[0].row()] if rows and rows[0].row() < len(self._labs) else None

    def content_key(self) -> object:
        return self.state.snapshot.labs, self.runner.person

    def refresh(self) -> None:
        chosen, data = self.selected, self.state.trend_data
        self._labs = labs = self.state.snapshot.labs[: -_LISTED - 1 : -1]
        times = time_labels([lab.drawn for lab in labs], data.plant.clock)
        estimates = ["" if lab.estimate is None else data.figure(lab.estimate) for lab in labs]
        self.table.fill(
            [
                (drawn, lab.qualifier + data.figure(lab.value), estimate, _standing(lab))
                for drawn, lab, estimate in zip(times, labs, estimates, strict=True)
            ]
        )
        self._select_again(chosen)
        self._enable_buttons()

    def pick(self, time: float | None) -> None:
        if time is not None and self._labs:
            distances = [abs(lab.drawn - time) for lab in self._labs]
            self.table.selectRow(distances.index(min(distances)))

    def _select_again(self, chosen: LabStanding | None) -> None:
        if chosen is None:
            self.table.selectRow(0)
            return
        ids = [lab.id for lab in self._labs]
        self.table.setAutoScroll(False)
        self.table.clearSelection()
        if chosen.id in ids:
            self.table.selectRow(ids.index(chosen.id))
        self.table.setAutoScroll(True)

    def _enable_buttons(self) -> None:
        lab = self.selected if self.runner.allows(WithdrawLab) else None
        for control in (self.correct, self.withdraw):
            control.setEnabled(lab is not None and not lab.withdrawn)
        self.use.setEnabled(lab is not None and (lab.withdrawn or lab.accepted is False))

    def _correct(self) -> None:
        self.correction_wanted.emit(self.selected)

    def _withdraw(self) -> None:
        if lab := self.selected:
            self.table.setFocus()
            self.runner.send(WithdrawLab(lab.id, quality=self.state.name))

    def _use(self) -> None:
        if lab := self.selected:
            self.table.setFocus()
            self.runner.send(JudgeLab(lab.id, True, quality=self.state.name))


def _standing(lab: LabStanding) -> str:
    if lab.withdrawn:
        return "Withdrawn: gone from the lab file" if lab.vanished else "Withdrawn"
    if lab.accepted is False:
        return ": ".join(filter(None, ["Rejected", lab.reason]))
    if lab.corrected_from is not None:
        return f"Used; was {lab.corrected_from:g}"
    words = "Used from the next row" if lab.accepted is None and lab.origin != "history" else "Used"
    return f"{words}, typed in" if lab.origin == "form" else words
