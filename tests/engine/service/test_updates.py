"""A window's copy of the snapshot against the service's own."""

from contextlib import ExitStack, closing
from dataclasses import replace

import numpy as np
import pytest

from support.live import GrowingFile, banded, small_record
from tuyere.engine.project.store.trend import Trend
from tuyere.engine.service import wire
from tuyere.engine.service.messages import AddHistory
from tuyere.engine.service.updates import NumberedSnapshot, SnapshotCopy, Update, shared_rows


def test_a_copy_equals_the_original_whichever_updates_it_missed(tmp_path):
    plant, random = GrowingFile(tmp_path, small_record(), 280), np.random.default_rng(0)
    newest, sent, copies = None, [None] * 3, [SnapshotCopy() for _ in range(3)]
    with closing(plant.go_live()) as project:
        for _ in range(20):
            plant.feed(project, int(random.integers(1, 3)))
            newest = NumberedSnapshot(project.step(), newest)
            for window in np.flatnonzero(random.random(3) < (1.0, 0.5, 0.2)):
                update = wire.decode(newest.update_since(sent[window]), Update)
                copy, sent[window] = copies[window].take(update), newest
                assert wire.encode(copy) == wire.encode(newest.snapshot)
        before = copies[0].take(wire.decode(newest.update_since(sent[0]), Update)).quality()
        idle = NumberedSnapshot(project.step(), newest).update_since(newest)
    after = copies[0].take(wire.decode(idle, Update)).quality()
    assert len(idle) < 100 and after.trend is before.trend and after.labs is before.labs


def test_shared_rows_with_repeated_stamps_and_a_moving_start():
    random = np.random.default_rng(1)
    rows = replace(banded(random.normal(size=60)), time=np.cumsum(random.random(60) < 0.6) * 1.0)
    whole = Trend.judge(rows, ())
    for _ in range(300):
        start, end = np.sort(random.integers(0, 61, (2, 2)))
        old, new = whole[start[0] : end[0]], whole[start[1] : end[1]]
        kept = shared_rows(old, new)
        rebuilt = Trend.join([old[len(old) - kept :], new[kept:]])
        assert rebuilt.estimates.estimate.tolist() == new.estimates.estimate.tolist()
        if start[1] < end[0] and rows.time[start[1]] < rows.time[end[0] - 1]:
            assert kept == end[0] - start[1]


@pytest.mark.parametrize("name", ["../../x.csv", "C:\\x.csv", "NUL", "..", "a" * 300 + ".csv"])
def test_a_sent_file_lands_in_a_temporary_folder_whatever_its_name(name):
    content = wire.encode({"type": "AddHistory", "export": (name, b"rows")})
    with ExitStack() as scratch:
        file = wire.decode_message(content, AddHistory, scratch).export
        assert file.resolve().parent.name.startswith("tuyere-") and file.read_bytes() == b"rows"
    assert not file.parent.exists()
