"""What if? Move tags, and see the estimate and band that history suggests."""

import math
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QSlider

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import Status
from tuyere.engine.plant.live_project import LiveProject
from tuyere.engine.sensor.forecast import explain
from tuyere.gui.common.table import TableWidget
from tuyere.gui.common.widgets import ElidedLabel, button, column, label, named, row
from tuyere.gui.plant import typed
from tuyere.gui.plant.notice import Notice
from tuyere.gui.plant.panes.pane import Pane
from tuyere.gui.plant.runner import Runner
from tuyere.gui.plant.screen_state import LiveScreenState

_STEPS, _BEYOND = 100, 25
"""The slider crosses the range seen in so many steps, and goes so many past each end."""


class WhatIfPane(Pane):
    """The slider and the field move the selected tag. Nothing is sent to the plant."""

    NAME, KEY = "What if", "F7"

    def __init__(self, runner: Runner, sight: LiveScreenState) -> None:
        super().__init__(runner, sight)
        tags = sight.scene.plant.tags
        self._tags = [(at, tag) for at, tag in enumerate(tags) if tag.kind != "flag"]
        self._moved: dict[str, float] = {}
        self._moment: explain.EstimateDetail | None = None
        self.answer, self.flag = ElidedLabel(role="large"), Notice()
        self.table = TableWidget(["Tag", "Now", "Try"])
        self.table.setAccessibleName("Tag to move")
        self.seen = ElidedLabel(role="muted")
        self.slider = named(QSlider(Qt.Orientation.Horizontal), "Move the selected tag")
        self.slider.setRange(-_BEYOND, _STEPS + _BEYOND)
        self.value = named(QLineEdit(placeholderText="Try"), "Try", "A value for the selected tag")
        self.value.setFixedWidth(90)
        note = ElidedLabel("Learned from history. It moves nothing.", "muted")
        head = row(label(self.NAME, "heading"), note)
        head.setStretch(1, 1)
        controls = row(self.slider, self.value, button("Reset", self._reset, "Move all tags back"))
        self.setLayout(
            column(
                head, self.answer, self.table, self.flag, self.seen, controls, spacing=6, margin=8
            )
        )
        self.table.itemSelectionChanged.connect(self._place_controls)
        self.slider.valueChanged.connect(self._slid)
        self.value.returnPressed.connect(self._typed)
        self.setFocusProxy(self.table)

    def refresh(self) -> None:
        if self.sight.snapshot.status is Status.BAD:
            self.runner.worker.cancel("what if")
            self._refuse(f"There is no estimate to start from. {self.sight.snapshot.reason}")
        else:
            self.runner.do(partial(_ask, dict(self._moved)), self._show, self._refuse, "what if")

    def _refuse(self, words: str) -> None:
        self.answer.setText("–")
        self.flag.say(words, "warning")

    def _show(self, found: tuple[explain.EstimateDetail, explain.WhatIf]) -> None:
        (moment, answer), sight = found, self.sight
        self._moment = moment
        band = f"band {sight.scene.figure(answer.lower)} to {sight.scene.figure(answer.upper)}"
        move = sight.signed(answer.estimate - moment.estimate) if self._moved else "as now"
        self.answer.setText(f"{sight.amount(answer.estimate)} ({move}), {band}")
        names = ", ".join(answer.outside)
        self.flag.say(names and f"Outside the range seen, so only a guess: {names}", "warning")
        self.table.fill(
            [
                (
                    f"{tag.name} ({tag.unit})" if tag.unit else tag.name,
                    typed.reading(moment.values[at]),
                    typed.reading(self._moved[tag.name]) if tag.name in self._moved else "",
                )
                for at, tag in self._tags
            ]
        )
        self._show_range()
        if self.table.currentRow() < 0:
            self.table.selectRow(0)
        elif not self._moved and not self.value.isModified():
            self._place_controls()

    def _selected(self) -> tuple[str, float, float, float] | None:
        """The tag's name, its value now, and the range seen up to now."""
        if (moment := self._moment) is None or self.table.currentRow() < 0:
            return None
        at, tag = self._tags[self.table.currentRow()]
        now = moment.values[at]
        return tag.name, now, min(moment.seen_low[at], now), max(moment.seen_high[at], now)

    def _show_range(self) -> None:
        if (moment := self._moment) and self.table.currentRow() >= 0:
            at, tag = self._tags[self.table.currentRow()]
            low, high = map(typed.reading, (moment.seen_low[at], moment.seen_high[at]))
            self.seen.setText(f"Range seen: {low} to {high} {tag.unit}")

    def _place_controls(self) -> None:
        self._show_range()
        if selected := self._selected():
            name, now, low, high = selected
            share = (self._moved.get(name, now) - low) / (high - low) if high > low else math.nan
            self.slider.setEnabled(math.isfinite(share))
            self.slider.blockSignals(True)
            self.slider.setValue(round(min(max(share, -1), 2) * _STEPS) if share == share else 0)
            self.slider.blockSignals(False)
            self.value.setText(typed.written(self._moved.get(name)))

    def _slid(self, position: int) -> None:
        if selected := self._selected():
            name, _, low, high = selected
            self._moved[name] = float(f"{low + (high - low) * position / _STEPS:.5g}")
            self.value.setText(typed.written(self._moved[name]))
            self.refresh()

    def _typed(self) -> None:
        if selected := self._selected():
            try:
                value = typed.optional_number(self.value.text(), "The value to try")
            except InputError as error:
                self._refuse(str(error))
                return
            self._moved.pop(selected[0], None)
            self._moved |= {} if value is None else {selected[0]: value}
            self._place_controls()
            self.refresh()

    def _reset(self) -> None:
        self._moved.clear()
        self._place_controls()
        self.refresh()


def _ask(
    moved: dict[str, float], session: LiveProject
) -> tuple[explain.EstimateDetail, explain.WhatIf]:
    moment = session.moment()
    return moment, explain.what_if(moment, moved)
