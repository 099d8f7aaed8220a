"""The Trend view, which with the diagnostics and model settings beside it is the Model view."""

import math
from dataclasses import replace

from PySide6.QtCore import QSize, QTimer, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

from tuyere.engine.conditions import running_words
from tuyere.engine.core.estimates import Status
from tuyere.engine.evaluation.timeline import decimals, lab_interval, rows_until
from tuyere.engine.settings import Running, Settings
from tuyere.gui.common.theme import Ink
from tuyere.gui.common.widgets import button, column, label, notice, row, splitter, tab_after
from tuyere.gui.plots.series import Trace
from tuyere.gui.plots.time_plot import Periods
from tuyere.gui.study.diagnostics.errors import GHOST, ErrorTable
from tuyere.gui.study.diagnostics.fan import StudyFan
from tuyere.gui.study.diagnostics.page import Selection
from tuyere.gui.study.diagnostics.scores import ScoreLine
from tuyere.gui.study.diagnostics.tabs import Diagnostics
from tuyere.gui.study.error_map import ErrorMapPanel
from tuyere.gui.study.model_settings import ModelSettings
from tuyere.gui.study.player import Player
from tuyere.gui.study.study import Study
from tuyere.gui.trend.headline import Headline
from tuyere.gui.trend.trend_data import TrendData
from tuyere.gui.trend.trend_panel import TrendPanel
from tuyere.gui.trend.trend_plot import ENGINES

_FIRST_REDRAW_MS, _REDRAW_MS = 150, 250  # drawing more often would slow the run itself
_HISTORY_IN_VIEW = 0.12  # of the predicted period: enough to see where the history ends
_GHOST_WIDTH, _GHOST_OPACITY = 3, 0.35  # broader and fainter than the curves that are in force
_ROOMY = QSize(1080, 540)  # the least window with room for both headline and diagnostics
_LABS_IN_REPLAY = 36  # few enough to see each one arrive


class SensorView(QWidget):
    """Draws a `Study`, as of the player's time and the trend's selection."""

    part_drawn = Signal()  # of a run that is under way

    def __init__(self, study: Study) -> None:
        super().__init__()
        self.study = study
        self.headline, self.trend, self.player = Headline(), TrendPanel(), Player()
        self.plot = self.trend.plot
        self.diagnostics = Diagnostics(study, self.plot)
        self.scores = ScoreLine(study, self.plot)
        self.fan = StudyFan(study, self.plot)
        self.fan.setParent(self)
        self.fan.hide()
        self.errors, self.error_map = ErrorTable(study, self.plot), ErrorMapPanel(study)
        self.settings = ModelSettings(self.errors, self.error_map)
        self.ghosts = {name: self._add_ghost(ink) for name, (_, ink) in ENGINES.items()}
        self.ghosts["estimate"] = self._add_ghost(GHOST)
        self.offer_words = label(wrap=True)
        self.take_offer = button(
            "Use this condition", self._take_offer, "It can be removed again under Model"
        )
        self.offer = notice(self.offer_words, self.take_offer, button("Dismiss", self._decline))
        self._declined: Running | None = None
        self.splitter = splitter(self.trend, self.diagnostics)
        self._decimals, self._interval = 0, 1.0
        self._framed: float | None = None
        self._replaying = self._beside_live = self._engineering = False
        self._redraw = QTimer(self, singleShot=True)
        self._lay_out()
        self._redraw.timeout.connect(self.refresh)
        self._redraw.timeout.connect(self.part_drawn)
        study.opened.connect(self._begin)
        study.settings_changed.connect(self._show_settings)
        study.suggested.connect(self._show_settings)
        study.run_changed.connect(self._take_run)
        self.player.moved.connect(self._replay)
        self.plot.selected.connect(self._select)
        self.plot.verdict_given.connect(study.give_verdict)
        self.plot.excluded_changed.connect(self._exclude)
        self.settings.changed.connect(self._change)
        self.error_map.changed.connect(self._change)
        self.settings.exclude.toggled.connect(self.plot.set_marking)
        for switch in self.trend.switches.values():
            switch.toggled.connect(self._show_ghosts)
        self.setFocusProxy(self.plot)

    def set_engineering(self, on: bool) -> None:
        """Show or hide the diagnostics and the model settings."""
        self.headline.set_compact(on)
        self.diagnostics.setVisible(on)
        self.settings.setVisible(on)
        self.settings.exclude.setChecked(False)
        self._engineering = on
        self._fit_headline()
        self._show_ghosts()

    def set_live(self, on: bool) -> None:
        """Beside a live sensor, no row of the study may look like the present estimate."""
        if on != self._beside_live:
            self._beside_live = on
            self._show_selection()

    def warm_up(self) -> None:
        """Draw once unseen, so that fonts and styles are not first loaded in the midst of a job."""
        self.headline.set_stale("✓ ▲ ✕", "")
        for engineering in (True, False):
            self.set_engineering(engineering)
            self.grab()
        self.diagnostics.page.grab()
        self._show_nothing()

    def refresh(self) -> None:
        """Draw the study as it stands."""
        self._redraw.stop()
        if (subject := self.study.subject) is None:
            return
        record, run, now = subject.record, self.study.run, self.player.now
        data = TrendData(record.plant, record.labs, self._decimals)
        if run:
            rows = run.estimates if now is None else rows_until(run.estimates, now)
            end = run.history_end
            data = replace(data, estimates=rows, rejected=rows.rejected(), history_end=end)
            self.player.set_rows(run.estimates.time, self.study.computing)
        else:
            self.player.set_rows(record.time[:0], growing=False)
        if now is not None:
            data = replace(data, labs=record.labs[record.labs.arrived <= now])
        for name, ghost in self.ghosts.items():
            ghost.values = (run.ghosts if run else {}).get(name, record.time[:0])
        self.plot.veil.say(self.study.outdated)  # now, so that the trend is drawn only once
        self.trend.show_data(data)
        self._frame()
        self._show_selection()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_headline()

    def _fit_headline(self) -> None:
        """In a small window the Model view needs the headline's room for its plots."""
        room = self.window().size()
        small = room.width() < _ROOMY.width() or room.height() < _ROOMY.height()
        self.headline.setVisible(not (self._engineering and small))

    def _add_ghost(self, ink: Ink) -> Trace:
        ghost = self.plot.trace(ink, _GHOST_WIDTH)
        ghost.may_smooth = False  # a broad line is the slowest to smooth, and this one is faint
        ghost.setZValue(-1)
        ghost.setOpacity(_GHOST_OPACITY)
        return ghost

    def _show_ghosts(self) -> None:
        for name, ghost in self.ghosts.items():
            switch = self.trend.switches.get(name)
            ghost.setVisible(self._engineering and (switch is None or switch.isChecked()))
        self.plot.redraw_soon()

    def _lay_out(self) -> None:
        self.trend.footer.insertWidget(0, self.player)
        tab_after(self.plot, self.player)
        self.splitter.setSizes([1000, 1000])
        page = column(self.offer, self.headline, self.splitter, grow=self.splitter)
        self.setLayout(row(page, self.settings))

    def _begin(self) -> None:
        self.plot.shown, self._framed = None, None
        self.player.stop()
        self.plot.select(None)
        if subject := self.study.subject:
            record = subject.record
            self._decimals, self._interval = decimals(record.labs), lab_interval(record.labs)
            self.player.set_pace(record.plant.clock, self._interval)
            self.refresh()
            self.plot.reset_view()
        else:
            self._show_nothing()

    def _show_nothing(self) -> None:
        self.headline.set_stale("No estimate", "")
        self.plot.set_stale("No record is open")

    def _take_run(self) -> None:
        """Parts of a run are drawn a few times a second, and all else at once."""
        first_part = not (self.plot.shown and self.plot.shown.estimates)
        if self.study.outdated:
            self._show_selection()
        elif first_part or not self.study.computing:
            self.refresh()
        elif not self._redraw.isActive():
            self._redraw.start(_FIRST_REDRAW_MS if self.plot.veil.isVisible() else _REDRAW_MS)

    def _frame(self) -> None:
        """Bring the period after the history into view, once for each end of the history."""
        run = self.study.run
        if run and self._framed != run.history_end and self.player.now is None:
            self._framed, time = run.history_end, run.subject.record.time
            start = run.history_end - _HISTORY_IN_VIEW * (time[-1] - run.history_end)
            self.plot.show_period(max(start, time[0]), time[-1])

    def _replay(self) -> None:
        now, began = self.player.now, not self._replaying
        self._replaying = now is not None
        if now is None:
            self._framed = None
        elif self.player.playing or (self.plot.selection or -math.inf) > now:
            self.plot.select(None)
        self.refresh()
        if now is not None:
            self.plot.follow(now, _LABS_IN_REPLAY * self._interval if began else None)

    def _select(self, time: float | None) -> None:
        if time is not None and self.player.playing:
            self.player.toggle()
        if self._redraw.isActive():
            self.refresh()
        else:
            self._show_selection()

    def _show_selection(self) -> None:
        if (data := self.plot.shown) is None:
            return
        time, outdated = self.plot.selection, self.study.outdated
        newest = "estimate at" if self.player.now is None else "replay at"
        self.headline.what = newest if time is None else "selected,"
        self.headline.show_data(data, time, self.player.now if time is None else None)
        if data.estimates and (outdated or self.study.file_changed):
            self.headline.set_stale("Out of date", outdated or "The file has changed on disk.")
        elif not data.estimates:
            why = "Learning the history" if self.study.computing else "Press Predict."
            self.headline.set_stale("No estimate", why)
        elif stopped := self._stopped_short():
            self.headline.set_stale("Unfinished", stopped)
        elif self._beside_live and (index := data.row_at(time)) is not None:
            then = [Status(data.estimates.status[index]).label, data.estimates.reason[index]]
            self.headline.set_stale(
                "Not live", f"This past row was {': '.join(filter(None, then))}"
            )
        if outdated != self.plot.veil.text:
            self.plot.set_stale(outdated)
        selection = None if outdated else self._selection(data)
        self.diagnostics.follow(selection)
        self.scores.follow(selection)
        self.errors.follow(selection)
        in_history = data.row_at(time) is None
        passing = self.study.computing and time is None and self.player.now is None
        self.fan.follow(None if in_history or passing else selection)

    def _stopped_short(self) -> str:
        """The last row of a run that was cancelled is not the record's newest."""
        run = self.study.run
        newest = self.plot.selection is None and self.player.now is None
        if run and newest and not run.complete and not self.study.computing:
            return "Stopped before the end of the record. Press Predict to finish."
        return ""

    def _selection(self, data: TrendData) -> Selection | None:
        run, selection = self.study.run, self.plot.selection
        if not (run and data.estimates):
            return None
        time = float(data.estimates.time[data.row_at(selection) or 0])
        until = min(t for t in (selection, self.player.now, math.inf) if t is not None)
        return Selection(run, data, time, until)

    def _show_settings(self) -> None:
        settings, suggestions = self.study.settings, self.study.suggestions
        self.settings.show_settings(settings, suggestions.bounds if suggestions else None)
        self.plot.set_excluded(settings.excluded)
        running = suggestions.running if suggestions and settings.running is None else None
        if running:
            self.offer_words.setText(
                "The history seems to hold a shutdown. "
                f"Does the plant run only while {running_words(running)}?"
            )
        self.offer.setVisible(running not in (None, self._declined))

    def _take_offer(self) -> None:
        if suggestions := self.study.suggestions:
            self._change(replace(self.study.settings, running=suggestions.running))

    def _decline(self) -> None:
        self._declined = self.study.suggestions.running if self.study.suggestions else None
        self.offer.hide()

    def _change(self, settings: Settings) -> None:
        self.study.change(settings)
        if self.study.run is None and not self.study.computing:
            self.study.predict()

    def _exclude(self, periods: Periods) -> None:
        self.settings.exclude.setChecked(False)
        self.study.change(replace(self.study.settings, excluded=periods))
