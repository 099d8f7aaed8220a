"""Opening minute data with 30 tags. The aim is a year in 3 s."""

import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from tuyere.engine.records import read

YEAR = 525_600


def write(path, rows, form):
    """`messy` is day-first stamps, semicolons, decimal commas and a `Bad` in every 1,000 cells.

    `long` has a line for each time, tag, value and quality, and `by tag` has them tag after tag.
    """
    random, messy = np.random.default_rng(0), form == "messy"
    options = pyarrow.csv.WriteOptions(delimiter=";" if messy else ",", quoting_style="none")
    size = rows if form == "by tag" else 50_000
    with path.open("wb") as stream:
        for first in range(0, rows, size):
            minutes = np.arange(first, min(first + size, rows))
            stamps = pa.array((1_672_531_200 + 60 * minutes).astype("datetime64[s]"))
            columns = {f"tag{n}": random.normal(100, 5, len(minutes)).round(3) for n in range(30)}
            columns["lab"] = pa.array(columns["tag0"] + columns["tag1"], mask=minutes % 120 > 0)
            for name, values in columns.items() if messy else ():
                text = pc.replace_substring(pa.array(values).cast(pa.string()), ".", ",")
                columns[name] = pc.if_else(random.random(len(minutes)) < 0.001, "Bad", text)
            stamps = pc.strftime(stamps, "%d.%m.%Y %H:%M") if messy else stamps
            table = pa.table({"time": stamps, **columns})
            table = melted(table) if form in ("long", "by tag") else table
            options.include_header = first == 0
            pyarrow.csv.write_csv(
                table.sort_by("time") if form == "long" else table, stream, options
            )


def melted(wide):
    def lines(tag):
        name, good = (pa.repeat(word, len(wide)) for word in (tag, "Good"))
        return pa.table({"time": wide["time"], "tag": name, "value": wide[tag], "quality": good})

    return pa.concat_tables(map(lines, wide.column_names[1:])).drop_null()


def watched(path):
    """The longest stall of this thread, the longest silence of progress, and the memory taken."""
    process, calls = psutil.Process(), [time.perf_counter()]
    before = peak = process.memory_info().rss
    work = threading.Thread(
        target=read, args=(path,), kwargs={"progress": lambda *_: calls.append(time.perf_counter())}
    )
    stall, last = 0.0, time.perf_counter()
    work.start()
    while work.is_alive():
        time.sleep(0.001)
        peak = max(peak, process.memory_info().rss)
        now = time.perf_counter()
        stall, last = max(stall, now - last), now
    return stall, np.diff([*calls, last]).max(), peak - before


def measure(path, what, rows, form):
    write(path, rows, form)
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:  # whose memory is the read's alone
        stall, silence, memory = fresh.submit(watched, path).result()
    start = time.process_time()
    read(path)
    print(
        f"| {what} | {rows:,} | {time.process_time() - start:.2f} s |"
        f" {stall * 1e3:.0f} ms | {silence * 1e3:.0f} ms | {memory / 2**20:.0f} MiB |",
        flush=True,
    )


def main():
    print("| File | Rows | CPU time | Longest stall | Progress gap | Memory added |")
    print("|---|---|---|---|---|---|")
    cases = [("A month", 43_200, "wide"), ("A year", YEAR, "wide"), ("A messy year", YEAR, "messy")]
    if "--quick" not in sys.argv:
        cases += [("A long year", YEAR, "long"), ("A long year, by tag", YEAR, "by tag")]
        cases += [("A decade", 10 * YEAR, "wide")]
    with tempfile.TemporaryDirectory() as folder:
        for case in cases:
            measure(Path(folder) / "plant.csv", *case)


if __name__ == "__main__":
    main()
