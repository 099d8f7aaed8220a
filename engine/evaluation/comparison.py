"""Compare models on one record, and say what was found."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, replace

import numpy as np

from tuyere.engine.core.blas import one_blas_thread
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.core.record import Plant, Record
from tuyere.engine.evaluation.gaps import Gap, gap
from tuyere.engine.evaluation.inputs import InputStudy, study_inputs
from tuyere.engine.evaluation.metrics import Predictions, Scores, score
from tuyere.engine.evaluation.plan import MOST_REPEATS, PROTOCOLS, Plan
from tuyere.engine.evaluation.protocols import ModelRun, run_bare, run_causal, splits
from tuyere.engine.evaluation.samples import samples_of
from tuyere.engine.models.registry import MODELS
from tuyere.engine.settings import Settings


@dataclass(frozen=True, eq=False)
class ModelOutcome:
    """One model's `runs`, a split each, with their mean scores and mean time.

    `spread` is the scores' standard deviation over the splits, or None where there is only one.
    """

    runs: tuple[Predictions, ...]
    scores: Scores
    spread: Scores | None
    seconds: float


@dataclass(frozen=True, eq=False)
class Comparison:
    """Several models' scores on one record.

    `outcomes` is by model, lowest MAE first. `gaps[a, b]` is a's MAE less b's.
    Each split learned from `history` lab results. `notes` say what was left out.
    """

    plant: Plant
    settings: Settings
    plan: Plan
    period: tuple[float, float]
    history: int
    outcomes: dict[str, ModelOutcome]
    gaps: dict[tuple[str, str], Gap]
    inputs: InputStudy | None
    notes: tuple[str, ...]

    @property
    def best(self) -> str:
        return next(iter(self.outcomes))

    @property
    def baseline_mae(self) -> float:
        """The error against which skill is measured, as a mean over the splits."""
        return float(np.mean([run.baseline_mae for run in self.outcomes[self.best].runs]))

    @property
    def tested(self) -> int:
        """The lab results scored in each split."""
        return len(self.outcomes[self.best].runs[0].measured)


@one_blas_thread
def compare(
    record: Record,
    settings: Settings,
    plan: Plan,
    progress: Progress = silent,
    *,
    apart: bool = False,
) -> Comparison:
    """With `apart`, even a single split runs in another process, and cancels at once."""
    _check(plan)
    inputs, notes, partly = None, tuple[str, ...](), False
    if plan.protocol == "causal":
        record = _first(record, plan.first)
        runs, labs = run_causal(record, settings, plan, progress, apart), record.labs
        history = len(labs) - len(runs[0][plan.names[0]].predictions.measured)
        with suppress(InputError):  # no fault: the sensor runs on tags too patchy for these plots
            samples = samples_of(record, settings, plan)
            inputs = study_inputs(samples, splits(samples, settings, plan)[0], settings)
    else:
        samples = samples_of(record, settings, plan)
        runs, labs = run_bare(samples, settings, plan, progress, apart), samples.labs
        rows = splits(samples, settings, plan)[0]
        inputs, history, notes = study_inputs(samples, rows, settings), len(rows), samples.notes
        if partly := len(runs[0][plan.names[0]].predictions.measured) < len(labs) - history:
            notes += (
                "The local models fit a model for each prediction, so each split is scored on a "
                f"random part of its {len(labs) - history:,} unseen results, the same for every "
                "model. Scores are over all these parts together, and the spread is that between "
                "the parts. Ask for fewer repeats to score more of each.",
            )
    outcomes = {name: _outcome([each[name] for each in runs], plan, partly) for name in plan.names}
    outcomes = dict(sorted(outcomes.items(), key=lambda entry: entry[1].scores.mae))
    gaps = {
        (a, b): gap(outcomes[a].runs, outcomes[b].runs, history)
        for a in outcomes
        for b in outcomes
        if a != b
    }
    period = float(labs.drawn[0]), float(labs.drawn[-1])
    return Comparison(record.plant, settings, plan, period, history, outcomes, gaps, inputs, notes)


def _check(plan: Plan) -> None:
    if plan.protocol not in PROTOCOLS:
        raise InputError(f"There is no protocol {plan.protocol}. Use {', '.join(PROTOCOLS)}.")
    if unknown := [name for name in plan.names if name not in MODELS]:
        raise InputError(f"There is no model {unknown[0]}. Use {', '.join(MODELS)}.")
    if set(plan.names) - set(PROTOCOLS[plan.protocol].possible):
        raise InputError(
            "Auto is the whole sensor, no bare engine. Use the causal protocol for it."
        )
    if plan.protocol == "causal" and (plan.clean or plan.target_range):
        raise InputError(
            "The causal protocol scores every lab result, since nobody knows beforehand which will "
            "be odd. Cleaning and a target range need the split or the random protocol."
        )
    if not 1 <= plan.repeats <= MOST_REPEATS:
        raise InputError(f"Ask for 1 to {MOST_REPEATS:,} repeats.")
    if not 0 < plan.tolerance < np.inf:
        raise InputError("The hit tolerance must be a number above zero.")
    if plan.target_range and not plan.target_range[0] < plan.target_range[1]:
        raise InputError("Give the target's range with the lower number first.")


def _first(record: Record, count: int | None) -> Record:
    """The record as it stood when so many samples had been drawn."""
    if count is None or count >= len(record.labs):
        return record
    labs = record.labs[:count]
    rows = slice(int(np.searchsorted(record.time, labs.drawn[-1], "right")))
    grade = None if record.grade is None else record.grade[rows]
    return replace(
        record, time=record.time[rows], values=record.values[rows], labs=labs, grade=grade
    )


def _outcome(runs: Sequence[ModelRun], plan: Plan, pooled: bool) -> ModelOutcome:
    """Small parts of splits are `pooled`: the mean of their RMSEs would hide rare large errors."""
    table = np.array([astuple(score(run.predictions, plan.tolerance)) for run in runs])
    together = Predictions(
        *map(np.concatenate, zip(*(astuple(r.predictions) for r in runs), strict=True))
    )
    return ModelOutcome(
        runs=tuple(run.predictions for run in runs),
        scores=score(together, plan.tolerance) if pooled else Scores(*table.mean(axis=0).tolist()),
        spread=Scores(*table.std(axis=0, ddof=1).tolist()) if len(runs) > 1 else None,
        seconds=sum(run.seconds for run in runs) / len(runs),
    )
