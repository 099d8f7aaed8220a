"""List a server's variables."""

import asyncio

from asyncua import ua
from asyncua.client.client import Client
from asyncua.ua.object_ids import ObjectIds

from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.plant.opcua.client import connected, run_client
from tuyere.engine.plant.opcua.values import saved_name
from tuyere.engine.project.config.connection import OpcUa
from tuyere.engine.project.config.node_mapping import Catalogue, Variable

MOST_NODES = 50_000  # about a minute of browsing
_AT_ONCE = 8  # requests in flight: servers keep only a few continuation points for a session

_Place = tuple[ua.NodeId, tuple[str, ...]]


def browse(server: OpcUa, password: str | None = None, progress: Progress = silent) -> Catalogue:
    """Every variable under Objects, breadth first, apart from properties and the server's own."""
    found: list[Variable] = []

    async def visit() -> bool:
        async with connected(server, password) as client:
            return await _walk(client, found)

    complete = run_client(
        server.url, visit(), lambda: progress(0.0, f"Browsing: {len(found):,} variables")
    )
    return Catalogue(tuple(sorted(found, key=lambda variable: variable.path)), complete)


async def _walk(client: Client, found: list[Variable]) -> bool:
    namespaces = await client.get_namespace_array()
    places: list[_Place] = [(client.nodes.objects.nodeid, ())]
    seen = {places[0][0], client.nodes.server.nodeid}
    visited = 0
    while visited < len(places) <= MOST_NODES:
        some = places[visited : visited + _AT_ONCE]
        visited += len(some)
        children = await asyncio.gather(*(_children(client, node) for node, _ in some))
        for (_, path), references in zip(some, children, strict=True):
            for reference in references:
                node, name = reference.NodeId, reference.DisplayName.Text
                if node in seen:
                    continue
                seen.add(node)
                places.append((node, (*path, name or reference.BrowseName.Name)))
                if reference.NodeClass == ua.NodeClass.Variable:
                    found.append(Variable(saved_name(node, namespaces), places[-1][1]))
    return visited == len(places)


async def _children(client: Client, node: ua.NodeId) -> list[ua.ReferenceDescription]:
    return [
        reference
        for reference in await client.get_node(node).get_children_descriptions()
        if reference.NodeClass in (ua.NodeClass.Object, ua.NodeClass.Variable)
        and reference.ReferenceTypeId != ua.NodeId(ua.Int32(ObjectIds.HasProperty))
        and not getattr(reference.NodeId, "ServerIndex", 0)  # on some other server
    ]
