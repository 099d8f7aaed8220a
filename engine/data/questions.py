"""A guess about a file that changes the result if it is wrong, put to the user in plain words."""

from collections.abc import Mapping
from dataclasses import dataclass

from tuyere.engine.core.read_options import ReadOptions


@dataclass(frozen=True)
class Choice:
    """One answer to a question, and the options that read the file that way."""

    label: str
    options: ReadOptions


@dataclass(frozen=True)
class Question:
    """A question with its possible answers. `chosen` indexes the one that the file was read by."""

    text: str
    choices: tuple[Choice, ...]
    chosen: int = 0


def ask(text: str, answers: Mapping[str, ReadOptions], chosen: int = 0) -> Question:
    """A question, from the options that each answer stands for."""
    return Question(text, tuple(Choice(*answer) for answer in answers.items()), int(chosen))
