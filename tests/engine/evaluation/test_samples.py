from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support.toy import HOUR, toy, with_labs
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.record import Tag
from tuyere.engine.evaluation.plan import Plan
from tuyere.engine.evaluation.samples import samples_of
from tuyere.engine.settings import Running, Settings, TagRule


def samples(record, settings=None, **plan):
    return samples_of(record, settings or Settings(), Plan("split", **plan))


def test_a_sample_drawn_between_rows_gets_the_row_before():
    record = toy(labs=20)
    late = with_labs(record, drawn=record.labs.drawn + 0.49 * HOUR)
    assert_array_equal(samples(late).inputs, record.values[3::4])


def test_samples_drawn_while_the_plant_stood_are_left_out():
    record = toy(labs=40)
    found = samples_of(record, Settings(running=Running("T3", 98.0)), Plan("split"))
    assert_array_equal(found.labs.drawn, record.labs.drawn[record.values[3::4, 3] > 98])
    assert "not running" in found.notes[0]


def test_the_first_are_counted_after_gaps_range_and_outliers_are_left_out():
    record = toy(labs=60)
    record.values[:] = np.random.default_rng(0).random(record.values.shape)
    record.labs.value[:] = np.linspace(9, 11, 60)
    record.values[3, 0], record.labs.value[1], record.values[11, 2] = np.nan, 50, 40
    found = samples(record, target_range=(5, 20), clean=True, first=10)
    assert_array_equal(found.labs.drawn, record.labs.drawn[3:13])
    assert found.notes == (
        "Left out for a missing tag: 1 of 60 samples.",
        "Left out as outside 5 to 20: 1 of 59 samples.",
        "Left out as beyond 3 sigma of the whole record: 1 of 58 samples.",
    )


def test_a_rare_grade_is_no_outlier():
    record = toy(labs=60)
    record.values[:, 3] = np.arange(240) < 8
    plant = replace(record.plant, tags=(*record.plant.tags[:3], Tag("Grade B", kind="flag")))
    assert samples(replace(record, plant=plant), clean=True).inputs[:, 3].sum() == 2


def test_tags_on_clocks_of_their_own_are_held_and_a_lost_one_is_named():
    record = toy(labs=20)
    whole = record.values.copy()
    record.values[1::2, 0] = record.values[:, 1] = np.nan
    found = samples(record)
    assert found.names == ("T0", "T2", "T3")
    assert_array_equal(found.inputs[:, 0], whole[2::4, 0])
    assert "Left out as mostly missing: T1." in found.notes


def test_an_excluded_tag_does_not_change_how_the_others_gaps_are_treated():
    record = toy(labs=20)
    record.values[7, 0] = record.values[:, 1] = np.nan
    assert len(samples(record, Settings(rules=(TagRule("T1", excluded=True),))).labs) == 19


def test_excluded_periods_are_left_out_and_break_the_sequence():
    record = toy(labs=40)
    found = samples(record, Settings(excluded=(tuple(record.labs.drawn[[10, 19]]),)))
    assert len(found.labs) == 30
    assert np.flatnonzero(found.breaks(np.arange(30))).tolist() == [0, 10]


def test_too_few_left_is_refused_with_the_cause():
    with pytest.raises(InputError, match="outside 50 to 60: 20 of 20"):
        samples(toy(labs=20), target_range=(50, 60), clean=True)
