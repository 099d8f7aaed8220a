"""The one place where messages are answered, in the window's worker or in the service."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.plant.live_project import LiveProject
from tuyere.engine.plant.snapshot import ProjectSnapshot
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
    """A live project as the window uses it, wherever it runs.

    It is for one thread at a time, except `back_up`, which any other may call meanwhile.
    """

    person: Person

    def step(self) -> ProjectSnapshot: ...
    def send(self, message: Message[Reply]) -> Reply: ...
    def back_up(self, copy: Path, progress: Progress = silent) -> None: ...
    def close(self) -> None: ...


class Handler:
    """The link to a project that runs in this program."""

    def __init__(self, project: LiveProject) -> None:
        self.project, self.person = project, Person()

    def step(self) -> ProjectSnapshot:
        return self.project.step()

    def send(self, message: Message[Reply], sender: Person | None = None) -> Reply:
        """Check the sender's role, and answer under the sender's name."""
        sender = sender or self.person
        check_role(sender, message.role)
        self.project.author = sender.name
        try:
            return message.answer(self.project)
        finally:
            self.project.author = ""

    def back_up(self, copy: Path, progress: Progress = silent) -> None:
        """Save a whole copy of the project as a new file."""
        check_role(self.person, UserRole.ENGINEER)
        self.project.file.back_up(copy, progress)

    def close(self) -> None:
        self.project.close()


def check_role(person: Person, needed: UserRole) -> None:
    if person.role < needed:
        raise RoleError(f"That needs the {needed.label} role, and yours is {person.role.label}.")
