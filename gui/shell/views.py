"""The window's views. All but the first are imported and built when needed, a step at a time."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from types import ModuleType
from typing import TYPE_CHECKING

from PySide6.QtCore import QSize, QTimer, Signal
from PySide6.QtWidgets import QStackedWidget, QWidget

from tuyere.gui.common.worker import import_for_good
from tuyere.gui.study.jobs import Refused
from tuyere.gui.study.study import Study

if TYPE_CHECKING:
    from tuyere.gui.study.compare.view import CompareView
    from tuyere.gui.study.data.view import DataView

_BREATH_MS = 5


class Views(QStackedWidget):
    """Keeps the Data and Compare views in step with the study. `mounted` names a view now ready."""

    mounted = Signal(str)
    model_chosen = Signal()

    def __init__(self, study: Study) -> None:
        super().__init__()
        self._study = study
        self.pages: dict[str, QWidget] = {}
        self.data: DataView | None = None
        self.compare: CompareView | None = None
        self._fed: object = None
        self._begun: set[str] = set()
        self._building: list[Iterator[None]] = []
        self._pacer = QTimer(self, singleShot=True, interval=_BREATH_MS)
        self._pacer.timeout.connect(self._build_on)
        self.currentChanged.connect(self.updateGeometry)
        self.currentChanged.connect(self._feed_data)
        study.opened.connect(self._feed_data)
        study.settings_changed.connect(self._share_settings)

    @property
    def building(self) -> bool:
        return bool(self._building)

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
        """Begin to build the Data or Compare view, unless that has been done."""
        builders = {"Data": self._build_data, "Compare": self._build_compare}

        def begin(module: ModuleType) -> None:
            if name not in self._begun:
                self._begun.add(name)
                self._building.append(builders[name](module))
                self._pacer.start()

        if name in builders and name not in self._begun:
            self.load(f"tuyere.gui.study.{name.lower()}.view", begin)

    def load(self, module: str, use: Callable[[ModuleType], object]) -> None:
        """Import a view on the worker, where its libraries cannot hold up the window."""
        worker = self._study.worker
        if module in sys.modules and not (worker.running(module) or worker.running("imports")):
            use(sys.modules[module])
        else:
            worker.submit(module, lambda _: import_for_good(module), use, quiet=True)

    def shutdown(self) -> None:
        """End any work under way."""
        self._pacer.stop()
        self._building.clear()
        if self.compare:
            self.compare.shutdown()

    def _build_on(self) -> None:
        try:
            next(self._building[0])
        except StopIteration:
            del self._building[0]
        finally:
            if self._building:
                self._pacer.start()

    def _build_data(self, module: ModuleType) -> Iterator[None]:
        self.data = view = module.DataView()
        yield
        self.addWidget(view)
        view.settings_changed.connect(self._study.change)
        view.add_trend()
        yield
        self.mount("Data", view)

    def _build_compare(self, module: ModuleType) -> Iterator[None]:
        self.compare = view = module.CompareView()
        yield
        self.addWidget(view)
        view.model_chosen.connect(self._choose_model)
        self._feed_compare()
        yield
        self.mount("Compare", view)

    def _share_settings(self) -> None:
        if self.data and self._fed is self._study.source:
            self.data.show_settings(self._study.settings)
        self._feed_compare()

    def _feed_data(self) -> None:
        """Only once it is in view, so that a demo's first curve does not wait for it."""
        source, settings = self._study.source, self._study.settings
        if not self.data or self.currentWidget() is not self.data or source is self._fed:
            return
        self._fed = source
        if isinstance(source, Refused):
            self.data.show_refusal(source.path, source.error, settings)
        elif source and source.reading:
            self.data.show_reading(source.reading, settings)

    def _feed_compare(self) -> None:
        subject, settings = self._study.subject, self._study.settings
        if self.compare and subject and self._study.ready:
            self.compare.set_record(subject.record, settings, subject.name, subject.path or None)
        elif self.compare:
            self.compare.set_record(None, settings, "")

    def _choose_model(self, name: str) -> None:
        self._study.change(replace(self._study.settings, model=name))
        self.model_chosen.emit()
