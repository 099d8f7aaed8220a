"""Turns a sensor's state into bytes and back: JSON and raw arrays, never pickle.

A checkpoint is a header, a JSON description of every object, and the arrays' bytes. Reading one
runs no code of its choosing: it only fills in the attributes of the classes allowed here. Any class
of the sensor or the models is saved with no code of its own, as long as it holds only data. It may
list attributes as `not_saved`, and have a `resume` method that is called once all is read.
"""

import hashlib
import json
import struct
import zlib
from collections import deque
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.tree._tree import NODE_DTYPE, Tree

from tuyere.engine.core.errors import InputError

_CORE = ("clock", "estimates", "forecast", "record", "spacing")
_OWN = ("sensor", "models", "settings", *(f"core.{name}" for name in _CORE))
"""The engine's packages and modules whose classes may be saved."""
_ALLOWED = (
    *(f"tuyere.engine.{name}." for name in _OWN),
    "sklearn.cross_decomposition._pls.",
    "sklearn.linear_model._base.",
    "sklearn.linear_model._coordinate_descent.",
)
_HEADER = struct.Struct("<32sIQ")  # the code's fingerprint, a checksum, and the JSON's length


class CheckpointError(InputError):
    """The checkpoint cannot be used, and the sensor must learn again."""


def _fingerprint() -> bytes:
    """Changes with the saved classes' source and the numerical libraries, as estimates may."""
    digest = hashlib.sha256(repr([version(n) for n in ("numpy", "scipy", "scikit-learn")]).encode())
    for name in _OWN:
        path = Path(__file__).parents[1].joinpath(*name.split("."))
        for source in sorted(path.rglob("*.py")) or [path.with_suffix(".py")]:
            digest.update(source.read_text("utf-8").encode())
    return digest.digest()


_CODE = _fingerprint()


def to_bytes(state: object, made_for: object, outside: Sequence[object]) -> bytes:
    """`state` and all that it refers to, but for the `outside` objects."""
    writer = _Writer(outside)
    text = json.dumps(writer.write((made_for, state)), separators=(",", ":")).encode()
    checksum = zlib.crc32(text)
    for array in writer.arrays:
        checksum = zlib.crc32(array, checksum)
    return b"".join([_HEADER.pack(_CODE, checksum, len(text)), text, *writer.arrays])


def from_bytes(data: bytes, made_for: object, outside: Sequence[object]) -> Any:
    """The state, with these `outside` objects in place of the old. `made_for` must be the same."""
    try:
        code, checksum, length = _HEADER.unpack_from(data)
        body = memoryview(data)[_HEADER.size :]
        if zlib.crc32(body) != checksum:
            raise ValueError("its checksum is wrong")
        if code != _CODE:
            raise CheckpointError("The checkpoint was made by another version of Tuyere.")
        reader = _Reader(outside, body[length:])
        saved_for, state = reader.read(json.loads(bytes(body[:length])))
    except CheckpointError:
        raise
    except Exception as error:
        raise CheckpointError(f"The checkpoint is damaged: {error}.") from error
    if saved_for != made_for:
        raise CheckpointError("The checkpoint was made for other tags or settings.")
    for each in reader.to_resume:
        each.resume()
    return state


def _check_allowed(module: str, name: str) -> None:
    if not f"{module}.".startswith(_ALLOWED):
        raise TypeError(f"{module}.{name} is not allowed in a checkpoint")


class _Writer:
    """Describes each value as itself or as `[kind, ...]`. An object met again becomes a number."""

    def __init__(self, outside: Sequence[object]) -> None:
        self.arrays: list[memoryview] = []
        self._met = {id(each): (at, each) for at, each in enumerate(outside)}

    def write(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (bool, int, float, str):
            return value
        if kind is tuple:
            return ["tuple", *map(self.write, value)]
        if isinstance(value, np.generic):
            return ["scalar", value.dtype.str, value.item()]
        if id(value) in self._met:
            return ["again", self._met[id(value)][0]]
        self._met[id(value)] = len(self._met), value  # held, so that no other object gets its id
        if kind is np.ndarray:
            return self._array(value)
        if kind in (list, set, deque):
            return [kind.__name__, getattr(value, "maxlen", None), *map(self.write, value)]
        if kind is dict:
            return ["dict", *map(self.write, value.items())]
        if kind is Tree:
            return ["tree", value.n_features, self.write(value.__getstate__())]
        _check_allowed(kind.__module__, kind.__name__)
        state, left_out = vars(value).copy(), getattr(value, "not_saved", ())
        saved = {name: self.write(each) for name, each in state.items() if name not in left_out}
        return ["object", kind.__module__, kind.__name__, saved]

    def _array(self, array: Any) -> list[Any]:
        if array.dtype == object:
            return ["texts", array.tolist()]
        order = "F" if np.isfortran(array) else "C"  # kept, since rounding depends on it
        self.arrays.append(array.ravel(order).view(np.uint8).data)
        return ["array", "nodes" if array.dtype.names else array.dtype.str, array.shape, order]


class _Reader:
    """Undoes `_Writer`, meeting objects and arrays in the same order."""

    def __init__(self, outside: Sequence[object], arrays: memoryview) -> None:
        self.to_resume: list[Any] = []
        self._met, self._arrays = list(outside), arrays

    def read(self, node: Any) -> Any:
        if not isinstance(node, list):
            return node
        match node:
            case ["tuple", *items]:
                return tuple(map(self.read, items))
            case ["scalar", dtype, value]:
                return np.dtype(dtype).type(value)
            case ["again", number]:
                return self._met[number]
            case ["array", dtype, shape, order]:
                kind = NODE_DTYPE if dtype == "nodes" else np.dtype(dtype)
                flat = np.frombuffer(self._arrays, kind, np.prod(shape, dtype=int))
                self._arrays = self._arrays[flat.nbytes :]
                return self._note(flat.reshape(shape, order=order).copy(order))
            case ["texts", texts]:
                return self._note(np.array(texts, dtype=object))
            case ["list" | "deque" as kind, longest, *items]:
                made = self._note([] if kind == "list" else deque(maxlen=longest))
                made.extend(map(self.read, items))
            case ["set", _, *items] | ["dict", *items]:
                made = self._note(set() if node[0] == "set" else {})
                made.update(map(self.read, items))
            case ["tree", features, state]:
                made = self._note(Tree(features, np.ones(1, np.intp), 1))
                made.__setstate__(_checked_tree(self.read(state), features))
            case ["object", module, name, state]:
                kind = self._class(module, name)
                made = self._note(object.__new__(kind))
                vars(made).update({name: self.read(each) for name, each in state.items()})
                if hasattr(kind, "resume"):
                    self.to_resume.append(made)
            case _:
                raise ValueError("it holds an unknown kind of value")
        return made

    def _note(self, made: Any) -> Any:
        self._met.append(made)
        return made

    @staticmethod
    def _class(module: str, name: str) -> Any:
        _check_allowed(module, name)
        kind = getattr(import_module(module), name)
        _check_allowed(kind.__module__, name)  # the module may merely have imported it
        return kind


def _checked_tree(state: dict[str, Any], features: int) -> dict[str, Any]:
    """scikit-learn follows a tree's indices unchecked, so a wrong one would crash the program."""
    nodes, count = state["nodes"], state["node_count"]
    at = np.flatnonzero(nodes["left_child"] != -1)
    children = np.array([nodes["left_child"][at], nodes["right_child"][at]])
    split_on = nodes["feature"][at]
    sound = ((children > at) & (children < count) & (split_on >= 0) & (split_on < features)).all()
    if not (sound and 0 < count == len(nodes)):
        raise ValueError("a tree points outside itself")
    return state
