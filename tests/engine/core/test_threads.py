import threading

import pytest

from tuyere.engine.core.progress import Cancelled
from tuyere.engine.core.threads import JobThread, cancellable


def test_jobs_run_in_order_and_a_failure_stays_with_its_job():
    thread = JobThread("test")
    first = thread.submit(lambda _: 2)
    failed = thread.submit(lambda _: 1 / 0)
    last = thread.submit(lambda _: first.result(0) + 1)
    thread.close(cancel=False)
    assert last.result(0) == 3
    assert isinstance(failed.exception(0), ZeroDivisionError)
    with pytest.raises(RuntimeError):
        thread.submit(print)


def test_closing_stops_the_running_job_and_drops_those_that_wait():
    thread, started, ran = JobThread("test"), threading.Event(), []

    def endless(progress):
        while True:
            progress(0.5, "Working")
            started.set()

    futures = [thread.submit(endless), thread.submit(ran.append)]
    assert started.wait(60) and thread.latest == (0.5, "Working")
    thread.close()
    assert not ran and all(isinstance(future.exception(0), Cancelled) for future in futures)


def test_a_forgotten_thread_ends():
    thread = JobThread("test")
    running = thread.submit(lambda _: threading.current_thread()).result(60)
    del thread
    running.join(60)
    assert not running.is_alive()


def test_a_job_that_never_reports_can_be_cancelled():
    release, heard = threading.Event(), []

    def cancel(done, doing):
        heard.append(doing)
        raise Cancelled

    with pytest.raises(Cancelled):
        cancellable(lambda _: release.wait(60), cancel, "Opening")
    release.set()
    assert heard == ["Opening"]
