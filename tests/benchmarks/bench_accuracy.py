"""Error and band of the sensor beside what plants use today, on default settings."""

import sys
import warnings
from contextlib import closing
from dataclasses import replace

import numpy as np
from peers import PEERS, Case, half_widths

from support.paths import PLANT_DATA
from support.toy import error, toy, with_drifting
from tuyere.engine import ReadOptions, Settings, predict, read_record
from tuyere.engine.core.estimates import Estimates
from tuyere.engine.demo.plants import simulate
from tuyere.engine.sensor.analysis import Analysis

DELAYS = {
    "furnace": "1h",
    "polymer": "2h",
    "polymer_8h": "2h",
    "debutanizer": "48min",
    "sulphur": "10min",
    "hydrotreater": "4h",
    "sewage": "1h",
    "pipeline_24h": "24h",
}
OURS = ("auto", "enlr", "qsfa-rvr")


def case(name, delay=None):
    options = ReadOptions(lab_delay=delay or DELAYS[name])
    return read_record(PLANT_DATA / "cases" / f"{name}.csv", options)


def sparse(record, every, first=0):
    """One row and one result in so many, as in a plant that keeps a daily sheet."""
    labs = record.labs[first::every]
    rows = record.time.searchsorted(labs.drawn)
    return replace(record, time=record.time[rows], values=record.values[rows], labs=labs)


def other_plants():
    """Other splits, delays and seeds, as a check: name, record and history share."""
    if PLANT_DATA.is_dir():
        yield "furnace, 3 h late", case("furnace", "3h"), 0.8
        yield "furnace, 1 row in 17", sparse(case("furnace"), 17, 5), 0.4
        yield "polymer, 6 h late", case("polymer", "6h"), 0.7
        yield "polymer, 1 row in 9", sparse(case("polymer"), 9, 4), 0.4
        yield "debutanizer, 2 h late", case("debutanizer", "2h"), 0.3
        yield "sulphur, 30 min late", case("sulphur", "30min"), 0.25
        yield "hydrotreater, 24 h late", case("hydrotreater", "24h"), 0.35
        yield "sewage, 3 h late", case("sewage", "3h"), 0.65
        yield "pipeline, 8 h late", case("pipeline_24h", "8h"), 0.7
    yield "simulated furnace", simulate("furnace", seed=71), 0.5
    yield "simulated polypropylene", simulate("polymer", seed=72), 0.5
    yield "simulated: 250 results, 40 tags, heavy tails", toy(73, 250, 1, 40, 0.3, tails=3), 0.5


def short_records():
    """150 results each, from stretches and seeds on which nothing was tuned."""
    firsts = {"furnace": 3600, "polymer": 2000, "debutanizer": 0, "sulphur": 820, "sewage": 200}
    for name, first in firsts.items() if PLANT_DATA.is_dir() else ():
        record = case(name)
        labs = record.labs[first : first + 150]
        rows = (record.time >= labs.drawn[0]) & (record.time <= labs.drawn[-1])
        yield name, replace(record, time=record.time[rows], values=record.values[rows], labs=labs)
    for seed in (81, 82, 83):
        yield f"simulated, seed {seed}", toy(seed, 150, noise=0.3)


def wide_table():
    """What 300 irrelevant drifting tags cost."""
    print("\n| 150 results | Error | With 300 drifting tags | Ratio |\n|---|---|---|---|")
    ratios, settings = [], Settings(train=0.5)
    for seed, (label, record) in enumerate(short_records(), 90):
        plain, wide = (error(predict(r, settings)) for r in (record, with_drifting(record, seed)))
        ratios.append(wide / plain)
        print(f"| {label} | {plain:#.3g} | {wide:#.3g} | {wide / plain:.2f} |", flush=True)
    print(f"| Geometric mean | | | {np.exp(np.log(ratios).mean()):.3f} |")


def interval_score(y, lower, upper):
    """Gneiting and Raftery's, for a 95% band: its width plus 40 times any miss."""
    return np.mean(upper - lower + 40 * (np.maximum(lower - y, 0) + np.maximum(y - upper, 0)))


def measure(record, share):
    """Mean absolute error and interval score by model, and the share that auto's band held."""
    history = int(share * len(record.labs))
    problem = Case.of(record, history)
    y, errors, scores, held = problem.y[history:], {}, {}, {}
    for name, peer in PEERS.items():
        estimate = peer(problem)
        half, estimate = half_widths(problem, estimate)[history:], estimate[history:]
        errors[name] = np.abs(estimate - y).mean()
        scores[name] = interval_score(y, estimate - half, estimate + half)
    with closing(Analysis(record, labs_only=True)) as analysis:
        for name in OURS:
            ours = Estimates.join(list(analysis.run(Settings(model=name, train=history))))
            ours = ours[np.isfinite(ours.lab)]
            errors[name] = np.abs(ours.estimate - y).mean()
            scores[name] = interval_score(y, ours.lower, ours.upper)
            held[name] = np.mean((ours.lower <= y) & (y <= ours.upper))
    return errors, scores, held["auto"]


def table(title, plants):
    names = [*OURS, *PEERS]
    print(f"\n| {title} | {' | '.join(names)} | auto / best peer | Band held ", end="")
    print("| Interval score | Best peer's |\n" + "|---" * (len(names) + 5) + "|")
    rows = []
    for label, record, share in plants:
        errors, scores, held = measure(record, share)
        errors["best peer"] = min(errors[name] for name in PEERS)
        rows.append(errors)
        cells = [f"{errors[name]:#.3g}" for name in names]
        cells += [f"{errors['auto'] / errors['best peer']:.2f}", f"{held:.1%}"]
        cells += [f"{scores['auto']:#.3g}", f"{min(scores[name] for name in PEERS):#.3g}"]
        print(f"| {label} | {' | '.join(cells)} |", flush=True)
    against = ("PLS + bias", "Last lab", "best peer")
    print(
        f"\n| Geometric mean of the error over that of | {' | '.join(against)} |\n|---|---|---|---|"
    )
    for name in OURS:
        means = (np.exp(np.mean([np.log(r[name] / r[peer]) for r in rows])) for peer in against)
        print(f"| {name} | {' | '.join(f'{mean:.3f}' for mean in means)} |")


def main():
    warnings.simplefilter("ignore")
    parts = sys.argv[1:] or ["cases", "others", "wide"]
    if "cases" in parts and PLANT_DATA.is_dir():
        table("Case", ((name, case(name), 0.5) for name in DELAYS))
    if "others" in parts:
        table("Other plant", other_plants())
    if "wide" in parts:
        wide_table()


if __name__ == "__main__":
    main()
