"""What advice, calculated tags and queries cost a live project, and its window's stalls in Apply.

`bench_live_work.py costs DAYS TAGS` gives processor time on minute rows. `bench_live_work.py stall`
gives the window's longest stall while a model is applied, on a thread and in another process.
"""

import os
import sys
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
from bench_window import Stalls, pause, say, start

from support.live import GrowingFile, step_until
from tuyere.engine.core.record import Tag
from tuyere.engine.demo.plants import simulate
from tuyere.engine.project.config.limits import Spec
from tuyere.engine.sensor.gains.handles import Handle
from tuyere.engine.service import inspection, messages
from tuyere.engine.service.handler import Handler

DAY, ROWS = 1440, 40
CALC = ("Rate = mean([Coal injection] / [Blast volume], 4h)",)


def furnace(days, tags):
    record = simulate("furnace", seed=3, labs=12 * (days + 1), step=60.0)
    more = tags - len(record.plant.tags)
    noise = np.random.default_rng(0).normal(size=(len(record.time), more)).cumsum(axis=0)
    named = (*record.plant.tags, *(Tag(f"Tag {k}") for k in range(more)))
    values = np.hstack([record.values, noise.round(2)])
    return replace(record, plant=replace(record.plant, tags=named), values=values)


def costs(folder, days, tags):
    file = GrowingFile(folder, furnace(days, tags), days * DAY)

    def cost(what, work, count=1):
        began = time.thread_time()
        for _ in range(count):
            work()
        spent = 1000 * (time.thread_time() - began) / count
        say(what, f"{days} days, {tags} tags", f"{spent:.0f} ms")

    with closing(Handler(file.go_live(model="auto"))) as handler:
        project = handler.project
        file.feed(project)
        cost("A row", lambda: file.feed(project), ROWS)
        project.sensor().set_handles([Handle("Coal injection")], 0.45)
        cost("Reading the rows for the gains", project.step)
        step_until(project, lambda snapshot: snapshot.gain_fits)
        cost("A row with advice", lambda: file.feed(project), ROWS)
        for message in (
            inspection.AskEngines(file.now - 86400, file.now),
            inspection.ReadTagRecord(("Coal injection", "Blast volume")),
            messages.AskWhatIf({"Coal injection": 36.0}),
            messages.WriteNote("A note"),
            messages.DefineTags(CALC),
        ):
            cost(type(message).__name__, lambda message=message: handler.send(message))


def stall(folder):
    from support.shift import Shift
    from support.window import settle, wait_until

    window = start(str(folder))
    window.live.with_view(lambda view: None)
    settle(window)
    shift = Shift(window.live.view, folder, furnace(20, 7), 20 * DAY)
    shift.start([Spec(0.3, 0.45, 0.7)], model="auto")
    pause(3)
    stalls = Stalls()
    for _ in range(ROWS):
        shift.feed()
        pause(0.2)
    stalls.report("rows alone", "20 days, 7 tags")
    for version, apart in enumerate((False, True, False, True), 2):
        shift.ask(lambda project, apart=apart: setattr(project, "apart", apart))
        shift.view.runner.send(
            messages.ApplySettings(replace(shift.view.settings, features=version))
        )
        while shift.snapshot.version.number != version:
            shift.feed()
            pause(0.2)
        pause(1)
        stalls.report("Apply, " + ("in a process" if apart else "on a thread"), "20 days, 7 tags")
    shift.view.runner.stop()
    wait_until(lambda: shift.console is None)
    window.shutdown(keep_unsaved=False)


if __name__ == "__main__":
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    with tempfile.TemporaryDirectory() as scratch:
        part, *sizes = sys.argv[1:] or ("costs", 30, 30)
        {"costs": costs, "stall": stall}[part](Path(scratch), *map(int, sizes))
