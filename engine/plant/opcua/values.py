"""A server's nodes and their values, now or from its history."""

import math
from collections.abc import AsyncIterator, Sequence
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

_PAGE = 2000  # values: small enough that decoding a page stalls no other thread
# Faults of the connection, as against a node that has no history:
_PASSING = ("BadSession", "BadSecureChannel", "BadTimeout", "BadShutdown", "BadConnection")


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


async def history(
    client: Client, node: ua.NodeId, start: float, end: float
) -> AsyncIterator[OpcValue]:
    """The samples up to `end`, oldest first, from the one in force at `start` if the server tells.

    Where the server keeps no history of the node, there is one at `start`, with that fault.
    """
    details = ua.ReadRawModifiedDetails(
        IsReadModified=False,
        StartTime=moment(start),
        EndTime=moment(end),
        NumValuesPerNode=ua.UInt32(_PAGE),
        ReturnBounds=True,
    )
    point, newest = None, -math.inf
    while True:
        try:
            result = await client.get_node(node).history_read(details, point)
            result.StatusCode.check()
        except UaStatusCodeError as error:
            if (fault := ua.StatusCode(error.code).name).startswith(_PASSING):
                raise
            if fault != "BadNoData":
                yield OpcValue(max(start, newest), None, fault)
            return
        before = newest
        page = getattr(result.HistoryData, "DataValues", None) or []
        for data in page:
            sample = opc_value(data, math.inf)
            if newest < sample.stamp <= end and not sample.fault.startswith("BadBound"):
                newest = sample.stamp
                yield sample
        if newest == before and (page or result.ContinuationPoint == point):
            return  # a page that brings nothing new would come round again for ever
        point = result.ContinuationPoint
        if not point:
            if len(page) < _PAGE:
                return
            details.StartTime, point = moment(newest), None  # some servers just stop at the limit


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
