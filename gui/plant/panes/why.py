"""Why did it move? Each tag's part in the change of the estimate between two times."""

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QRectF, Qt, Signal
from PySide6.QtGui import QGuiApplication, QPainter
from PySide6.QtWidgets import QLineEdit, QStyledItemDelegate, QStyleOptionViewItem

from tuyere.engine.core.errors import InputError
from tuyere.engine.evaluation.timeline import lab_interval
from tuyere.engine.sensor.forecast.explain import Change
from tuyere.engine.service.messages import AskWhy, RowFigures
from tuyere.gui.common import theme
from tuyere.gui.common.table import TableWidget
from tuyere.gui.common.widgets import column, label, named, row
from tuyere.gui.plant.panes.pane import Pane
from tuyere.gui.plant.runner import Runner
from tuyere.gui.plant.screen_state import LiveScreenState, tag_value
from tuyere.gui.plant.time_text import parse_moment, short_time

_BAR_WIDTH = 72
_NOTE = (
    "From and To are each tag as it acted, after its delay and lag. "
    "Learned from history: what went together, not proof of cause."
)


class _PartBars(QStyledItemDelegate):
    """Draws each row's share of the greatest part: leftward if it lowered the estimate."""

    shares: tuple[float, ...] = ()

    def paint(
        self,
        painter: QPainter,
        option: QStyleOptionViewItem,
        index: QModelIndex | QPersistentModelIndex,
    ) -> None:
        super().paint(painter, option, index)
        room = QRectF(option.rect)
        middle, reach = room.center().x(), self.shares[index.row()] * (room.width() / 2 - 3)
        bar = QRectF(middle, room.top() + 5, reach, room.height() - 10)
        painter.fillRect(bar.normalized(), theme.colour("estimate"))
        painter.fillRect(QRectF(middle, room.top(), 1, room.height()), theme.colour("line"))


class WhyPane(Pane):
    """The parts between two times, by default one lab interval ago and now."""

    NAME, KEY = "Why did it move?", "F4"
    SHORT_NAME = "Why?"
    explained = Signal(object)  # the two times, or None

    def __init__(self, runner: Runner, state: LiveScreenState) -> None:
        super().__init__(runner, state)
        self._interval = lab_interval(state.trend_data.labs)
        earlier = f"{state.trend_data.plant.clock.span(self._interval)} ago"
        self.start = named(QLineEdit(placeholderText=earlier), "From", "Or click on the trend")
        self.end = named(QLineEdit(placeholderText="now"), "To", "Or Shift+click on the trend")
        self.summary = label(role="heading", wrap=True)
        self.table = TableWidget(["Tag", "From", "To", "Part", ""])
        self.table.setAccessibleName("Each tag's part")
        self._bars = _PartBars(self)
        self.table.setItemDelegateForColumn(4, self._bars)
        note = label(_NOTE, "muted", wrap=True)
        times = row(label("From"), self.start, label("to"), self.end)
        parts = (label(self.NAME, "heading"), times, self.summary, self.table, note)
        self.setLayout(column(*parts, spacing=6, margin=8))
        for field in (self.start, self.end):
            field.editingFinished.connect(self._edited)
        self._times: list[float | None] = [None, None]
        self._refusal = ""
        self.setFocusProxy(self.start)

    def pick(self, time: float | None) -> None:
        which = int(bool(QGuiApplication.keyboardModifiers() & Qt.KeyboardModifier.ShiftModifier))
        words = "" if time is None else self.state.trend_data.plant.clock.label(time)
        (self.start, self.end)[which].setText(words)
        self._times[which], self._refusal = time, ""
        self.refresh()

    def refresh(self) -> None:
        rows, (start, end) = self.state.snapshot.trend.estimates.time, self._times
        if self._refusal or not len(rows):
            self.forget_query()
            self._refuse(self._refusal or "There is no estimate yet.")
            return
        end = float(rows[-1]) if end is None else end
        start = max(end - self._interval, float(rows[0])) if start is None else start
        self.ask(AskWhy(*sorted([start, end]), quality=self.state.name), self._show, self._refuse)

    def _edited(self) -> None:
        clock, now = self.state.trend_data.plant.clock, self.state.snapshot.now
        try:
            texts = (self.start.text().strip(), self.end.text().strip())
            self._times = [parse_moment(text, clock, now) if text else None for text in texts]
            self._refusal = ""
        except InputError as error:
            self._refusal = str(error)
        self.refresh()

    def _refuse(self, words: str) -> None:
        self.summary.setText(words)
        self.table.fill([])
        self.explained.emit(None)

    def _show(self, answer: tuple[RowFigures, RowFigures, Change]) -> None:
        data, now = self.state.trend_data, self.state.snapshot.now
        before, after, change = answer
        start, end = (short_time(each.time, data.plant.clock, now) for each in (before, after))
        self.summary.setText(
            f"{self.state.signed(change.total)}: from {data.figure(before.estimate)} at {start} "
            f"to {data.figure(after.estimate)} at {end}"
        )
        moves = {name: list(map(tag_value, ends)) for name, ends in change.acted.items()}
        rows = [(part, [name, *moves[name]]) for name, part in change.by_tag.items()]
        rows.append((change.other, ["Lab and other", "", ""]))
        rows.sort(key=lambda each: -abs(each[0]))
        greatest = abs(rows[0][0]) or 1.0
        self._bars.shares = tuple(part / greatest for part, _ in rows)
        self.table.fill([[*cells, self.state.signed(part), ""] for part, cells in rows])
        for place in (1, 2, 3):  # the names need the room
            self.table.resizeColumnToContents(place)
        self.table.setColumnWidth(4, _BAR_WIDTH)
        self.explained.emit((before.time, after.time))
