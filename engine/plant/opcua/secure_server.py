"""What our two servers share: signed and encrypted connections, and nothing to write."""

from collections.abc import Callable
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from asyncua import ua
from asyncua.common.node import Node
from asyncua.crypto.permission_rules import USER_TYPES, SimpleRoleRuleset, User, UserRole
from asyncua.server.internal_server import InternalServer
from asyncua.server.server import Server
from asyncua.server.user_managers import UserManager
from asyncua.ua.object_ids import ObjectIds
from asyncua.ua.status_codes import StatusCodes

from tuyere.engine.core.errors import InputError
from tuyere.engine.plant.opcua.certificates import Certificate, OwnIdentity

_POLICIES = [
    ua.SecurityPolicyType.Aes256Sha256RsaPss_SignAndEncrypt,
    ua.SecurityPolicyType.Aes128Sha256RsaOaep_SignAndEncrypt,
    ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt,
]
_FORBIDDEN = (
    ObjectIds.WriteRequest_Encoding_DefaultBinary,
    ObjectIds.CallRequest_Encoding_DefaultBinary,
)


class _ClientCheck(UserManager):
    """Judges the certificate that secures the channel, whose key the client has proved to hold.

    asyncua opens an unsecured channel for anyone, for discovery. That one has no certificate.
    """

    def __init__(self, admits: Callable[[Certificate], bool]) -> None:
        self._admits = admits

    def get_user(
        self,
        iserver: InternalServer,
        username: str | None = None,
        password: str | None = None,
        certificate: Any = None,
    ) -> User | None:
        if certificate and self._admits(Certificate.parse(certificate)):
            return User(role=UserRole.User)
        return None


class _ReadOnlyRules(SimpleRoleRuleset):
    def __init__(self) -> None:
        self._allowed = set(USER_TYPES) - set(_FORBIDDEN)

    def check_validity(self, user: User, action_type_id: ua.NodeId, body: object) -> bool:
        return user.role == UserRole.User and action_type_id.Identifier in self._allowed


class _GuardedServer(InternalServer):
    """asyncua's server without the two things that it lets a stranger do."""

    def lookup_external_session(self, auth_token: ua.NodeId) -> None:
        """No session moves to a new channel: asyncua attaches it before it checks the client."""

    def register_server(self, server: Any, conf: Any = None) -> None:
        raise ua.uaerrors.BadServiceUnsupported


async def secure_server(
    name: str, url: str, identity: OwnIdentity, admits: Callable[[Certificate], bool]
) -> Server:
    """A server that is ready for its nodes, and then for `listen`."""
    server = Server(_GuardedServer(_ClientCheck(admits)))
    await server.init()
    server.set_server_name(name)
    server.set_endpoint(url)
    server.product_uri, server.application_type = "urn:tuyere", ua.ApplicationType.Server
    await server.set_build_info(
        server.product_uri, "Tuyere", name, version("tuyere"), "0", datetime.now(UTC)
    )
    await server.set_application_uri(identity.uri)
    await server.load_certificate(identity.certificate.der, "der")
    await server.load_private_key(identity.key, format="pem")
    server.set_security_policy(_POLICIES, _ReadOnlyRules())
    server.set_identity_tokens([ua.AnonymousIdentityToken])
    return server


async def listen(server: Server) -> None:
    """Start `server`. InputError if its address cannot be had."""
    try:
        await server.start()
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot serve at {server.endpoint.geturl()}: "
            "the port is in use, or the address is not this computer's"
        ) from error


async def add_variable(
    folder: Node, name: str, kind: ua.VariantType, unit: str = "", prefix: str = ""
) -> Node:
    """A read-only variable with no value yet. Its identifier is its name after `prefix`."""
    space = folder.nodeid.NamespaceIndex
    empty = ua.Variant(ua.get_default_value(kind), kind)
    node = await folder.add_variable(
        ua.NodeId(ua.String(prefix + name), space), ua.QualifiedName(name, space), empty
    )
    await node.write_value(data_value(None, kind, None, "BadWaitingForInitialData"))
    if unit:
        described = ua.EUInformation(DisplayName=ua.LocalizedText(unit))
        await node.add_property(
            ua.NodeId(ua.String(f"{prefix}{name}.EngineeringUnits"), space),
            ua.QualifiedName("EngineeringUnits"),
            described,
        )
    return node


def data_value(
    value: object, kind: ua.VariantType, stamp: ua.DateTime | None, status: str = "Good"
) -> ua.DataValue:
    """`status` is the name of a status code."""
    variant = ua.Variant() if value is None else ua.Variant(value, kind)
    return ua.DataValue(variant, ua.StatusCode(getattr(StatusCodes, status)), stamp)
