"""What a simulated process gives."""

from dataclasses import dataclass

from tuyere.engine.core.arrays import Floats, Texts
from tuyere.engine.core.record import Tag


@dataclass(frozen=True, eq=False)
class Process:
    """Each tag as its instrument reads it, and the quality as a lab would find it, row by row."""

    tags: dict[Tag, Floats]
    quality: Floats
    grade: Texts | None = None
