"""What if? Move tags, and see the estimate and band that history suggests."""

import math

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QSlider

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import Status
from tuyere.engine.core.numbers import optional_number, written
from tuyere.engine.core.record import Tag
from tuyere.engine.sensor.forecast import explain
from tuyere.engine.service.messages import AskWhatIf, RowFigures
from tuyere.gui.common.table import TableWidget
from tuyere.gui.common.widgets import ElidedLabel, button, column, label, named, row
from tuyere.gui.plant.panes.pane import Pane
from tuyere.gui.plant.prompts import Notice
from tuyere.gui.plant.runner import Runner
from tuyere.gui.plant.screen_state import LiveScreenState, tag_value

_STEPS, _BEYOND = 100, 25
"""The slider crosses the range seen in so many steps, and goes so many past each end."""


def _can_try(tag: Tag) -> bool:
    """A calculated tag follows the tags it is made of, and a flag is no amount."""
    return tag.kind != "flag" and not tag.formula


class WhatIfPane(Pane):
    """The tags, with a slider and a field to move the selected one. Nothing goes to the plant."""

    NAME, KEY = "What if", "F7"

    def __init__(self, runner: Runner, state: LiveScreenState) -> None:
        super().__init__(runner, state)
        self._tags: list[tuple[int, Tag]] = []
        self._moved: dict[str, float] = {}
        self._newest: RowFigures | None = None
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
        if self.state.snapshot.status is Status.BAD:
            self.forget_query()
            self._refuse(f"There is no estimate to start from. {self.state.snapshot.reason}")
        else:
            query = AskWhatIf(dict(self._moved), quality=self.state.name)
            self.ask(query, self._show, self._refuse)

    def _refuse(self, words: str) -> None:
        self.answer.setText("–")
        self.flag.say(words, "warning")

    def _show(self, found: tuple[RowFigures, explain.WhatIf]) -> None:
        (newest, answer), state = found, self.state
        self._newest, tags = newest, state.snapshot.plant.tags[: len(newest.values)]
        self._tags = [(at, tag) for at, tag in enumerate(tags) if _can_try(tag)]
        if answer.unknown:
            self.answer.setText("Not known")
            reasons = (f"{name}: {reason}." for name, reason in answer.unknown.items())
            self.flag.say(" ".join(reasons), "warning")
        else:
            band = f"band {state.trend_data.between(answer.lower, answer.upper)}"
            move = state.signed(answer.estimate - newest.estimate) if self._moved else "as now"
            self.answer.setText(f"{state.amount(answer.estimate)} ({move}), {band}")
            names = ", ".join(answer.outside)
            self.flag.say(names and f"Outside the range seen, so only a guess: {names}", "warning")
        self.table.fill(
            [
                (
                    f"{tag.name} ({tag.unit})" if tag.unit else tag.name,
                    tag_value(newest.values[at]),
                    tag_value(self._moved[tag.name]) if tag.name in self._moved else "",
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
        if (newest := self._newest) is None or self.table.currentRow() < 0:
            return None
        at, tag = self._tags[self.table.currentRow()]
        now = newest.values[at]
        return tag.name, now, min(newest.seen_low[at], now), max(newest.seen_high[at], now)

    def _show_range(self) -> None:
        if (newest := self._newest) and self.table.currentRow() >= 0:
            at, tag = self._tags[self.table.currentRow()]
            low, high = map(tag_value, (newest.seen_low[at], newest.seen_high[at]))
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
            self.value.setText(written(self._moved.get(name)))

    def _slid(self, position: int) -> None:
        if selected := self._selected():
            name, _, low, high = selected
            self._moved[name] = float(f"{low + (high - low) * position / _STEPS:.5g}")
            self.value.setText(written(self._moved[name]))
            self.refresh()

    def _typed(self) -> None:
        if selected := self._selected():
            try:
                value = optional_number(self.value.text(), "The value to try")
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
