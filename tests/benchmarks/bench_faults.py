"""What the status makes of healthy plant records, and of each kind of fault put into them."""

import warnings
from dataclasses import replace

import numpy as np
from bench_accuracy import DELAYS, case

from support.faults import FAULTS, tripped
from support.paths import PLANT_DATA
from tuyere.engine import Settings, predict
from tuyere.engine.core.estimates import Status

RESULTS, HISTORY = 420, 0.5
"""Faults go into each record's first so many results, of which this share is the history."""
LASTING, STARTS = 20, (0.58, 0.73, 0.88)
"""Each fault lasts so many results, and comes three times, at these shares of the results."""


def healthy_table():
    print("| Case | Rows Good | Band held on Good rows | On the others |\n|---|---|---|---|")
    for name in DELAYS:
        found = predict(case(name), Settings(train=HISTORY))
        good, scored = found.status == Status.GOOD, np.isfinite(found.lab)
        held = (found.lower <= found.lab) & (found.lab <= found.upper)
        others = f"{held[scored & ~good].sum()} of {(scored & ~good).sum()}"
        print(f"| {name} | {good.mean():.1%} | {held[scored & good].mean():.1%} | {others} |")


def shortened(record):
    labs = record.labs[:RESULTS]
    rows = record.time <= labs.drawn[-1]
    return replace(record, time=record.time[rows], values=record.values[rows], labs=labs)


def outcomes(record, fault, tags):
    """For each time the fault comes: results, those Good, those Good and missed, and the results
    that passed before the status or its note said anything."""
    drawn, spoiled = record.labs.drawn, record
    periods = [(first := int(share * len(drawn)), first + LASTING) for share in STARTS]
    for first, last in periods:
        spoiled = fault(spoiled, slice(*record.time.searchsorted(drawn[[first, last]])), tags)
    found = predict(spoiled, Settings(train=int(HISTORY * len(drawn))))
    for first, last in periods:
        rows, true = (
            found[found.time.searchsorted(drawn[first:last])],
            record.labs.value[first:last],
        )
        good = rows.status == Status.GOOD
        wrong = good & ((true < rows.lower) | (true > rows.upper) | (fault is tripped))
        noticed = np.flatnonzero(rows.reason != "")
        yield LASTING, good.sum(), wrong.sum(), noticed[0] if len(noticed) else np.inf


def fault_table():
    records = [shortened(case(name)) for name in DELAYS]
    weights = [[tag.weight for tag in predict(r, Settings(train=HISTORY)).tags] for r in records]
    print("\n| Fault | Good | Good and wrong | Worst case | Noticed | After results (median) |")
    print("|---|---|---|---|---|---|")
    for name, fault in {"none": lambda record, rows, tags: record, **FAULTS}.items():
        counts = np.array(
            [
                list(outcomes(record, fault, np.argsort(weight)[::-1][:3]))
                for record, weight in zip(records, weights, strict=True)
            ]
        )
        results, good, wrong = counts[:, :, :3].sum(axis=1).T
        after = counts[:, :, 3][np.isfinite(counts[:, :, 3])]
        print(
            f"| {name} | {good.sum() / results.sum():.0%} | {wrong.sum() / results.sum():.1%} "
            f"| {(wrong / results).max():.0%} | {len(after)} of {counts[:, :, 3].size} "
            f"| {np.median(after):.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if PLANT_DATA.is_dir():
        healthy_table()
        fault_table()
