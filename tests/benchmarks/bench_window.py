"""The window as a user meets it. Each part runs in a process of its own, from a cold start.

Without a display, run it under Xvfb with QT_QPA_PLATFORM=xcb, or it draws offscreen.
On a busy machine, set BENCH_CPU=1 to time actions by the CPU time of all threads.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

CLOCK = time.process_time if os.environ.get("BENCH_CPU") else time.perf_counter
YEAR = {"labs": 4380, "step": 60.0}


class Stalls:
    """The longest time for which the window's thread did not come round to its event loop.

    Its longest use of the processor is given too, which a busy machine does not lengthen.
    """

    def __init__(self):
        from PySide6.QtCore import Qt, QTimer

        self._last, self._longest = time.perf_counter(), 0.0
        self._last_cpu, self._longest_cpu = time.thread_time(), 0.0
        self._timer = QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._beat)
        self._timer.start()

    def _beat(self):
        now = time.perf_counter()
        self._last, self._longest = now, max(self._longest, now - self._last)
        cpu = time.thread_time()
        self._last_cpu, self._longest_cpu = cpu, max(self._longest_cpu, cpu - self._last_cpu)

    def report(self, what, size):
        self._beat()
        took = f"{1000 * self._longest:.0f} ms ({1000 * self._longest_cpu:.0f} of CPU)"
        say(f"Longest stall: {what}", size, took, "50 ms")
        self._longest = self._longest_cpu = 0.0


def say(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def start(folder):
    """The window as `tuyere` opens it, once it has been drawn."""
    from PySide6.QtCore import QSettings
    from PySide6.QtWidgets import QApplication

    from support.window import wait_until
    from tuyere.gui.shell.launch import open_window

    os.environ["TUYERE_HOME"] = folder
    start.app = QApplication([])
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, folder)
    window = open_window()
    window.resize(1366, 768)
    wait_until(window.windowHandle().isExposed)
    window.repaint()
    return window


def timed(window, act, done):
    """Seconds from an action until `done()`, and the window has been painted."""
    from support.window import wait_until

    began = CLOCK()
    act()
    wait_until(lambda: done() or window.banner.property("role") == "error", 600)
    assert window.banner.property("role") != "error", window.banner.message.text()
    if window.painting_held:
        wait_until(lambda: not window.painting_held)
    start.app.processEvents()
    return CLOCK() - began


def demo(folder, born, name):
    from support.window import click, settle, show_page

    window = start(folder)
    say("Launch to a usable window", name, f"{time.time() - float(born):.2f} s", "1.5 s")
    stalls, sensor, study = Stalls(), window.sensor, window.study
    settle(window)
    stalls.report("first imports", name)
    first = timed(window, lambda: click(window.welcome.demos[name]), lambda: len(sensor.plot.time))
    say("Click to first curve", name, f"{first:.2f} s", "2 s")
    settle(window)
    stalls.report("opening and predicting", name)
    show_page(window, "Engines")
    controls = sensor.settings
    moves = {
        "p": (controls.clusters.high, (5, 4, 6)),
        "d": (controls.components.high, (5, 4, 7)),
        "retained features": (controls.features, (3, 4, 0)),
    }
    stalls = Stalls()
    for what, (box, values) in moves.items():
        times = [timed(window, lambda: box.setValue(v), lambda: study.finished) for v in values]  # noqa: B023
        say(f"Change of {what} to the whole redrawn", name, f"{max(times):.2f} s", "0.2 s")
    wider = timed(window, lambda: controls.clusters.high.setValue(8), window.job_bar.isVisible)
    say("p beyond what is fitted, to progress shown", name, f"{wider:.2f} s", "0.2 s")
    settle(window)
    stalls.report("changing settings", name)
    controls.clusters.high.setValue(6)
    settle(window)
    best = timed(window, sensor.error_map.best.click, lambda: sensor.errors.current)
    say("Take the best, to the errors redrawn", name, f"{best:.2f} s", "0.2 s")
    for view in ("Data", "Tag trends", "Gains", "Compare", "Model"):
        timed(window, lambda: window.show_view(view), lambda: True)  # noqa: B023
        settle(window)
    window.live.with_view(lambda _: None)
    settle(window)
    stalls.report("loading the other views", name)
    window.switch_theme()
    pause(1)
    stalls.report("switching the theme", name)
    window.shutdown(keep_unsaved=False)


def pause(seconds):
    from support.window import wait_until

    until = time.perf_counter() + seconds
    wait_until(lambda: time.perf_counter() > until)


def first_curve(folder, looking):
    """The furnace case, with Predict clicked after so many seconds of `looking` at the data."""
    from support.paths import PLANT_DATA
    from support.window import click, settle, wait_until

    if not (path := PLANT_DATA / "cases" / "furnace.csv").exists():
        return
    window = start(folder)
    settle(window)
    window.open(str(path))
    wait_until(lambda: window.study.ready)
    pause(float(looking))
    sensor, size = window.sensor, f"furnace case, {looking} s after opening"
    first = timed(window, lambda: click(window.predict_button), lambda: len(sensor.plot.time))
    say("Predict to first curve", size, f"{first:.2f} s", "1 s")
    window.show_view("Model")
    settle(window)
    for what, box, value in (
        ("p", sensor.settings.clusters.high, 5),
        ("features", sensor.settings.features, 3),
    ):
        took = timed(window, partial(box.setValue, value), lambda: window.study.finished)
        say(f"Change of {what} to the whole redrawn", "furnace case", f"{took:.2f} s", "0.2 s")
        settle(window)
    window.shutdown(keep_unsaved=False)


def hasty(folder):
    """The demo is clicked before the libraries behind the window have been imported."""
    from support.window import click

    window = start(folder)
    stalls, tile = Stalls(), window.welcome.demos["polymer"]
    first = timed(window, lambda: click(tile), lambda: len(window.sensor.plot.time))
    say("Click to first curve, in the instant after launch", "polymer", f"{first:.2f} s", "2 s")
    stalls.report("the same", "polymer")
    window.shutdown(keep_unsaved=False)


def write_year(folder):
    import numpy as np
    import pandas as pd

    from tuyere.engine.demo.plants import simulate

    record = simulate("furnace", seed=3, **YEAR)
    noise = np.random.default_rng(0).normal(size=(len(record.time), 23)).cumsum(axis=0)
    table = pd.DataFrame(np.hstack([record.values, noise]).round(3)).add_prefix("tag")
    table.insert(0, "time", pd.to_datetime(record.time, unit="s"))
    table.loc[np.searchsorted(record.time, record.labs.drawn), "lab"] = record.labs.value
    table.to_csv(Path(folder) / "year.csv", index=False)


def year(folder):
    from support.window import settle, wait_until

    window, size = start(folder), "a year of minutes, 30 tags"
    study, path = window.study, str(Path(folder) / "year.csv")
    settle(window)

    def cancel_after(seconds, act):
        """Until the worker's thread has let go of the job, and can take another."""
        until = time.perf_counter() + seconds
        timed(window, act, lambda: time.perf_counter() > until)
        study.worker.cancel()
        return timed(
            window,
            lambda: study.worker.submit("next", lambda _: None, lambda _: None),
            lambda: not study.worker.running("next"),
        )

    slowest = max(cancel_after(after, lambda: window.open(path)) for after in (0.1, 0.3, 0.6))
    say("Cancel while reading", size, f"{slowest:.2f} s", "0.3 s")
    stalls = Stalls()
    window.open(path)
    settle(window)
    stalls.report("reading", size)
    slowest = max(cancel_after(after, window.predict) for after in (0.1, 0.4, 1, 2, 4))
    say("Cancel while predicting", size, f"{slowest:.2f} s", "0.3 s")
    window.predict()
    wait_until(lambda: study.finished, 600)
    stalls.report("predicting", size)
    study.export(Path(folder) / "estimates.csv")
    settle(window)
    stalls.report("exporting", size)
    study.mark_saved(Path(folder) / "year.tuyere", study.choices)
    say("Save", size, f"{timed(window, window.save, lambda: not window.saver.saving):.1f} s", "")
    stalls.report("saving", size)
    window.shutdown(keep_unsaved=False)


def frames(folder):
    window = start(folder)
    for years, size in ((0.1, "a tenth of a year"), (1, "a year"), (10, "ten years")):
        _show_minutes(window, years)
        plot, rates = window.sensor.plot, []
        for share in (1, 0.1, 0.01, 0.001):
            plot.reset_view()
            plot.zoom(share)
            times = [_frame(plot, step) for step in range(30)]
            rates.append(1 / statistics.median(times))
        say(
            "Pan and zoom, at the slowest zoom",
            f"{size} of minutes",
            f"{min(rates):.0f} frames/s",
            "30",
        )
    window.shutdown(keep_unsaved=False)


def _show_minutes(window, years):
    """Noisy estimates on every row, with both bands, both engines and a lab every two hours."""
    import numpy as np

    from support.window import made_up_trend, settle

    settle(window)
    window.show_view("Trend")
    window.sensor.plot.set_stale("")
    rows, rng = int(years * 525_600), np.random.default_rng(1)
    time = 1.7e9 + 60.0 * np.arange(rows)
    level = np.sin(time / 4e5) + 0.5 * np.sin(time / 3e4) + 0.05 * rng.normal(size=rows)
    window.sensor.trend.show_data(made_up_trend(time, level, every=120))


def _frame(plot, step):
    began = time.perf_counter()
    if step % 2:
        plot.box.translateBy(x=0.003 * plot.box.viewRect().width())
    else:
        plot.zoom(1.05 if step % 4 else 1 / 1.05)
    start.app.processEvents()
    return time.perf_counter() - began


def main():
    has_screen = os.environ.get("DISPLAY") or sys.platform != "linux"
    defaults = {} if has_screen else {"QT_QPA_PLATFORM": "offscreen"}
    say("What", "Size", "Ours", "Target")
    say(*["---"] * 4)
    with tempfile.TemporaryDirectory() as folder:

        def run(part, *words):
            command = [sys.executable, __file__, part, folder, *words]
            subprocess.run(command, env=defaults | dict(os.environ), check=True)

        for name in ("furnace", "polymer"):
            run("demo", str(time.time()), name)
        for looking in ("0", "5"):
            run("first_curve", looking)
        for part in ("hasty", "frames", "write_year", "year"):
            run(part)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:]) if sys.argv[1:] else main()
