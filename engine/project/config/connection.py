"""How a live sensor is wired to the plant: frozen descriptions that are saved with it."""

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class Replay:
    """The rest of a file or demo, `speed` times as fast as it happened.

    Where the record has no clock, `speed` is in rows a second.
    """

    path: str
    speed: float = 60.0


@dataclass(frozen=True)
class FollowFile:
    """A text file to which another program appends rows."""

    path: str


@dataclass(frozen=True)
class OpcUa:
    """A server, and the node of each tag as (tag name, node).

    A `secure` connection is signed and encrypted, and made only to the server whose certificate
    has the SHA-256 `fingerprint`. The password of `user` is never part of the description.
    `step` is the seconds between rows; None keeps the history's.
    """

    url: str
    fingerprint: str = ""
    secure: bool = True
    user: str = ""
    nodes: tuple[tuple[str, str], ...] = ()
    lab_node: str = ""
    grade_node: str = ""
    step: float | None = None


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


_SOURCES = {"replay": Replay, "file": FollowFile, "opcua": OpcUa}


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

    def to_json(self) -> dict[str, Any]:
        """Plain values, for `json.dumps`."""
        kind = next(name for name, cls in _SOURCES.items() if isinstance(self.source, cls))
        return {"kind": kind, **asdict(self)}

    @staticmethod
    def from_json(saved: dict[str, Any]) -> "Connection":
        """The inverse of `to_json`."""
        return Connection(
            source=_SOURCES[saved["kind"]](**_frozen(saved["source"])),
            lab_file=saved["lab_file"],
            zone=saved["zone"],
            csv=saved["csv"] and CsvOutput(**saved["csv"]),
            server=saved["server"] and OpcUaOutput(**_frozen(saved["server"])),
        )


def grouped(fingerprint: str) -> str:
    """A fingerprint in fours, for reading out."""
    return " ".join(fingerprint[at : at + 4] for at in range(0, len(fingerprint), 4))


def _frozen(value: Any) -> Any:
    """JSON's lists as tuples again."""
    if isinstance(value, dict):
        return {key: _frozen(item) for key, item in value.items()}
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
