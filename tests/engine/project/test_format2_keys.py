"""Format 2's JSON is the working classes' fields, so none of those may be renamed or retyped.

A new field needs a default. Run this file as a script to add it to the list.
"""

from pathlib import Path

import msgspec
from msgspec import inspect

from tuyere.engine.core.lab_results import LabEvent
from tuyere.engine.core.record import Quality, TagList
from tuyere.engine.core.spacing import SamplingIntervals
from tuyere.engine.plant.outputs.appended import Unwritten
from tuyere.engine.project.config.alarms import MonitorState
from tuyere.engine.project.config.setup import ModelVersion, ProjectSetup
from tuyere.engine.project.store.advice_log import LoggedAdvice
from tuyere.engine.project.store.notes import Note
from tuyere.engine.project.store.study_file import StudyContents
from tuyere.engine.service.tokens import TokenHolder

LIST = Path(__file__).parents[2] / "fixtures" / "format2_keys.txt"
DOCUMENTS = {
    "setup": ProjectSetup,
    "tags": TagList,
    "qualities": tuple[Quality, ...],
    "study": StudyContents,
    "monitor": MonitorState,
    "intervals": SamplingIntervals,
    "unwritten": Unwritten,
    "token": TokenHolder,
    "note": Note,
    "advice": LoggedAdvice,
    "versions": ModelVersion,
    "journal": LabEvent,
}


def keys(path, kind):
    """A line for each value that the JSON can hold. An optional key ends in `?`."""
    match kind:
        case inspect.DataclassType() | inspect.StructType():
            path += f"<{kind.tag}>" if getattr(kind, "tag", None) else ""
            for field in kind.fields:
                if not (field.name == "reading" and path != "setup"):  # stored once
                    yield from keys(f"{path}.{field.name}{'?' * (not field.required)}", field.type)
        case inspect.UnionType():
            for each in kind.types:
                yield from keys(path, each)
        case inspect.TupleType():
            for at, each in enumerate(kind.item_types):
                yield from keys(f"{path}[{at}]", each)
        case inspect.CollectionType():
            yield from keys(f"{path}[]", kind.item_type)
        case inspect.DictType():
            yield from keys(f"{path}{{}}", kind.value_type)
        case inspect.LiteralType():
            yield from (f"{path} = {value}" for value in kind.values)
        case inspect.EnumType():
            yield from (f"{path} = {member.value}" for member in kind.cls)
        case _:
            yield f"{path}: {type(kind).__name__.removesuffix('Type').lower()}"


def present():
    return {key for name, kind in DOCUMENTS.items() for key in keys(name, inspect.type_info(kind))}


def test_every_key_of_format_2_keeps_its_name_and_type():
    assert set(LIST.read_text().splitlines()) - present() == set()


def test_a_key_that_is_added_has_a_default():
    listed = LIST.read_text()
    for key in present():
        parts = key.split(" ")[0].removesuffix(":").split(".")
        paths = (".".join(parts[: count + 1]) for count in range(len(parts)))
        first_new = next((path for path in paths if path not in listed), "?")
        assert "?" in first_new.rpartition(".")[2] or first_new.endswith(">"), key


def test_the_journals_events_leave_out_only_these_defaults():
    texts = (
        '{"type":"Withdrawn","id":1,"at":5}',
        '{"type":"Screened","id":1,"at":5,"accepted":true}',
    )
    withdrawn, screened = (msgspec.json.decode(text, type=LabEvent) for text in texts)
    assert (withdrawn.vanished, screened.reason, screened.estimate) == (False, "", None)


if __name__ == "__main__":
    known = set(LIST.read_text().splitlines())
    LIST.write_text("".join(f"{key}\n" for key in sorted(known | present())))
