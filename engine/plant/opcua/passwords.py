"""Passwords live in the system keyring or are asked for. They are never in our files."""

import logging

import keyring
from keyring.errors import KeyringError

from tuyere.engine.core.errors import InputError
from tuyere.engine.project.config.connection import Connection, OpcUa

_SERVICE = "Tuyere OPC UA"


def stored_password(server: OpcUa) -> str | None:
    """None where there is no such password, or no keyring."""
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


def _account(server: OpcUa) -> str:
    """With the fingerprint, so that no sensor file can send a password to some other server."""
    return f"{server.user} at {server.url} {server.fingerprint}"
