"""The light and dark themes: a quiet grey ground, with red and amber kept for what is wrong."""

from pathlib import Path
from string import Template

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QColor, QFont, QPalette
from PySide6.QtWidgets import QApplication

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
    "uncertain": ("#e9a213", "#f0b23a"),
    "on_uncertain": ("#1b1400", "#1b1400"),
    "bad": ("#c0231d", "#f4655c"),
    "on_bad": ("#ffffff", "#1f0402"),
}
_TRACES = {  # no red or amber, which are kept for what is wrong
    "light": "#12857a #8250b5 #2f7fd0 #6b7f1f #b04a92 #6d7782 #2aa3bd #7d5f45 #e0559f #7fae1b",
    "dark": "#45c2b1 #b793e6 #5fa5ee #abc052 #e087c4 #9aa4af #63d2ea #bb9d82 #ff6fb0 #c3e35a",
}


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
    if not app.styleSheet():
        app.setStyle("Fusion")
        font = QFont(["Segoe UI", "Noto Sans", "Liberation Sans", app.font().family()], 10)
        app.setFont(font)
    app.setStyleSheet("")  # replacing a sheet polishes each widget once for every ancestor
    app.setPalette(_palette())
    sheet = Template((RESOURCES / "theme.qss").read_text(encoding="utf-8"))
    colours = {ink: colour(ink).name() for ink in _COLOURS}
    app.setStyleSheet(sheet.substitute(colours, name=name, folder=RESOURCES.as_posix()))
    changed.emit()


def _palette() -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(colour("panel"), colour("ground"))
    texts = (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)
    for ink, roles in {
        "text": (*texts, role.HighlightedText),
        "field": (role.Base, role.ToolTipBase),
        "panel": (role.AlternateBase,),
        "selection": (role.Highlight,),
        "accent": (role.Link, role.Accent),
        "faint": (role.PlaceholderText,),
    }.items():
        for each in roles:
            palette.setColor(each, colour(ink))
    for each in texts:
        palette.setColor(QPalette.ColorGroup.Disabled, each, colour("faint"))
    return palette
