"""What the connection dialog has done on its worker, where alone asyncua and keyring are loaded."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tuyere.engine.core.clock import Clock
from tuyere.engine.core.progress import Progress
from tuyere.engine.core.record import Record
from tuyere.engine.data.times.durations import parse_span
from tuyere.engine.plant.opcua.mapping import Catalogue
from tuyere.engine.project.config.connection import Connection, OpcUa, check_connection

if TYPE_CHECKING:
    from tuyere.engine.plant.opcua.certificates import Certificate, Identity, Role
    from tuyere.engine.plant.opcua.link import ServerSecurityOptions


@dataclass(frozen=True)
class HistoryWanted:
    """How many days to read from a server, and the lab delay as it was typed."""

    days: int
    delay: str


def ask_offer(url: str, progress: Progress) -> "ServerSecurityOptions":
    from tuyere.engine.plant.opcua import link

    return link.ask_offer(url, progress)


def browse(server: OpcUa, password: str | None, progress: Progress) -> Catalogue:
    from tuyere.engine.plant.opcua import browse

    return browse.browse(server, password, progress)


def identity(role: "Role", renew: bool) -> "Identity":
    from tuyere.engine.plant.opcua.certificates import own_identity

    return own_identity(role, renew)


def known_clients(file: str | None) -> "tuple[Certificate, ...]":
    """The certificate in `file` or, without one, those that our server has turned away."""
    from tuyere.engine.plant.opcua.certificates import Certificate, refused

    if file is None:
        return refused()
    with Path(file).open("rb") as content:
        return (Certificate.parse(content.read(2**20)),)


def finish(
    connection: Connection,
    opened: str | None,
    password: str | None,
    remember: bool,
    wanted: HistoryWanted | None,
    progress: Progress,
) -> Record | None:
    """Check the connection, and for a server keep the password and read the history, if wanted."""
    check_connection(connection, [opened])
    server = connection.source
    if not isinstance(server, OpcUa):
        return None
    from tuyere.engine.plant.opcua.archive import server_history
    from tuyere.engine.plant.opcua.passwords import store_password

    if remember and password is not None:
        store_password(server, password)
    if wanted is None:
        return None
    delay = parse_span(wanted.delay, Clock())
    return server_history(server, connection.zone, wanted.days, delay, password, progress)
