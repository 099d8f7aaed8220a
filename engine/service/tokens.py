"""The tokens that admit people and programs to the service. The file holds only their hashes."""

import hashlib
import hmac
import secrets
import time
from contextlib import closing
from pathlib import Path

from msgspec import Struct

from tuyere.engine.core.errors import InputError
from tuyere.engine.project.store.project_file import ProjectFile
from tuyere.engine.service.messages import UserRole

_ITEM = "token"
_RANDOM_BYTES = 32  # too many to guess, so a plain hash protects a stored token
_LONGEST_NAME = 64  # fits the log's column


class TokenHolder(Struct, frozen=True):
    """Whom a token was given to, and when, in seconds since 1970 UTC."""

    name: str
    role: UserRole
    created: float


def issue_token(path: Path, name: str, role: UserRole) -> str:
    """A new token, which cannot be shown again. A person may hold several."""
    name = name.strip()
    if not (0 < len(name) <= _LONGEST_NAME and name.isprintable()):
        raise InputError(f"Give a name of up to {_LONGEST_NAME} characters, on one line.")
    token, now = secrets.token_hex(_RANDOM_BYTES), time.time()
    with closing(ProjectFile.visit(path)) as file, file.confirmed():
        file.put_item(_ITEM, token_hash(token), TokenHolder(name, role, now), now)
        file.add_log(now, f"Gave {name} a token as {role.label}")
    return token


def revoke_tokens(path: Path, name: str) -> int:
    """Revoke all of a person's tokens, and give their number."""
    with closing(ProjectFile.visit(path)) as file, file.confirmed():
        theirs = [key for key, holder in holders(file).items() if holder.name == name.strip()]
        if not theirs:
            raise InputError(f"No token has the name {name!r}. See them with --list.")
        for key in theirs:
            file.remove_item(_ITEM, key)
        file.add_log(time.time(), f"Revoked the tokens of {name}")
    return len(theirs)


def holders(file: ProjectFile) -> dict[str, TokenHolder]:
    """By the hash of the token, newest first."""
    return file.items(_ITEM, TokenHolder)


def token_hash(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def find_holder(known: dict[str, TokenHolder], digest: str) -> TokenHolder | None:
    """Every hash is compared, in constant time."""
    found = [holder for key, holder in known.items() if hmac.compare_digest(key, digest)]
    return found[0] if found else None
