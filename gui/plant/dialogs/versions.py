"""A quality's model versions, and a candidate beside the running one."""

from PySide6.QtWidgets import QDialog, QLineEdit, QWidget

from tuyere.engine.core.clock import Clock
from tuyere.engine.project.config.setup import ModelVersion, changes
from tuyere.engine.service import Candidate, CandidateComparison, messages
from tuyere.engine.settings import Settings
from tuyere.gui.common.table import TableWidget
from tuyere.gui.common.widgets import STRETCH, Banner, button, card, column, label, named, row
from tuyere.gui.plant.runner import Runner
from tuyere.gui.plant.screen_state import LiveScreenState
from tuyere.gui.plots.time_plot import TimePlot
from tuyere.gui.trend.legend import entry

_HEADERS = ["Version", "Applied", "By", "Error", "Lab alone", "Note"]
_ABOUT = (
    "Error is the mean absolute error on recent lab results when the version was applied. "
    "Past estimates never change."
)


class CandidatePanel(QWidget):
    """The candidate and the running model on the same recent lab results."""

    def __init__(self) -> None:
        super().__init__()
        self.title, self.changes = label(role="heading"), label(role="muted", wrap=True)
        self.verdict, self.errors = label(role="reason", wrap=True), label(wrap=True)
        self.plot = plot = TimePlot()
        plot.setMinimumHeight(150)
        self.running, self.candidate = plot.trace("estimate"), plot.trace(1, 3)
        self.labs = plot.dots("lab")
        self._shown: CandidateComparison | None = None
        legend = (
            entry("estimate", "line", "Running (thin)"),
            entry(1, "line", "Candidate (thick)"),
            entry("lab", "dot", "Lab"),
        )
        head = row(self.title, STRETCH, *legend, spacing=14)
        parts = (head, self.changes, self.verdict, self.errors, plot)
        self.setLayout(column(*parts, spacing=4, grow=plot))

    def show_candidate(self, candidate: Candidate, state: LiveScreenState) -> None:
        self.title.setText("Candidate" + ", running in the shadow" * candidate.shadow)
        changed = changes(state.snapshot.setup.settings, candidate.settings)
        self.changes.setText(f"Changes: {changed or 'none'}")
        found = candidate.comparison
        if candidate.learning is not None:
            self.verdict.setText(f"Learning: {candidate.learning:.0%}. The running model goes on.")
        else:
            self.verdict.setText(found.verdict if found else "No lab result to compare on yet.")
        self.plot.setVisible(found is not None)
        self.errors.setVisible(found is not None)
        if found and found is not self._shown:
            self._shown = found
            self.errors.setText(
                f"Mean absolute error on the same {len(found.lab)} results: running "
                f"{_error_text(found.running_error)}, "
                f"candidate {_error_text(found.candidate_error)}, "
                f"lab results alone {_error_text(found.baseline_error)}"
            )
            self.running.values, self.candidate.values = found.running, found.candidate
            self.labs.time, self.labs.values = found.drawn, found.lab
            self.plot.set_clock(state.snapshot.plant.clock)
            self.plot.set_labels(y=state.trend_data.quantity)
            self.plot.set_time(found.drawn)
            self.plot.reset_view()


class VersionsDialog(QDialog):
    """Apply, shadow or discard a candidate, and roll back. It blocks nothing.

    `proposed` settings become the candidate, which goes with the dialog unless it is kept.
    """

    def __init__(
        self, runner: Runner, state: LiveScreenState, proposed: Settings | None, parent: QWidget
    ) -> None:
        super().__init__(parent)
        self._runner, self._state, self._proposed = runner, state, proposed
        self.quality = state.name
        self._versions: tuple[ModelVersion, ...] = ()
        self.panel, self.banner = CandidatePanel(), Banner()
        self.note = named(QLineEdit(placeholderText="Note: why this change", maxLength=200), "Note")
        self.apply = button("&Apply", self._apply, "Make it the running model", "primary")
        self.shadow = button("Run in the &shadow", self._shadow, "Keep comparing it, unseen")
        self.discard = button("&Discard", self._discard, "Drop the candidate")
        self.table = TableWidget(_HEADERS, words=(0, 1, 2, 5), wide=5)
        self.table.setAccessibleName("Model versions")
        self.roll_back = button("&Roll back", self._roll_back, "Run the selected version again")
        self.progress = label(role="muted")
        self._lay_out()
        self.table.itemSelectionChanged.connect(self._enable_buttons)
        self.finished.connect(self._dispose)
        if proposed:
            self._send(messages.ProposeSettings(proposed, quality=self.quality))
        self._read_versions()
        self.show_state(state)

    def show_state(self, state: LiveScreenState) -> None:
        before, self._state, snapshot = self._state, state, state.snapshot
        if snapshot.version != before.snapshot.version:
            self._read_versions()
        if snapshot.candidate:
            self.panel.show_candidate(snapshot.candidate, state)
        self._candidate.setVisible(snapshot.candidate is not None)
        self.progress.setText(state.applying_text)
        self._enable_buttons()

    def _lay_out(self) -> None:
        self.setWindowTitle(f"Model versions of {self.quality}")
        self.apply.setDefault(True)
        actions = row(self.note, self.apply, self.shadow, self.discard)
        self._candidate = card(column(self.panel, actions, margin=8))
        foot = row(self.roll_back, self.progress, STRETCH, button("Close", self.reject))
        about = label(_ABOUT, "muted", wrap=True)
        layout = column(self._candidate, self.table, about, self.banner, foot, margin=12)
        layout.setStretch(0, 5)
        layout.setStretch(1, 2)
        self.setLayout(layout)
        self.resize(820, 600 if self._proposed or self._state.snapshot.candidate else 340)

    def _read_versions(self) -> None:
        asked = messages.ReadVersions(quality=self.quality)
        self._runner.send(asked, self._list_versions, self.banner.say, "versions", self)

    def _list_versions(self, versions: tuple[ModelVersion, ...]) -> None:
        self._versions, snapshot = versions, self._state.snapshot
        clock, running = Clock(zone=snapshot.setup.connection.zone), snapshot.version.number
        self.table.fill(
            [
                (
                    f"{each.number}" + " (running)" * (each.number == running),
                    clock.label(each.at),
                    each.author,
                    *map(_error_text, (each.score, each.baseline)),
                    each.note,
                )
                for each in versions
            ]
        )
        earlier = [place for place, each in enumerate(versions) if each.number < running]
        self.table.selectRow(earlier[0] if earlier else 0)
        self._enable_buttons()

    def _selected(self) -> ModelVersion | None:
        place = self.table.currentRow()
        return self._versions[place] if 0 <= place < len(self._versions) else None

    def _enable_buttons(self) -> None:
        snapshot, chosen = self._state.snapshot, self._selected()
        free = self._runner.allows(messages.ApplySettings)
        for control in (self.note, self.apply, self.discard):
            control.setEnabled(free)
        self.shadow.setEnabled(free and not (snapshot.candidate and snapshot.candidate.shadow))
        other = chosen if chosen and chosen.number != snapshot.version.number else None
        self.roll_back.setEnabled(free and other is not None)
        self.roll_back.setText(f"&Roll back to version {other.number}" if other else "&Roll back")

    def _apply(self) -> None:
        if candidate := self._state.snapshot.candidate:
            note = self.note.text().strip()
            self._decide(messages.ApplySettings(candidate.settings, note, quality=self.quality))

    def _shadow(self) -> None:
        self._decide(messages.RunInShadow(quality=self.quality))

    def _discard(self) -> None:
        self._decide(messages.DiscardCandidate(quality=self.quality))

    def _roll_back(self) -> None:
        if chosen := self._selected():
            self._send(messages.RollBack(chosen.number, quality=self.quality))

    def _decide(self, message: messages.Message[None]) -> None:
        """The candidate is now accounted for, so closing leaves it alone."""
        self._proposed = None
        self._send(message)

    def _send(self, message: messages.Message[None]) -> None:
        self.banner.hide()
        self._runner.send(message, on_failed=self.banner.say, owner=self)

    def _dispose(self) -> None:
        candidate = self._state.snapshot.candidate
        if self._proposed and self._runner.active and not (candidate and candidate.shadow):
            self._runner.send(messages.DiscardCandidate(quality=self.quality))
        self.deleteLater()


def _error_text(error: float | None) -> str:
    return "–" if error is None else f"{error:.3g}"
