"""A source that may hang, made into one that always answers."""

from dataclasses import replace
from threading import Event

from tuyere.engine.core.record import Plant
from tuyere.engine.core.threads import BackgroundCall
from tuyere.engine.plant.sources.base import Batch, Source


class NonBlockingSource:
    """Polls `source` on a thread of its own. `name` is for the message when it hangs.

    `closing` is set on closing, for a source that can then cut its poll short.
    """

    def __init__(
        self, source: Source, plant: Plant, name: str, closing: Event | None = None
    ) -> None:
        self._source, self._name, self._closing = source, name, closing or Event()
        self._errand = BackgroundCall(source.poll)
        self._waiting = replace(Batch.empty(plant), behind=True)

    def poll(self) -> Batch:
        batch = self._errand.answer()
        if batch is None:
            if self._errand.hung:
                return replace(self._waiting, problem=f"{self._name} does not answer", behind=False)
            return self._waiting
        self._waiting = replace(
            self._waiting, problem=batch.problem, notice=batch.notice, behind=batch.behind
        )
        return batch

    def close(self) -> None:
        self._closing.set()
        self._errand.close(self._source.close)
