import numpy as np
import pytest

from tuyere.engine.evaluation.thinning import Bins, distinct_points, gap_length, nearest


def uneven(seed, rows=20_000):
    rng = np.random.default_rng(seed)
    time = np.cumsum(rng.choice([0, 1, 2, 900], rows, p=[0.05, 0.7, 0.2498, 0.0002]).astype(float))
    values = rng.standard_t(2, rows)
    values[rng.random(rows) < 0.02] = np.nan
    return rng, time, values


@pytest.mark.parametrize("seed", range(20))
def test_every_row_in_view_lies_within_what_is_drawn_at_its_pixel(seed):
    rng, time, values = uneven(seed)
    start, end = np.sort(rng.uniform(-500, time[-1] + 500, 2))
    bins = Bins.across(time, start, end, 200, gap_length(time))
    x, y = bins.line(values)
    assert len(x) <= 2 * 204 + len(bins.breaks)
    assert set(y[np.isfinite(y)]) <= set(values)
    in_view = np.flatnonzero((time >= start) & (time <= end) & np.isfinite(values))
    for row in (*in_view[::37], *in_view[np.argsort(abs(values[in_view]))[-20:]]):
        near = y[abs(x - time[row]) <= (end - start) / 200]
        assert np.nanmin(near) <= values[row] <= np.nanmax(near)


@pytest.mark.parametrize("pixels", [300, 50_000])
def test_no_line_or_band_bridges_a_gap(pixels):
    time = np.r_[np.arange(5000.0), np.arange(8000.0, 12_000.0)]
    bins = Bins.across(time, 0, 12_000, pixels, gap_length(time))
    x, y = bins.line(np.sin(time))
    joined = np.isfinite(y[1:] + y[:-1])
    assert np.diff(x)[joined].max() <= 40 and (~joined).sum() == 2
    x, lower, upper = bins.band(np.sin(time) - 1, np.sin(time) + 1)
    assert np.array_equal(np.isnan(lower), np.isnan(upper))
    assert x[np.isnan(lower)].tolist() == [8000]
    assert np.nanmax(upper) == np.sin(time).max() + 1


def test_a_band_in_one_bin_is_the_widest_of_its_rows():
    time, (lower, upper) = np.arange(1000.0), np.random.default_rng(0).normal(size=(2, 1000))
    bins = Bins.across(time, 0, 1000, 10, 5)
    _, low, high = bins.band(lower, upper)
    rows = [slice(first, last + 1) for first, last in zip(bins.first, bins.last, strict=True)]
    assert low.tolist() == [lower[each].min() for each in rows]
    assert high.tolist() == [upper[each].max() for each in rows]


def test_one_bad_row_in_a_long_record_gives_a_spell_and_spells_end_at_gaps():
    time = np.r_[np.arange(50_000.0), np.arange(60_000.0, 90_000.0)]
    status = np.zeros(len(time), dtype=np.intp)
    status[12_345], status[49_000:51_000] = 2, 1
    bins = Bins.across(time, 0, 90_000, 900, 5)
    assert bins.spells(status, 2).tolist() == [[12_300, 12_399]]
    assert bins.spells(status, 1).tolist() == [[49_000, 49_999], [60_000, 60_999]]


def test_nothing_to_draw():
    none = np.empty(0)
    bins = Bins.across(none, 0, 1, 100, gap_length(none))
    assert len(bins.line(none)[0]) == len(bins.band(none, none)[0]) == 0
    assert len(bins.spells(none.astype(np.intp), 1)) == 0


def test_points_are_dropped_only_where_another_stands():
    x, y = np.array([0.1, 0.2, 0.3, 1.5]), np.array([0.1, 0.2, 9.0, 0.1])
    assert sorted(distinct_points(x, y, 1, 1)) == [0, 2, 3]


def test_nearest_agrees_with_a_search_of_all():
    rng, time, _ = uneven(0, 200)
    for to in rng.uniform(-5, time[-1] + 5, 300):
        distance = abs(time - to)
        assert nearest(time, to) == np.flatnonzero(distance == distance.min())[-1]
