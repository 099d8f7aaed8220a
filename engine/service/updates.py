"""Numbered updates: what has changed between two snapshots, and a snapshot rebuilt from them.

Each window is sent the difference between the last snapshot that it got and the newest. So
nothing queues up for a slow one, and one that reconnects starts again from a whole snapshot.
"""

from typing import Any

import numpy as np
from msgspec import Struct

from tuyere.engine.plant.snapshot import ProjectSnapshot, Snapshot
from tuyere.engine.project.store.trend import Trend
from tuyere.engine.service import wire
from tuyere.engine.service.messages import UserRole

_OF_ONE_STEP: dict[str, Any] = {
    "fresh": None,
    "results": None,
}  # a window may not be sent every step
_SENT_APART = {"qualities", "trend", *_OF_ONE_STEP}


class Greeting(Struct, frozen=True):
    """The first frame on a socket: whose the token is, and the name of the project's file."""

    protocol: int
    name: str
    role: UserRole
    file_name: str


class Update(Struct, frozen=True):
    """`changes` has the changed fields of the project, and then of each quality.

    `trends` has, for each quality whose trend changed, how many of its last rows stay, and the
    rows that follow them. An update with no `changes` says only that the service is still there.
    """

    number: int
    changes: tuple[dict[str, bytes], ...] = ()
    trends: dict[int, tuple[int, Trend]] = {}


class NumberedSnapshot:
    """A snapshot with its fields encoded, once for all windows."""

    def __init__(self, snapshot: ProjectSnapshot, before: "NumberedSnapshot | None") -> None:
        self.snapshot = snapshot
        self.number: int = before.number + 1 if before else 1
        known = before._encoded if before else {}
        self._encoded: dict[int, bytes] = {}  # by id(): the snapshot keeps the values alive
        self._fields: list[dict[str, bytes]] = []
        for part in (snapshot, *snapshot.qualities):
            values = {name: value for name, value in vars(part).items() if name not in _SENT_APART}
            for value in values.values():
                self._encoded[id(value)] = known.get(id(value)) or wire.encode(value)
            self._fields.append({name: self._encoded[id(value)] for name, value in values.items()})
        self._updates: dict[int, bytes] = {}

    def update_since(self, old: "NumberedSnapshot | None") -> bytes:
        """The encoded `Update` for a window that has `old`, or nothing yet."""
        if old and len(old._fields) != len(self._fields):
            old = None
        number = old.number if old else 0
        if number not in self._updates:
            self._updates[number] = wire.encode(self._update(old))
        return self._updates[number]

    def _update(self, old: "NumberedSnapshot | None") -> Update:
        changes = tuple(
            {name: now for name, now in part.items() if not old or old._fields[at][name] != now}
            for at, part in enumerate(self._fields)
        )
        trends = {}
        for at, quality in enumerate(self.snapshot.qualities):
            before = old.snapshot.qualities[at].trend if old else None
            if before is not quality.trend:
                kept = 0 if before is None else shared_rows(before, quality.trend)
                trends[at] = (kept, quality.trend[kept:])
        return Update(self.number, changes, trends)


class SnapshotCopy:
    """Rebuilds the service's snapshots from the updates of one socket."""

    def __init__(self) -> None:
        self._parts: list[dict[str, Any]] = []

    def take(self, update: Update) -> ProjectSnapshot:
        """Fields that did not change stay the same objects, which spares the window drawing."""
        if len(self._parts) != len(update.changes):
            self._parts = [{} for _ in update.changes]
        for at, (part, changes) in enumerate(zip(self._parts, update.changes, strict=True)):
            types = wire.field_types(Snapshot if at else ProjectSnapshot)
            part |= {name: wire.decode(content, types[name]) for name, content in changes.items()}
        project, *qualities = self._parts
        for at, (kept, rows) in update.trends.items():
            quality = qualities[at]
            quality["trend"] = Trend.join([quality["trend"][-kept:], rows]) if kept else rows
        snapshots = tuple(Snapshot(**quality | _OF_ONE_STEP) for quality in qualities)
        return ProjectSnapshot(**project, qualities=snapshots)


def shared_rows(old: Trend, new: Trend) -> int:
    """How many rows at the start of `new` are the last rows of `old`. Stamps may repeat."""
    if not len(old):
        return 0
    was, now, last = old.estimates, new.estimates, old.estimates.time[-1]
    at_last_stamp = len(old) - was.time.searchsorted(last)
    count = int(now.time.searchsorted(last) + at_last_stamp)
    same = count <= min(len(old), len(new)) and all(
        np.array_equal(before[-count:], after[:count], equal_nan=True)
        for before, after in ((was.time, now.time), (was.estimate, now.estimate))
    )
    return count if same else 0
