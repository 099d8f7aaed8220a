"""The error on the history for every p, d and number of slow features, with Take the best."""

import math
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from tuyere.engine.settings import Settings
from tuyere.gui.common.cell_grid import CellGrid, GridCell
from tuyere.gui.common.widgets import STRETCH, ElidedLabel, button, column, label, row, tip
from tuyere.gui.study import jobs
from tuyere.gui.study.study import Study

if TYPE_CHECKING:
    from tuyere.engine.evaluation.tuning import ErrorMap

_JOB = "error map"
_FEATURES_IN_A_ROW = 9  # as many as the panel is wide enough for
_ABOUT = (
    "Each choice is tried on the last results of the history, predicted unseen. The results after "
    "the history play no part, so the errors above stay a fair test. Bluer is better, bold is "
    "best, and the frame is what is set. Click a cell to take it."
)


class ErrorMapPanel(QWidget):
    """Tries each choice after every finished run, while in view. `changed` gives new settings."""

    changed = Signal(object)

    def __init__(self, study: Study) -> None:
        super().__init__()
        self._study = study
        self.shown: ErrorMap | None = None
        self._mapped: object = None  # the subject and settings that `shown` holds for
        self._asked: object = None
        self.enlr = CellGrid("ENLR's error for each p and d")
        self.qsfa_rvr = CellGrid("QSFA-RVR's error for each number of features")
        self.best = button("Take the best", self._take_best, "The lowest error on the history")
        self.best.setProperty("small", True)
        self.note = label(role="muted", wrap=True)
        self._captions = ElidedLabel(role="muted"), ElidedLabel(role="muted")
        title = label("Error on the history", "caption")
        title.setToolTip(tip(_ABOUT))
        grids = self._captions[0], self.enlr, self._captions[1], self.qsfa_rvr
        self.setLayout(column(row(title, STRETCH, self.best), self.note, *grids, spacing=2))
        for grid in (self.enlr, self.qsfa_rvr):
            grid.chosen.connect(lambda moved: self.changed.emit(replace(study.settings, **moved)))
        study.run_changed.connect(self._follow)
        study.settings_changed.connect(self._draw)
        self._draw()

    def showEvent(self, event: QShowEvent) -> None:
        self._follow()

    def hideEvent(self, event: QHideEvent) -> None:
        self._follow()

    def _follow(self) -> None:
        study = self._study
        basis = study.subject and (study.subject, _without_choices(study.settings))
        if basis != self._mapped:
            self.shown, self._mapped = None, basis
            self._draw()
        run = study.run if study.finished and self.isVisible() else None
        if run is None:
            study.worker.cancel(_JOB)
        elif run is not self._asked and not (self.shown and self.shown.covers(run.settings)):
            study.worker.stream(_JOB, partial(jobs.error_maps, run), self._take, quiet=True)
        self._asked = run

    def _take(self, found: "ErrorMap | None") -> None:
        """A whole map is not replaced by a part of the next."""
        if found and (found.complete or not (self.shown and self.shown.complete)):
            self.shown = found
            self._draw()

    def _take_best(self) -> None:
        if self.shown:
            self.changed.emit(self.shown.best(self._study.settings))

    def _draw(self) -> None:
        found, settings = self.shown, self._study.settings
        for part in (*self._captions, self.enlr, self.qsfa_rvr):
            part.setVisible(bool(found and found.usable))
        self.note.setVisible(not (found and found.usable))
        self.best.setEnabled(bool(found and found.complete and found.best(settings) != settings))
        if found is None:
            self.note.setText("Each p, d and number of features is tried after Predict.")
        elif not found.usable:
            self.note.setText(f"The history's trial has {found.count} results: too few to choose.")
        else:
            self._captions[0].setText(f"ENLR: % from {_figure(found.enlr[0, 0])}")
            self._captions[1].setText(f"QSFA-RVR: % from {_figure(found.qsfa_rvr[0])}")
            self.enlr.show_rows(_enlr_rows(found, settings))
            self.qsfa_rvr.show_rows(_feature_rows(found, settings))


def _without_choices(settings: Settings) -> Settings:
    """What else the map depends on."""
    names = "model", "clusters", "components", "features"
    return replace(settings, **{name: getattr(Settings(), name) for name in names})


def _enlr_rows(found: "ErrorMap", settings: Settings) -> list[list[GridCell]]:
    def heading(name: str, ends: tuple[int, int]) -> str:
        return f"{name} {ends[0]}" if ends[0] == ends[1] else f"{name} {ends[0]} to {ends[1]}"

    def is_set(own: tuple[int, int], chosen: tuple[int, int], whole: tuple[int, int]) -> bool:
        return own == whole if chosen == whole else chosen[0] <= own[0] <= own[1] <= chosen[1]

    ratings, best = found.enlr_ratings, found.best(settings)
    rows = [[GridCell(""), GridCell("all"), *(GridCell(f"d {d}") for d, _ in found.components[1:])]]
    for i, p in enumerate(found.clusters):
        rows.append([GridCell(heading("p", p) if i else "all")])
        for j, d in enumerate(found.components):
            cell = _cell(f"{heading('p', p)}, {heading('d', d)}", found.count, *ratings[i, j])
            framed = is_set(p, settings.clusters, found.clusters[0])
            framed &= is_set(d, settings.components, found.components[0])
            bold = (p, d) == (best.clusters, best.components)
            choice = {"clusters": p, "components": d}
            rows[-1].append(replace(cell, choice=choice, framed=framed, bold=bold))
    return rows


def _feature_rows(found: "ErrorMap", settings: Settings) -> list[list[GridCell]]:
    headings, cells, best = [], [], found.best(settings).features
    for count, rating in zip(found.features, found.qsfa_rvr_ratings, strict=True):
        headings.append(GridCell(str(count or "Auto")))
        cell = _cell(f"Retained features: {count or 'Auto'}", found.count, *rating)
        framed, bold = count == settings.features, found.complete and count == best
        cells.append(replace(cell, choice={"features": count}, framed=framed, bold=bold))
    width = math.ceil(len(cells) / math.ceil(len(cells) / _FEATURES_IN_A_ROW))
    starts = range(0, len(cells), width)
    return [line[start : start + width] for start in starts for line in (headings, cells)]


def _cell(what: str, count: int, error: float, percent: float, merit: float) -> GridCell:
    if math.isnan(error):
        return GridCell("", about=what)
    text = f"{percent:+z.{0 if abs(percent) >= 9.95 else 1}f}" if percent else "0"
    text = text if percent < 99.5 else ">99"  # a cell has room for no more
    about = f"{what}\nMean error {_figure(error)} on {count} results of the history"
    return GridCell(text, about=about, depth=merit)


def _figure(error: float) -> str:
    from tuyere.engine.evaluation.metrics import METRICS  # loaded with the map

    return METRICS["mae"].text(error)
