"""An OPC UA server's address, the trust in its certificate, and the log-in."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from tuyere.engine.project.config.connection import OpcUa, grouped
from tuyere.engine.project.config.node_mapping import Catalogue
from tuyere.engine.service.connecting import AskSecurityOptions, BrowseServer, ServerSecurityOptions
from tuyere.gui.common.widgets import STRETCH, button, column, named, row, tip
from tuyere.gui.plant.connect.fields import ConnectWorker, OwnCertificate, copyable, form

_SIMULATOR = OpcUa("opc.tcp://127.0.0.1:4840")


class ServerForm(QWidget):
    """The form for a server. It emits `browsed` with the `Catalogue` once it has been let in."""

    browsed = Signal(object)
    calling = Signal()
    refused = Signal(str)

    def __init__(self, saved: OpcUa | None, worker: ConnectWorker) -> None:
        super().__init__()
        self._worker = worker
        start = saved or _SIMULATOR
        self._pins = {start.url: start.fingerprint}
        self._offered = ""
        self._reached = saved and OpcUa(saved.url, saved.fingerprint, saved.secure, saved.user)
        self.address = named(QLineEdit(start.url), "Address")
        self.unsecured = QCheckBox("Connect &without security")
        self.unsecured.setChecked(not start.secure)
        self.unsecured.setToolTip(tip("Anyone on the network can then read and alter the values"))
        self.user = named(QLineEdit(start.user, placeholderText="Anonymous"), "User")
        self.secret = named(QLineEdit(placeholderText="Password"), "Password")
        self.secret.setEchoMode(QLineEdit.EchoMode.Password)
        self.remember = QCheckBox("Remember in the system &keyring")
        self.call = button("C&onnect", self._call, "Call the server and list its variables")
        self.security = copyable()
        self.trust = button("&Trust this certificate", self._trust, role="primary")
        self.ours = OwnCertificate("client", worker)
        self.setLayout(
            form(
                ("Address", row(self.address, self.call)),
                ("Log-in", row(self.user, self.secret, self.remember)),
                ("Security", column(self.security, row(self.trust, STRETCH), self.unsecured)),
                ("Our certificate", self.ours),
            )
        )
        for changed in (self.address.textChanged, self.unsecured.toggled, self.user.textChanged):
            changed.connect(self._show_security)
        self._show_security()

    def server(self) -> OpcUa:
        """As it stands, without nodes."""
        url = self.address.text().strip()
        if self.unsecured.isChecked():
            return OpcUa(url, secure=False)
        return OpcUa(url, self._pins.get(url, ""), user=self.user.text().strip())

    def password(self) -> str | None:
        """None leaves it to the keyring."""
        return (self.secret.text() or None) if self.server().user else None

    def reached(self) -> bool:
        """Whether these are the settings that were saved, or that the server last let in."""
        return self.server() == self._reached

    def _show_security(self) -> None:
        self._worker.cancel("server")
        server = self.server()
        self.user.setEnabled(server.secure)
        for field in (self.secret, self.remember):
            field.setEnabled(bool(server.user))
        self.trust.hide()
        if not server.secure:
            words = "Unsecured: anyone on the network can read and alter the values."
        elif server.fingerprint:
            words = f"Signed and encrypted. Trusted:\nSHA-256 {grouped(server.fingerprint)}"
        else:
            words = "Signed and encrypted. Connect to see the server's certificate."
        self.security.setText(words)

    def _call(self) -> None:
        self.calling.emit()
        self._worker.ask("server", AskSecurityOptions(self.server().url), self._check_offer)

    def _check_offer(self, offer: ServerSecurityOptions) -> None:
        server, certificate = self.server(), offer.certificate
        if not server.secure and not offer.unsecured:
            self.refused.emit("This server takes only secured connections. Switch security on.")
        elif server.secure and certificate is None:
            self.refused.emit(
                "This server offers no signed and encrypted connection. "
                "Have that enabled on it, or choose to connect without security."
            )
        elif server.secure and certificate and certificate.fingerprint != server.fingerprint:
            self._offered = certificate.fingerprint
            news = "has CHANGED since it was trusted" if server.fingerprint else "is new to Tuyere"
            self.security.setText(
                f"The server's certificate {news}.\n"
                "Trust it only if the server's administrator confirms this fingerprint:\n"
                f"SHA-256 {grouped(certificate.fingerprint)}\n"
                f"{' '.join(offer.name.split())}, valid until {certificate.expires:%Y-%m-%d}\n"
                f"{certificate.subject}"
            )
            self.trust.show()
        else:
            self._browse()

    def _trust(self) -> None:
        self._pins[self.server().url] = self._offered
        self._show_security()
        self._browse()

    def _browse(self) -> None:
        self.calling.emit()
        server = self.server()

        def let_in(catalogue: Catalogue) -> None:
            self._reached = server
            self.browsed.emit(catalogue)

        self._worker.ask("server", BrowseServer(server, self.password()), let_in)
