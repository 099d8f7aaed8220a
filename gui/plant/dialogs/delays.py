"""Each tag's dead time: as the running sensor has it, as found in all rows so far, or as set."""

from PySide6.QtWidgets import QWidget

from tuyere.engine.core.delays import delay_words
from tuyere.engine.core.estimates import TagFit
from tuyere.engine.service import Snapshot
from tuyere.engine.service.inspection import ReadTagFits, SuggestDelays
from tuyere.engine.service.messages import SetTagRules
from tuyere.engine.settings import TagRule, with_rule
from tuyere.gui.common.delay_fields import DelayFields
from tuyere.gui.common.table import TableWidget
from tuyere.gui.common.widgets import button, label, row
from tuyere.gui.plant.dialogs.form import FormDialog
from tuyere.gui.plant.runner import Runner

_ABOUT = (
    "Long dead times are looked for in the history alone, so search again once the record has "
    "grown. After a change the sensor learns its history again, and goes on estimating meanwhile."
)
_LEAST_WIDTH = 800  # pixels: two paced delays in words, side by side


class DelaysDialog(FormDialog):
    def __init__(self, runner: Runner, snapshot: Snapshot, parent: QWidget) -> None:
        super().__init__(runner, parent)
        self._plant, self._quality = snapshot.plant, snapshot.name
        self._rules = snapshot.setup.settings.rules
        self._fits: dict[str, TagFit] = {}
        self.table = TableWidget(["Tag", "Delay in use", "Set to"], words=(0, 1, 2))
        self.table.setAccessibleName("Tags")
        self.table.setMinimumWidth(_LEAST_WIDTH)
        self.fields = fields = DelayFields(self)
        self.search = button("&Search the record", self._search)
        editor = row(
            label("Delay"), fields.delay, label("Paced by"), fields.paced_by, 16, self.search,
            grow=fields.paced_by,
        )  # fmt: skip
        fields.delay.setMaximumWidth(110)
        self.lay_out("Tag delays", f"For {snapshot.name}. {_ABOUT}", self.table, editor)
        self.table.currentCellChanged.connect(self._show_rule)
        fields.changed.connect(self._take)
        fields.refused.connect(self.banner.say)
        self._fill()
        self.table.selectRow(0)
        runner.send(ReadTagFits(quality=self._quality), self._show_fits, lambda _: None, owner=self)

    def request(self) -> SetTagRules:
        return SetTagRules(with_rule(self._rules, self.fields.rule()), quality=self._quality)

    def _rule(self, name: str) -> TagRule:
        return next((rule for rule in self._rules if rule.name == name), TagRule(name))

    def _words(self, given: TagRule | TagFit | None) -> str:
        if given is None or given.delay is None:
            return ""
        return delay_words(given.delay, given.paced_by, self._plant.clock)

    def _fill(self) -> None:
        names = [tag.name for tag in self._plant.tags]
        self.table.fill(
            [
                [name, self._words(self._fits.get(name)), self._words(self._rule(name))]
                for name in names
            ]
        )

    def _show_fits(self, fits: tuple[TagFit, ...]) -> None:
        self._fits = {fit.name: fit for fit in fits if fit.weight}
        self._fill()

    def _show_rule(self) -> None:
        name = self._plant.tags[self.table.currentRow()].name
        self.fields.show_rule(self._rule(name), self._plant)

    def _take(self, rule: TagRule) -> None:
        self._rules = with_rule(self._rules, rule)
        self.banner.hide()
        self._fill()
        self._show_rule()

    def _search(self) -> None:
        self.search.setEnabled(False)
        search = SuggestDelays(quality=self._quality)
        self._runner.send(search, self._take_found, self._search_failed, owner=self)

    def _take_found(self, found: tuple[TagRule, ...]) -> None:
        self.search.setEnabled(True)
        for rule in found:
            self._take(rule)
        names = ", ".join(rule.name for rule in found)
        news = f"Found a long dead time for {names}. It is not in force until you Apply."
        self.banner.say(news if found else "The record shows no further long dead time.", "notice")

    def _search_failed(self, why: str) -> None:
        self.search.setEnabled(True)
        self.banner.say(why)
