"""The embedded handler: roles, the lock, and what it keeps in the file."""

import hashlib
import json
import sqlite3
from contextlib import closing

import pytest

from support.live import GrowingFile, small_record
from tuyere.engine.core.errors import InputError
from tuyere.engine.service import wire
from tuyere.engine.service.handler import Handler, Person, RoleError
from tuyere.engine.service.lock import HasLockPassword, LockWindow, RemoveLock, UnlockWindow
from tuyere.engine.service.messages import SetLimits, UserRole, WriteNote
from tuyere.engine.service.tokens import issue_token


@pytest.fixture
def plant(tmp_path):
    return GrowingFile(tmp_path, small_record(), 280)


def test_a_locked_window_stays_locked_until_the_password_is_given(plant, tmp_path):
    with closing(Handler(plant.go_live())) as handler:
        with pytest.raises(InputError, match="Type a password"):
            handler.send(LockWindow())
        handler.send(LockWindow("Hochöfen 3"))
        assert handler.person.role is UserRole.OPERATOR
    assert "Hochöfen".encode() not in plant.saved.read_bytes()
    with closing(Handler(plant.resume())) as handler:
        handler.send(WriteNote("Operators still can"))
        for refused in (SetLimits(()), RemoveLock(), LockWindow("mine now")):
            with pytest.raises(RoleError):
                handler.send(refused)
        with pytest.raises(RoleError):
            handler.back_up(tmp_path / "copy.tuyere")
        with pytest.raises(InputError, match="not the password"):
            handler.send(UnlockWindow(""))
        assert handler.person.role is UserRole.OPERATOR
        handler.send(UnlockWindow("Hocho\u0308fen 3"))
        handler.send(RemoveLock())
        assert not handler.send(HasLockPassword())
    with closing(Handler(plant.resume())) as handler:
        assert handler.person.role is UserRole.ENGINEER


def test_a_refused_command_can_be_sent_again_with_its_key(plant):
    sender = Person("Day shift", UserRole.OPERATOR)
    with closing(Handler(plant.go_live())) as handler:
        for _ in range(2):
            with pytest.raises(InputError, match="Write a note"):
                handler.send_remote(WriteNote(" "), sender, "key")
        for _ in range(2):
            handler.send_remote(WriteNote("Once"), sender, "key")
        handler.send(WriteNote("Local"))
        local, once, earlier = handler.project.log(3)
    assert (once.author, once.text) == ("Day shift", "Note: Once") and earlier.text != once.text
    assert local.author != "Day shift"


def test_tokens_are_stored_in_the_form_that_saved_files_have(plant):
    plant.go_live().close()
    token = issue_token(plant.saved, "Day shift", UserRole.OPERATOR)
    with closing(sqlite3.connect(plant.saved)) as file:
        [(key, text)] = file.execute("SELECT key, json FROM items WHERE kind = 'token'")
    assert key == hashlib.sha256(token.encode()).hexdigest()
    assert json.loads(text) | {"created": 0} == {"name": "Day shift", "role": 2, "created": 0}


@pytest.mark.parametrize("kind", wire.MESSAGES.values(), ids=wire.MESSAGES)
def test_every_message_and_reply_has_a_type_that_can_cross_the_network(kind):
    """msgspec refuses a type that it cannot decode with TypeError, before it reads anything."""
    for declared in (kind, wire.reply_type(kind)):
        with pytest.raises(ValueError, match="truncated"):
            wire.decode(b"", declared)
