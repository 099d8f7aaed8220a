"""The light and dark themes: a quiet grey ground, with red and amber kept for what is wrong."""

from pathlib import Path
from string import Template

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QFont, QPalette
from PySide6.QtWidgets import QApplication, QWidget
from shiboken6 import isValid

from tuyere import resources

RESOURCES = Path(resources.__file__).parent

Ink = str | int
"""The name of a colour, or a number that picks one of the colours for traces."""

THEMES = ("light", "dark")
_COLOURS = {  # by what they mean, in the order of THEMES
    "ground": ("#dfe1e4", "#191c20"),
    "panel": ("#f2f3f4", "#24282d"),
    "field": ("#fcfcfd", "#1d2024"),
    "line": ("#bcc1c7", "#434a52"),
    "grid": ("#dfe2e5", "#31363c"),
    "text": ("#1b2026", "#e6e9ec"),
    "muted": ("#555e68", "#a5adb6"),
    "faint": ("#8b939c", "#727b85"),
    "accent": ("#1f5a94", "#72aee8"),
    "on_accent": ("#ffffff", "#0e1720"),
    "selection": ("#cddcec", "#30475f"),
    "estimate": ("#174f87", "#8fc4f7"),
    "band": ("#d0dce9", "#32455a"),
    "band50": ("#adc3db", "#425f7e"),
    "lab": ("#1b2026", "#f2f4f6"),
    "uncertain": ("#eca822", "#eca822"),
    "on_uncertain": ("#1b1400", "#1b1400"),
    "bad": ("#c0231d", "#f4655c"),
    "on_bad": ("#ffffff", "#1f0402"),
}
_TRACES = {  # no red or amber, which are kept for what is wrong
    "light": "#12857a #8250b5 #2f7fd0 #6b7f1f #b04a92 #6d7782 #2aa3bd #7d5f45 #e0559f #7fae1b",
    "dark": "#45c2b1 #b793e6 #5fa5ee #abc052 #e087c4 #9aa4af #63d2ea #bb9d82 #ff6fb0 #c3e35a",
}
_Role = QPalette.ColorRole
_IN_PALETTE: dict[str, tuple[str, *tuple[_Role, ...]]] = {
    "ground": ("window", _Role.Window),
    "panel": ("button", _Role.Button, _Role.AlternateBase),
    "field": ("base", _Role.Base, _Role.ToolTipBase),
    "line": ("mid", _Role.Mid),
    "grid": ("midlight", _Role.Midlight),
    "text": (
        "text",
        _Role.Text,
        _Role.WindowText,
        _Role.ButtonText,
        _Role.ToolTipText,
        _Role.HighlightedText,
    ),
    "muted": ("dark", _Role.Dark),
    "faint": ("placeholder-text", _Role.PlaceholderText),
    "accent": ("link", _Role.Link, _Role.Accent),
    "on_accent": ("bright-text", _Role.BrightText),
    "selection": ("highlight", _Role.Highlight),
    "bad": ("link-visited", _Role.LinkVisited),
}
"""For each colour: the style sheet's name for the palette role that holds it, then all its roles.

A sheet with the colours written in would have to be replaced, which restyles every widget at once.
"""
_RESTYLED_AT_ONCE = 100  # hidden widgets: about 10 ms
_PAUSE_MS = 20  # between those, for the window to be painted and to answer the user


class _Themes(QObject):
    changed = Signal()
    current = "light"


_themes = _Themes()
changed = _themes.changed


def current() -> str:
    """The name of the theme in force. `changed` is emitted when another takes its place."""
    return _themes.current


def colour(ink: Ink, alpha: float = 1.0) -> QColor:
    """One colour of the theme in force."""
    if isinstance(ink, int):
        traces = _TRACES[current()].split()
        chosen = QColor(traces[ink % len(traces)])
    else:
        chosen = QColor(_COLOURS[ink][THEMES.index(current())])
    chosen.setAlphaF(alpha)
    return chosen


def apply(name: str) -> None:
    """Give the whole application the theme `light` or `dark`."""
    app = QApplication.instance()
    assert isinstance(app, QApplication)
    if name == current() and app.styleSheet():
        return
    _themes.current = name
    if app.styleSheet():
        app.setPalette(_palette())
        styled = [
            w for w in app.allWidgets() if w.testAttribute(Qt.WidgetAttribute.WA_WState_Polished)
        ]
        for widget in filter(QWidget.isVisible, styled):
            _recolour(widget)
        _restyle_soon([widget for widget in styled if not widget.isVisible()])
    else:
        app.setStyle("Fusion")
        app.setFont(QFont(["Segoe UI", "Noto Sans", "Liberation Sans", app.font().family()], 10))
        app.setPalette(_palette())
        app.setStyleSheet(_style_sheet())
    changed.emit()


def _recolour(widget: QWidget) -> None:
    widget.style().unpolish(widget)
    widget.style().polish(widget)


def _restyle_soon(widgets: list[QWidget]) -> None:
    def restyle_some() -> None:
        for widget in filter(isValid, widgets[:_RESTYLED_AT_ONCE]):
            _recolour(widget)
        _restyle_soon(widgets[_RESTYLED_AT_ONCE:])

    if widgets:
        QTimer.singleShot(_PAUSE_MS, _themes, restyle_some)


def _style_sheet() -> str:
    alike = {ink: light for ink, (light, dark) in _COLOURS.items() if light == dark}
    by_role = {ink: f"palette({name})" for ink, (name, *_) in _IN_PALETTE.items()}
    sheet = Template((RESOURCES / "theme.qss").read_text(encoding="utf-8"))
    return sheet.substitute(alike | by_role, folder=RESOURCES.as_posix())


def _palette() -> QPalette:
    palette = QPalette(colour("panel"), colour("ground"))
    for ink, (_, *roles) in _IN_PALETTE.items():
        for role in roles:
            palette.setColor(role, colour(ink))
            if ink == "text" and role is not _Role.HighlightedText:
                palette.setColor(QPalette.ColorGroup.Disabled, role, colour("faint"))
    return palette
