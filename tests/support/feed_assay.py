"""A plant whose product follows a feed that only the lab measures, written as users' files."""

import numpy as np
import pandas as pd

from support.toy import START, delayed, wander

ROW = 1800
FEED_DELAY, PRODUCT_DELAY = "1h", "4h"


def feed_table(seed=0, labs=240, transport=12, feed_every=8, product_every=8):
    """Rows every half hour. The feed reaches the product `transport` rows after its sample."""
    rng = np.random.default_rng(seed)
    rows = labs * product_every
    feed, tags = delayed(wander(rng, rows, 16), 0, 4), wander(rng, (rows, 3), 12)
    product = 5 + delayed(feed, transport, 1) + 0.3 * tags[:, 0] + 0.1 * wander(rng, rows, 200)
    table = pd.DataFrame(100 + 5 * tags, columns=["Temperature", "Pressure", "Level"])
    table.insert(0, "time", pd.to_datetime(START + ROW * np.arange(rows), unit="s"))
    for name, values, every in (
        ("Feed", 9 + feed, feed_every),
        ("Product", product, product_every),
    ):
        measured = values + 0.05 * rng.normal(size=rows)
        table[name] = np.where(np.arange(rows) % every == 0, measured, np.nan)
    return table.round(dict.fromkeys(table.columns[1:], 4))


def lab_table(table):
    """The lines of a lab file with the feed's and the product's results."""
    return table[["time", "Feed", "Product"]].dropna(how="all", subset=["Feed", "Product"])
