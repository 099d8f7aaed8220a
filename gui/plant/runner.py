"""Runs a live project on a worker of its own, and passes the window's messages to it."""

import itertools
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal
from shiboken6 import isValid

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.progress import Progress
from tuyere.engine.core.threads import cancellable
from tuyere.engine.service import ProjectSnapshot
from tuyere.engine.service.handler import Handler, Person, ProjectLink
from tuyere.engine.service.messages import Message, Reply, UserRole
from tuyere.gui.common.worker import Worker

Opener = Callable[[Progress], ProjectLink]
Send = Callable[[Message[Any]], Any]
Failure = Callable[[str], object]

_POLL_SECONDS = 0.006  # the most that a new row waits before it is seen
_HEARTBEAT_SECONDS = 0.25  # ages and alarms are redrawn so often, even without a new row
_STOPPED = "The sensor has stopped. Resume it and try again."


class _RunState:
    """One link from opening to closing. The window's thread only reads it, and sets `wake`."""

    def __init__(self) -> None:
        self.link: ProjectLink | None = None
        self.snapshot: ProjectSnapshot | None = None
        self.stepped = time.monotonic()
        self.wake = threading.Event()

    def steps(self, link: ProjectLink) -> Iterator[None]:
        """Yields when there is something to show, when another job waits, and as a heartbeat."""
        self.link, busy, shown = link, True, -_HEARTBEAT_SECONDS
        try:
            while True:
                if woken := self.wake.wait(0 if busy else _POLL_SECONDS):
                    self.wake.clear()
                snapshot = self.snapshot = link.step()
                self.stepped, busy = time.monotonic(), snapshot.has_rows
                if busy or woken or self.stepped - shown >= _HEARTBEAT_SECONDS:
                    shown, busy = self.stepped, busy and snapshot.behind
                    yield
        finally:
            self.close()

    def close(self) -> None:
        link, self.link = self.link, None
        if link:
            link.close()


class Runner(QObject):
    """The window's end of a `ProjectLink`, whether the project is embedded or in a service.

    `stepped` says that there is a newer `snapshot`: none pile up behind a busy window.
    `ended` gives why the sensor stopped or did not start, or nothing if that was asked for.
    `failed` gives the refusal of a request that has no `on_failed`.
    """

    stepped = Signal()
    ended = Signal(str)
    failed = Signal(str)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.worker = Worker(self)
        self._beside = Worker(self)  # for backups and long queries: the project steps on meanwhile
        self._run = _RunState()
        self._numbers = itertools.count()
        self._requests: set[str] = set()
        self.worker.failed.connect(self.failed)
        self.worker.cancelled.connect(self._cancelled)

    @property
    def active(self) -> bool:
        """Whether a sensor is starting or running."""
        return self.worker.running("run")

    @property
    def snapshot(self) -> ProjectSnapshot | None:
        """The newest, while the sensor runs."""
        return self._run.snapshot if self.active else None

    @property
    def silence(self) -> float:
        """The seconds since the project last finished a step."""
        return time.monotonic() - self._run.stepped

    @property
    def link(self) -> ProjectLink | None:
        """While a project runs. The window's thread only reads its attributes."""
        return self._run.link if self.active else None

    @property
    def person(self) -> Person | None:
        """Who is at this window, while a project runs."""
        return link.person if (link := self.link) else None

    @property
    def operator(self) -> bool:
        """Whether an operator is at this window, who is shown only what that job needs."""
        return (person := self.person) is not None and person.role is UserRole.OPERATOR

    @property
    def attached(self) -> bool:
        """Whether the project runs in a service, and not in this program."""
        return self.link is not None and not isinstance(self.link, Handler)

    @property
    def lost(self) -> bool:
        """Whether the service is not being heard."""
        return bool((link := self.link) and link.lost)

    def allows(self, message: type[Message[Any]]) -> bool:
        """Whether the person may send it. `Message` itself stands for any change of set-up."""
        return bool((person := self.person) and person.role >= message.role)

    def start(self, opener: Opener) -> None:
        """Run the project that `opener` gives, in place of any other."""
        self.stop()
        before, run = self._run, _RunState()
        self._run = run

        def work(progress: Progress) -> Iterator[None]:
            before.close()
            return run.steps(opener(progress))

        self.worker.stream("run", work, lambda _: self.stepped.emit(), None, self._end)

    def stop(self) -> None:
        """Stop the sensor and let go of its file."""
        self.worker.cancel("run")
        self._run.wake.set()

    def send(
        self,
        message: Message[Reply],
        on_reply: Callable[[Reply], object] = lambda _: None,
        on_failed: Failure | None = None,
        kind: str | None = None,
        owner: QObject | None = None,
    ) -> None:
        """Have a message answered between two steps. One with a `kind` supersedes its like.

        Once its `owner` has been deleted it is still answered, but only `failed` can tell of it.
        """

        def listening() -> bool:
            return owner is None or isValid(owner)

        def replied(reply: Reply) -> None:
            if listening():
                on_reply(reply)

        def refused(why: str) -> None:
            (on_failed if on_failed and listening() else self.failed.emit)(why)

        if message.needs_project:
            self.send_many(lambda send: [send(message)], replied, refused, kind)
        else:
            work = partial(self.wait_for, message)
            self._beside.submit(kind or type(message).__name__, work, replied, refused, quiet=True)

    def wait_for(self, message: Message[Reply], progress: Progress) -> Reply:
        """For other workers: the reply to a message that is answered beside the steps."""
        assert not message.needs_project
        if (link := self._run.link) is None:
            raise InputError(_STOPPED)
        return cancellable(lambda _: link.send(message), progress, "Waiting for the answer")

    def send_many(
        self,
        job: Callable[[Send], Iterable[Reply]],
        on_part: Callable[[Reply], object],
        on_failed: Failure | None = None,
        kind: str | None = None,
    ) -> None:
        """Run a job that sends several messages. The project steps whenever the job yields."""
        run = self._run

        def parts(progress: Progress) -> Iterator[Reply]:
            if run.link is None:
                raise InputError(_STOPPED)
            for part in job(run.link.send):
                run.wake.set()
                yield part

        kind = kind or f"entry {next(self._numbers)}"
        self._requests = {kind, *filter(self.worker.running, self._requests)}
        self.worker.stream(kind, parts, on_part, None, on_failed, quiet=True)
        run.wake.set()

    def back_up(self, copy: Path, report: Callable[[str], object]) -> None:
        """Save a whole copy of the project as a new file, and `report` how that goes."""
        if link := self.link:
            report(f"Backing up to {copy}")
            work, done = partial(link.back_up, copy), f"Backed up to {copy}"
            self._beside.submit(str(copy), work, lambda _: report(done), self.failed.emit)

    def close(self) -> None:
        """Stop, and wait until the file is closed."""
        self._beside.close()
        self.stop()
        self.worker.close()

    def _cancelled(self, kind: str) -> None:
        if kind == "run":
            self._end("")

    def _end(self, why: str) -> None:
        """Cancel the open requests, since the widgets that made them are about to be deleted."""
        for kind in self._requests:
            self.worker.cancel(kind)
        copying = self._beside.busy
        self._beside.cancel()
        self.ended.emit(why)
        if copying and not why:
            self.failed.emit("The backup was cut short. Make it again.")
