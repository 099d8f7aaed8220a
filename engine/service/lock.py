"""Locking a window that runs its own project to the operator's role, with a password.

It keeps the set-up from whoever is at the keyboard. It does not protect the file itself.
"""

import hashlib
import hmac
import secrets
import unicodedata
from typing import ClassVar

from tuyere.engine.core.errors import InputError
from tuyere.engine.plant.live_project import LiveProject
from tuyere.engine.service.messages import Message, Query, UserRole

_ITEM = "lock"
_SCRYPT = {"n": 2**14, "r": 8, "p": 5}  # 16 MiB and a fifth of a second for each guess


class LockMessage(Message[None], frozen=True):
    """Once it is answered, the window has the `role_after`. A service takes none of these."""

    role_after: ClassVar[UserRole] = UserRole.ENGINEER


class HasLockPassword(Query[bool], frozen=True):
    def answer(self, project: LiveProject) -> bool:
        return has_lock(project)


class LockWindow(LockMessage, frozen=True):
    """Lock now and at every opening, with this `password` or else the one set before."""

    role_after = UserRole.OPERATOR
    password: str = ""

    def answer(self, project: LiveProject) -> None:
        if not (self.password or has_lock(project)):
            raise InputError("Type a password with which to unlock the window.")
        with project.file.confirmed():
            if self.password:
                salt = secrets.token_hex(16)
                project.file.put_item(_ITEM, "", (salt, _hash(self.password, salt)))
            project.note("Locked the window" + " with a new password" * bool(self.password))


class UnlockWindow(LockMessage, frozen=True):
    """Unlock until the window is locked or the project is opened again."""

    role = UserRole.OPERATOR
    password: str

    def answer(self, project: LiveProject) -> None:
        stored = _stored(project)
        if stored and not hmac.compare_digest(_hash(self.password, stored[0]), stored[1]):
            raise InputError("That is not the password.")
        project.note("Unlocked the window")


class RemoveLock(LockMessage, frozen=True):
    """Forget the password, so that the project opens unlocked."""

    def answer(self, project: LiveProject) -> None:
        with project.file.confirmed():
            project.file.remove_item(_ITEM, "")
            project.note("Removed the window's lock")


def has_lock(project: LiveProject) -> bool:
    return _stored(project) is not None


def _stored(project: LiveProject) -> tuple[str, str] | None:
    """The salt, and the password's hash."""
    return project.file.item(_ITEM, "", tuple[str, str])


def _hash(password: str, salt: str) -> str:
    typed = unicodedata.normalize("NFKC", password).encode()
    return hashlib.scrypt(typed, salt=salt.encode(), **_SCRYPT).hex()
