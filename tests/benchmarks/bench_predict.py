"""`tuyere predict` through the command line and Python, and how fast the command starts."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from bench_accuracy import DELAYS

from support.paths import PLANT_DATA, TUYERE
from support.toy import as_table, toy
from tuyere.engine import predict


def timed(*command):
    """Seconds, and the peak of resident memory in MiB."""
    began, peak = time.perf_counter(), 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    child = psutil.Popen(command, **quiet)
    while child.poll() is None:
        try:
            peak = max(peak, child.memory_info().rss)
        except psutil.NoSuchProcess:
            break
        time.sleep(0.005)
    if child.wait():
        raise RuntimeError(f"{command} failed")
    return time.perf_counter() - began, peak / 2**20


def main():
    bare = min(timed(sys.executable, "-c", "pass")[0] for _ in range(5))
    helped = min(timed(TUYERE, "--help")[0] for _ in range(5))
    print(f"`tuyere --help`: {helped:.2f} s, {helped / bare:.1f}x a bare Python start\n")
    demo = min(timed(TUYERE, "predict", "demo:furnace")[0] for _ in range(3))
    print(f"The furnace demo: {demo:.1f} s\n")
    print("| Record | Rows | Command | Peak memory | Python | Against the one above |")
    print("|---|---|---|---|---|---|")
    for name, delay in DELAYS.items() if PLANT_DATA.is_dir() else ():
        file = PLANT_DATA / "cases" / f"{name}.csv"
        took, peak = timed(TUYERE, "predict", file, "--lab-delay", delay, "--train", "0.5")
        rows = len(file.read_text().splitlines()) - 1
        print(f"| {name} | {rows:,} | {took:.1f} s | {peak:.0f} MiB | | |", flush=True)
    before = None
    with tempfile.TemporaryDirectory() as folder:
        for days in (3.65, 36.5, 365):
            record, file = toy(11, round(12 * days), every=120, tags=30), Path(folder) / "plant.csv"
            as_table(record).to_csv(file, index=False, float_format="%.3f")
            took, peak = timed(TUYERE, "predict", file, "--lab-delay", "1h")
            began = time.perf_counter()
            predict(record)
            cells = [f"{days:g} days of minutes, 30 tags", f"{len(record.time):,}", f"{took:.1f} s"]
            cells += [f"{peak:.0f} MiB", f"{time.perf_counter() - began:.1f} s"]
            print(
                f"| {' | '.join(cells)} | {f'{took / before:.1f}x' if before else ''} |", flush=True
            )
            before = took


if __name__ == "__main__":
    main()
