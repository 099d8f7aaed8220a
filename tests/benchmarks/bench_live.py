"""A live sensor in the real window, on a followed file of minute rows with a lab every 2 h.

A row's time runs from its being appended to the file until the window has been painted with it,
and takes in the poll, the estimate and the flush to the disk. Without a display it draws offscreen.
The history is 20 days, so at first the memory rises while the models fill their bounded windows.
"""

import os
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

if sys.platform == "linux" and not os.environ.get("DISPLAY"):
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

import numpy as np
import psutil
from bench_window import say, start
from PySide6.QtCore import QEventLoop, QTimer

from support.shift import Shift
from support.window import click, settle, wait_until
from tuyere.engine.demo.plants import simulate
from tuyere.engine.project.config.limits import Spec
from tuyere.engine.service.messages import ApplySettings

DAY, HISTORY_DAYS, DAYS = 1440, 20, 90
PROBED = 120
"""Rows in each timing: one lab interval, so that one of them brings a lab result."""


def memory():
    return f"{psutil.Process().memory_info().rss / 2**20:.0f} MiB"


class Bench:
    def __init__(self, folder):
        self.window = window = start(folder)
        record = simulate("furnace", seed=3, labs=12 * (HISTORY_DAYS + DAYS + 1), step=60.0)
        window.live.with_view(lambda view: None)
        settle(window)
        self.shift = Shift(window.live.view, Path(folder), record, HISTORY_DAYS * DAY, apart=True)
        self.shift.start([Spec(0.3, 0.45, 0.7)], model="auto")
        self.steps = []
        self.shift.ask(self._time_steps)

    def rush_to(self, day):
        """Four hours of rows at a time, each as soon as the sensor has taken the last."""
        file, runner = self.shift.file, self.shift.view.runner
        while file.rows < (HISTORY_DAYS + day) * DAY:
            file.append(240)
            wait_until(lambda: runner.snapshot.quality().trend.estimates.time[-1] == file.now)

    def probe(self, what, keep_busy=lambda: None):
        """Single rows, with a pause between them."""
        times, self.steps, loop = [], [], QEventLoop()
        for pause in np.random.default_rng(0).integers(110, 130, PROBED).tolist():
            keep_busy()
            QTimer.singleShot(pause, loop.quit)
            loop.exec()
            times.append(self._time_row())
        figures = (*np.median(self.steps, axis=0), *np.quantile(times, [0.5, 0.95, 1]))
        say(what, memory(), *(f"{1000 * seconds:.0f} ms" for seconds in figures))

    def keep_applying(self):
        view = self.shift.view
        if view.runner.snapshot.quality().applying is None and not view.runner.worker.running(
            "apply"
        ):
            other = replace(view.settings, features=3 if view.settings.features == 4 else 4)
            view.runner.send(ApplySettings(other), kind="apply")

    def keep_comparing(self):
        window = self.window
        if window.views.compare is None:
            window.open("demo:polymer")
            settle(window)
            window.show_view("Compare")
            settle(window)
        if not window.views.compare.worker.busy:
            window.show_view("Compare")
            click(window.views.compare.run_button)
            window.show_view("Live")

    def close(self):
        self.shift.view.shutdown()
        self.window.close()

    def _time_row(self):
        """Waits on events alone: a timer that looked often would take the GIL from the sensor."""
        shift, began = self.shift, time.perf_counter()
        shift.file.append()
        while shift.snapshot.trend.estimates.time[-1] != shift.file.now:
            start.app.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        for _ in range(2):  # the plot asks to be painted in one round, and is in the next
            start.app.processEvents()
        return time.perf_counter() - began

    def _time_steps(self, session):
        step = session.step

        def timed_step():
            began, used = time.perf_counter(), time.thread_time()
            snapshot = step()
            if snapshot.has_rows:
                self.steps.append((time.perf_counter() - began, time.thread_time() - used))
            return snapshot

        session.step = timed_step


def main():
    say("Live", "Memory", "Step, median", "Its CPU", "Row to screen, median", "95%", "Longest")
    say(*["---"] * 7)
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(folder)
        for day in (8, 30, 50, 70, DAYS):  # the trend holds a week, so it is full by day 8
            bench.rush_to(day)
            if day in (8, DAYS):
                bench.probe(f"Day {day}")
            else:
                say(f"Day {day}", memory(), *[""] * 5)
        bench.probe("While Compare runs", bench.keep_comparing)
        bench.window.views.compare.worker.cancel()
        bench.probe("While all is refitted", bench.keep_applying)
        bench.close()


if __name__ == "__main__":
    main()
