"""Passwords are kept by the system, or are asked for. They are never in our files."""

import hashlib
import logging
import os
from pathlib import Path

import keyring
from keyring.errors import KeyringError

from tuyere.engine.core.errors import InputError
from tuyere.engine.project.config.connection import Connection, OpcUa

_SERVICE = "Tuyere OPC UA"


def stored_password(server: OpcUa) -> str | None:
    """From systemd, where that runs us, or from the keyring. None if neither has it."""
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    if folder and (handed_over := Path(folder, credential_name(server))).exists():
        return handed_over.read_bytes().decode()
    try:
        return keyring.get_password(_SERVICE, _account(server))
    except KeyringError as error:
        logging.getLogger(__name__).warning("The keyring cannot be read: %s", error)
        return None


def store_password(server: OpcUa, password: str) -> None:
    """InputError where there is no keyring to take it."""
    try:
        keyring.set_password(_SERVICE, _account(server), password)
    except KeyringError:
        raise InputError(
            "This computer has no keyring that will take the password. "
            "Do not have it remembered: it is then asked for at each start."
        ) from None


def needs_password(connection: Connection) -> bool:
    """Whether the user must be asked before the source is opened."""
    server = connection.source
    return isinstance(server, OpcUa) and bool(server.user) and stored_password(server) is None


def credential_name(server: OpcUa) -> str:
    """The name under which systemd keeps the password."""
    return f"opcua-{hashlib.sha256(_account(server).encode()).hexdigest()}"


def _account(server: OpcUa) -> str:
    """With the fingerprint, so that no sensor file can send a password to some other server."""
    return f"{server.user} at {server.url} {server.fingerprint}"
