"""Where the estimate goes: an appended CSV, and our own OPC UA server with its trusted clients."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QCheckBox,
    QFileDialog,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QSpinBox,
    QWidget,
)

from tuyere.engine.project.config.connection import Connection, CsvOutput, OpcUaOutput, grouped
from tuyere.engine.service.connecting import (
    Certificate,
    ListClients,
)
from tuyere.gui.common.widgets import STRETCH, button, card, column, label, named, row, tip
from tuyere.gui.plant.connect.fields import ConnectWorker, OwnCertificate, PathField, form


class OutputPage(QWidget):
    """The page of outputs. Both are off until they are ticked."""

    def __init__(self, current: Connection | None, worker: ConnectWorker) -> None:
        super().__init__()
        self._worker = worker
        csv, server = (current.csv, current.server) if current else (None, None)
        shown = server or OpcUaOutput()
        self.append = QCheckBox("&Append each estimate to a CSV file")
        self.file = PathField("File for the estimates", new=True)
        self.file.edit.setText(csv.path if csv else "")
        self.serve = QCheckBox("&Serve the estimate over OPC UA: read-only, signed and encrypted")
        self.host = named(QLineEdit(shown.host), "Address to listen on")
        self.host.setToolTip(tip("127.0.0.1 admits this computer only; 0.0.0.0 every network"))
        self.port = named(QSpinBox(minimum=1, maximum=65535, value=shown.port), "Port")
        self.clients = named(QListWidget(), "Trusted clients")
        self._items: dict[str, QListWidgetItem] = {}
        for fingerprint in shown.trusted:
            self._item(fingerprint).setCheckState(Qt.CheckState.Checked)
        self.add = button("Add a &certificate…", self._add_file)
        self.look = button("Look a&gain", self._list_clients, "For clients that were turned away")
        self.ours = OwnCertificate("server", worker)
        self._arrange()
        self.serve.toggled.connect(self._prepare_server)
        self.append.setChecked(csv is not None)
        self.serve.setChecked(server is not None)
        if worker.attached:
            self.file.fix()
            self.append.setEnabled(csv is not None)

    def added_to(self, connection: Connection) -> Connection:
        """`connection` with the outputs chosen here."""
        ticked = Qt.CheckState.Checked
        trusted = tuple(key for key, item in self._items.items() if item.checkState() == ticked)
        host = self.host.text().strip() or OpcUaOutput.host
        csv = CsvOutput(self.file.path()) if self.append.isChecked() else None
        server = OpcUaOutput(host, self.port.value(), trusted) if self.serve.isChecked() else None
        return replace(connection, csv=csv, server=server)

    def _arrange(self) -> None:
        advice = (
            "Only ticked clients are admitted. Add a client's certificate, or let it try to "
            "connect once the sensor is live: it is then listed here."
        )
        clients = column(
            label(advice, "muted", wrap=True), self.clients, row(self.add, self.look, STRETCH)
        )
        file = card(form(("File", self.file)), "")
        address = row(self.host, label("Port"), self.port, STRETCH)
        rows = ("Listen on", address), ("Clients", clients), ("Our certificate", self.ours)
        server = card(form(*rows), "")
        for switch, fields in ((self.append, file), (self.serve, server)):
            fields.setEnabled(False)
            switch.toggled.connect(fields.setEnabled)
        self.setLayout(column(self.append, file, 8, self.serve, server, margin=12))

    def _prepare_server(self, on: bool) -> None:
        if on:
            self.ours.load()
            self._list_clients()

    def _add_file(self) -> None:
        kinds = "Certificates (*.der *.pem *.crt *.cer)"
        if file := QFileDialog.getOpenFileName(self, "A client's certificate", "", kinds)[0]:
            self._list_clients(Path(file))

    def _list_clients(self, file: Path | None = None) -> None:
        def show(certificates: tuple[Certificate, ...]) -> None:
            for certificate in certificates:
                item = self._item(certificate.fingerprint)
                item.setText(f"{certificate.subject}\n{grouped(certificate.fingerprint)}")
                if file:
                    item.setCheckState(Qt.CheckState.Checked)

        self._worker.ask("clients", ListClients(file), show, quiet=True)

    def _item(self, fingerprint: str) -> QListWidgetItem:
        if fingerprint not in self._items:
            item = self._items[fingerprint] = QListWidgetItem(grouped(fingerprint), self.clients)
            item.setCheckState(Qt.CheckState.Unchecked)
        return self._items[fingerprint]
