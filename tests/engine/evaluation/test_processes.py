import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import psutil
import pytest

from support.jobs import endless_job, refusing_job, thread_job
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.progress import Cancelled, silent
from tuyere.engine.evaluation.processes import run_apart


def test_results_come_in_order_from_other_processes_with_one_thread_each(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "7")
    found = run_apart([partial(thread_job, number) for number in range(5)], silent)
    assert [(number, threads) for number, threads, _ in found] == [(n, "1") for n in range(5)]
    assert os.getpid() not in {pid for *_, pid in found}
    assert os.environ["OPENBLAS_NUM_THREADS"] == "7"


def test_cancel_ends_a_job_that_never_asks():
    workers = []

    def cancel_once_begun(done, doing):
        if doing.isdigit():
            workers.append(int(doing))
            raise Cancelled

    with pytest.raises(Cancelled):
        run_apart([endless_job] * 5, cancel_once_begun)
    assert not psutil.pid_exists(workers[0])


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
def test_cancel_among_many_quick_jobs_leaves_no_traceback():
    def cancel_part_way(done, doing):
        if done > 0.02:
            raise Cancelled

    for _ in range(3):
        with pytest.raises(Cancelled):
            run_apart([partial(thread_job, number) for number in range(2000)], cancel_part_way)


def test_a_refusal_comes_back_as_it_was_raised():
    with pytest.raises(InputError, match="Too few"):
        run_apart([refusing_job, endless_job], silent)


@pytest.mark.skipif(sys.platform != "win32", reason="Only Windows has programs with no console")
def test_jobs_run_for_a_program_with_no_console():
    code = f"from {run_apart.__module__} import *; assert run_apart([callable], slice) == [True]"
    windowed = Path(sys.executable).with_name("pythonw.exe")
    subprocess.run([windowed, "-c", code], check=True, timeout=120)
