"""A live project's source and outputs, and the checks on them."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from zoneinfo import ZoneInfo

from msgspec import Struct

from tuyere.engine.core.errors import InputError

_NOT_TEXT = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet")


class Replay(Struct, frozen=True, tag="replay"):
    """The rest of a file or demo, `speed` times as fast as it happened.

    Where the record has no clock, `speed` is in rows a second.
    """

    path: str
    speed: float = 60.0


class FollowFile(Struct, frozen=True, tag="file"):
    """A text file to which another program appends rows."""

    path: str


class OpcUa(Struct, frozen=True, tag="opcua"):
    """A server, and the node of each tag as (tag name, node).

    A `secure` connection is signed and encrypted, and made only to the server whose certificate
    has the SHA-256 `fingerprint`. The password of `user` is never part of the description.
    `step` is the seconds between rows; None keeps the history's. `lab_node` gives the first
    quality's results, and `lab_nodes` those of any quality as (quality, node).
    """

    url: str
    fingerprint: str = ""
    secure: bool = True
    user: str = ""
    nodes: tuple[tuple[str, str], ...] = ()
    lab_node: str = ""
    grade_node: str = ""
    step: float | None = None
    lab_nodes: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class CsvOutput:
    """A file to which each estimate is appended."""

    path: str


@dataclass(frozen=True)
class OpcUaOutput:
    """Our read-only server. It admits only clients with the `trusted` SHA-256 fingerprints."""

    host: str = "127.0.0.1"
    port: int = 4841
    trusted: tuple[str, ...] = ()

    @property
    def url(self) -> str:
        return f"opc.tcp://{self.host}:{self.port}"


@dataclass(frozen=True)
class Connection:
    """A source, perhaps a followed lab file, the plant's named time zone, and the outputs."""

    source: Replay | FollowFile | OpcUa
    lab_file: str | None = None
    zone: str = "UTC"
    csv: CsvOutput | None = None
    server: OpcUaOutput | None = None

    @property
    def label(self) -> str:
        """The source in a few words."""
        if isinstance(self.source, OpcUa):
            return self.source.url + ("" if self.source.secure else " (unsecured)")
        if isinstance(self.source, Replay):
            return f"Replay of {self.source.path}"
        return self.source.path

    @property
    def inputs(self) -> list[str]:
        """The files that are read. A demo is not a file."""
        source = None if isinstance(self.source, OpcUa) else self.source.path
        return [p for p in (source, self.lab_file) if p is not None and not p.startswith("demo:")]


def check_connection(connection: Connection, inputs: Iterable[str | None] = ()) -> None:
    """InputError for an unknown zone, a missing file, or an output that is one of the `inputs`."""
    try:
        ZoneInfo(zone := connection.zone)
    except (KeyError, ValueError, OSError):
        raise InputError(
            f"{zone!r} is not a time zone. Choose one such as Europe/Berlin."
        ) from None
    for path in connection.inputs:
        if not Path(path).is_file():
            raise InputError(
                f"There is no file {path}." if path else "Choose the file to follow or replay."
            )
    if isinstance(connection.source, FollowFile) and not can_be_followed(connection.source.path):
        raise InputError("Only a text file, such as CSV, can be followed as it grows.")
    if connection.csv:
        output = Path(connection.csv.path)
        if output.is_dir() or not output.parent.is_dir():
            raise InputError("Choose a file for the estimates, in a folder that exists.")
    check_output(connection, inputs)


def check_output(connection: Connection, inputs: Iterable[str | Path | None]) -> None:
    """InputError if the CSV output is, under any name, a file that is read or one of `inputs`."""
    if connection.csv:
        output = Path(connection.csv.path)
        for path in map(Path, filter(None, (*connection.inputs, *inputs))):
            linked = output.exists() and path.exists() and output.samefile(path)
            if linked or output.resolve() == path.resolve():
                raise InputError(f"{output} is an input. Append the estimates to another file.")


def can_be_followed(path: str) -> bool:
    """Whether rows can be appended to a file of this kind."""
    return Path(path).suffix.lower() not in _NOT_TEXT and not path.startswith("demo:")


def grouped(fingerprint: str) -> str:
    """A certificate's fingerprint in groups of four, for reading out."""
    return " ".join(fingerprint[at : at + 4] for at in range(0, len(fingerprint), 4))
