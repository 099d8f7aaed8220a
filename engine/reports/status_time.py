"""How long the estimate had each status, and why."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from tuyere.engine.core.estimates import Status
from tuyere.engine.reports.evidence import QualityEvidence

NO_ESTIMATE = "No estimate"
_OUTAGE, _GAP = "No data came, or Tuyere was not running", "The record has no rows"
_EXCUSED = ("Plant not running", "Plant seems to be shut down", _GAP)  # no fault of the sensor
_LABELS = [status.label for status in Status]
_WHEN = re.compile(r" (since|at|until) (\d{4}-\d\d-\d\d|\d\d:\d\d|row \d).*")
_RESULT = re.compile(r"^Lab result [-\d]\S*")


@dataclass(frozen=True)
class StatusTime:
    """The time spent, by status and cause, longest first. It adds up to the period."""

    causes: dict[tuple[str, str], float]

    @staticmethod
    def of(evidence: QualityEvidence) -> "StatusTime":
        """A row's status lasts until the next row, or until it is stale."""
        rows, (start, end) = evidence.rows.estimates, evidence.period
        if len(rows) and 0 < rows.time[0] - start <= evidence.holds_for:
            start = rows.time[0]  # waiting for the first row is no outage
        edges = np.clip(np.r_[rows.time, end], start, end)
        lasted = (np.minimum(edges[1:], rows.time + evidence.holds_for) - edges[:-1]).clip(0)
        causes: dict[tuple[str, str], float] = defaultdict(float)
        causes[Status.GOOD.label, ""] = float(lasted[rows.status == Status.GOOD].sum())
        for row in np.flatnonzero(rows.status != Status.GOOD).tolist():
            causes[_LABELS[rows.status[row]], cause_of(rows.reason[row])] += lasted[row]
        missing = end - start - sum(causes.values())
        if missing > 1e-9 * (end - start):
            causes[NO_ESTIMATE, _OUTAGE if evidence.live else _GAP] += missing
        longest_first = sorted(causes.items(), key=lambda entry: -entry[1])
        return StatusTime({key: time for key, time in longest_first if time > 0})

    def time(self, status: str) -> float:
        return sum(time for (own, _), time in self.causes.items() if own == status)

    def troubles(self, running: bool = False) -> list[tuple[str, str, float]]:
        """Each status but Good, by cause. If `running`, without shutdowns and a study's gaps."""
        return [
            (status, cause, time)
            for (status, cause), time in self.causes.items()
            if status != Status.GOOD.label and not (running and cause.startswith(_EXCUSED))
        ]

    @property
    def good_share(self) -> float:
        """Of the time outside shutdowns and a study's gaps, or NaN without any."""
        good = self.time(Status.GOOD.label)
        running = good + sum(time for *_, time in self.troubles(running=True))
        return good / running if running else np.nan


@lru_cache(maxsize=64)  # a reason lasts for many rows
def cause_of(reason: str) -> str:
    """A reason without the time or lab value that sets it apart from others of its kind."""
    return _RESULT.sub("Lab result", _WHEN.sub("", reason))
