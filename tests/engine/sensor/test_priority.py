"""A live row's claim holds up other threads, for a bounded share of the time."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from tuyere.engine.sensor import refit_thread


def test_others_wait_out_a_claim_but_are_not_starved(monkeypatch):
    now, slept = [0.0], []
    clock = SimpleNamespace(monotonic=lambda: now[0], sleep=slept.append)
    monkeypatch.setattr(refit_thread, "time", clock)
    turns = refit_thread.Priority()
    with ThreadPoolExecutor(1) as other:
        for now[0] in (0.0, 0.01, 0.1, 1.0):
            turns.claim()
            turns.give_way()
            other.submit(turns.give_way).result()
    assert slept == pytest.approx(
        [refit_thread.CLAIM, refit_thread.CLAIM - 0.01, refit_thread.CLAIM]
    )
