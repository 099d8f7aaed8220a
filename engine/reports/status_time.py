"""How long the estimate had each status, and why."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tuyere.engine.core.estimates import Status
from tuyere.engine.reports.evidence import QualityEvidence

NO_ESTIMATE = "No estimate"
_OUTAGE, _GAP = "No data came, or Tuyere was not running", "The record has no rows"
_EXCUSED = ("Plant not running", "Plant seems to be shut down", _GAP)  # no fault of the sensor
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
        edges = np.clip(np.r_[rows.time, end], start, end)
        lasted = np.minimum(edges[1:], rows.time + evidence.holds_for) - edges[:-1]
        table = pd.DataFrame({"status": rows.status, "reason": rows.reason, "time": lasted.clip(0)})
        totals = table.groupby(["status", "reason"], as_index=False).sum()
        causes: dict[tuple[str, str], float] = defaultdict(float)
        for status, reason, time in totals.itertuples(index=False):
            causes[Status(status).label, "" if status == Status.GOOD else cause_of(reason)] += time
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


def cause_of(reason: str) -> str:
    """A reason without the time or lab value that sets it apart from others of its kind."""
    return _RESULT.sub("Lab result", _WHEN.sub("", reason))
