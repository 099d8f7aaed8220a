"""Both papers' protocols and the causal one, each as one command from start to exit.

With `--tables`, what each command printed follows: the figures of docs/results.md.
Other arguments choose the commands whose names hold one of them, such as `year`.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from bench_window import write_year

from support.enlr_reference import PAPER_INPUTS
from support.paths import PLANT_DATA, TUYERE


def commands(folder):
    """What is run, its limit in seconds if it has one, and its arguments."""
    yield "Causal, furnace demo, six models", None, ["demo:furnace"]
    year, local = Path(folder) / "year.csv", ["jgpr", "jlssvr", "ica-jlssvr"]
    yield "A year, causal, the local baselines", 60, [year, "--models", *local]
    yield "A year, causal, all models", 60, [year, "--models", "all"]
    yield "A year, one split, all models", 60, [year, "--protocol", "split", "--models", "all"]
    yield (
        "A year, 30 random splits, ENLR and the local baselines",
        60,
        [year, "--protocol", "random"],
    )
    if not PLANT_DATA.is_dir():
        return
    furnace = [PLANT_DATA / "blast_furnace_silicon.xlsx", "--inputs", *PAPER_INPUTS]
    enlr = ["--protocol", "random", "--clean", "--first", "340", "--train", "230"]
    yield "ENLR's: 340 samples, 30 splits, four models", 120, furnace + enlr
    polymer = [PLANT_DATA / "polymer_reactor.txt", "--target", "MFR", "--protocol", "split"]
    one_grade = ["--target-range", "2.5", "5", "--first", "170", "--train", "119"]
    yield "QSFA-RVR's: 170 samples, five models", 5, polymer + one_grade
    yield "QSFA-RVR's on 1,700 samples", None, [*polymer, "--first", "1700"]


def children_cpu():
    """Seconds used by the processes that have ended. Windows does not count them."""
    times = psutil.Process().cpu_times()
    return times.children_user + times.children_system


def main(folder):
    print("| Protocol | Time | CPU, all cores | Limit |")
    print("|---|---|---|---|")
    tables, wanted = [], [word for word in sys.argv[1:] if word != "--tables"]
    for name, limit, arguments in commands(folder):
        if wanted and not any(word in name for word in wanted):
            continue
        if "year" in name and not arguments[0].exists():
            write_year(folder)
        start, cpu = time.perf_counter(), children_cpu()
        done = subprocess.run([TUYERE, "compare", *arguments], capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr)
        took = f"{time.perf_counter() - start:.1f} s | {children_cpu() - cpu:.1f} s"
        print(f"| {name} | {took} | {f'{limit} s' if limit else ''} |", flush=True)
        tables.append(f"\n{name}\n{done.stdout}")
    if "--tables" in sys.argv:
        print(*tables)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)
