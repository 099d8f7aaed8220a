"""Both papers' protocols and the causal one, each as one command from start to exit.

With `--tables`, what each command printed follows: the figures of docs/compare.md.
"""

import subprocess
import sys
import time

from support.enlr_reference import PAPER_INPUTS
from support.paths import PLANT_DATA, TUYERE


def commands():
    """What is run, its limit in seconds if it has one, and its arguments."""
    yield "Causal, furnace demo, six models", None, ["demo:furnace"]
    if not PLANT_DATA.is_dir():
        return
    furnace = [PLANT_DATA / "blast_furnace_silicon.xlsx", "--inputs", *PAPER_INPUTS]
    enlr = ["--protocol", "random", "--clean", "--first", "340", "--train", "230"]
    yield "ENLR's: 340 samples, 30 splits, four models", 120, furnace + enlr
    polymer = [PLANT_DATA / "polymer_reactor.txt", "--target", "MFR", "--protocol", "split"]
    one_grade = ["--target-range", "2.5", "5", "--first", "170", "--train", "119"]
    yield "QSFA-RVR's: 170 samples, five models", 5, polymer + one_grade
    yield "QSFA-RVR's on 1,700 samples", None, [*polymer, "--first", "1700"]


def main():
    print("| Protocol | Time | Limit |")
    print("|---|---|---|")
    tables = []
    for name, limit, arguments in commands():
        start = time.perf_counter()
        done = subprocess.run([TUYERE, "compare", *arguments], capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr)
        print(f"| {name} | {time.perf_counter() - start:.1f} s | {f'{limit} s' if limit else ''} |")
        tables.append(f"\n{name}\n{done.stdout}")
    if "--tables" in sys.argv:
        print(*tables)


if __name__ == "__main__":
    main()
