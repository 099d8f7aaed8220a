"""The Model view's settings. Each takes effect as it is moved."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QComboBox, QFormLayout, QFrame, QLineEdit, QSizePolicy, QWidget

from tuyere.engine.conditions import Bounds, bounds_from, bounds_words, running_words
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.numbers import written
from tuyere.engine.models.registry import MODELS
from tuyere.engine.settings import Settings
from tuyere.gui.common import widgets
from tuyere.gui.common.widgets import STRETCH, button, card, column, label, named, row

# Well above the papers' ranges, and still computed in minutes.
_MOST_CLUSTERS, _MOST_COMPONENTS, _MOST_FEATURES = 12, 20, 99
_BOX_WIDTH = 64  # pixels for two digits and the arrows
_SPARE_WIDTH = 30  # pixels for the scroll bar, and for longer figures
_ABOUT = "What is physically possible, not the specification. The estimate and band stay within."


class RangeEdit(QWidget):
    """Two whole numbers. Moving one past the other takes the other along."""

    changed = Signal(object)

    def __init__(self, name: str, about: str, most: int) -> None:
        super().__init__()
        self.low = widgets.spin_box(f"Fewest {name}", about, 1, most)
        self.high = widgets.spin_box(f"Most {name}", about, 1, most)
        self.setLayout(row(self.low, label("to", "muted"), self.high))
        for box in (self.low, self.high):
            box.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
            box.setMinimumWidth(_BOX_WIDTH)
        self.low.valueChanged.connect(lambda n: self.changed.emit((n, max(n, self.high.value()))))
        self.high.valueChanged.connect(lambda n: self.changed.emit((min(n, self.low.value()), n)))

    def show_range(self, ends: tuple[int, int]) -> None:
        for box, value in zip((self.low, self.high), ends, strict=True):
            with QSignalBlocker(box):
                box.setValue(value)


class BoundsEdit(QWidget):
    """The quality's lowest and highest possible value. `changed` gives the pair once typed."""

    changed = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.low = named(QLineEdit(placeholderText="none"), "Lowest possible", _ABOUT)
        self.high = named(QLineEdit(placeholderText="none"), "Highest possible", _ABOUT)
        self.problem = label(wrap=True)
        self.offer = button(
            "", lambda: self.changed.emit(self._suggested), "As the unit or the name suggests"
        )
        self._bounds: Bounds | None = None
        self._suggested: Bounds | None = None
        fields = row(self.low, label("to", "muted"), self.high)
        self.setLayout(column(fields, self.problem, self.offer, spacing=5))
        for field in (self.low, self.high):
            field.editingFinished.connect(self._edited)

    def show_bounds(self, bounds: Bounds, suggested: Bounds | None) -> None:
        """What is being typed stays, unless the bounds have changed."""
        if bounds != self._bounds or not (self.low.hasFocus() or self.high.hasFocus()):
            for field, value in zip((self.low, self.high), bounds, strict=True):
                field.setText(written(value))
            self.problem.hide()
        self._bounds, self._suggested = bounds, suggested
        self.offer.setText(f"Use {bounds_words(suggested)}" if suggested else "")
        self.offer.setVisible(suggested is not None and bounds == (None, None))

    def _edited(self) -> None:
        try:
            bounds = bounds_from(self.low.text(), self.high.text())
        except InputError as error:
            self.problem.setText(f"✕ {error}")
            self.problem.show()
        else:
            self.problem.hide()
            if bounds != self._bounds:
                self.changed.emit(bounds)


class ModelSettings(QFrame):
    """The panel of model settings. `changed` gives those last shown, with what was moved."""

    changed = Signal(object)

    def __init__(self, errors: QWidget, error_map: QWidget) -> None:
        """The two widgets stand beside the engines' controls."""
        super().__init__()
        self.setProperty("role", "card")
        self._settings = Settings()
        self.model = named(
            QComboBox(maxVisibleItems=len(MODELS)), "Model", "What makes the estimate"
        )
        for name, model in MODELS.items():
            self.model.addItem(model.label, name)
        self.clusters = RangeEdit(
            "clusters", "ENLR: into how many operating modes the history is split", _MOST_CLUSTERS
        )
        self.components = RangeEdit(
            "components",
            "ENLR: how many independent causes are sought in each mode",
            _MOST_COMPONENTS,
        )
        self.features = widgets.spin_box(
            "Retained features",
            "QSFA-RVR: how many slow features it uses. Auto cross-validates the number.",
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
        self._lay_out(errors, error_map)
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
        self.model.setToolTip(widgets.tip(MODELS[settings.model].about))
        self.clusters.show_range(settings.clusters)
        self.components.show_range(settings.components)
        self.restore.setEnabled(bool(settings.excluded))
        self.bounds.show_bounds(settings.bounds, suggested)
        if running := settings.running:
            self.running.setText(f"The plant runs while {running_words(running)}.")
        for control in (self.running, self.always):
            control.setVisible(running is not None)

    def _lay_out(self, errors: QWidget, error_map: QWidget) -> None:
        engines = QFormLayout(verticalSpacing=3, horizontalSpacing=8)
        engines.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        engines.addRow(label("Model", "heading"), self.model)
        engines.addRow(label("Clusters, p"), self.clusters)
        engines.addRow(label("Components, d"), self.components)
        engines.addRow(label("Retained features"), self.features)
        controls = column(
            *(engines, 2, errors, 2, error_map, 4),
            *(label("Learning", "caption"), self.running, self.always),
            *(row(self.exclude, self.restore, spacing=5), 4),
            *(label("Possible values", "caption"), self.bounds),
            *(STRETCH, self.defaults),
            spacing=4,
            margin=(10, 8, 10, 8),
        )
        self.setLayout(column(widgets.scrolled(card(controls, ""))))
        self.setFixedWidth(controls.minimumSize().width() + _SPARE_WIDTH)

    def _change(self, **moved: Any) -> None:
        self.changed.emit(replace(self._settings, **moved))

    def _restore_defaults(self) -> None:
        names = ("model", "clusters", "components", "features", "rules")
        self._change(**{name: getattr(Settings(), name) for name in names})
