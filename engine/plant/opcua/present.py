"""Read the present values of a server's nodes, within the server's limits."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from asyncua import ua
from asyncua.client.client import Client
from asyncua.ua.attribute_ids import AttributeIds
from asyncua.ua.object_ids import ObjectIds
from asyncua.ua.uaerrors import UaStatusCodeError

from tuyere.engine.plant.opcua.values import (
    OpcValue,
    fault_of,
    opc_value,
    resolve,
    seconds,
    stated_limit,
)

_NODES_AT_ONCE = 100  # small controllers refuse more in one request, and may not say so
_TOO_MUCH = (
    "BadTooManyOperations",
    "BadRequestTooLarge",
    "BadResponseTooLarge",
    "BadEncodingLimitsExceeded",
)
_CLOCK = ua.NodeId(ua.Int32(ObjectIds.Server_ServerStatus_CurrentTime))
_CLOCK_SLACK = 5.0  # seconds by which a source time may lead the server's own clock


@dataclass(frozen=True)
class PresentValues:
    """Each node's sample, with a stamp that is not after `now` on the server's clock.

    `rejoined` means that some of the nodes could not be seen just before.
    """

    now: float
    samples: dict[str, OpcValue]
    rejoined: bool


class PresentReader:
    """Reads the nodes with these saved `names`.

    The server may answer with values that it has had for `max_age` seconds, and so spare devices.
    """

    def __init__(self, names: Iterable[str], max_age: float) -> None:
        self.nodes = dict.fromkeys(names, ua.NodeId())  # null while the namespace is missing
        self._max_age, self._at_once = max_age, _NODES_AT_ONCE
        self._rejoined = False
        self._ahead: dict[str, tuple[float, float]] = {}  # a future stamp, and when first seen

    async def attach(self, client: Client) -> None:
        """Begin with a new connection."""
        limit = ObjectIds.Server_ServerCapabilities_OperationLimits_MaxNodesPerRead
        self._at_once = await stated_limit(client, limit, _NODES_AT_ONCE)
        await self._resolve(client)
        self._rejoined = True

    async def read(self, client: Client) -> PresentValues:
        if any(node.is_null() for node in self.nodes.values()):
            await self._resolve(client)  # a server that is starting adds namespaces one by one
        found = {name: node for name, node in self.nodes.items() if not node.is_null()}
        values = await self._values(client, list(found.values()), self._max_age)
        [clock] = await self._values(client, [_CLOCK], 0.0)
        now = seconds(clock.to_python()) or time.time()
        samples = dict.fromkeys(self.nodes, OpcValue(now, None, "BadNodeIdUnknown"))
        for name, value in zip(found, values, strict=True):
            samples[name] = self._not_ahead(name, opc_value(value, now), now)
        rejoined, self._rejoined = self._rejoined, False
        return PresentValues(now, samples, rejoined)

    async def _resolve(self, client: Client) -> None:
        namespaces = await client.get_namespace_array()
        nodes = {name: resolve(name, namespaces) for name in self.nodes}
        self._rejoined |= nodes != self.nodes
        self.nodes = nodes

    async def _values(
        self, client: Client, nodes: Sequence[ua.NodeId], max_age: float
    ) -> list[ua.DataValue]:
        values: list[ua.DataValue] = []
        first = 0
        while some := nodes[first : first + self._at_once]:
            request = ua.ReadParameters(
                MaxAge=1000 * max_age,
                TimestampsToReturn=ua.TimestampsToReturn.Both,
                NodesToRead=[ua.ReadValueId(node, AttributeIds.Value) for node in some],
            )
            try:
                values += await client.uaclient.read(request)
                first += len(some)
            except UaStatusCodeError as error:
                if len(some) == 1 or fault_of(error) not in _TOO_MUCH:
                    raise
                self._at_once = len(some) // 2
        return values

    def _not_ahead(self, name: str, sample: OpcValue, now: float) -> OpcValue:
        """A sample from the future is dated when it was first seen, and so grows old like any."""
        stamp, seen = self._ahead.pop(name, (None, now))
        if sample.stamp != stamp:
            if sample.stamp <= now + _CLOCK_SLACK:
                return sample
            seen = now
        self._ahead[name] = sample.stamp, min(seen, now)
        return replace(sample, stamp=min(seen, now))
