"""A known table, written with a random mixture of clocks, statuses and codes, and read back."""

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from support.plant_files import TAGS, assert_is, opened, plant

CLOCKS = [
    {"Time": "%Y-%m-%d %H:%M"},
    {"Time": "%d %b %Y %I:%M %p"},
    {"Dia": "%Y-%m-%d", "Hor": "%H%M"},
    {"J": "%Y", "M": "%m", "T": "%d", "S": "%H", "Mn.": "%M"},
]
STATUSES = [(".Quality", 192, 24), (" status", "OK", "Stale"), ("_QC", "0x0", "0x80000000")]
MARKS = st.sampled_from([*STATUSES, -9999, 999999, 3.4e38, "I/O Timeout"])


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    st.sampled_from(CLOCKS),
    st.sampled_from(["10min", "15min", "30min"]),
    st.tuples(MARKS, MARKS, MARKS),
    st.booleans(),
    st.integers(0, 999),
)
def test_a_mixture_reads_as_the_clean_table(
    tmp_path_factory, clock, step, marks, newest_first, seed
):
    frame = plant(320, seed=seed, step=step)
    written = {name: frame.Time.dt.strftime(spelling) for name, spelling in clock.items()}
    spoiled = np.random.default_rng(seed).random((3, len(frame))) < 0.1
    for tag, mark, rows in zip(TAGS, marks, spoiled, strict=True):
        written[tag] = frame[tag].astype(object)
        if mark in STATUSES:
            written[tag + mark[0]] = np.where(rows, mark[2], mark[1])
        else:
            written[tag] = written[tag].mask(rows, mark)
        frame[tag] = frame[tag].mask(rows)
    table = pd.DataFrame(written).assign(Silicon=frame.Silicon)[:: -1 if newest_first else 1]
    assert_is(opened(tmp_path_factory.mktemp("mixed"), table).record, frame)
