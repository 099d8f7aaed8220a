"""Gains and advised moves against simulated plants of known truth, and the real cases' gains.

    python tests/benchmarks/bench_gains.py [gains] [loop] [real] [speed] [--plants N] [--first SEED]

The seeds from 1000 on, which are the default, were kept aside while the method was developed.
"""

import argparse
import copy
import itertools
import time
from collections import Counter
from contextlib import closing

import numpy as np
from bench_accuracy import DELAYS, case

from support.known_plant import KNOWABLE, TARGET, TRAPS, KnownPlant
from support.paths import PLANT_DATA
from support.toy import toy
from tuyere.engine.core.estimates import Estimates
from tuyere.engine.sensor.gains.advice import advise_moves
from tuyere.engine.sensor.gains.estimate import estimate_gains
from tuyere.engine.sensor.gains.handles import Handle
from tuyere.engine.sensor.gains.results import gain_rows
from tuyere.engine.sensor.sensor import start

HALF_WIDTH = 1.5  # of the specification: about the spread of the uncontrolled quality
LIMITS = TARGET - HALF_WIDTH, TARGET + HALF_WIDTH
HISTORY, LOOP = 300, 150  # lab results
HANDLES = Handle("Handle"), Handle("Trim")


def gains(seeds):
    print("| Results | Knowable, known | Of those, within 15% | Median error | Covered |", end="")
    print(" Traps not known | All tags covered |\n|---|---|---|---|---|---|---|")
    for labs in (150, 400, 1000):
        known, errors, covered, refused, all_covered = [], [], [], [], []
        for seed in seeds:
            plant = KnownPlant(seed, labs)
            truth = plant.gains()
            for gain in estimate_gains(plant.record()).gains:
                all_covered.append(gain.lower <= truth[gain.name] <= gain.upper)
                refused += [not gain.known] * (gain.name in TRAPS)
                known += [gain.known] * (gain.name in KNOWABLE)
                if gain.known and gain.name in KNOWABLE:
                    errors.append(abs(gain.gain / truth[gain.name] - 1))
                    covered.append(all_covered[-1])
        shares = [np.mean(known), np.mean(np.less(errors, 0.15)), np.median(errors)]
        shares += [np.mean(covered), np.mean(refused), np.mean(all_covered)]
        print(f"| {labs} | " + " | ".join(f"{share:.1%}" for share in shares) + " |", flush=True)


def off_specification(plant):
    return np.mean(np.abs(plant.quality[HISTORY * plant.every :] - TARGET) > HALF_WIDTH)


def operated(plant, share, deadband, patient, relax):
    """An operator who knows the true gains, and on each result corrects a `share` of its error.

    A `patient` one allows for own moves that the sample had not yet felt. Each time, the share
    `relax` of all corrections so far is taken back, since disturbances pass.
    """
    plant, seen = copy.deepcopy(plant), len(plant.results()[0])
    order = np.argsort(-np.abs(plant.size[:2]))
    ranges = plant.moves[: plant.rows, :2].min(axis=0), plant.moves[: plant.rows, :2].max(axis=0)
    slow = plant.dead - (1 / np.log(plant.kept)).sum(axis=0)
    while plant.rows < len(plant.quality):
        to_next_result = (plant.wait - plant.rows) % plant.every + 1
        plant.run(min(to_next_result, len(plant.quality) - plant.rows))
        drawn, values = plant.results()
        if len(drawn) > seen:
            seen, now = len(drawn), plant.moves[plant.rows - 1, :2]
            felt = plant.moves[(drawn[-1] - slow[:2]).astype(int), [0, 1]]
            error = values[-1] - TARGET + patient * plant.size[:2] @ (now - felt)
            wanted = -share * error * (abs(error) > deadband) - relax * plant.size[:2] @ now
            for tag in order:
                to = np.clip(now[tag] + wanted / plant.size[tag], ranges[0][tag], ranges[1][tag])
                wanted -= plant.size[tag] * (to - now[tag])
                plant.moves[plant.rows :, tag] = to
    return plant


def advised(plant, answers, seconds):
    """An operator who looks three times in a lab interval, and does as advised."""
    plant, record = copy.deepcopy(plant), plant.record()
    sensor, parts = start(record, resume=True)
    now, seen = Estimates.join(list(parts)), len(record.labs)
    with closing(sensor):
        for look in range(3 * LOOP):
            if look % 60 == 0:  # every 20 results, as in a live project
                model = estimate_gains(plant.record())
            began = time.process_time()
            advice = advise_moves(model, record, now, HANDLES, limits=LIMITS)
            seconds.append(time.process_time() - began)
            answers[
                "move" if advice.moves else advice.reason[:60] if advice.refused else "none"
            ] += 1
            plant.move(advice.moves)
            plant.run(count := plant.every // 3)
            record = plant.record()
            now = sensor.extend(record.time[-count:], record.values[-count:], record.labs[seen:])
            seen = len(record.labs)
    return plant


def loop(seeds):
    print(
        "| Plant | Left alone | Best lab-only operator | Following the advice |\n|---|---|---|---|"
    )
    tunings = list(itertools.product((0.2, 0.4, 0.7, 1.0), (0, 0.5), (0, 1), (0, 0.1, 0.25)))
    rows, answers, seconds = [], Counter(), []
    for seed in seeds:
        plant = KnownPlant(seed, HISTORY, LOOP)
        plant.moves[plant.rows :, [0, 1, 6]] = 0.0  # the set points go to mid-range, and rest
        # Each operator is tuned with hindsight, on the very disturbances of the run.
        best = min(off_specification(operated(plant, *tuning)) for tuning in tunings)
        alone = off_specification(operated(plant, 0, 0, 0, 0))
        rows.append([alone, best, off_specification(advised(plant, answers, seconds))])
        print(f"| {seed} | " + " | ".join(f"{share:.1%}" for share in rows[-1]) + " |", flush=True)
    alone, best, ours = np.mean(rows, axis=0)
    print(f"| Mean | {alone:.1%} | {best:.1%} | {ours:.1%} |")
    print(f"\nTime off specification, against the operator's: {ours / best:.2f}")
    print(f"An advice takes {1e3 * np.median(seconds):.0f} ms, at worst {1e3 * max(seconds):.0f}")
    for answer, count in answers.most_common():
        print(f"{count / answers.total():6.1%} {answer}")


def real(_):
    print("These gains cannot be verified: no step test exists for any of the plants.")
    for name in DELAYS if PLANT_DATA.is_dir() else ():
        record = case(name)
        found = estimate_gains(record).gains
        acting = sum(gain.acts for gain in found)
        print(f"\n{name}: {acting} of {len(found)} tags are known to act")
        for row in gain_rows(found, record.plant)[:7]:
            print("   ", " | ".join(row))


def speed(_):
    print("| Tags | Rows | Results | Gains, s | An advice, ms |\n|---|---|---|---|---|")
    for tags, labs, every in ((10, 400, 12), (100, 4000, 12), (300, 600, 240)):
        record = toy(labs=labs, every=every, tags=tags)
        small = toy(labs=60, every=4)
        sensor, parts = start(small, resume=True)
        with closing(sensor):
            now = Estimates.join(list(parts))
        now.status[:], now.lower[:], now.upper[:] = 0, -np.inf, np.inf  # only the time counts here
        began = time.process_time()
        model = estimate_gains(record)
        fitted = time.process_time()
        advice = advise_moves(model, record, now, [Handle("T0"), Handle("T1")], goal=10.0)
        assert not advice.refused, advice.reason
        times = f"{fitted - began:.1f} | {1e3 * (time.process_time() - fitted):.0f}"
        print(f"| {tags} | {len(record.time)} | {labs} | {times} |", flush=True)


def main():
    parts = {"gains": (gains, 40), "loop": (loop, 10), "real": (real, 0), "speed": (speed, 0)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--plants", type=int)
    parser.add_argument("--first", type=int, default=1000)
    args = parser.parse_args()
    for name in args.parts:
        run, plants = parts[name]
        print(f"\n### {name}\n")
        run(range(args.first, args.first + (args.plants or plants)))


if __name__ == "__main__":
    main()
