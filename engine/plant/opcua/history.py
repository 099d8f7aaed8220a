"""Read a server's raw history, in whatever form of request the server takes."""

import asyncio
import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from asyncua import ua
from asyncua.client.client import Client
from asyncua.ua.object_ids import ObjectIds
from asyncua.ua.ua_binary import struct_from_binary
from asyncua.ua.uaerrors import UaStatusCodeError

from tuyere.engine.plant.opcua.values import OpcValue, fault_of, moment, opc_value, stated_limit

_PAGE = 2000  # values: small enough that decoding a page stalls no other thread
_TIMEOUT = 600.0  # seconds for one request: a historian may fetch from an archive
_KEEP_ALIVE = 20.0  # seconds, well within the time for which a server keeps a silent session
_RETRY_AFTER = (1.0, 3.0, 6.0)  # seconds before each further try
_FORMS = (  # the time stamps and whether with bounds; every server must take the last
    (ua.TimestampsToReturn.Both, True),
    (ua.TimestampsToReturn.Source, True),
    (ua.TimestampsToReturn.Source, False),
)
_FORM_REFUSED = (
    "BadTimestamp",
    "BadInvalidTimestampArgument",
    "BadBound",
    "BadHistoryOperation",
    "BadInvalidArgument",
    "BadNotSupported",
    "BadNotImplemented",
)
_NOT_KEPT = (
    "BadHistoryOperation",
    "BadNotSupported",
    "BadNotImplemented",
    "BadServiceUnsupported",
    "BadNotReadable",
    "BadUserAccessDenied",
    "BadNodeId",
)


@dataclass(frozen=True)
class HistoryQuery:
    """A node's samples from `start` to `end`.

    With `look_back`, a server that gives no bound is asked for the sample in force at `start`.
    """

    node: ua.NodeId
    start: float
    end: float
    look_back: bool = False


@dataclass(frozen=True)
class NodeHistory:
    """The samples, oldest first. If the read ended in a `fault`, the last of them bears it too."""

    samples: list[OpcValue] = field(default_factory=list)
    fault: str = ""

    @property
    def failed(self) -> bool:
        """Whether the read went wrong, as against a node whose history is not kept for us."""
        return bool(self.fault) and not self.fault.startswith(_NOT_KEPT)


class HistoryReader:
    """Reads history in one session. Nodes are read in turn, so that live reads get through."""

    def __init__(self, client: Client) -> None:
        self._client, self._page = client, 0
        self._failing: set[ua.NodeId] = set()  # these failed every try, and now get only one

    async def read(self, queries: Iterable[HistoryQuery]) -> dict[HistoryQuery, NodeHistory]:
        """The answer to each query. Those that fail are tried again."""
        answers = {query: await self._read(query) for query in dict.fromkeys(queries)}
        for pause in _RETRY_AFTER:
            again = [q for q, got in answers.items() if got.failed and q.node not in self._failing]
            if again:
                await asyncio.sleep(pause)
                answers |= {query: await self._read(query) for query in again}
        self._failing -= {query.node for query in answers}
        self._failing |= {query.node for query, got in answers.items() if got.failed}
        return answers

    async def _read(self, query: HistoryQuery) -> NodeHistory:
        if query.node.is_null():
            return unread(query, "BadNodeIdUnknown")
        limit = ObjectIds.HistoryServerCapabilities_MaxReturnDataValues
        self._page = self._page or await stated_limit(self._client, limit, _PAGE)
        for stamps, bounds in _FORMS:
            found = await self._pages(query, stamps, bounds)
            if not found.fault.startswith(_FORM_REFUSED):
                break
        opened = found.samples and found.samples[0].stamp <= query.start
        if query.look_back and not opened and not found.fault:
            return replace(found, samples=await self._in_force(query, stamps) + found.samples)
        return found

    async def _pages(
        self, query: HistoryQuery, stamps: ua.TimestampsToReturn, bounds: bool
    ) -> NodeHistory:
        details = ua.ReadRawModifiedDetails(
            False, moment(query.start), moment(query.end), ua.UInt32(self._page), bounds
        )
        samples: list[OpcValue] = []
        point, newest = None, -math.inf
        while True:
            try:
                page, next_point = await self._request(query.node, details, stamps, point)
            except UaStatusCodeError as error:
                if (fault := fault_of(error)) == "BadNoData":
                    return NodeHistory(samples)
                return NodeHistory(
                    [*samples, OpcValue(max(query.start, newest), None, fault)], fault
                )
            before = newest
            for sample in page:
                if newest < sample.stamp <= query.end and not sample.fault.startswith("BadBound"):
                    newest = sample.stamp
                    samples.append(sample)
            if newest == before and (page or next_point == point):
                return NodeHistory(samples)  # a page with nothing new would come round for ever
            if not (point := next_point):
                if len(page) < self._page:
                    return NodeHistory(samples)
                details.StartTime, point = moment(newest), None  # some just stop at the limit

    async def _in_force(self, query: HistoryQuery, stamps: ua.TimestampsToReturn) -> list[OpcValue]:
        """The last sample before the start, if any: with no start time, a read goes backwards."""
        details = ua.ReadRawModifiedDetails(
            False, ua.get_win_epoch(), moment(query.start), ua.UInt32(1), False
        )
        page: list[OpcValue] = []
        try:
            page, point = await self._request(query.node, details, stamps, None)
            if point:
                await self._request(query.node, details, stamps, point, release=True)
        except UaStatusCodeError as error:
            fault_of(error)
        return [sample for sample in page[:1] if sample.stamp <= query.start]

    async def _request(
        self,
        node: ua.NodeId,
        details: ua.ReadRawModifiedDetails,
        stamps: ua.TimestampsToReturn,
        point: bytes | None,
        release: bool = False,
    ) -> tuple[list[OpcValue], bytes | None]:
        """One page, and the point from which to go on.

        asyncua's own `history_read` has no choice of time stamps, nor a time limit of its own.
        """
        if (protocol := self._client.uaclient.protocol) is None:
            raise ConnectionError("Connection is not open")
        wanted = ua.HistoryReadValueId(NodeId=node, ContinuationPoint=point)
        request = ua.HistoryReadRequest(
            Parameters=ua.HistoryReadParameters(details, stamps, release, [wanted])
        )
        answer = asyncio.create_task(protocol.send_request(request, _TIMEOUT))
        try:
            while not (await asyncio.wait([answer], timeout=_KEEP_ALIVE))[0]:
                with suppress(TimeoutError):  # some servers answer one request at a time
                    await self._client.nodes.server_state.read_value()
        finally:
            answer.cancel()
        response = struct_from_binary(ua.HistoryReadResponse, answer.result())
        response.ResponseHeader.ServiceResult.check()
        if not response.Results:
            return [], None
        result = response.Results[0]
        if result.StatusCode.is_bad():  # an uncertain page still has values
            result.StatusCode.check()
        values = getattr(result.HistoryData, "DataValues", None) or []
        return [opc_value(data, math.inf) for data in values], result.ContinuationPoint


def unread(query: HistoryQuery, fault: str) -> NodeHistory:
    """The answer to a query that is not put to the server."""
    return NodeHistory([OpcValue(query.start, None, fault)], fault)
