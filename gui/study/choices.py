"""All that the user has chosen in a study, as one frozen value, and one step of undo."""

import time
from collections.abc import Callable
from dataclasses import dataclass, fields, replace

from PySide6.QtGui import QUndoCommand
from PySide6.QtWidgets import QAbstractSpinBox, QApplication

from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import Plant, PlantData
from tuyere.engine.settings import Settings, TagRule

_CLOCK_OPTIONS = ("time", "date_order", "zone", "sheet")
_ONE_MOVE = 1.0  # seconds: longer than the pause before a held key or arrow repeats
_WORDS = {
    "reading": "how the file is read",
    "model": "the model",
    "train": "the history",
    "clusters": "the clusters",
    "components": "the components",
    "features": "the retained features",
    "rules": "the tag overrides",
    "verdicts": "a verdict",
    "excluded": "the excluded periods",
    "running": "the running condition",
    "bounds": "the possible values",
}


@dataclass(frozen=True)
class StudyChoices:
    """The settings of each quality, with one `reading`. An unread file has one, unnamed."""

    by_quality: tuple[tuple[str, Settings], ...] = (("", Settings()),)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for name, _ in self.by_quality)

    @property
    def reading(self) -> ReadOptions:
        return self.of("").reading

    def of(self, quality: str) -> Settings:
        """This quality's settings, or else the first's."""
        return dict(self.by_quality).get(quality, self.by_quality[0][1])

    def with_settings(self, quality: str, settings: Settings) -> "StudyChoices":
        """Excluded periods are times on the clock, so they go when the clock is read otherwise."""
        old, new = self.reading, settings.reading
        same_clock = all(getattr(old, name) == getattr(new, name) for name in _CLOCK_OPTIONS)

        def shared(own: Settings) -> Settings:
            return replace(own, reading=new, excluded=own.excluded if same_clock else ())

        changed = dict(self.by_quality) | {quality: settings}
        return StudyChoices(tuple((name, shared(own)) for name, own in changed.items()))

    def fitted_to(self, data: PlantData, shown: str) -> "StudyChoices":
        """For the qualities and tags that were read. A new quality starts from the one `shown`."""
        known, fresh = dict(self.by_quality), _for_another_quality(self.of(shown))
        return StudyChoices(
            tuple((n, _for_tags_of(data.plant(n), known.get(n, fresh))) for n in data.names)
        )


class UndoStep(QUndoCommand):
    """A change that has been made. Undo and redo each exchange the study's choices for `other`.

    So whatever followed from the change, once the file was read again, is part of the step.
    """

    def __init__(
        self,
        before: StudyChoices,
        after: StudyChoices,
        quality: str,
        exchange: Callable[[StudyChoices, str], StudyChoices],
    ) -> None:
        super().__init__(_in_words(before.of(quality), after.of(quality), len(before.names)))
        self.other, self.after, self.quality, self._exchange = before, after, quality, exchange
        self.made, self._pushed = time.monotonic(), False
        control = QApplication.focusWidget()
        self.spin_box = control if isinstance(control, QAbstractSpinBox) else None

    def undo(self) -> None:
        self.other = self._exchange(self.other, self.quality)

    def redo(self) -> None:
        if self._pushed:  # Qt also calls this as the step is pushed
            self.undo()
        self._pushed = True

    def id(self) -> int:
        return 0

    def mergeWith(self, later: QUndoCommand) -> bool:
        """A run of a spin box's arrows or wheel is one step."""
        assert isinstance(later, UndoStep)
        alike = (later.spin_box, later.quality, later.text()) == (
            self.spin_box,
            self.quality,
            self.text(),
        )
        if not (self.spin_box and alike and later.made - self.made < _ONE_MOVE):
            return False
        self.made = later.made
        self.setObsolete(later.after == self.other)
        return True


def _in_words(before: Settings, after: Settings, qualities: int) -> str:
    """What follows `Undo` in the menu, for a change to a study of so many `qualities`."""
    targets = after.reading.targets
    if targets and targets != before.reading.targets and len(targets) != qualities:
        return "adding a quality" if len(targets) > qualities else "removing a quality"
    names = [f.name for f in fields(after) if getattr(before, f.name) != getattr(after, f.name)]
    return f"the change of {_WORDS.get(names[0], 'settings') if len(names) == 1 else 'settings'}"


def _for_another_quality(settings: Settings) -> Settings:
    """Without the verdicts, bounds, delays and weights, which were about one quality."""
    rules = tuple(TagRule(rule.name, excluded=True) for rule in settings.rules if rule.excluded)
    return replace(settings, verdicts=(), bounds=(None, None), rules=rules)


def _for_tags_of(plant: Plant, settings: Settings) -> Settings:
    """Without what was said of a column that is no longer a tag."""
    tags, running = {tag.name for tag in plant.tags}, settings.running
    kept = (rule for rule in settings.rules if rule.name in tags)
    rules = tuple(r if r.paced_by in tags else replace(r, paced_by=None) for r in kept)
    running = running if running and running.tag in tags else None
    return replace(settings, rules=rules, running=running)
