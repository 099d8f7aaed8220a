"""Put the models through a protocol: inside the sensor, or bare on splits of the samples."""

import inspect
import time
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from tuyere.engine.core.arrays import Floats, Ints
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import Estimates
from tuyere.engine.core.progress import Progress
from tuyere.engine.core.record import Record
from tuyere.engine.evaluation.baseline import held_and_smoothed, screened
from tuyere.engine.evaluation.metrics import Predictions
from tuyere.engine.evaluation.plan import Plan
from tuyere.engine.evaluation.processes import run_apart
from tuyere.engine.evaluation.samples import LEAST_SAMPLES, ComparisonSamples
from tuyere.engine.evaluation.scores import at_labs, with_normal_band
from tuyere.engine.models.registry import MODELS
from tuyere.engine.sensor.analysis import Analysis
from tuyere.engine.sensor.combine.ensemble import ENGINES
from tuyere.engine.settings import Settings


@dataclass(frozen=True)
class ModelRun:
    """One model on one split."""

    predictions: Predictions
    seconds: float


Runs = dict[str, ModelRun]


def splits(samples: ComparisonSamples, settings: Settings, plan: Plan) -> list[Ints]:
    """The rows of each split's history, in time order."""
    total = len(samples.labs)
    count = settings.history_size(total)
    if not LEAST_SAMPLES <= count < total:
        raise InputError(
            f"A history of {count} out of {total} samples cannot be used: it takes at least "
            f"{LEAST_SAMPLES}, and one more to test on. Change the history's size (--train)."
        )
    if plan.protocol != "random":
        return [np.arange(count)]
    random = np.random.default_rng(plan.seed)
    return [np.sort(random.permutation(total)[:count]) for _ in range(plan.repeats)]


def run_bare(
    samples: ComparisonSamples, settings: Settings, plan: Plan, progress: Progress, apart: bool
) -> list[Runs]:
    """Every split, on all cores if there are several."""
    histories = splits(samples, settings, plan)
    alone = held_and_smoothed(screened(samples.labs, len(histories[0])), samples.labs.drawn)
    jobs = [partial(_split, samples, alone, rows, settings, plan.names) for rows in histories]
    if apart or len(jobs) > 1:
        return run_apart(jobs, progress, gently=apart)
    return [jobs[0](progress)]


def run_causal(
    record: Record, settings: Settings, plan: Plan, progress: Progress, apart: bool
) -> list[Runs]:
    """Run the sensor through the record with each model."""
    if not apart:
        return [_causal_runs(record, settings, plan.names, progress)]
    # Sending a long record down a pipe would hold up every thread here. Writing a file does not.
    with TemporaryDirectory(prefix="tuyere-") as folder:
        values = Path(folder) / "values.npy"
        np.save(values, record.values)
        without_values = replace(record, values=np.empty(0), grade=None)
        return run_apart(
            [partial(_causal_runs_from_file, values, without_values, settings, plan.names)],
            progress,
        )


def _split(
    samples: ComparisonSamples,
    alone: tuple[Floats, Floats],
    history: Ints,
    settings: Settings,
    names: tuple[str, ...],
    progress: Progress,
) -> Runs:
    test = np.setdiff1d(np.arange(len(samples.labs)), history)
    labs, runs = samples.labs[test], {}
    held, smoothed = (values[test] for values in alone)
    for done, name in enumerate(names):
        progress(done / len(names), MODELS[name].label)
        build = MODELS[name].build
        model, start = build(settings) if build else None, time.perf_counter()
        if model is None:
            mean = np.where(np.isfinite(held), held, samples.labs.value[history].mean())
            std = np.full(len(test), np.nan)
        else:
            marks = (
                {"breaks": samples.breaks(history)} if has_fit_parameter(model, "breaks") else {}
            )
            model.fit(samples.inputs[history], samples.labs.value[history], **marks)
            mean, std = _predict(model, samples.inputs[test])
        predictions = with_normal_band(labs.drawn, labs.value, mean, std, held, smoothed)
        predictions = predictions.within(*settings.bounds)
        runs[name] = ModelRun(predictions, time.perf_counter() - start)
    return runs


def _predict(model: Any, queries: Floats) -> tuple[Floats, Floats]:
    if "return_std" in inspect.signature(model.predict).parameters:
        mean, std = model.predict(queries, return_std=True)
        return mean, std
    return model.predict(queries), np.full(len(queries), np.nan)


def _causal_runs(
    record: Record, settings: Settings, names: tuple[str, ...], progress: Progress
) -> Runs:
    """A first run, with no engine, does the work that all share. Each model's time includes it."""
    # Auto goes last and finds its engines fitted, so it is charged with their time too.
    order = sorted(
        {"last-lab", *names}, key=lambda name: (name != "last-lab", name == "auto", name)
    )
    own, found = {}, {}
    with closing(Analysis(record, labs_only=True)) as analysis:
        for done, name in enumerate(order):

            def report(share: float, doing: str, done: int = done, name: str = name) -> None:
                progress((done + share) / len(order), MODELS[name].label if done else doing)

            start = time.perf_counter()
            parts = analysis.run(replace(settings, model=name), report, all_traces=False)
            found[name] = at_labs(Estimates.join(list(parts)))
            own[name] = time.perf_counter() - start
            if not len(found[name].measured):
                raise InputError("No lab result follows the history. Make it smaller (--train).")
    needs = {name: {"last-lab", name} for name in names} | {"auto": {"last-lab", "auto", *ENGINES}}
    return {
        name: ModelRun(found[name], sum(own.get(n, 0.0) for n in needs[name])) for name in names
    }


def _causal_runs_from_file(
    values: Path, record: Record, settings: Settings, names: tuple[str, ...], progress: Progress
) -> Runs:
    return _causal_runs(replace(record, values=np.load(values)), settings, names, progress)
