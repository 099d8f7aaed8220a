"""ENLR against the paper's steps on stock libraries, and its cost as records grow.

An argument sets the number of splits.
"""

import sys
import time
import tracemalloc
from itertools import product

import numpy as np

from support.enlr_reference import furnace_samples, paper_split, stock_enlr
from support.enlr_samples import modes
from support.paths import PLANT_DATA
from tuyere.engine.core.blas import one_blas_thread
from tuyere.engine.models.enlr import ENLR
from tuyere.engine.models.local import ICAJLSSVR, JGPR, JLSSVR

SPLITS = range(10, 10 + int(sys.argv[1] if sys.argv[1:] else 8))
STOCK_QUERIES = 3  # of each split's 110: the stock steps take seconds for each
ENDS = "ENLR", "Stock libraries"
# On several threads the stock steps only get slower, which would flatter the ratio.
stock_steps = one_blas_thread(stock_enlr)


def timed(job, *arguments):
    start = time.perf_counter()
    result = job(*arguments)
    return time.perf_counter() - start, result


def answers(model, X, y, queries):
    return model.fit(X, y).predict(queries)


def against_the_paper(name, X, y):
    """Errors and gaps are rms over the queries that the stock steps answered, pooled."""
    forms = {"ENLR": [], "ENLR, exact": [], "Stock libraries": []}
    truths = []
    for seed in SPLITS:
        history, labs, queries, truth = paper_split(X, y, seed)
        few, scale = queries[:STOCK_QUERIES], len(queries) / STOCK_QUERIES
        seconds, mean = timed(answers, ENLR(), history, labs, queries)
        forms["ENLR"].append([seconds, *mean[:STOCK_QUERIES]])
        seconds, mean = timed(answers, ENLR(exact=True), history, labs, few)
        forms["ENLR, exact"].append([seconds * scale, *mean])
        seconds, mean = np.transpose([timed(stock_steps, history, labs, query) for query in few])
        forms["Stock libraries"].append([seconds.sum() * scale, *mean])
        truths.append(truth[:STOCK_QUERIES])
    stock = np.array(forms["Stock libraries"])
    print(f"| 230 + 110 {name} samples | Time | Ratio | RMSE | Gap to stock, in sd of y |")
    print("|---|---|---|---|---|")
    for form, rows in forms.items():
        seconds, mean = np.mean(rows, axis=0)[0], np.array(rows)[:, 1:]
        error, gap = (np.sqrt(np.mean((mean - other) ** 2)) for other in (truths, stock[:, 1:]))
        ratio = stock[:, 0].mean() / seconds
        print(f"| {form} | {seconds:.2f} s | {ratio:,.0f}x | {error:.4f} | {gap / y.std():.2f} |")
    excess = np.subtract(*((np.array(forms[form])[:, 1:] - truths) ** 2 for form in ENDS))
    doubt = excess.std(ddof=1) / np.sqrt(excess.size * 4 * np.mean((stock[:, 1:] - truths) ** 2))
    print(f"\nOn {excess.size} queries the difference in RMSE has a standard error of {doubt:.4f}.")


def as_records_grow():
    print("| 8 inputs | Fit | 15 more labs | One query | 20,000 queries | Peak memory |")
    print("|---|---|---|---|---|---|")
    for count, quick in product((150, 1500, 15_000), (False, True)):
        X, y = modes(count + 20_000, 8)
        queries, truth = X[count:], y[count:]
        fit, model = timed(ENLR(quick=quick).fit, X[:count], y[:count])
        many, _ = timed(model.predict, queries)
        one = np.mean([timed(model.predict, queries[[at]])[0] for at in range(50)])
        batches = np.arange(300).reshape(-1, 15)
        learn = np.mean([timed(model.partial_fit, queries[at], truth[at])[0] for at in batches])
        tracemalloc.start()
        answers(ENLR(quick=quick), X[:count], y[:count], queries)
        peak = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        print(
            f"| {count:,} labs{', quick' * quick} | {fit:.2f} s | {1e3 * learn:.0f} ms "
            f"| {1e3 * one:.1f} ms | {many:.2f} s | {peak:.0f} MiB |"
        )


def baselines():
    print("| 110 queries, 8 inputs | JGPR | JLSSVR | ICA-JLSSVR |")
    print("|---|---|---|---|")
    for count, quick in product((230, 1500, 15_000), (False, True)):
        X, y = modes(count + 110, 8)
        samples = X[:count], y[:count], X[count:]
        cells = [
            f"{timed(answers, kind(quick=quick), *samples)[0]:.2f} s"
            for kind in (JGPR, JLSSVR, ICAJLSSVR)
        ]
        print(f"| {count:,} labs{', quick' * quick} | {' | '.join(cells)} |")


def main():
    answers(ENLR(), *modes(50), modes(5)[0])
    if PLANT_DATA.is_dir():
        against_the_paper("furnace", *furnace_samples(PLANT_DATA))
    else:
        against_the_paper("simulated", *modes(340, 7))
    print()
    as_records_grow()
    print()
    baselines()


if __name__ == "__main__":
    main()
