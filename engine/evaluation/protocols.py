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
import psutil
from joblib import cpu_count
from sklearn.utils.validation import has_fit_parameter

from tuyere.engine.core.arrays import Floats, Ints, Texts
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

LOCAL_MODELS = ("jgpr", "jlssvr", "ica-jlssvr")
"""They fit a model for each prediction, so their time grows with the results scored."""
MOST_LOCAL_PREDICTIONS = 3600  # over all splits; the ENLR paper's protocol makes 3,300
_LEAST_TESTED = 120  # in a split, however many there are, so that its scores stay steady
_LONG_RECORD = 1000  # lab results: with fewer, starting processes costs about what it saves
_PROCESS_BYTES, _COPIES = 400_000_000, 4  # a process's memory: its own, and copies of the tags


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


def tested_rows(total: int, histories: list[Ints], plan: Plan) -> list[Ints]:
    """The rows that each split is scored on, in time order: all but its history.

    Repeated splits of a long record would have the local models predict each result many times
    over. Each split is then scored on a random part of its rows, the same for every model.
    """
    rests = [np.setdiff1d(np.arange(total), history) for history in histories]
    most = max(MOST_LOCAL_PREDICTIONS // len(rests), _LEAST_TESTED)
    if len(rests) == 1 or len(rests[0]) <= most or not set(plan.names) & set(LOCAL_MODELS):
        return rests
    random = np.random.default_rng([plan.seed, 1])  # not the stream that drew the histories
    return [np.sort(random.choice(rest, most, replace=False)) for rest in rests]


def run_bare(
    samples: ComparisonSamples, settings: Settings, plan: Plan, progress: Progress, apart: bool
) -> list[Runs]:
    """Every split, on all cores if there are several."""
    histories = splits(samples, settings, plan)
    alone = held_and_smoothed(screened(samples.labs, len(histories[0])), samples.labs.drawn)
    jobs = [
        partial(_split, samples, alone, history, test, settings, plan.names)
        for history, test in zip(
            histories, tested_rows(len(samples.labs), histories, plan), strict=True
        )
    ]
    if apart or len(jobs) > 1:
        return run_apart(jobs, progress, gently=apart)
    return [jobs[0](progress)]


def run_causal(
    record: Record, settings: Settings, plan: Plan, progress: Progress, apart: bool
) -> list[Runs]:
    """Run the sensor through the record with each model."""
    groups = _process_groups(record, plan.names)
    if not apart and len(groups) == 1:
        return [_causal_runs(record, settings, plan.names, progress)]
    # Sending a long record down a pipe would hold up every thread here. Writing a file does not.
    with TemporaryDirectory(prefix="tuyere-") as folder:
        values = Path(folder) / "values.npy"
        np.save(values, record.values)
        light = replace(record, values=np.empty(0), grade=None)
        work = partial(_causal_runs_from_file, values, _grade_runs(record.grade), light, settings)
        found = run_apart([partial(work, names) for names in groups], progress, gently=apart)
    return [{name: run for runs in found for name, run in runs.items()}]


def _process_groups(record: Record, names: tuple[str, ...]) -> list[tuple[str, ...]]:
    """The models that each process runs. Each repeats the shared work, so only slow ones part."""
    units: list[tuple[str, ...]] = [(name,) for name in names if name in LOCAL_MODELS]
    if others := tuple(name for name in names if name not in LOCAL_MODELS):
        units.append(others)
    room = psutil.virtual_memory().available // (_PROCESS_BYTES + _COPIES * record.values.nbytes)
    count = max(min(len(units), cpu_count(), room), 1) if len(record.labs) >= _LONG_RECORD else 1
    return [sum(units[first::count], ()) for first in range(count)]


def _grade_runs(grade: Texts | None) -> tuple[Texts, Ints] | None:
    """Each grade in turn, and for how many rows it lasts."""
    if grade is None:
        return None
    starts = np.flatnonzero(np.r_[True, grade[1:] != grade[:-1]])
    return grade[starts], np.diff(starts, append=len(grade))


def _split(
    samples: ComparisonSamples,
    alone: tuple[Floats, Floats],
    history: Ints,
    test: Ints,
    settings: Settings,
    names: tuple[str, ...],
    progress: Progress,
) -> Runs:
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
    values: Path,
    grade_runs: tuple[Texts, Ints] | None,
    record: Record,
    settings: Settings,
    names: tuple[str, ...],
    progress: Progress,
) -> Runs:
    grade = np.repeat(*grade_runs) if grade_runs else None
    return _causal_runs(
        replace(record, values=np.load(values), grade=grade), settings, names, progress
    )
