import re

import numpy as np
import pandas as pd

from tuyere.engine.core.clock import Clock
from tuyere.engine.reports.chart import SvgChart


def points(chart, style):
    [path] = (path for own, path in chart.paths if own == style)
    return np.array(re.findall(r"[ML]([\d.]+) ([\d.]+)", path), dtype=float), path


def test_a_year_of_minutes_is_small_and_keeps_its_spike_and_its_gap():
    time = 60.0 * np.r_[np.arange(200_000), np.arange(300_000, 525_600)]
    values = np.where(np.arange(len(time)) == 123_456, 10.0, np.sin(time / 1e4))
    chart = SvgChart("", (time[0], time[-1]), (-1, 10), Clock())
    chart.line("estimate", "", time, values, gap=300)
    chart.points("lab", "", time[123_456:123_457], values[123_456:123_457])
    drawn, path = points(chart, "estimate")
    assert (len(path) < 20_000, path.count("M")) == (True, 2)
    assert abs(drawn[drawn[:, 1].argmin()] - points(chart, "lab")[0][0]).max() <= 1


def test_points_lie_at_their_labels_on_the_plants_clock_and_wild_ones_at_the_edge():
    start = pd.Timestamp("2024-03-30 20:00", tz="Europe/Berlin").timestamp()
    six = pd.Timestamp("2024-03-31 06:00", tz="Europe/Berlin").timestamp()  # after clocks change
    chart = SvgChart("", (start, start + 12 * 3600), (0, 10), Clock(zone="Europe/Berlin"))
    chart.points("lab", "", np.array([six, six]), np.array([4.0, 1e6]))
    labels = {text: (x, y) for _, x, y, text in chart.labels}
    [(x, y)] = points(chart, "lab")[0]
    assert (x, round(y + 4, 1)) == (labels["06:00"][0], labels["4"][1])
    assert points(chart, "beyond")[0][0, 1] == points(chart, "frame")[0][0, 1]
