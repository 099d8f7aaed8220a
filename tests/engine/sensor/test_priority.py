"""A live row's claim holds up other threads, for a bounded share of the time."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from tuyere.engine.sensor import refit_thread


def test_others_wait_for_live_rows_but_are_not_starved(monkeypatch):
    now = [1.0]

    def sleep(seconds):
        now[0] += seconds

    def waited():
        before = now[0]
        other.submit(priority.give_way).result()
        return pytest.approx(now[0] - before, abs=0.006)

    clock = SimpleNamespace(monotonic=lambda: now[0], sleep=sleep)
    monkeypatch.setattr(refit_thread, "time", clock)
    priority = refit_thread.Priority()
    with ThreadPoolExecutor(1) as other:
        with priority.held():
            priority.give_way()
            assert waited() == refit_thread.LONGEST
        with priority.held():  # too soon after the last
            assert waited() == 0
        sleep(1)
        with priority.held():
            sleep(0.01)
        assert waited() == refit_thread.SHORTEST - 0.01
        sleep(1)
        with priority.held():
            priority.release()
            assert waited() == 0
