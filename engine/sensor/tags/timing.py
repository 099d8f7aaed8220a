"""The models' inputs: the plant's tags, each after its dead time, and then the cycles."""

from dataclasses import dataclass, fields, replace

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.progress import Progress
from tuyere.engine.core.record import Plant, Tag
from tuyere.engine.sensor.gp.refit import FittedDynamics, Refitter
from tuyere.engine.sensor.history import History
from tuyere.engine.sensor.labs.training_samples import TrainingSample
from tuyere.engine.sensor.tags.cycles import Cycle
from tuyere.engine.sensor.tags.delay_line import DeadTime, DelayLine
from tuyere.engine.sensor.tags.health import Fault, JudgedTags
from tuyere.engine.sensor.tags.norms import TagNorms
from tuyere.engine.settings import TagRule


@dataclass(frozen=True, eq=False)
class Timing:
    """The dead times, set or found, in the order of their tags, and the cycles found."""

    dead_times: tuple[DeadTime, ...] = ()
    cycles: tuple[Cycle, ...] = ()


class TimedInputs:
    """Delays judged tags, faults and all, and adds a column for each cycle."""

    def __init__(self, plant: Plant, timing: Timing) -> None:
        self._plant, self._cycles = plant, timing.cycles
        self._lines = [DelayLine(dead_time) for dead_time in timing.dead_times]
        self.delayed = np.array([each.tag for each in timing.dead_times], dtype=np.intp)
        self.width = len(plant.tags) + len(timing.cycles)

    def run(self, time: Floats, tags: JudgedTags, norms: TagNorms) -> JudgedTags:
        """A tag counts as missing until its first row has got through. A cycle is never faulty."""
        if not (self._lines or self._cycles):
            return tags
        no_fault = np.zeros((len(time), len(self._cycles)), dtype=np.intp)
        parts = [np.hstack([getattr(tags, part.name), no_fault]) for part in fields(tags)]
        for line in self._lines:
            tag = line.dead_time.tag
            entering = np.column_stack([part[:, tag] for part in parts])
            spread = norms.usual_change[-1, tag]
            unknown = np.array([tags.value[0, tag], Fault.MISSING, time[0], spread, 0.0])
            leaving = line.run(time, line.dead_time.pace(tags.value), entering, unknown)
            for part, column in zip(parts, leaving.T, strict=True):
                part[:, tag] = column
        inputs = JudgedTags(*parts)
        self._add_cycles(inputs.value, time)
        return inputs

    def coming(self, time: Floats, ahead: Floats) -> Floats:
        """The inputs so long `ahead` of each of these recent times, if every tag holds its value.

        Shape (times, ahead, inputs), and NaN for a tag with no dead time.
        """
        values = np.full((len(time), len(ahead), self.width), np.nan)
        for line in self._lines:
            values[:, :, line.dead_time.tag] = line.coming(time, ahead)[:, :, 0]
        self._add_cycles(values, time[:, None] + ahead)
        return values

    def forget_before(self, time: float) -> None:
        """Free the memory that only `coming` for earlier times would need."""
        for line in self._lines:
            line.forget_before(time)

    def _add_cycles(self, values: Floats, time: Floats) -> None:
        if self._cycles:
            wall = self._plant.clock.wall(time.ravel()).reshape(time.shape)
            for column, cycle in enumerate(self._cycles, len(self._plant.tags)):
                values[..., column] = cycle.at(wall)


class TimedRefitter(Refitter):
    """Fits the inputs of `TimedInputs`, and gives each tag's delay with its dead time included."""

    def __init__(
        self,
        plant: Plant,
        rules: tuple[TagRule, ...],
        history: History,
        constants: Floats,
        timing: Timing,
    ) -> None:
        ruled = {rule.name: rule for rule in rules}
        for dead_time in timing.dead_times:  # the delay line has applied it already
            name = plant.tags[dead_time.tag].name
            ruled[name] = replace(ruled.get(name, TagRule(name)), delay=0.0)
        rest = tuple(ruled.values())
        cycles = tuple(Tag(cycle.name) for cycle in timing.cycles)
        super().__init__(replace(plant, tags=plant.tags + cycles), rest, history, constants)
        self._timing = timing

    def fit(
        self, results: list[TrainingSample], earlier: FittedDynamics | None, progress: Progress
    ) -> FittedDynamics:
        dynamics = super().fit(results, earlier, progress)
        fits = list(dynamics.tags)
        for dead_time in self._timing.dead_times:
            fit, length, pacer = fits[dead_time.tag], dead_time.length, dead_time.pacer
            paced_by = "" if pacer is None else fits[pacer].name
            fits[dead_time.tag] = replace(
                fit, delay=fit.delay + length, transport=length, paced_by=paced_by
            )
        for column in range(len(fits) - len(self._timing.cycles), len(fits)):
            fits[column] = replace(fits[column], cycle=True)
        return replace(dynamics, tags=tuple(fits))
