"""The view in which any tag is trended, and set against the quality."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from tuyere.engine.core.progress import Progress
from tuyere.engine.core.record import Labs, Plant, PlantData, Record
from tuyere.engine.data.formulas.formula import tags_needed
from tuyere.engine.evaluation import exclusions
from tuyere.engine.evaluation.tag_relation import TagPairing
from tuyere.engine.evaluation.tag_series import TagSeries, judged
from tuyere.engine.settings import Settings
from tuyere.gui.common.widgets import ElidedLabel, button, card, column, row, tab_bar
from tuyere.gui.common.worker import Worker
from tuyere.gui.plots.time_plot import Periods
from tuyere.gui.tags.editor import edit_tags
from tuyere.gui.tags.lanes import MOST_TAGS, LanePlot
from tuyere.gui.tags.relation import RelationPage
from tuyere.gui.tags.tag_list import TagFinder

STACKED, OVERLAID, AGAINST = range(3)
_TABS = {
    "Stacked": "The quality and each tag in a lane of its own.",
    "Overlaid": "All in one plot, each on a scale of its own. The axis is the quality's.",
    "Against the quality": "The selected tag against the lab results, at any delay.",
}
_LIST_WIDTH = 270
_SOON = 100  # milliseconds: after the first painting


class TagTrendView(QWidget):
    """Shows the ticked tags and the selected one. `worker` reads and judges them.

    A study calls `show_study`. A live project calls `set_plant` and `show_settings`, and answers
    `tags_wanted` with `show_record`. `settings_changed` gives the settings with other exclusions
    or, in a study, other calculated tags.
    """

    settings_changed = Signal(object)
    tags_wanted = Signal(object)

    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self._worker, self._job = worker, f"tag trends {id(self)}"
        self._plant: Plant | None = None
        self._data: PlantData | None = None
        self._record: Record | None = None
        self._pairing: TagPairing | None = None
        self._series: dict[str, TagSeries] = {}
        self._ticked: list[str] = []
        self._current = self._related = ""  # the selected tag, and the one set against the quality
        self._live, self._outdated, self._editable = False, False, True
        self._settings, self._earlier = Settings(), list[Settings]()
        self.finder, self.tabs = TagFinder(ticks=True), tab_bar("Kind of plot", _TABS)
        self.plot = LanePlot()
        self.edit = button("Calculate and descri&be tags…", self._edit)
        about = "Drag across a period, or box or click lab results. Holding Shift does the same."
        self.exclude = button("Select to e&xclude", self._show_mode, about)
        self.exclude.setCheckable(True)
        self.undo = button("Undo", self._undo, "Take back the last exclusion made here.")
        self.restore = button("&Use all", self._restore, "Use every period and result again.")
        self.hint, self._pages = ElidedLabel(role="muted"), QStackedWidget()
        self._lay_out()
        self.finder.chosen.connect(self._choose)
        self.finder.tick_asked.connect(self._tick)
        self.tabs.currentChanged.connect(self._show_page)
        self.plot.excluded_changed.connect(self._exclude_periods)
        self.plot.results_selected.connect(self._exclude_results)
        self._show_exclusions()

    @cached_property
    def relation(self) -> RelationPage:
        """Built once the view is shown, so that no one turn of the window is long."""
        page = RelationPage(self._worker)
        page.results_selected.connect(self._exclude_results)
        self._pages.addWidget(page)
        return page

    @property
    def shown(self) -> tuple[str, ...]:
        """The tags on the plot: the ticked ones, and then the selected one."""
        return tuple(dict.fromkeys(filter(None, (*self._ticked, self._current))))

    def show_study(
        self, record: Record | None, settings: Settings, data: PlantData | None = None
    ) -> None:
        """Show a record that holds all its tags. With the `data` behind it, they can be edited."""
        self._data = data
        self.edit.setVisible(data is not None)
        self.setEnabled(record is not None)
        if record is not None and record is not self._record:
            self._list(record.plant)
            self.show_record(record)
        self.show_settings(settings)

    def set_plant(self, plant: Plant) -> None:
        """List a live project's tags, and ask for those that are shown."""
        self._live = True
        self.edit.hide()
        if self._plant is None or _as_listed(plant) != _as_listed(self._plant):
            self._list(plant)
            self.refresh()

    def refresh(self) -> None:
        """Ask a live project for the shown tags again, as soon as the view can be seen."""
        self._outdated = not self.isVisible()
        if self._plant and not self._outdated:
            self.tags_wanted.emit(tags_needed(self._plant.tags, self.shown))

    def show_record(self, record: Record) -> None:
        """Take a record with the tags that were wanted. The period in view stays."""
        self._record, self._series, self._pairing = record, {}, None
        self._work()

    def show_settings(self, settings: Settings) -> None:
        """Show the exclusions in force."""
        changed = _exclusions(settings) != _exclusions(self._settings)
        self._settings = settings
        if changed:
            self._earlier.clear()
            self._show_exclusions()

    def set_editable(self, editable: bool) -> None:
        """Whether the user may exclude anything."""
        self._editable = self.plot.box.can_mark = editable
        self.exclude.setChecked(self.exclude.isChecked() and editable)
        for control in (self.exclude, self.undo, self.restore):
            control.setVisible(editable)
        self._show_mode()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        QTimer.singleShot(_SOON, self, lambda: self.isVisible() and self.relation)
        if self._outdated:
            self.refresh()

    def _lay_out(self) -> None:
        side = card(column(self.finder, self.edit, spacing=6, margin=8, grow=self.finder))
        side.setFixedWidth(_LIST_WIDTH)
        self._pages.addWidget(self.plot)
        controls = self.tabs, 8, self.hint, self.exclude, self.undo, self.restore
        plots = column(row(*controls, grow=self.hint), self._pages, spacing=4, margin=6)
        self.setLayout(row(side, main := card(plots), grow=main))

    def _list(self, plant: Plant) -> None:
        names, before = [tag.name for tag in plant.tags], self._plant
        new = [tag.name for tag in plant.tags if before and tag.formula and tag not in before.tags]
        kept = [self._current] if self._current in names else names[:1]
        self._plant, self._current = plant, next(iter(new or kept), "")
        self._ticked = [name for name in self._ticked if name in names]
        self.finder.show_tags(plant.tags, self._current)
        self.finder.show_ticks(self._ticked)

    def _choose(self, name: str) -> None:
        self._current = name
        self._show_choice()

    def _tick(self, name: str) -> None:
        if name in self._ticked:
            self._ticked.remove(name)
        elif len(self._ticked) + 1 >= MOST_TAGS:
            self.hint.setText(f"Up to {MOST_TAGS - 1} tags can be ticked. Untick one first.")
            return
        else:
            self._ticked.append(name)
        self.finder.show_ticks(self._ticked)
        self._show_choice()

    def _show_choice(self) -> None:
        held = {tag.name for tag in self._record.plant.tags} if self._record else set()
        if self._live and not held.issuperset(self.shown):
            self.refresh()
        else:
            self._work()

    def _work(self) -> None:
        """Read the shown tags and then judge them, on the worker."""
        if (record := self._record) is None or not len(record.time):
            return
        held = {tag.name for tag in record.plant.tags}
        known = {name: self._series.get(name) for name in self.shown if name in held}
        pairing = self._pairing

        def work(progress: Progress) -> Iterator[tuple[TagPairing, dict[str, TagSeries]] | None]:
            paired = pairing or TagPairing(record)
            found = {name: own or TagSeries.of(record, name) for name, own in known.items()}
            yield paired, dict(found)
            for name in [name for name, own in found.items() if not len(own.fault)]:
                for series in judged(record, found[name]):
                    found[name] = series or found[name]
                    yield (paired, dict(found)) if series else None

        self._worker.stream(self._job, work, self._take, None, self.hint.setText, quiet=True)

    def _take(self, part: tuple[TagPairing, dict[str, TagSeries]] | None) -> None:
        if part is None or (record := self._record) is None:
            return
        is_new, before = part[0] is not self._pairing, self._series.get(self._current)
        self._pairing, self._series = part
        if is_new:
            old, used = self.plot.time, exclusions.used_results(record.labs, self._settings)
            same_start = len(old) > 0 and old[0] == record.time[0]
            # A view that ends at the newest row goes on doing so.
            start, end = self.plot.box.viewRange()[0]
            moved = record.time[-1] - old[-1] if same_start and end >= old[-1] else 0.0
            self.plot.show_record(record, used, keep_view=same_start)
            if moved:
                self.plot.show_period(start + moved * (start > old[0]), end + moved, padding=0)
        self.plot.show_tags(list(self._series.values()))
        if (
            is_new
            or before is not self._series.get(self._current)
            or self._related != self._current
        ):
            self._show_relation()
        self._show_mode()

    def _show_page(self, tab: int) -> None:
        self._pages.setCurrentWidget(self.relation if tab == AGAINST else self.plot)
        self.plot.set_stacked(tab != OVERLAID)
        self._show_relation()
        self._show_mode()

    def _show_relation(self) -> None:
        record, pairing, series = self._record, self._pairing, self._series.get(self._current)
        self._related = self._current
        if record and pairing and series and self.tabs.currentIndex() == AGAINST:
            used = exclusions.used_results(pairing.labs, self._settings)
            self.relation.show_tag(record, pairing, series, used)

    def _show_mode(self) -> None:
        """Set what a drag does, and say what can be done or what is excluded."""
        marking, against = self.exclude.isChecked(), self.tabs.currentIndex() == AGAINST
        self.plot.set_marking(marking)
        if against:
            self.relation.scatter.set_marking(self._editable, marking)
        periods, rejected = len(self._settings.excluded), len(_exclusions(self._settings)[1])
        counts = [
            f"{count:,} {word}{'s' * (count > 1)}"
            for count, word in ((periods, "period"), (rejected, "result"))
            if count
        ]
        if marking:
            hint = (
                "Box or click results." if against else "Drag across a period, or click a result."
            )
        else:
            hint = (
                "Faulty values are left out."
                if against
                else "Tick tags to keep them in view. Faults are red."
            )
        self.hint.setText(f"Excluded: {' and '.join(counts)}. " * bool(counts) + hint)

    def _show_exclusions(self) -> None:
        self.plot.set_excluded(self._settings.excluded)
        self.plot.box.can_mark = self._editable
        if self._record and self._pairing:
            self.plot.show_used(exclusions.used_results(self._record.labs, self._settings))
        self.undo.setEnabled(bool(self._earlier))
        self.restore.setEnabled(any(_exclusions(self._settings)))
        self._show_relation()
        self._show_mode()

    def _exclude_periods(self, periods: Periods) -> None:
        self._change(replace(self._settings, excluded=periods))

    def _exclude_results(self, labs: Labs) -> None:
        self._change(exclusions.with_selected(self._settings, labs))

    def _restore(self) -> None:
        self._change(exclusions.without_exclusions(self._settings))

    def _undo(self) -> None:
        earlier = self._earlier.pop()
        self._use(replace(self._settings, excluded=earlier.excluded, verdicts=earlier.verdicts))

    def _change(self, settings: Settings) -> None:
        if settings != self._settings:
            self._earlier.append(self._settings)
            self._use(settings)

    def _use(self, settings: Settings) -> None:
        self._settings = settings
        self._show_exclusions()
        self.settings_changed.emit(settings)

    def _edit(self) -> None:
        if self._data and (options := edit_tags(self._data, self._settings.reading, self)):
            self._use(replace(self._settings, reading=options))


def _as_listed(plant: Plant) -> object:
    """Descriptions make no difference to the equality of tags, but they do to the list."""
    return plant, [tag.description for tag in plant.tags]


def _exclusions(settings: Settings) -> tuple[Periods, tuple[object, ...]]:
    """The excluded periods and the rejections."""
    return settings.excluded, tuple(v for v in settings.verdicts if not v.accept)
