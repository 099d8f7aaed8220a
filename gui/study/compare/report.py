"""A comparison as one self-contained web page, with the figures that the window draws."""

import base64
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from html import escape
from importlib.metadata import version
from pathlib import Path
from string import Template
from typing import Any

from PySide6.QtCore import QBuffer, Qt
from PySide6.QtWidgets import QApplication

from tuyere.engine.core.export import atomic_write
from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.evaluation.comparison import Comparison
from tuyere.engine.evaluation.findings import columns, conclusion, method, particulars
from tuyere.engine.evaluation.processes import run_apart
from tuyere.engine.models.registry import MODELS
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
    figures: list[str] = []
    for done, title in enumerate(PAGES):
        progress(done / len(PAGES), "Drawing the report")
        figures += _section(title, comparison)
    table = columns(comparison)
    terms = {MODELS[model].label: f"{MODELS[model].about}." for model in comparison.outcomes}
    page = Template((theme.RESOURCES / "report.html").read_text(encoding="utf-8")).substitute(
        name=escape(name),
        target=escape(comparison.plant.target),
        conclusion=escape(conclusion(comparison)),
        method="".join(f"<p>{escape(line)}</p>" for line in method(comparison)),
        table="\n".join(_table(comparison)),
        figures="\n".join(figures),
        particulars=_definitions(particulars(comparison)),
        terms=_definitions(terms | {column.label: column.about for column in table}),
        version=version("tuyere"),
    )
    path.write_text(page, encoding="utf-8")


def _table(comparison: Comparison) -> Iterator[str]:
    table = columns(comparison)
    yield "<tr><th>Model</th>" + "".join(f"<th>{escape(c.label)}</th>" for c in table) + "</tr>"
    for name in comparison.outcomes:
        cells = (column.cells[name] for column in table)
        texts = "".join(f"<td>{cell.text}<small>{cell.spread}</small></td>" for cell in cells)
        yield f"<tr><th>{escape(MODELS[name].label)}</th>{texts}</tr>"


def _definitions(meanings: dict[str, str]) -> str:
    return "\n".join(f"<dt>{escape(t)}</dt><dd>{escape(m)}</dd>" for t, m in meanings.items())


def _section(title: str, comparison: Comparison) -> Iterator[str]:
    page = PAGES[title]
    if page.of_inputs and comparison.inputs is None:
        return
    yield f"<h3>{title}</h3><p>{escape(page.about)}</p>"
    for shown in _selections(title, comparison):
        width = _WIDTH // len(page.figures)
        images = (_image(figure, comparison, shown, width) for figure in page.figures)
        yield f"<figure>{''.join(images)}</figure>"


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


def _image(figure: Figure, comparison: Comparison, shown: FigureChoice, width: int) -> str:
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
    data, title = base64.b64encode(buffer.data().data()).decode(), plot.accessibleName()
    plot.hide()
    plot.deleteLater()
    return f'<img alt="{escape(title)}" src="data:image/png;base64,{data}">'
