"""The one place where messages are answered, in the window's worker or in the service."""

from dataclasses import dataclass
from typing import Protocol

from tuyere.engine.core.errors import InputError
from tuyere.engine.plant.live_project import LiveProject
from tuyere.engine.plant.snapshot import Snapshot
from tuyere.engine.service.messages import Message, Reply, UserRole

create_project, open_project = LiveProject.create, LiveProject.open


@dataclass(frozen=True)
class Person:
    """Who sends messages. With no `name`, the log names this computer's log-in."""

    name: str = ""
    role: UserRole = UserRole.ENGINEER


class RoleError(InputError):
    """The person's role does not allow the message."""


class ProjectLink(Protocol):
    """A live project as the window uses it, wherever it runs. For one thread at a time."""

    person: Person

    def step(self) -> Snapshot: ...
    def send(self, message: Message[Reply]) -> Reply: ...
    def close(self) -> None: ...


class Handler:
    """The link to a project that runs in this program."""

    def __init__(self, project: LiveProject) -> None:
        self.project, self.person = project, Person()

    def step(self) -> Snapshot:
        return self.project.step().quality()

    def send(self, message: Message[Reply], sender: Person | None = None) -> Reply:
        """Check the sender's role, and answer under the sender's name."""
        sender = sender or self.person
        if sender.role < message.role:
            needed, held = message.role.name.lower(), sender.role.name.lower()
            raise RoleError(f"That needs the {needed} role, and yours is {held}.")
        self.project.author = sender.name
        try:
            return message.answer(self.project)
        finally:
            self.project.author = ""

    def close(self) -> None:
        self.project.close()
