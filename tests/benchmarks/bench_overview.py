"""How long the window is held with 20 qualities, each with a day and a half of minute rows.

A turn is the time between two rounds of the event loop. Its CPU is the window's thread's alone.
"""

import os
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

if sys.platform == "linux" and not os.environ.get("DISPLAY"):
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

from bench_window import say, start
from PySide6.QtCore import Qt, QTimer

from support.shift import ColumnFile, Shift
from support.window import wait_until
from tuyere.engine.project.config.limits import Spec
from tuyere.engine.service.messages import SetLimits

QUALITIES, PER_LAB = 20, 120


def longest_turn(what, act):
    """Do something, and watch the turns until half a second after it."""
    beats, timer = [], QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: beats.append((time.perf_counter(), time.thread_time())))
    timer.start()
    wait_until(lambda: beats)
    act()
    until = time.monotonic() + 0.5
    wait_until(lambda: time.monotonic() > until)
    timer.stop()
    longest = (max(b[i] - a[i] for a, b in pairwise(beats)) for i in (0, 1))
    say(what, *(f"{1000 * seconds:.0f} ms" for seconds in longest))


def main():
    say("20 qualities", "Longest turn", "Most CPU in a turn")
    say(*["---"] * 3)
    with tempfile.TemporaryDirectory() as folder:
        window = start(folder)
        window.live.with_view(lambda view: None)
        wait_until(lambda: window.live.view)
        file = ColumnFile(Path(folder), QUALITIES, 30 * PER_LAB, labs=52, step=60.0)
        shift = Shift(window.live.view, file=file).start(rows=18 * PER_LAB, model="last-lab")
        console = shift.console

        def flood():
            for name in file.names:
                shift.view.runner.send(SetLimits((Spec(high=0.01),), quality=name))
            shift.settle()
            shift.feed(PER_LAB)

        try:
            longest_turn("Single rows", lambda: [shift.feed() for _ in range(10)])
            longest_turn("A lab result for each", lambda: shift.feed(PER_LAB))
            longest_turn("Opening a quality", lambda: console.show_quality(file.names[1]))
            longest_turn("Opening another", lambda: console.show_quality(file.names[2]))
            longest_turn("Back to the Overview", console.to_overview.click)
            longest_turn("All go off specification", flood)
            what = f"Single rows, {console.alarms.count}"
            longest_turn(what, lambda: [shift.feed() for _ in range(10)])
        finally:
            window.shutdown()


if __name__ == "__main__":
    main()
