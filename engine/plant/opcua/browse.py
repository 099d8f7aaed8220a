"""List a server's variables."""

import asyncio

from asyncua import ua
from asyncua.client.client import Client
from asyncua.ua.object_ids import ObjectIds
from asyncua.ua.uaerrors import UaStatusCodeError

from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.plant.opcua.client import connected, run_client
from tuyere.engine.plant.opcua.values import fault_of, saved_name, stated_limit
from tuyere.engine.project.config.connection import OpcUa
from tuyere.engine.project.config.node_mapping import Catalogue, Variable

MOST_NODES = 50_000  # about a minute of browsing
_AT_ONCE = 8  # requests in flight: servers keep only a few continuation points for a session
_PAGE = 1000  # references: a server refuses an answer that is too large for one message
_MOST_PAGES = 5000  # of one folder, so that a server that goes round in circles is left
_RETRY_AFTER = 1.0  # seconds
_DESCRIBING = [  # these lead to what is said about a variable, not to more variables
    ua.NodeId(ua.Int32(kind))
    for kind in (ObjectIds.HasProperty, ObjectIds.HasHistoricalConfiguration)
]

_Place = tuple[ua.NodeId, tuple[str, ...]]


def browse(server: OpcUa, password: str | None = None, progress: Progress = silent) -> Catalogue:
    """Every variable under Objects, breadth first, apart from properties and the server's own."""
    walk = _AddressWalk()

    async def visit() -> Catalogue:
        async with connected(server, password) as client:
            return await walk.catalogue(client)

    return run_client(
        server.url, visit(), lambda: progress(0.0, f"Browsing: {len(walk.variables):,} variables")
    )


class _AddressWalk:
    def __init__(self) -> None:
        self.variables: list[_Place] = []
        self._places: list[_Place] = [(ua.NodeId(ua.Int32(ObjectIds.ObjectsFolder)), ())]
        self._seen = {self._places[0][0], ua.NodeId(ua.Int32(ObjectIds.Server))}
        self._visited = 0

    async def catalogue(self, client: Client) -> Catalogue:
        limit = ObjectIds.Server_ServerCapabilities_MaxBrowseContinuationPoints
        failed = await self._visit(client, await stated_limit(client, limit, _AT_ONCE))
        if failed and len(self._places) <= MOST_NODES:  # once more, and each on its own
            await asyncio.sleep(_RETRY_AFTER)
            self._places += failed
            failed = await self._visit(client, 1)
        namespaces = await client.get_namespace_array()
        found = [Variable(saved_name(node, namespaces), path) for node, path in self.variables]
        return Catalogue(
            tuple(sorted(found, key=lambda variable: variable.path)),
            self._visited == len(self._places),
            tuple("/".join(path) or "Objects" for _, path in failed),
        )

    async def _visit(self, client: Client, at_once: int) -> list[_Place]:
        """Browse all the places not yet visited, and give those that failed."""
        failed = []
        while self._visited < len(self._places) <= MOST_NODES:
            some = self._places[self._visited : self._visited + at_once]
            self._visited += len(some)
            answers = await asyncio.gather(*(_references(client, node) for node, _ in some))
            for place, (references, whole) in zip(some, answers, strict=True):
                for reference in filter(_is_child, references):
                    self._add(reference, place[1])
                if not whole:
                    failed.append(place)
        return failed

    def _add(self, reference: ua.ReferenceDescription, parent: tuple[str, ...]) -> None:
        if reference.NodeId not in self._seen:
            self._seen.add(reference.NodeId)
            name = reference.DisplayName.Text or reference.BrowseName.Name
            self._places.append((reference.NodeId, (*parent, name)))
            if reference.NodeClass == ua.NodeClass.Variable:
                self.variables.append(self._places[-1])


async def _references(
    client: Client, node: ua.NodeId
) -> tuple[list[ua.ReferenceDescription], bool]:
    """What lies below `node`, and whether that is all. asyncua's own call ignores the status."""
    below = ua.BrowseDescription(
        NodeId=node,
        BrowseDirection=ua.BrowseDirection.Forward,
        ReferenceTypeId=ua.NodeId(ua.Int32(ObjectIds.HierarchicalReferences)),
        IncludeSubtypes=True,
        NodeClassMask=ua.UInt32(ua.NodeClass.Object | ua.NodeClass.Variable),
        ResultMask=ua.UInt32(ua.BrowseResultMask.All),
    )
    whole_space = ua.ViewDescription(Timestamp=ua.get_win_epoch())
    found: list[ua.ReferenceDescription] = []
    try:
        pages = await client.uaclient.browse(
            ua.BrowseParameters(whole_space, ua.UInt32(_PAGE), [below])
        )
        for _ in range(_MOST_PAGES):
            if not pages or pages[0].StatusCode.is_bad() or len(found) > MOST_NODES:
                break
            found += pages[0].References or []
            if not (point := pages[0].ContinuationPoint):
                return found, pages[0].StatusCode.is_good()
            pages = await client.uaclient.browse_next(ua.BrowseNextParameters(False, [point]))
    except UaStatusCodeError as error:
        fault_of(error)
    except TimeoutError:  # a folder on a device that is switched off, unless the server is gone
        await client.nodes.server_state.read_value()
    return found, False


def _is_child(reference: ua.ReferenceDescription) -> bool:
    return (
        reference.NodeClass in (ua.NodeClass.Object, ua.NodeClass.Variable)
        and reference.ReferenceTypeId not in _DESCRIBING
        and not getattr(reference.NodeId, "ServerIndex", 0)  # on some other server
    )
