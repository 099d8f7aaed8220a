"""Made-up evidence for a report, and a report's page as its reader sees it."""

from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
from scipy.signal import lfilter

from support.live import banded
from tuyere.engine.core.estimates import LabReview
from tuyere.engine.core.record import Plant
from tuyere.engine.project.config.limits import GradeLog
from tuyere.engine.project.store.trend import Trend
from tuyere.engine.reports.evidence import QualityEvidence
from tuyere.engine.settings import Settings

HOUR = 3600.0


def alike(rng, count, correlation):
    """Normal values of variance 1, each correlated with the one before."""
    noise = rng.normal(size=count + 200) * np.sqrt(1 - correlation**2)
    return lfilter([1], [1, -correlation], noise)[200:]


def evidence_of(lab, estimate, spread, status=0, grade=None, earlier=(), step=HOUR):
    """A row for each result, which arrives half a step after its draw."""
    rows = banded(estimate, spread, status, step)
    reviews = tuple(
        LabReview(t, v, t + step / 2, True) for t, v in zip(rows.time, lab, strict=True)
    )
    rows = replace(rows, lab=lab, last_lab=np.r_[np.nan, lab[:-1]], reviews=reviews)
    return QualityEvidence(
        plant=Plant((), "Quality", "%"),
        settings=Settings(),
        period=(0.0, float(rows.time[-1])),
        rows=Trend.judge(rows, ()),
        holds_for=3 * step,
        results=rows,
        grades=GradeLog(rows.time, grade),
        learned=50,
        history_end=0.0,
        decimals=2,
        earlier=np.array(earlier, dtype=float),
    )


class ReadPage(HTMLParser):
    """`text` is all that is shown, `rows` the tables' cells, and `tags` the elements used."""

    def __init__(self, html):
        super().__init__()
        self.text, self.rows, self.tags, self.attributes = "", [], set(), set()
        self._inside = None
        self.feed(html)

    def row(self, first):
        """The first table row that begins with this cell. Small print is left out."""
        return next(row for row in self.rows if row[0] == first)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}
        self._inside = tag
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")

    def handle_endtag(self, tag):
        self._inside = None

    def handle_data(self, data):
        if self._inside != "style":
            self.text += f"{data} "
        if self._inside in ("td", "th"):
            self.rows[-1][-1] += data
