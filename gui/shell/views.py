"""The window's views. All but the first are imported and built when needed, a step at a time."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from PySide6.QtCore import QSize, QTimer, Signal
from PySide6.QtWidgets import QStackedWidget, QWidget

from tuyere.gui.common.worker import import_and_freeze
from tuyere.gui.plots.time_plot import Periods
from tuyere.gui.study.jobs import RefusedFile
from tuyere.gui.study.study import Study

if TYPE_CHECKING:
    from tuyere.gui.study.compare.view import CompareView
    from tuyere.gui.study.data.view import DataView
    from tuyere.gui.tags.view import TagTrendView

_STEP_PAUSE_MS = 5  # between steps of building a view, for the window to answer the user


class Views(QStackedWidget):
    """The stack of views, kept in step with the study. `mounted` names a view that is now ready."""

    mounted = Signal(str)
    model_chosen = Signal()

    def __init__(self, study: Study) -> None:
        super().__init__()
        self._study = study
        self.pages: dict[str, QWidget] = {}
        self.data: DataView | None = None
        self.compare: CompareView | None = None
        self.tags: TagTrendView | None = None
        self._in_data_view: object = None
        self._begun: set[str] = set()
        self._closed = False
        self.currentChanged.connect(self.updateGeometry)
        self.currentChanged.connect(self._update_data)
        self.currentChanged.connect(self._update_tags)
        study.opened.connect(self._update_data)
        study.settings_changed.connect(self._share_settings)

    @property
    def building(self) -> bool:
        return not self._begun <= self.pages.keys()

    def minimumSizeHint(self) -> QSize:
        """Only the view that is shown has a claim to room."""
        page = self.currentWidget()
        return page.minimumSizeHint().grownBy(self.contentsMargins()) if page else QSize()

    def heightForWidth(self, width: int) -> int:
        """A scroll area would otherwise give a view the height that it prefers."""
        return self.minimumSizeHint().height()

    def mount(self, name: str, page: QWidget) -> None:
        """Give a view its place."""
        self.pages[name] = page
        if self.indexOf(page) < 0:
            self.addWidget(page)
        self.mounted.emit(name)

    def prepare(self, name: str) -> None:
        """Begin to build a view of the study, unless that has been done."""
        builders = {
            "Data": ("study.data.view", self._build_data),
            "Tag trends": ("tags.view", self._build_tags),
            "Gains": ("study.gains", self._build_gains),
            "Compare": ("study.compare.view", self._build_compare),
        }

        def begin(module: ModuleType) -> None:
            if name not in self._begun:
                self._begun.add(name)
                self._build_soon(builders[name][1](module))

        if name in builders and name not in self._begun:
            self.load(f"tuyere.gui.{builders[name][0]}", begin)

    def load(self, module: str, use: Callable[[ModuleType], object]) -> None:
        """Import a view on the worker, where its libraries cannot hold up the window."""
        worker = self._study.worker
        if module in sys.modules and not (worker.running(module) or worker.running("imports")):
            use(sys.modules[module])
        else:
            worker.submit(module, lambda _: import_and_freeze(module), use, quiet=True)

    def shutdown(self) -> None:
        """End any work under way."""
        self._closed = True
        if self.compare:
            self.compare.shutdown()

    def _build_soon(self, steps: Iterator[bool]) -> None:
        def step() -> None:
            if not self._closed and next(steps, False):
                self._build_soon(steps)

        QTimer.singleShot(_STEP_PAUSE_MS, self, step)

    def _build_data(self, module: ModuleType) -> Iterator[bool]:
        self.data = view = module.DataView()
        yield True
        self.addWidget(view)
        view.settings_changed.connect(self._study.change)
        view.add_trend()
        yield True
        self.mount("Data", view)

    def _build_tags(self, module: ModuleType) -> Iterator[bool]:
        self.tags = view = module.TagTrendView(self._study.worker)
        yield True
        self.addWidget(view)
        view.settings_changed.connect(self._study.change)
        yield True
        self.mount("Tag trends", view)

    def _build_gains(self, module: ModuleType) -> Iterator[bool]:
        view = module.StudyGains(self._study)
        yield True
        self.addWidget(view)
        yield True
        self.mount("Gains", view)

    def _build_compare(self, module: ModuleType) -> Iterator[bool]:
        self.compare = view = module.CompareView()
        yield True
        self.addWidget(view)
        view.model_chosen.connect(self._choose_model)
        view.figures.excluded_changed.connect(self._exclude)
        self._update_compare()
        yield True
        self.mount("Compare", view)

    def _share_settings(self) -> None:
        if self.data and self._in_data_view is self._study.source:
            self.data.show_settings(self._study.settings)
        self._update_tags()
        self._update_compare()

    def _update_tags(self) -> None:
        subject = self._study.subject if self._study.ready else None
        if self.tags and self.currentWidget() is self.tags:
            record = subject.record if subject else None
            self.tags.show_study(record, self._study.settings, self._study.data)

    def _update_data(self) -> None:
        """Only once it is in view, so that a demo's first curve does not wait for it."""
        source, settings = self._study.source, self._study.settings
        if not self.data or self.currentWidget() is not self.data or source is self._in_data_view:
            return
        self._in_data_view = source
        self.data.form.folder = str(Path(self._study.place or "").parent)
        if isinstance(source, RefusedFile):
            self.data.show_refusal(source.path, source.error, settings)
        elif source and source.reading:
            self.data.show_report(source.reading, source.record, settings)

    def _update_compare(self) -> None:
        subject, settings = self._study.subject, self._study.settings
        if self.compare and subject and self._study.ready:
            self.compare.set_record(subject.record, settings, self._study.name, self._study.place)
        elif self.compare:
            self.compare.set_record(None, settings, "")

    def _exclude(self, periods: Periods) -> None:
        self._study.change(replace(self._study.settings, excluded=periods))

    def _choose_model(self, name: str) -> None:
        self._study.change(replace(self._study.settings, model=name))
        self.model_chosen.emit()
