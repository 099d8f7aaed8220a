"""The live sensor's book of lab results: new ones, corrections, withdrawals and reviews."""

import math
from dataclasses import dataclass, field

import numpy as np

from tuyere.engine.arrays import Floats
from tuyere.engine.data.record import Labs
from tuyere.engine.errors import InputError
from tuyere.engine.plant.labs import LabEntry, Origin
from tuyere.engine.plant.store import Store
from tuyere.engine.settings import Verdict

_RECENT = 1000


@dataclass(frozen=True)
class News:
    """What the sensor must be told."""

    labs: Labs = field(default_factory=Labs)
    verdicts: tuple[Verdict, ...] = ()

    def __or__(self, other: "News") -> "News":
        verdicts = tuple(dict.fromkeys(self.verdicts + other.verdicts))
        return News(Labs.join(self.labs, other.labs), verdicts)


class LabBook:
    """A result is known by its draw time and value. None is ever deleted."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def recent(self) -> tuple[LabEntry, ...]:
        return self._store.labs(-math.inf, math.inf, _RECENT)

    def standing_at(self, drawn: float) -> list[LabEntry]:
        """The results for this draw time that have not been withdrawn."""
        return [lab for lab in self._store.labs(drawn, drawn) if not lab.withdrawn]

    def take(self, labs: Labs, origin: Origin, new_rows: Floats) -> News:
        """Book results. One for a draw time that already has another corrects that one.

        Results that stand on `new_rows` correct nothing: two rows may share a stamp.
        """
        is_new = np.ones(len(labs), dtype=bool)
        verdicts: list[Verdict] = []
        for index, (drawn, at, value) in enumerate(
            zip(labs.drawn.tolist(), labs.arrived.tolist(), labs.value.tolist(), strict=True)
        ):
            for held in self._store.labs(drawn, drawn):
                if held.value == value:
                    is_new[index] = False
                    if held.withdrawn and origin == "form":
                        verdicts += self.judge(drawn, value, True, at).verdicts
                elif not held.withdrawn and drawn not in new_rows:
                    verdicts += self.withdraw(drawn, held.value, at).verdicts
        self._store.add_labs(labs[is_new], origin)
        return News(labs[is_new], tuple(verdicts))

    def judge(self, drawn: float, value: float, accept: bool, at: float) -> News:
        """Accept or reject a result from time `at` on. To accept it is also to reinstate it."""
        if all(lab.value != value for lab in self._store.labs(drawn, drawn)):
            raise InputError(f"There is no lab result of {value:g} for that draw time.")
        if accept:
            self._store.mark_withdrawn(drawn, value, False)
        return News(verdicts=(Verdict(drawn, value, accept, at),))

    def withdraw(self, drawn: float, value: float, at: float) -> News:
        news = self.judge(drawn, value, False, at)
        self._store.mark_withdrawn(drawn, value, True)
        return news
