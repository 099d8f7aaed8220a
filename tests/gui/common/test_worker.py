import threading
import time

import pytest
from PySide6.QtCore import QTimer

from support.window import wait_until
from tuyere.engine.core.errors import InputError


def endless(started, ended):
    def work(progress):
        started.set()
        try:
            while True:
                progress(0.5, "Spinning")
                time.sleep(0.001)
        finally:
            ended.set()

    return work


def test_work_runs_on_another_thread_and_its_result_comes_back_on_this_one(worker):
    seen, busy = [], []
    worker.busy_changed.connect(busy.append)
    worker.submit(
        "a", lambda _: threading.get_ident(), lambda r: seen.extend([r, threading.get_ident()])
    )
    wait_until(lambda: seen)
    assert seen[0] != seen[1] == threading.get_ident() and busy == [True, False]


def test_a_newer_job_supersedes_only_its_own_kind(worker):
    started, ended, seen = threading.Event(), threading.Event(), []
    worker.submit("a", endless(started, ended), seen.append)
    assert started.wait(120)
    worker.submit("b", lambda _: "b", seen.append)
    worker.submit("a", lambda _: "never begun", seen.append)
    worker.submit("a", lambda _: "newest", seen.append)
    wait_until(lambda: not worker.running())
    assert seen == ["b", "newest"] and ended.is_set()


def test_a_result_already_on_its_way_is_dropped_when_superseded(worker):
    done, seen = threading.Event(), []
    worker.submit("a", lambda _: "late", seen.append)
    worker.submit("b", lambda _: done.set(), lambda _: None)
    assert done.wait(120)
    worker.submit("a", lambda _: "new", seen.append)
    wait_until(lambda: not worker.running())
    assert seen == ["new"]


def test_other_jobs_get_a_turn_between_the_parts_of_a_stream(worker):
    seen, asked = [], threading.Event()
    worker.stream("a", lambda _: (n for n in range(3) if asked.wait(120)), seen.append)
    worker.submit("b", lambda _: "b", seen.append)
    asked.set()
    wait_until(lambda: not worker.running())
    assert [n for n in seen if n != "b"] == [0, 1, 2] and seen[-1] == 2


def test_cancel_stops_the_job_at_once_and_spares_quiet_ones(worker):
    started, ended, seen = threading.Event(), threading.Event(), []
    worker.progressed.connect(lambda *told: seen.append(told))
    worker.submit("a", endless(started, ended), seen.append)
    worker.submit("b", lambda _: "quiet", seen.append, quiet=True)
    wait_until(lambda: seen)
    worker.cancel()
    assert not worker.busy and ended.wait(120)
    wait_until(lambda: not worker.running())
    assert set(seen) == {(0.5, "Spinning"), "quiet"}


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (InputError("No such target."), "No such target."),
        (PermissionError(13, "Denied", "a.csv"), "a.csv: Denied. Check"),
        (MemoryError(), "Close other programs"),
        (ZeroDivisionError("oops"), "ZeroDivisionError: oops"),
    ],
)
def test_any_failure_clears_the_busy_state_and_says_what_to_do(worker, error, words):
    def fail(_):
        raise error

    seen = []
    worker.failed.connect(lambda message: seen.append((message, worker.busy)))
    worker.submit("a", fail, seen.append)
    worker.submit("b", lambda _: "still working", seen.append, quiet=True)
    wait_until(lambda: not worker.running())
    assert words in seen[0][0] and not seen[0][1] and seen[1] == "still working"


def test_closing_ends_the_job_and_takes_no_more(worker):
    started, ended = threading.Event(), threading.Event()
    worker.submit("a", endless(started, ended), print)
    assert started.wait(120)
    worker.close()
    worker.submit("b", print, print)
    assert ended.is_set() and not worker.running()


def test_a_jobs_fault_is_logged_with_its_traceback(worker, qtbot, caplog):
    with qtbot.waitSignal(worker.failed):
        worker.submit("sum", lambda _: 1 / 0, print)
    assert "Traceback" in caplog.text and "ZeroDivisionError" in caplog.text


def test_waiting_results_are_taken_in_order_with_the_event_loop_running_between(worker):
    seen, all_sent = [], threading.Event()

    def work(_):
        yield from range(3)
        all_sent.set()

    def take_slowly(part):
        seen.append(part)
        QTimer.singleShot(0, lambda: seen.append("turn"))
        time.sleep(0.01)

    worker.stream("a", work, take_slowly)
    assert all_sent.wait(120)
    wait_until(lambda: len(seen) == 6)
    assert seen == [0, "turn", 1, "turn", 2, "turn"]
