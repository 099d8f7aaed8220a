"""Nodes are saved with their namespace's name: its index can change when a server restarts."""

from collections.abc import Sequence
from urllib.parse import unquote

from asyncua import ua
from asyncua.ua.uaerrors import UaError

from tuyere.engine.core.errors import InputError


def saved_name(node: ua.NodeId, namespaces: Sequence[str]) -> str:
    """Such as `nsu=urn:plant;s=FIC101.PV`."""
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
