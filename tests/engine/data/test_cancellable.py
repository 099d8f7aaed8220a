from threading import Event

import pytest

from tuyere.engine.core.progress import Cancelled
from tuyere.engine.data.cancellable import cancellable


def test_reports_never_fall_back_and_the_result_is_given():
    seen, heard = [], Event()

    def work(report):
        for share in (0.5, 0.2, 0.9):
            report(share, str(share))
            while (max(share, 0.5), str(share)) not in seen:
                assert heard.wait(10)
                heard.clear()
        return "done"

    assert cancellable(work, lambda *report: (seen.append(report), heard.set())) == "done"
    assert list(dict.fromkeys(seen))[-3:] == [(0.5, "0.5"), (0.5, "0.2"), (0.9, "0.9")]


def test_cancel_does_not_wait_for_a_long_call_and_the_work_then_stops():
    released, stopped = Event(), Event()

    def work(report):
        report(0.0, "starting")
        released.wait(10)
        try:
            report(0.5, "going on")
        except Cancelled:
            stopped.set()

    def cancel(*_):
        raise Cancelled

    with pytest.raises(Cancelled):
        cancellable(work, cancel)
    assert not stopped.is_set()
    released.set()
    assert stopped.wait(10)
