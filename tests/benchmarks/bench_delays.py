"""How well long dead times and cycles are found on simulated plants, and what that gains.

`bench_delays.py [--seeds 100:120] [--labs 500] [--tags 12] [--scored 2] [KIND...]`. The search was
developed on seeds below 100. The error is measured on the first `--scored` seeds of each kind.
"""

import argparse
import time
from collections import Counter
from unittest.mock import patch

import numpy as np

from support.slow_plants import INTERVAL, KINDS, slow_plant, true_length
from support.toy import error
from tuyere.engine import Settings, predict
from tuyere.engine.sensor.history import History
from tuyere.engine.sensor.tags import preprocessor
from tuyere.engine.sensor.tags.delay_search import find_timing
from tuyere.engine.sensor.tags.timing import Timing

SETTINGS = Settings(train=0.5)
COUNTS = "true", "found", "right pacer", "missed", "false delay", "false cycle"


def judge(record, truth, timing):
    """A dead time is found if it is off by less than a tenth and three lab intervals."""
    names = [tag.name for tag in record.plant.tags]
    counts = Counter(true=len(truth.delays) + len(truth.cycles))
    for each in timing.dead_times:
        length, pacer = truth.delays.get(names[each.tag], (np.nan, ""))
        right = bool(abs(true_length(each, record) - length) < 0.1 * length + 3 * INTERVAL)
        counts["found" if right else "false delay"] += 1
        counts["right pacer"] += right and pacer == (
            "" if each.pacer is None else names[each.pacer]
        )
    for cycle in timing.cycles:
        counts["found" if cycle.name in truth.cycles else "false cycle"] += 1
    counts["missed"] = counts["true"] - counts["found"]
    return counts


def error_ratio(record):
    """The error of `auto`, over its error with no search."""
    with patch.object(preprocessor, "find_timing", lambda *_: Timing()):
        without = error(predict(record, SETTINGS))
    return error(predict(record, SETTINGS)) / without


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("kinds", nargs="*", default=KINDS)
    parser.add_argument("--seeds", default="100:120")
    for option, default in (("--labs", 500), ("--tags", 12), ("--scored", 2)):
        parser.add_argument(option, type=int, default=default)
    args = parser.parse_args()
    print(f"{'plant':10}", *(f"{name:>11}" for name in (*COUNTS, "search s", "error ratio")))
    for kind in args.kinds:
        counts, seconds, ratios = Counter(), [], []
        for seed in range(*map(int, args.seeds.split(":"))):
            record, truth = slow_plant(kind, seed, args.labs, args.tags)
            history, began = History.of(record, SETTINGS), time.process_time()
            timing = find_timing(record.plant, SETTINGS, history)
            seconds.append(time.process_time() - began)
            counts.update(judge(record, truth, timing))
            if len(ratios) < args.scored:
                ratios.append(error_ratio(record) if timing.dead_times or timing.cycles else 1.0)
        ratio = f"{np.exp(np.log(ratios).mean()):.2f}" if ratios else ""
        cells = *(counts[name] for name in COUNTS), f"{np.mean(seconds):.2f}", ratio
        print(f"{kind:10}", *(f"{cell:>11}" for cell in cells), flush=True)


if __name__ == "__main__":
    main()
