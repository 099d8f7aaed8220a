"""The messages with which a connection is set up. asyncua and keyring load only on their use."""

from pathlib import Path

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.numbers import parse_duration
from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.core.record import PlantData
from tuyere.engine.plant.live_project import LiveProject
from tuyere.engine.plant.opcua import certificates
from tuyere.engine.plant.opcua.certificates import (
    Certificate,
    CertificateUse,
    ServerSecurityOptions,
)
from tuyere.engine.project.config.connection import Connection, OpcUa, check_connection
from tuyere.engine.project.config.node_mapping import Catalogue
from tuyere.engine.service.messages import Query, Reply, UserRole, check_same_files

__all__ = ["Certificate", "CertificateUse", "ServerSecurityOptions"]
_LARGEST_CERTIFICATE = 2**20  # bytes; a wrongly chosen file may be huge


class ConnectMessage(Query[Reply], frozen=True):
    """A request that needs no project, and so can be `run` before there is one."""

    role = UserRole.ENGINEER
    needs_project = False

    def run(self, progress: Progress) -> Reply:
        raise NotImplementedError

    def answer(self, project: LiveProject) -> Reply:
        return self.run(silent)


class AskSecurityOptions(ConnectMessage[ServerSecurityOptions], frozen=True):
    url: str

    def run(self, progress: Progress) -> ServerSecurityOptions:
        from tuyere.engine.plant.opcua.client import security_options

        return security_options(self.url, progress)


class BrowseServer(ConnectMessage[Catalogue], frozen=True):
    server: OpcUa
    password: str | None

    def run(self, progress: Progress) -> Catalogue:
        from tuyere.engine.plant.opcua.browse import browse

        return browse(self.server, self.password, progress)


class ReadOwnCertificate(ConnectMessage[tuple[Certificate, str]], frozen=True):
    """One of our certificates, made if there is none, and the file to give to the other side."""

    use: CertificateUse
    renew: bool

    def run(self, progress: Progress) -> tuple[Certificate, str]:
        identity = certificates.own_identity(self.use, self.renew)
        return identity.certificate, str(identity.file)


class ListClients(ConnectMessage[tuple[Certificate, ...]], frozen=True):
    """The certificate in `file` or, without one, those that our server has turned away."""

    file: Path | None

    def run(self, progress: Progress) -> tuple[Certificate, ...]:
        if self.file is None:
            return certificates.refused()
        with self.file.open("rb") as content:
            return (Certificate.parse(content.read(_LARGEST_CERTIFICATE)),)


class PrepareConnection(ConnectMessage[PlantData | None], frozen=True):
    """Check a connection beside the `opened` file, and perhaps `remember` its password.

    With `history`, which is days and the lab delays as typed, the reply is the server's history.
    """

    connection: Connection
    opened: str | None
    password: str | None
    remember: bool
    history: tuple[int, str] | None

    def check_remote(self, project: LiveProject) -> None:
        if self.opened or self.history:
            raise InputError("A new project cannot be set up through a service.")
        check_same_files(project.connection, self.connection)

    def run(self, progress: Progress) -> PlantData | None:
        check_connection(self.connection, [self.opened])
        if not isinstance(server := self.connection.source, OpcUa):
            return None
        from tuyere.engine.plant.opcua.first_history import server_history
        from tuyere.engine.plant.opcua.passwords import store_password

        if self.remember and self.password is not None:
            store_password(server, self.password)
        if self.history is None:
            return None
        days, typed = self.history
        delays, labs = list(map(parse_duration, typed.split(";"))), 1 + len(server.lab_nodes)
        if len(delays) not in (1, labs):
            raise InputError("Give one lab delay for all, or one for each lab result: 2h; 45min.")
        delays *= labs // len(delays)
        return server_history(server, self.connection.zone, days, delays, self.password, progress)
