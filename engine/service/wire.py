"""Messages, replies and snapshot fields as MessagePack, checked against their declared types."""

import re
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, get_args, get_type_hints

import msgspec
import numpy as np

from tuyere.engine.core.errors import InputError
from tuyere.engine.service import advising, connecting, inspection, messages
from tuyere.engine.service.messages import Message

PROTOCOL = 2
"""Raised whenever a window of one release could misread the service of another."""
MEBIBYTE = 2**20
LARGEST_FILE = 256 * MEBIBYTE
"""Of an export that is sent with a message. The service holds it in memory once."""

MESSAGES: dict[str, type[Message[Any]]] = {
    kind.__name__: kind
    for module in (messages, advising, connecting, inspection)
    for kind in vars(module).values()
    if isinstance(kind, type) and issubclass(kind, Message) and not vars(kind)["__parameters__"]
}
"""What the service accepts, by name. The generic classes are only bases."""

_NUMBER_TYPES = {"b": "|b1", "i": "<i8", "u": "<i8", "f": "<f8"}


def encode(value: object) -> bytes:
    return msgspec.msgpack.encode(value, enc_hook=_plain)


def decode(content: bytes, kind: Any) -> Any:
    return msgspec.msgpack.decode(content, type=kind, dec_hook=_array)


def encode_message(message: Message[Any]) -> bytes:
    """A `Path` in a message travels as the file's content, never as a place on a disk."""
    return msgspec.msgpack.encode(message, enc_hook=_plain_or_file)


def decode_message(content: bytes, kind: type[Message[Any]], scratch: ExitStack) -> Message[Any]:
    """Files that came with the message are kept in temporary folders until `scratch` closes."""
    hook = partial(_array_or_file, scratch)
    message: Message[Any] = msgspec.msgpack.decode(content, type=kind, dec_hook=hook)
    return message


@cache
def reply_type(kind: type[Message[Any]]) -> Any:
    return get_type_hints(getattr(kind, "run", kind.answer))["return"]  # see `ConnectMessage`


@cache
def field_types(kind: type) -> dict[str, Any]:
    return get_type_hints(kind)


def carries_file(kind: type[Message[Any]]) -> bool:
    return any(Path in (field, *get_args(field)) for field in field_types(kind).values())


def _plain(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, np.ndarray):
        raise NotImplementedError(f"{type(value).__name__} cannot be sent")
    if number_type := _NUMBER_TYPES.get(value.dtype.kind):
        return value.shape, number_type, value.astype(number_type, copy=False).tobytes()
    return value.shape, "", value.ravel().tolist()


def _array(kind: Any, plain: Any) -> object:
    shape, number_type, content = plain
    declared = get_args(get_args(kind)[1])[0]
    if number_type not in ("", *_NUMBER_TYPES.values()):
        raise ValueError("not an array")
    flat = np.frombuffer(content, number_type) if number_type else np.array(content, object)
    return flat.astype(declared).reshape(shape)


def _plain_or_file(value: object) -> object:
    if not isinstance(value, Path):
        return _plain(value)
    if value.stat().st_size > LARGEST_FILE:
        raise InputError(
            f"{value.name} is over {LARGEST_FILE // MEBIBYTE} MiB, the most that can be sent to "
            "a service. Export a shorter period at a time."
        )
    return value.name, value.read_bytes()


def _array_or_file(scratch: ExitStack, kind: Any, plain: Any) -> object:
    if kind is not Path:
        return _array(kind, plain)
    name, content = msgspec.convert(plain, tuple[str, bytes])
    folder = scratch.enter_context(TemporaryDirectory(prefix="tuyere-"))
    # The prefix rules out ".." and Windows' device names. The reader goes by the suffix.
    file = Path(folder, "sent " + re.sub(r"[^\w .-]", "_", name)[-60:])
    file.write_bytes(content)
    return file
