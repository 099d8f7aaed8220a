"""A server's nodes and their values."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from urllib.parse import unquote

import pyarrow as pa
from asyncua import ua
from asyncua.client.client import Client
from asyncua.ua.uaerrors import UaError, UaStatusCodeError

from tuyere.engine.core.errors import InputError
from tuyere.engine.data.tables.cells import from_text

_SESSION_LOST = ("BadSession", "BadSecureChannel", "BadShutdown", "BadConnection")


@dataclass(frozen=True, slots=True)
class OpcValue:
    """A node's value at a `stamp` in UTC seconds. Unless Good, it has a `fault` and no `value`."""

    stamp: float
    value: float | str | None
    fault: str = ""

    @property
    def number(self) -> float:
        """NaN if there is none. Text is read as a file's cell is, so `<0.05` is 0.05."""
        if isinstance(self.value, str):
            return _number_in(self.value)
        return self.value if self.value is not None and math.isfinite(self.value) else math.nan

    @property
    def text(self) -> str:
        """As a file would spell it, or empty."""
        return f"{self.value:.15g}" if isinstance(self.value, float) else (self.value or "").strip()


@lru_cache(maxsize=4096)  # a node shows the same text at every poll
def _number_in(text: str) -> float:
    return float(from_text(pa.array([text]), "point").numbers[0])


def opc_value(data: ua.DataValue, otherwise: float) -> OpcValue:
    """Stamped with its source time; failing that, the server's; failing that, `otherwise`."""
    stamp = seconds(data.SourceTimestamp) or seconds(data.ServerTimestamp) or otherwise
    if data.StatusCode is not None and not data.StatusCode.is_good():
        return OpcValue(stamp, None, data.StatusCode.name)
    value = data.Value.Value if data.Value is not None else None
    if isinstance(value, int | float):
        return OpcValue(stamp, float(value))
    if isinstance(value, ua.LocalizedText):
        value = value.Text
    return OpcValue(stamp, value) if isinstance(value, str) else OpcValue(stamp, None, "no number")


def seconds(stamp: object) -> float | None:
    """None for a stamp that is missing, or is the protocol's null in 1601."""
    return stamp.timestamp() if isinstance(stamp, datetime) and stamp.year > 1970 else None


def moment(time: float) -> ua.DateTime:
    """UTC seconds as the protocol's time."""
    return ua.DateTime.fromtimestamp(time, UTC)


async def stated_limit(client: Client, capability: int, most: int) -> int:
    """`most`, or the limit that the server states in the variable `capability` if that is lower."""
    with suppress(UaStatusCodeError):  # stating it is optional, and 0 means none
        stated = await client.get_node(capability).read_value()
        if isinstance(stated, int) and stated > 0:
            return min(stated, most)
    return most


def fault_of(error: UaStatusCodeError) -> str:
    """The name of a request's fault. If the whole session is lost, `error` is raised again."""
    if (fault := ua.StatusCode(error.code).name).startswith(_SESSION_LOST):
        raise error
    return fault


def saved_name(node: ua.NodeId, namespaces: Sequence[str]) -> str:
    """Such as `nsu=urn:plant;s=FIC101.PV`: a namespace's index can change at a restart."""
    bare = ua.NodeId(node.Identifier, ua.Int16(0), node.NodeIdType).to_string()
    uri = namespaces[node.NamespaceIndex].replace("%", "%25").replace(";", "%3B")
    return f"nsu={uri};{bare}"


def resolve(saved: str, namespaces: Sequence[str]) -> ua.NodeId:
    """The node on this server. One in a namespace that it lacks is the null node."""
    try:
        node = ua.NodeId.from_string(saved)
    except UaError:
        raise InputError(f"{saved!r} is not a node. Write it as ns=2;s=FIC101.PV") from None
    if not isinstance(node, ua.ExpandedNodeId) or node.NamespaceUri is None:
        return node
    uri = unquote(node.NamespaceUri)
    if uri not in namespaces:
        return ua.NodeId()
    return ua.NodeId(node.Identifier, ua.Int16(namespaces.index(uri)))
