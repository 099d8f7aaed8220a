"""A comparison as one self-contained web page, with the figures that the window draws."""

import sys
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QBuffer, Qt
from PySide6.QtWidgets import QApplication

from tuyere.engine.core.export import atomic_write
from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.evaluation.comparison import Comparison
from tuyere.engine.evaluation.findings import columns, conclusion, method, particulars
from tuyere.engine.evaluation.processes import run_apart
from tuyere.engine.models.registry import MODELS
from tuyere.engine.reports.page import (
    PageFacts,
    PageFigure,
    PageHeading,
    PagePart,
    PageTable,
    PageVerdict,
    TableCell,
    render,
)
from tuyere.gui.common import theme
from tuyere.gui.study.compare.figures import PAGES, Figure, FigureChoice

_WIDTH, _HEIGHT = 1100, 360  # pixels, to fill the page's column
_MODELS_TO_A_PLOT = 4  # more lines cannot be told apart
_MOST_SCATTERS = 4  # pairs of inputs, so that a wide record still gives a short report


def save_report(
    comparison: Comparison, name: str, path: Path, inputs: Iterable[str | None], progress: Progress
) -> None:
    """For a worker thread: the drawing is done in another process. `inputs` are protected."""
    with atomic_write(path, protect=inputs) as scratch:
        run_apart([partial(write_report_offscreen, comparison, name, scratch)], progress)


def write_report_offscreen(
    comparison: Comparison, name: str, path: Path, progress: Progress = silent
) -> None:
    """Write the report on the record `name`, from a process that shows no window."""
    if QApplication.instance() is None:
        # Windows needs no display to draw, and its offscreen platform finds no fonts.
        QApplication(["tuyere"] + ["-platform", "offscreen"] * (sys.platform != "win32"))
    theme.apply("light")
    figures: list[PagePart] = []
    for done, title in enumerate(PAGES):
        progress(done / len(PAGES), "Drawing the report")
        figures += _section(title, comparison)
    terms = {MODELS[model].label: f"{MODELS[model].about}." for model in comparison.outcomes}
    parts: list[PagePart] = [
        PageVerdict(conclusion(comparison)),
        *method(comparison),
        PageHeading("Scores"),
        _table(comparison),
        PageHeading("Figures"),
        *figures,
        PageHeading("Data and settings"),
        PageFacts(particulars(comparison)),
        PageHeading("Models and metrics"),
        PageFacts(terms | {column.label: column.about for column in columns(comparison)}),
    ]
    title = f"Which model to trust for {comparison.plant.target}"
    path.write_text(render(title, name, parts, wide=True), encoding="utf-8")


def _table(comparison: Comparison) -> PageTable:
    table = columns(comparison)
    rows: list[list[TableCell]] = [
        [MODELS[name].label, *((c.cells[name].text, c.cells[name].spread) for c in table)]
        for name in comparison.outcomes
    ]
    return PageTable(["Model", *(column.label for column in table)], rows, "l" + "r" * len(table))


def _section(title: str, comparison: Comparison) -> Iterator[PagePart]:
    page = PAGES[title]
    if page.of_inputs and comparison.inputs is None:
        return
    yield PageHeading(title, page.about, level=3)
    for shown in _selections(title, comparison):
        width = _WIDTH // len(page.figures)
        yield PageFigure(images=[_image(each, comparison, shown, width) for each in page.figures])


def _selections(title: str, comparison: Comparison) -> list[FigureChoice]:
    """What a reader would have picked in the window: a few models, or two inputs, at a time."""
    names, inputs = tuple(comparison.outcomes), comparison.inputs
    if inputs and title == "Clusters":
        count, p = len(inputs.names), list(inputs.clusters)[:2][-1]
        firsts = range(0, count, 2)[:_MOST_SCATTERS]
        return [FigureChoice(names, names[0], first, (first + 1) % count, p) for first in firsts]
    if PAGES[title].of_inputs:
        return [FigureChoice(names, names[0])]
    plots = -(-len(names) // _MODELS_TO_A_PLOT)
    size = -(-len(names) // plots)
    return [FigureChoice(names[at : at + size], names[at]) for at in range(0, len(names), size)]


def _image(
    figure: Figure, comparison: Comparison, shown: FigureChoice, width: int
) -> tuple[str, bytes]:
    """The figure's title and its PNG."""
    plot = figure.kind()
    plot.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
    plot.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    plot.resize(width, _HEIGHT)
    plot.show()
    figure.draw(plot, comparison, shown)
    for _ in range(2):  # the axes learn their widths by being drawn
        plot.image(1)
        QApplication.processEvents()
    image: Any = plot.image(1.5)
    image.save(buffer := QBuffer(), "PNG")
    title, data = plot.accessibleName(), bytes(buffer.data().data())
    plot.hide()
    plot.deleteLater()
    return title, data
