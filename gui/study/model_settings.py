"""The engineer's controls. Each takes effect as it is moved."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QComboBox, QFrame, QWidget

from tuyere.engine.conditions import Bounds, running_words
from tuyere.engine.models.registry import MODELS
from tuyere.engine.settings import Settings
from tuyere.gui.common.widgets import (
    STRETCH,
    button,
    card,
    column,
    label,
    named,
    row,
    scrolled,
    spin_box,
)
from tuyere.gui.study.bounds_edit import BoundsEdit

_MOST_CLUSTERS = 12
_MOST_COMPONENTS = 20
_MOST_FEATURES = 99


class RangeEdit(QWidget):
    """Two whole numbers. Moving one past the other takes the other along."""

    changed = Signal(object)

    def __init__(self, name: str, about: str, most: int) -> None:
        super().__init__()
        self.low = spin_box(f"Fewest {name}", about, 1, most)
        self.high = spin_box(f"Most {name}", about, 1, most)
        layout = row(self.low, label("to", "muted"), self.high)
        layout.setStretch(0, 1)
        layout.setStretch(2, 1)
        self.setLayout(layout)
        self.low.valueChanged.connect(lambda n: self.changed.emit((n, max(n, self.high.value()))))
        self.high.valueChanged.connect(lambda n: self.changed.emit((min(n, self.low.value()), n)))

    def show_range(self, ends: tuple[int, int]) -> None:
        for box, value in zip((self.low, self.high), ends, strict=True):
            with QSignalBlocker(box):
                box.setValue(value)


class ModelSettings(QFrame):
    """`changed` gives the settings last shown, with what the engineer moved."""

    changed = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "card")
        self._settings = Settings()
        self.model = named(
            QComboBox(maxVisibleItems=len(MODELS)), "Model", "What makes the estimate"
        )
        for name, model in MODELS.items():
            self.model.addItem(model.label, name)
        self.about = label(role="muted", wrap=True)
        self.clusters = RangeEdit(
            "clusters", "Into how many operating modes the history is split", _MOST_CLUSTERS
        )
        self.components = RangeEdit(
            "components", "How many independent causes are sought in each mode", _MOST_COMPONENTS
        )
        self.features = spin_box(
            "Retained features",
            "How many slow features feed the estimate. Auto tries each number on the history.",
            0,
            _MOST_FEATURES,
        )
        self.features.setSpecialValueText("Auto")
        self.exclude = button(
            "Exclude a period", self.update, "Then drag across the trend. Shift+drag also works."
        )
        self.exclude.setCheckable(True)
        self.restore = button("Use all periods", lambda: self._change(excluded=()))
        self.bounds = BoundsEdit()
        self.running = label(role="muted", wrap=True)
        self.always = button(
            "Remove the condition", lambda: self._change(running=None), "Of the plant running"
        )
        self.defaults = button("Restore defaults", self._restore_defaults, "For model and tags")
        self._lay_out()
        self.model.currentIndexChanged.connect(lambda: self._change(model=self.model.currentData()))
        self.clusters.changed.connect(lambda ends: self._change(clusters=ends))
        self.components.changed.connect(lambda ends: self._change(components=ends))
        self.bounds.changed.connect(lambda bounds: self._change(bounds=bounds))
        self.features.valueChanged.connect(lambda count: self._change(features=count or None))
        self.show_settings(self._settings)

    def show_settings(self, settings: Settings, suggested: Bounds | None = None) -> None:
        """Move the controls, offer the `suggested` bounds, and emit nothing."""
        self._settings = settings
        with QSignalBlocker(self.model), QSignalBlocker(self.features):
            self.model.setCurrentIndex(self.model.findData(settings.model))
            self.features.setValue(settings.features or 0)
        self.about.setText(f"{MODELS[settings.model].about}.")
        self.clusters.show_range(settings.clusters)
        self.components.show_range(settings.components)
        self.restore.setEnabled(bool(settings.excluded))
        self.bounds.show_bounds(settings.bounds, suggested)
        if running := settings.running:
            self.running.setText(f"The plant runs while {running_words(running)}.")
        for control in (self.running, self.always):
            control.setVisible(running is not None)

    def _lay_out(self) -> None:
        controls = column(
            *(label("Model", "heading"), self.model, self.about, 10),
            *(label("Possible values", "heading"), self.bounds, 10),
            *(label("ENLR", "heading"), label("Clusters, p", "muted"), self.clusters),
            *(label("Independent components, d", "muted"), self.components, 10),
            *(label("QSFA-RVR", "heading"), label("Retained features", "muted"), self.features, 10),
            *(label("Learning", "heading"), self.running, self.always, self.exclude, self.restore),
            *(STRETCH, self.defaults),
            spacing=5,
            margin=12,
        )
        self.setLayout(column(scrolled(card(controls, ""))))
        self.setFixedWidth(controls.minimumSize().width() + 30)

    def _change(self, **moved: Any) -> None:
        self.changed.emit(replace(self._settings, **moved))

    def _restore_defaults(self) -> None:
        names = ("model", "clusters", "components", "features", "rules")
        self._change(**{name: getattr(Settings(), name) for name in names})
