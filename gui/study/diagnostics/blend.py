"""Each member's share of the estimate over time."""

from PySide6.QtWidgets import QLabel

from tuyere.engine.core.arrays import Floats
from tuyere.gui.common.widgets import STRETCH, ElidedLabel, card, column, row
from tuyere.gui.plots.series import BandSeries
from tuyere.gui.study.diagnostics.page import DiagnosticsPage, Selection
from tuyere.gui.study.study import Study
from tuyere.gui.trend.legend import Swatch
from tuyere.gui.trend.trend_plot import ENGINES, LinkedPlot, TrendPlot

Layers = dict[str, tuple[Floats, Floats]]

_OPACITY = 0.6
_MOST_ROWS = 50_000
"""Weights move only as lab results arrive, so on a long record rows can be passed over."""


class BlendPage(DiagnosticsPage):
    def __init__(self, study: Study, trend: TrendPlot) -> None:
        super().__init__(study, trend)
        self.plot = LinkedPlot(trend, "Weight (%)")
        self.plot.y_range = (0, 100)
        self.layers: dict[str, BandSeries] = {}
        self.shares: dict[str, QLabel] = {}
        self._keys = card(row(), "")
        self._page = column(self._keys, self.plot, spacing=0)
        self.setLayout(self._page)

    def work_out(self, selection: Selection) -> tuple[Floats, Layers]:
        from tuyere.engine.evaluation.diagnostics import stacked

        rows = selection.data.estimates or selection.run.estimates[:0]
        kept = slice(None, None, 1 + len(rows) // _MOST_ROWS)
        return rows.time[kept].copy(), stacked(rows.weights, kept)

    def show_answer(self, selection: Selection, answer: tuple[Floats, Layers]) -> None:
        from tuyere.engine.sensor.members.fitted import LABELS

        time, layers = answer
        if list(layers) != list(self.layers):
            self._make_layers(list(layers))
        sample = selection.data.row_at(selection.time)
        for name, layer in self.layers.items():
            layer.lower, layer.upper = layers[name]
            share = selection.run.estimates.weights[name][sample]
            self.shares[name].setText(f"{LABELS[name]} {share:.0%}")
        self.plot.show_rows(selection.data.plant.clock, time)

    def _make_layers(self, names: list[str]) -> None:
        for layer in self.layers.values():
            self.plot.remove(layer)
        others = [name for name in names if name not in ENGINES]
        inks = {n: ENGINES[n][1] if n in ENGINES else len(ENGINES) + others.index(n) for n in names}
        self.layers = {name: self.plot.band(ink, _OPACITY) for name, ink in inks.items()}
        self.shares = {name: ElidedLabel() for name in names}
        keys = (
            row(Swatch(ink, "area", _OPACITY), self.shares[n], spacing=5) for n, ink in inks.items()
        )
        old, self._keys = self._keys, card(row(10, *keys, STRETCH, spacing=14), "")
        self.plot.key = self._keys.layout()
        self._page.replaceWidget(old, self._keys)
        old.hide()
        old.deleteLater()
