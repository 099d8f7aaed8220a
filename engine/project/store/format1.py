"""The fields of each JSON document of format 1, as released. These types never change.

Working classes may gain fields with defaults. If one of them renames or drops a field named here,
`encode` and `decode` fail until it is translated there, where it would else take its default.
"""

from dataclasses import asdict, is_dataclass
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")


def _document(names: str, tag: str | None = None, /, **nested: Any) -> Any:
    """A type that requires these fields. Those in `nested` must be of the type given."""
    return msgspec.defstruct("Format1", [*names.split(), *nested.items()], tag=tag)


def _each(names: str) -> Any:
    return list[_document(names)]  # type: ignore[misc]


_DOCUMENTS = {
    "plant": _document(
        "target unit delay delay_assumed",
        tags=_each("name unit kind"),
        clock=_document("stamped zone"),
        habits=_document(
            "date_order lab_order decimal lab_held lab_apart grade holds grid clock_form"
        ),
    ),
    "settings": _document(
        "model train clusters components features excluded",
        rules=_each("name delay weight excluded"),
        verdicts=_each("drawn value accept at"),
        running=_document("tag threshold") | None,
        reading=_document(
            "target time ignore inputs lab_file lab_delay lab_stamp date_order zone sheet"
            " lab_sheet encoding decimal missing live delayed lab_held grade"
        ),
    ),
    "connection": _document(
        "lab_file zone",
        source=_document("path speed", "replay")
        | _document("path", "file")
        | _document("url fingerprint secure user nodes lab_node grade_node step", "opcua"),
        csv=_document("path") | None,
        server=_document("host port trusted") | None,
    ),
    "specs": _each("low target high grade"),
    "rules": _document("probability deadband on_delay off_delay stale_after drift_limit sound"),
    "monitor": _document(
        "",
        alarms=_each("kind active acknowledged since detail turning shelved_until"),
        cusum=_document("above below"),
    ),
}


def encode(name: str, document: Any) -> str:
    """A dataclass, or plain values, as the JSON of the document `name`."""
    # msgspec would leave out the fields that took their defaults when the document was decoded.
    whole = asdict(document) if is_dataclass(type(document)) else document
    plain = msgspec.to_builtins(whole, enc_hook=lambda number: number.item())
    try:
        msgspec.convert(plain, _DOCUMENTS.get(name, Any))
    except msgspec.ValidationError as error:
        raise NotImplementedError(f"No place for a field of format 1's {name}: {error}") from None
    if name == "connection":
        plain["kind"] = plain["source"].pop("type")
    return msgspec.json.encode(plain).decode()


def decode(name: str, text: str, kind: type[T]) -> T:
    """The document `name` as a `kind`. Fields that it lacks take their defaults."""
    plain = msgspec.json.decode(text)
    if name == "connection":
        plain["source"]["type"] = plain["kind"]
    if name == "plant":
        plain["habits"].setdefault("bare_stamps", True)
    document = msgspec.convert(plain, kind)
    encode(name, document)
    return document
