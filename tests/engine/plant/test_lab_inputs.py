"""Other lab results as inputs, each with its own delay, from every kind of file and live."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from support.feed_assay import FEED_DELAY, PRODUCT_DELAY, ROW, feed_table, lab_table
from support.live import assert_predictable, go_live, step_until
from support.toy import error
from tuyere.engine import ReadOptions, Settings, predict, read_record
from tuyere.engine.core.errors import InputError
from tuyere.engine.project.config.connection import Connection, FollowFile
from tuyere.engine.sensor.tags.lab_tags import LabTagFilter

READING = ReadOptions(target="Product", lab_delay=PRODUCT_DELAY, lab_delays=(("feed", FEED_DELAY),))


def saved(table, path):
    table.to_csv(path, index=False)
    return str(path)


def in_two_files(table, folder, rows=None):
    tags = saved(table[:rows].drop(columns=["Feed", "Product"]), folder / "tags.csv")
    return tags, replace(READING, lab_file=saved(lab_table(table), folder / "lab.csv"))


def test_an_assay_counts_from_its_own_delay_wherever_it_is_written(tmp_path):
    table = feed_table(labs=40)
    path, expected = saved(table, tmp_path / "all.csv"), table["Feed"].ffill().shift(2)
    as_quality = replace(READING, more_targets=("Feed",))
    for source in ((path, READING), (path, as_quality), in_two_files(table, tmp_path)):
        record = read_record(*source)
        assert (record.plant.tags[-1].name, record.plant.tags[-1].kind) == ("Feed", "lab")
        assert record.plant.delay == 8 * ROW
        np.testing.assert_array_equal(record.values[:, -1], expected)
    with pytest.raises(InputError, match="Did you mean 'Feed'"):
        read_record(path, replace(READING, lab_delays=(("Feet", "1h"),)))


def test_a_feed_assay_halves_the_error_and_holds_between_draws(tmp_path):
    table = feed_table(1, labs=170, transport=14)
    path, settings = saved(table, tmp_path / "all.csv"), Settings(train=130)
    shown = predict(read_record(path, READING), settings)
    without = predict(read_record(path, replace(READING, ignore=("Feed",))), settings)
    assert error(shown) < 0.5 * error(without)
    between = table["Product"].interpolate().to_numpy()[-len(shown) :]
    assert np.abs(shown.estimate - between).mean() < 0.7 * np.abs(without.estimate - between).mean()


def test_a_lab_tags_stages_stand_between_results_and_settle_without_them():
    time, constants = np.arange(400.0), np.geomspace(1, 16, 6)
    value = np.repeat(np.random.default_rng(0).normal(size=50), 8)
    value[100:] = value[100]
    whole, own = LabTagFilter(constants, 8).run(time, value), LabTagFilter(constants, 8)
    cut = [own.run(time[rows], value[rows]) for rows in np.split(np.arange(400), [1, 2, 9, 150])]
    np.testing.assert_array_equal(np.vstack(cut), whole)
    np.testing.assert_array_equal(whole[:, 0], value)
    assert (whole[8:16] == whole[8]).all() and whole[-1] == pytest.approx(value[-1], abs=1e-4)


def test_a_live_sensor_takes_the_assay_from_the_lab_file_as_a_study_does(tmp_path):
    table = feed_table(labs=36)
    path, reading = in_two_files(table, tmp_path, 240)
    record = read_record(path, reading)
    settings = Settings(model="pls", train=28, reading=reading)
    last = record.time[-1] + 48 * ROW
    source = Connection(FollowFile(path))
    with closing(go_live(None, record, settings, source, real_time=lambda: last)) as session:
        step_until(session, lambda snapshot: snapshot.labs[0].in_lab_file)
        table[240:].drop(columns=["Feed", "Product"]).to_csv(
            path, mode="a", header=False, index=False
        )
        step_until(session, lambda snapshot: last in snapshot.trend.estimates.time)
        np.testing.assert_array_equal(session.data().values, read_record(path, reading).values)
        assert_predictable(session)
