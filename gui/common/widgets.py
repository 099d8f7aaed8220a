"""Labels, buttons and layouts for every view. Their text is never read as markup."""

import html
from collections.abc import Callable, Mapping
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QEvent, QSize, Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QApplication,
    QBoxLayout,
    QFileDialog,
    QFrame,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QSpinBox,
    QSplitter,
    QTabBar,
    QWidget,
)

STRETCH = None
"""In `row` and `column`, the place that takes up spare room."""

W = TypeVar("W", bound=QWidget)
Part = QWidget | QLayout | int | None
Margin = int | tuple[int, int, int, int]  # all round, or left, top, right and bottom


def tip(text: str) -> str:
    """Text for `setToolTip`, where Qt would otherwise take markup in a tag's name as markup."""
    return f"<qt>{html.escape(text).replace(chr(10), '<br>')}</qt>" if text else ""


def named(widget: W, name: str, about: str = "") -> W:
    """The same control, with a name for screen readers and perhaps a tooltip."""
    widget.setAccessibleName(name)
    widget.setToolTip(tip(about))
    return widget


def literal(text: str) -> str:
    """Text for a button, tab or menu, where Qt would otherwise take `&` as a shortcut."""
    return text.replace("&", "&&")


def set_role(widget: QWidget, role: str) -> None:
    """Give a widget one of the looks in the theme's style sheet."""
    if widget.property("role") != role:
        widget.setProperty("role", role)
        restyle(widget)


def restyle(widget: QWidget) -> None:
    """Have the style sheet look at a widget's properties again."""
    widget.style().unpolish(widget)
    widget.style().polish(widget)
    QApplication.sendEvent(widget, QEvent(QEvent.Type.StyleChange))


def label(text: str = "", role: str = "", *, wrap: bool = False) -> QLabel:
    """A label that never reads its text as markup."""
    made = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    made.setProperty("role", role)
    return made


class ElidedLabel(QLabel):
    """A one-line label, cut short when there is no room, with the whole text as its tooltip."""

    _CUT = Qt.TextElideMode.ElideRight

    def __init__(self, text: str = "", role: str = "") -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setText(text)

    def setText(self, text: str) -> None:
        super().setText(" ".join(text.splitlines()))
        self.setToolTip(tip(text))

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        room = self.contentsRect()
        text = self.text()
        if self.sizeHint().width() > self.width():
            text = self.fontMetrics().elidedText(text, self._CUT, room.width())
        with QPainter(self) as painter:
            painter.drawText(room, self.alignment(), text)


class NameLabel(ElidedLabel):
    """A label cut in the middle, since long names often differ only at the end."""

    _CUT = Qt.TextElideMode.ElideMiddle

    def minimumSizeHint(self) -> QSize:
        whole = self.sizeHint()
        return QSize(min(whole.width(), 4 * whole.height()), whole.height())


def button(
    text: str, on_click: Callable[[], object], tooltip: str = "", role: str = ""
) -> QPushButton:
    """A push button. Its `text` is our own, so `&` marks the shortcut letter."""
    made = QPushButton(text, autoDefault=True)
    made.setToolTip(tip(tooltip))
    made.setProperty("role", role)
    made.clicked.connect(lambda: on_click())
    return made


def spin_box(name: str, about: str, least: int, most: int) -> QSpinBox:
    """A whole number, which takes effect once it has been typed in full."""
    box = named(QSpinBox(minimum=least, maximum=most), name, about)
    box.setKeyboardTracking(False)
    return box


def tab_bar(name: str, tabs: Mapping[str, str]) -> QTabBar:
    """A bar of tabs with their tooltips, never narrower than its titles."""
    bar = named(QTabBar(drawBase=False, expanding=False, usesScrollButtons=False), name)
    for title, about in tabs.items():
        bar.setTabToolTip(bar.addTab(title), tip(about))
    return bar


def splitter(upper: QWidget, *lower: QWidget) -> QSplitter:
    """Widgets one above the other, with a handle to share out the room."""
    made = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False, handleWidth=8)
    for part in (upper, *lower):
        made.addWidget(part)
    return made


def scrolled(content: QWidget, *, sideways: bool = False) -> QScrollArea:
    """Content that fills its place, and is scrolled where that is too small."""
    area = QScrollArea(widgetResizable=True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    if not sideways:
        area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(content)
    return area


def row(*parts: Part, spacing: int = 8, margin: Margin = 0, grow: Part = None) -> QBoxLayout:
    """Widgets and layouts side by side. A number is a fixed space. `grow` takes the spare room."""
    box = QBoxLayout(QBoxLayout.Direction.LeftToRight)
    box.setSpacing(spacing)
    box.setContentsMargins(*(margin if isinstance(margin, tuple) else (margin,) * 4))
    for part in parts:
        if part is STRETCH:
            box.addStretch(1)
        elif isinstance(part, int):
            box.addSpacing(part)
        elif isinstance(part, QLayout):
            box.addLayout(part, part is grow)
        else:
            box.addWidget(part, part is grow)
    return box


def column(*parts: Part, spacing: int = 8, margin: Margin = 0, grow: Part = None) -> QBoxLayout:
    """As `row`, but one above the other."""
    box = row(*parts, spacing=spacing, margin=margin, grow=grow)
    box.setDirection(QBoxLayout.Direction.TopToBottom)
    return box


def card(layout: QLayout, role: str = "card") -> QFrame:
    """A panel on the window's ground. With the role "" it is only a holder for the layout."""
    frame = QFrame()
    frame.setProperty("role", role)
    frame.setLayout(layout)
    return frame


class Banner(QFrame):
    """A strip with a message and Dismiss. It blocks nothing, and is hidden while empty."""

    dismissed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.message = label(wrap=True)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        dismiss = button("Dismiss", self.dismissed.emit)
        self.setLayout(row(self.message, dismiss, margin=(12, 6, 6, 6), grow=self.message))
        self.dismissed.connect(self.hide)
        self.hide()

    def say(self, text: str, role: str = "error") -> None:
        """Show a message as a `notice`, a `warning` or an `error`."""
        self.message.setText(text)
        set_role(self, role)
        self.show()


def tab_after(anchor: QWidget, holder: QWidget) -> None:
    """Have the Tab key go from `anchor` to the controls in `holder`, which came later."""
    controls, each = [], holder.nextInFocusChain()
    while each and each is not holder:
        takes_tab = each.focusPolicy() & Qt.FocusPolicy.TabFocus and not each.focusProxy()
        if takes_tab and holder.isAncestorOf(each):
            controls.append(each)
        each = each.nextInFocusChain()
    for first, second in pairwise([anchor, *controls]):
        QWidget.setTabOrder(first, second)


def notice(words: QLabel, *buttons: QPushButton, role: str = "notice") -> QFrame:
    """A strip with a message and the buttons that answer it. It starts hidden."""
    frame = card(row(6, words, *buttons, margin=6, grow=words), role)
    frame.hide()
    return frame


def name_beside(source: str | None, ending: str) -> str:
    """A name to offer for what is saved of a data file, a demo or the live sensor."""
    path = Path(source.replace("demo:", "demo-") if source else "sensor")
    return str(path.with_name(f"{path.stem}-{ending}"))


def ask_save_path(parent: QWidget, title: str, name: str, kinds: str) -> Path | None:
    """Ask where to save. A name typed without an ending gets that of `name`."""
    dialog = QFileDialog(parent, title, name, kinds)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(Path(name).suffix)
    chosen = Path(dialog.selectedFiles()[0]) if dialog.exec() else None
    dialog.deleteLater()
    return chosen
