"""The parts of which every report is made, and their writing as one self-contained HTML page.

Parts hold plain text. The template, `resources/report.html`, escapes all of it.
"""

from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from importlib.metadata import version
from importlib.resources import files

import jinja2

from tuyere.engine.reports.chart import SvgChart

TableCell = str | tuple[str, str]
"""The second half of a pair stands under the first, in small print."""


@dataclass(frozen=True)
class PageHeading:
    """A section's title, and what the reader should know before reading it."""

    text: str
    about: str = ""
    level: int = 2
    new_page: bool = False


@dataclass(frozen=True)
class PageVerdict:
    """A conclusion in a box. `tone` is `good`, `care`, `bad` or empty."""

    headline: str
    text: str = ""
    tone: str = ""


@dataclass(frozen=True)
class PageTable:
    """`align` has a letter for each column: `t` for text that wraps, `l` or `r` for one line."""

    header: Sequence[str]
    rows: Sequence[Sequence[TableCell]]
    align: str


@dataclass(frozen=True)
class PageFacts:
    """Terms with their values or meanings. Those that are empty are left out."""

    facts: Mapping[str, str]


@dataclass(frozen=True)
class PageList:
    """Numbered steps."""

    steps: Sequence[str]


@dataclass(frozen=True)
class PageFigure:
    """Charts, or PNG images by their titles, side by side."""

    charts: Sequence[SvgChart] = ()
    images: Sequence[tuple[str, bytes]] = ()


@dataclass(frozen=True)
class PageSignatures:
    """Lines on which people in these `roles` sign, below `choices` to tick."""

    roles: Sequence[str]
    choices: Sequence[str] = ()


PagePart = (
    str | PageHeading | PageVerdict | PageTable | PageFacts | PageList | PageFigure | PageSignatures
)
"""A string is a paragraph."""


def render(title: str, subtitle: str, parts: Iterable[PagePart], *, wide: bool = False) -> str:
    """The whole page. A `wide` one is printed in landscape."""
    made = f"Tuyere {version('tuyere')}, {datetime.now().astimezone():%Y-%m-%d %H:%M %z}"
    page = _template().render(title=title, subtitle=subtitle, parts=parts, wide=wide, made=made)
    return page.encode(errors="backslashreplace").decode()  # a file's name may not be Unicode


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["kind"] = lambda part: type(part).__name__
    environment.filters["base64"] = lambda data: b64encode(data).decode()
    return environment.from_string((files("tuyere.resources") / "report.html").read_text("utf-8"))
