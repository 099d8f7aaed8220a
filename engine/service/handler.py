"""The one place where messages are answered, in the window's worker or in the service."""

import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, cast

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.plant.live_project import LiveProject
from tuyere.engine.plant.snapshot import ProjectSnapshot
from tuyere.engine.project.store.database import StoreError
from tuyere.engine.service.lock import LockMessage, has_lock
from tuyere.engine.service.messages import Message, Query, Reply, UserRole

create_project, open_project = LiveProject.create, LiveProject.open

_COMMAND, _RECEIPT = "command", "receipt"
_KEYS_KEPT = 24 * 3600.0  # seconds; a sender that lost its answer asks again long before


@dataclass(frozen=True)
class Person:
    """Who sends messages. With no `name`, the log names this computer's log-in."""

    name: str = ""
    role: UserRole = UserRole.ENGINEER


class RoleError(InputError):
    """The person's role does not allow the message."""


class ProjectLink(Protocol):
    """A live project as the window uses it, wherever it runs.

    It is for one thread at a time, except `back_up`, which any other may call meanwhile.
    """

    person: Person
    label: str

    @property
    def lost(self) -> bool: ...
    def step(self) -> ProjectSnapshot: ...
    def send(self, message: Message[Reply]) -> Reply: ...
    def back_up(self, copy: Path, progress: Progress = silent) -> None: ...
    def close(self) -> None: ...


class Handler:
    """The link to a project that runs in this program. With a lock password, it starts locked.

    Unless told otherwise, it has the project's long jobs run `apart`, in other processes.
    """

    lost = False

    def __init__(self, project: LiveProject, apart: bool = True) -> None:
        self.project, project.apart = project, apart
        self.label = project.path.name if project.path else ""
        self.person = Person(role=UserRole.OPERATOR if has_lock(project) else UserRole.ENGINEER)

    def step(self) -> ProjectSnapshot:
        return self.project.step()

    def send(self, message: Message[Reply]) -> Reply:
        """Answer the person at this program's own window."""
        check_role(self.person, message.role)
        reply = message.answer(self.project)
        if isinstance(message, LockMessage):
            self.person = Person(role=message.role_after)
        return reply

    def send_remote(self, message: Message[Reply], sender: Person, key: str = "") -> Reply:
        """Answer under the sender's name. Commands with the same `key` act once."""
        check_role(sender, message.role)
        message.check_remote(self.project)
        if not message.needs_project:
            return message.answer(self.project)
        self.project.author = sender.name
        try:
            once = key and not isinstance(message, Query)
            return self._once(message, key) if once else message.answer(self.project)
        finally:
            self.project.author = ""

    def _once(self, message: Message[Reply], key: str) -> Reply:
        """The key reaches the disk in the same transaction as the change, so a kill parts neither.

        A command that has acted replies None or its receipt. Any other reply is a question, and may
        be repeated. The receipt is saved just after the change: a kill between them leaves None.
        """
        file, now = self.project.file, time.time()
        if file.item(_COMMAND, key, bool):
            return cast(Reply, message.receipt and file.item(_RECEIPT, key, message.receipt))
        try:
            with file.confirmed():
                for kind in (_COMMAND, _RECEIPT):
                    file.remove_items(kind, before=now - _KEYS_KEPT)
                file.put_item(_COMMAND, key, True, now)
                if (reply := message.answer(self.project)) is not None and not message.receipt:
                    file.remove_item(_COMMAND, key)
        except Exception:
            if file.item(_COMMAND, key, bool):  # it committed to read, and then refused
                file.remove_item(_COMMAND, key)
                file.commit()
            raise
        if message.receipt:
            file.put_item(_RECEIPT, key, reply, now)
            with suppress(StoreError):  # the change stands, and a later step saves its receipt
                file.commit()
        return reply

    def back_up(self, copy: Path, progress: Progress = silent) -> None:
        """Save a whole copy of the project as a new file."""
        check_role(self.person, UserRole.ENGINEER)
        self.project.file.back_up(copy, progress)

    def close(self) -> None:
        self.project.close()


def check_role(person: Person, needed: UserRole) -> None:
    if person.role < needed:
        raise RoleError(f"That needs the {needed.label} role, and yours is {person.role.label}.")
