import numpy as np
import pytest

from tuyere.engine.core.record import Labs, Plant, Record, Tag
from tuyere.engine.evaluation.exclusions import used_results, with_selected
from tuyere.engine.evaluation.tag_relation import MOST_GRADES, TagPairing
from tuyere.engine.evaluation.tag_series import far_out, spells_in_view
from tuyere.engine.settings import Settings, Verdict


def drifting(delay_rows):
    random, time = np.random.default_rng(0), 60.0 * np.arange(6000)
    tag, rows = random.normal(size=6000).cumsum(), np.arange(300, 5700, 30)
    quality = -tag[rows - delay_rows] + random.normal(0, 0.1, len(rows))
    labs, grade = Labs(time[rows], time[rows], quality), (time // 30_000).astype(str).astype(object)
    return Record(Plant((Tag("A"),), "Y"), time, tag[:, None], labs, grade)


@pytest.mark.parametrize("delay_rows", [17, -9])
def test_the_correlation_peaks_at_the_true_delay_and_equals_numpy_s(delay_rows):
    record = drifting(delay_rows)
    pairing, tag, used = TagPairing(record), record.values[:, 0], np.arange(180) % 7 > 0
    found = pairing.correlations(tag, used)
    assert pairing.delays[np.argmin(found.changes)] == 60 * delay_rows
    assert pairing.delays[pairing.strongest(found)] == 60 * max(delay_rows, 0)
    at = pairing.delays.tolist().index(300)
    expected = np.corrcoef(tag[295:5695:30][used], record.labs.value[used])[0, 1]
    assert found.levels[at] == pytest.approx(expected)


def test_a_sample_drawn_in_an_outage_or_before_the_rows_has_no_value():
    time = 60.0 * np.r_[0:100, 500:600]
    drawn = np.array([30.0, 3000, 20_000, 33_000])
    record = Record(Plant((Tag("A"),), "Y"), time, time[:, None], Labs(drawn, drawn, drawn))
    np.testing.assert_equal(TagPairing(record).before(time, 60), [np.nan, 2940, np.nan, 32_940])


def test_rare_grades_share_a_colour():
    record = drifting(0)
    group, names = TagPairing(record).by_grade()
    grades = record.grade[300:5700:30]
    assert len(names) == MOST_GRADES + 1
    assert [names[own] for own in group] == [g if g in names else "Other grades" for g in grades]


def test_selecting_rejects_results_and_selecting_them_again_takes_that_back():
    labs = Labs.of([(1, 2, 5.0), (1, 2, 6.0), (3, 4, 7.0), (5, 6, 8.0)])
    given = Settings(excluded=((2.5, 5.5),), verdicts=(Verdict(5, 8.0, True),))
    assert used_results(labs, given).tolist() == [True, True, False, True]
    rejected = with_selected(given, labs[1:2])
    assert used_results(labs, rejected).tolist() == [True, False, False, True]
    assert with_selected(rejected, labs[1:2]) == given


def test_spells_that_touch_on_the_screen_are_joined():
    spells = np.array([[0, 5], [90, 120], [125, 130], [300, 300], [900, 2000], [3000, 3001.0]])
    assert spells_in_view(spells, 100, 1100, 100).tolist() == [[0, 3], [20, 20], [80, 100]]
    assert spells_in_view(spells, 10, 20, 100).shape == (0, 2)


def test_a_slipped_point_is_far_out_and_a_second_grade_is_not():
    results = np.r_[np.linspace(3, 4, 90), np.linspace(12, 14, 10), 60.5]
    assert results[far_out(results)].tolist() == [60.5]
    assert not far_out(np.r_[np.ones(99), 2]).any()
