"""The light and dark themes: a quiet grey ground, with red and amber kept for what is wrong."""

from dataclasses import asdict, dataclass
from pathlib import Path
from string import Template

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QColor, QFont, QPalette
from PySide6.QtWidgets import QApplication

from tuyere import resources

RESOURCES = Path(resources.__file__).parent

Ink = str | int
"""The name of one of a theme's colours, or a number that picks from its `series`."""


@dataclass(frozen=True)
class Theme:
    """Colours by what they mean. `series` tells traces apart, and holds no red or amber."""

    name: str
    ground: str
    panel: str
    field: str
    line: str
    grid: str
    text: str
    muted: str
    faint: str
    accent: str
    on_accent: str
    selection: str
    estimate: str
    band: str
    band50: str
    lab: str
    uncertain: str
    on_uncertain: str
    bad: str
    on_bad: str
    series: tuple[str, ...]


LIGHT = Theme(
    name="light",
    ground="#dfe1e4",
    panel="#f2f3f4",
    field="#fcfcfd",
    line="#bcc1c7",
    grid="#dfe2e5",
    text="#1b2026",
    muted="#555e68",
    faint="#8b939c",
    accent="#1f5a94",
    on_accent="#ffffff",
    selection="#cddcec",
    estimate="#174f87",
    band="#d0dce9",
    band50="#adc3db",
    lab="#1b2026",
    uncertain="#e9a213",
    on_uncertain="#1b1400",
    bad="#c0231d",
    on_bad="#ffffff",
    series=(
        *("#12857a", "#8250b5", "#2f7fd0", "#6b7f1f", "#b04a92"),
        *("#6d7782", "#2aa3bd", "#7d5f45", "#e0559f", "#7fae1b"),
    ),
)
DARK = Theme(
    name="dark",
    ground="#191c20",
    panel="#24282d",
    field="#1d2024",
    line="#434a52",
    grid="#31363c",
    text="#e6e9ec",
    muted="#a5adb6",
    faint="#727b85",
    accent="#72aee8",
    on_accent="#0e1720",
    selection="#30475f",
    estimate="#8fc4f7",
    band="#32455a",
    band50="#425f7e",
    lab="#f2f4f6",
    uncertain="#f0b23a",
    on_uncertain="#1b1400",
    bad="#f4655c",
    on_bad="#1f0402",
    series=(
        *("#45c2b1", "#b793e6", "#5fa5ee", "#abc052", "#e087c4"),
        *("#9aa4af", "#63d2ea", "#bb9d82", "#ff6fb0", "#c3e35a"),
    ),
)
THEMES = {theme.name: theme for theme in (LIGHT, DARK)}


class _Themes(QObject):
    changed = Signal()
    current = LIGHT


_themes = _Themes()
changed = _themes.changed


def current() -> Theme:
    """The theme in force. `changed` is emitted when another takes its place."""
    return _themes.current


def colour(ink: Ink, alpha: float = 1.0) -> QColor:
    """One colour of the theme in force."""
    series = current().series
    chosen = QColor(series[ink % len(series)] if isinstance(ink, int) else getattr(current(), ink))
    chosen.setAlphaF(alpha)
    return chosen


def apply(name: str) -> None:
    """Dress the whole application in the theme `light` or `dark`."""
    app = QApplication.instance()
    assert isinstance(app, QApplication)
    theme = THEMES[name]
    if theme is current() and app.styleSheet():
        return
    _themes.current = theme
    if not app.styleSheet():
        app.setStyle("Fusion")
        font = QFont(["Segoe UI", "Noto Sans", "Liberation Sans", app.font().family()], 10)
        app.setFont(font)
    app.setStyleSheet("")  # replacing a sheet polishes each widget once for every ancestor
    app.setPalette(_palette())
    sheet = Template((RESOURCES / "theme.qss").read_text(encoding="utf-8"))
    app.setStyleSheet(sheet.substitute(asdict(theme), folder=RESOURCES.as_posix()))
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
