"""An operator at the real live view, for tests, benchmarks and screenshots."""

import pandas as pd
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMessageBox

from support.live import ROWS_PER_LAB, STEP, GrowingFile
from support.window import click, wait_until
from tuyere.engine.core.clock import Clock
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.demo.plants import DEMOS, simulate_data
from tuyere.engine.plant.live_project import LiveProject
from tuyere.engine.project.config.connection import Connection, FollowFile
from tuyere.engine.project.config.limits import Spec
from tuyere.engine.project.config.setup import ProjectSetup, QualitySetup
from tuyere.engine.records import read
from tuyere.engine.service.handler import Handler
from tuyere.engine.service.messages import Message, UserRole
from tuyere.engine.settings import Settings


class Call(Message, frozen=True):
    """Runs a function on an embedded project, between two of its steps."""

    role = UserRole.VIEWER
    work: object

    def answer(self, project):
        return self.work(project)


def start(view, path, make, apart=False, **how):
    """Have the view run the project that `make()` gives. Learning `apart` is slow to start."""
    view.start(path, lambda _: Handler(make(), apart), **how)


class ColumnFile(GrowingFile):
    """The simulated column with `count` qualities: its own three, over and over."""

    def __init__(self, folder, count, rows=200, labs=80, step=STEP):
        data = simulate_data(
            "column", labs=labs, step=step, lab_interval=ROWS_PER_LAB * STEP, faults=False
        )
        table = pd.DataFrame(data.values, data.time, [tag.name for tag in data.tags.tags])
        self.limits = {}
        for place in range(count):
            own, repeat = DEMOS["column"].qualities[place % 3], place // 3
            name, labs = own.name + f" {repeat + 1}" * bool(repeat), data.labs[own.name]
            table[name] = pd.Series(labs.value * (1 + repeat / 50), labs.drawn)
            self.limits[name] = (Spec(**vars(own.limits[0])),)
        table.index = pd.Index(data.tags.clock.iso(data.time), name="time")
        self.path, self.saved = folder / "column.csv", folder / "column.tuyere"
        self.time, self.names, self.rows = data.time, tuple(self.limits), 0
        self.lines = table.to_csv(float_format="%.6g", lineterminator="\n").splitlines(True)
        self.path.write_text(self.lines[0], encoding="utf-8")
        self.append(rows)

    def go_live(self, specs=(), model="pls"):
        """`specs` gives limits by quality, in place of the demo's."""
        reading = ReadOptions(lab_delay="1h").with_targets(self.names)
        data, limits = read(self.path, reading).data, self.limits | dict(specs)
        qualities = tuple(
            QualitySetup(name, Settings(model, len(data.labs[name])), tuple(limits[name]))
            for name in self.names
        )
        setup = ProjectSetup(reading, qualities, Connection(FollowFile(str(self.path))))
        return LiveProject.create(self.saved, data, setup, real_time=self.clock)


class Shift:
    """A view on a growing file, whose clock moves only with the rows appended."""

    def __init__(self, view, folder=None, record=None, rows=0, file=None, apart=False):
        self.view, self.file = view, file or GrowingFile(folder, record, rows)
        self.apart = apart

    @property
    def console(self):
        return self.view.console

    @property
    def snapshot(self):
        """The one on the screen."""
        return self.console.state.snapshot

    def alarm(self, kind, quality=None):
        """The row of an alarm that has been listed."""
        wait_until(lambda: not self.console.alarms.queue.isActive())
        return self.console.alarms.rows[kind, quality or self.console.quality]

    def choose(self, *path, more=False):
        """Pick an item of Set up or More by its first words, and give the dialog that opens."""
        menu = self.console.more if more else self.console.menu
        for words in path:
            item = next(a for a in menu.actions() if a.text().replace("&", "").startswith(words))
            menu = item.menu()
        assert item.isEnabled()
        item.trigger()
        self.settle()
        return [*self.console.more.dialogs.values()][-1] if more else self.console.menu.dialog

    def start(self, specs=(), rows=1, **settings):
        """Go live, and feed the first rows."""
        start(self.view, self.file.saved, lambda: self.file.go_live(specs, **settings), self.apart)
        wait_for_start(self.view)
        self.feed(rows)
        return self

    def resume(self):
        start(self.view, self.file.saved, self.file.resume, self.apart)
        wait_for_start(self.view)

    def feed(self, rows=1):
        """Append rows, and wait until they are on the screen."""
        self.file.append(rows)
        shown = lambda: self.file.now in self.snapshot.trend.estimates.time[-1:]  # noqa: E731
        wait_until(lambda: not rows or (shown() and not self.snapshot.stale))

    def settle(self):
        """Wait until all that was asked for has been done, and is on the screen."""
        for _ in range(3):
            self.ask(lambda session: None)
        wait_until(lambda: not self.view._waiting)

    def ask(self, work):
        """What `work` makes of the session."""
        found = []
        self.view.runner.send(Call(work), found.append, lambda why: found.append(RuntimeError(why)))
        wait_until(lambda: found)
        assert not isinstance(found[0], RuntimeError), found[0]
        return found[0]

    def press(self, key, modifier=Qt.KeyboardModifier.NoModifier):
        QTest.keyClick(self._focus(), getattr(Qt.Key, f"Key_{key}"), modifier)
        self.settle()

    def type(self, text):
        """Type into whatever has the focus. A line break is the Enter key."""
        for letter in text:
            if letter in "\n\t":
                self.press("Return" if letter == "\n" else "Tab")
            else:
                QTest.keyClicks(self._focus(), letter)

    def click(self, widget):
        click(widget)
        self.settle()

    def time_of_day(self, rows_ago=0):
        return Clock().label(self.file.time[self.file.rows - 1 - rows_ago])[-5:]

    def log(self):
        return [entry.text for entry in self.ask(lambda session: session.log())]

    def _focus(self):
        return QApplication.focusWidget() or self.view


def wait_for_start(view):
    wait_until(lambda: view.console or not view.runner.active)
    assert view.console, view.start_page.banner.message.text()


def answer(window, words):
    """Press this button of the question that is open, and give the question."""
    [box] = [box for box in window.findChildren(QMessageBox) if box.isVisible()]
    question = box.text()
    next(each for each in box.buttons() if each.text() == words).click()
    return question


def cells(table):
    columns = range(table.columnCount())
    return [[table.item(row, at).text() for at in columns] for row in range(table.rowCount())]
