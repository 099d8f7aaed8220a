"""Choose a live sensor's source and outputs."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QDialog, QPushButton, QTabWidget, QWidget

from tuyere.engine.core.record import Plant, PlantData
from tuyere.engine.project.config.connection import Connection, OpcUa
from tuyere.engine.project.config.node_mapping import Catalogue
from tuyere.engine.service.connecting import PrepareConnection
from tuyere.gui.common.job_bar import JobBar
from tuyere.gui.common.widgets import Banner, button, column, label, row
from tuyere.gui.plant.connect.fields import ConnectWorker, Send
from tuyere.gui.plant.connect.output_page import OutputPage
from tuyere.gui.plant.connect.source_page import SourcePage
from tuyere.gui.plant.connect.tag_page import TagPage

_ATTACHED = (
    "The service makes this connection, with its own certificates and keyring. To choose other "
    "files, stop it and open the project on its computer."
)
_NAMED = 5  # tags in a warning, so that it fits the banner


class ConnectDialog(QDialog):
    """Sets up the connection for the `plant` opened at `path`, or changes the `current` one.

    Of several `qualities`, `plant` is that of any one.
    With no plant, the engineer picks the tags on an OPC UA server and their history is read.
    With `send`, a service is asked in place of this computer, and the files stay as they are.
    The dialog's worker ends when it is accepted or rejected, so show it only once.
    """

    def __init__(
        self,
        plant: Plant | None,
        path: str | None,
        current: Connection | None = None,
        parent: QWidget | None = None,
        *,
        qualities: Sequence[str] = (),
        send: Send | None = None,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Connect to the plant")
        self._path = path
        self._data: PlantData | None = None
        self._warned: list[str] = []
        self.worker = ConnectWorker(self, send)
        saved = current.source if current and isinstance(current.source, OpcUa) else None
        self.source = SourcePage(plant, path, current, self.worker)
        self.tags = TagPage(plant, qualities, saved, self.worker)
        self.outputs = OutputPage(current, self.worker)
        self.banner = Banner()
        self.pages = QTabWidget()
        for page, name in ((self.source, "Source"), (self.tags, "Tags"), (self.outputs, "Outputs")):
            self.pages.addTab(page, name)
        self.ok = button("Apply" if current else "Go live", self._finish, role="primary")
        bar = JobBar(self.worker)
        foot = row(bar, self.ok, button("Close", self.reject), grow=bar)
        remote = label(_ATTACHED, "muted", wrap=True)
        self.setLayout(column(self.pages, remote, self.banner, foot, margin=12))
        remote.setVisible(self.worker.attached)
        for each in self.findChildren(QPushButton):
            each.setAutoDefault(False)  # Enter in a field must not trust, renew or go live
        self.resize(QSize(940, 560).boundedTo(self.screen().availableSize() * 0.9))
        self._wire()

    def connection(self) -> Connection:
        """As the dialog stands."""
        connection = self.outputs.added_to(self.source.connection())
        if isinstance(connection.source, OpcUa):
            return replace(connection, source=self.tags.mapped(connection.source))
        return connection

    def password(self) -> str | None:
        """The one typed in, to be passed on when the source is opened."""
        return self.source.server.password() if self.source.opcua.isChecked() else None

    def data(self) -> PlantData | None:
        """The history read from the server, where the dialog was given no plant."""
        return self._data

    def done(self, result: int) -> None:
        self.worker.close()
        super().done(result)

    def _wire(self) -> None:
        server = self.source.server
        self.worker.failed.connect(self.banner.say)
        self.worker.busy_changed.connect(self._show_busy)
        server.refused.connect(self.banner.say)
        server.calling.connect(self.banner.hide)
        server.browsed.connect(self._show_catalogue)
        server.address.returnPressed.connect(server.call.click)
        server.secret.returnPressed.connect(server.call.click)
        self.source.kind_changed.connect(self._show_kind)
        self._show_kind()

    def _show_kind(self) -> None:
        self.pages.setTabVisible(self.pages.indexOf(self.tags), self.source.opcua.isChecked())

    def _show_busy(self, busy: bool) -> None:
        self.ok.setEnabled(not busy)
        self.pages.setEnabled(not self.worker.running("finish"))

    def _show_catalogue(self, catalogue: Catalogue) -> None:
        self.tags.show_catalogue(catalogue)
        self.pages.setCurrentWidget(self.tags)

    def _finish(self) -> None:
        self.banner.hide()
        connection = self.connection()
        if isinstance(connection.source, OpcUa) and not self._server_is_ready(connection.source):
            return
        remember, wanted = self.source.server.remember.isChecked(), self.tags.history()
        message = PrepareConnection(connection, self._path, self.password(), remember, wanted)
        self.worker.ask("finish", message, self._finished)

    def _finished(self, data: PlantData | None) -> None:
        self._data = data
        self.accept()

    def _server_is_ready(self, server: OpcUa) -> bool:
        wanted, unmapped = self.tags.history(), self.tags.unmapped()
        if not self.source.server.reached():
            return self._lacks(self.source, "Connect to the server first.")
        if not server.nodes:
            return self._lacks(self.tags, "Choose a variable for at least one input.")
        labs = [node for _, node in (("", server.lab_node), *server.lab_nodes) if node]
        if set(labs) & set(dict(server.nodes).values()) or len(set(labs)) < len(labs):
            return self._lacks(self.tags, "A lab result's variable cannot feed anything else.")
        if wanted and not wanted[1].strip():
            return self._lacks(self.tags, "Give the lab delay, such as 45min or 2h.")
        if unmapped and unmapped != self._warned:
            self._warned = unmapped
            names = ", ".join(unmapped[:_NAMED]) + (" and more" if unmapped[_NAMED:] else "")
            again = f"Press {self.ok.text()} again to go on with that missing."
            return self._lacks(self.tags, f"No variable feeds {names}. {again}")
        return True

    def _lacks(self, page: QWidget, words: str) -> bool:
        self.pages.setCurrentWidget(page)
        self.banner.say(words, "warning")
        return False
