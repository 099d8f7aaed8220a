"""Status columns and no-value codes, which mark gaps, and true values that look like them."""

import numpy as np
import pytest

from support.plant_files import (
    TAGS,
    as_text,
    assert_is,
    cells,
    long_form,
    opened,
    plant,
    roles,
    save,
    skipped,
)
from tuyere.engine.data.follow import Follower
from tuyere.engine.records import read

FRAME = plant(120)
SPOILED = np.isin(FRAME.index, [0, 7, 8, 9, 70])
GAPPED = FRAME.assign(Ratio=FRAME.Ratio.mask(SPOILED))
SCALES = [
    ("Status", "0x00000000", "0x808C0000"),
    ("Status", "0x00960000", "0x40930000"),
    ("Status", 0, 0x80310000),
    ("Status", 0, 0x80310000 - 2**32),
    ("Status", "00000000", "80000000"),
    ("Quality", "0xC0", "0x18"),
    ("Quality", "16#D8", "16#40"),
    ("Quality", "C0", "00"),
    ("Quality", 192, 64),
    ("Quality", 100, 35),
    ("Valid", 1, 0),
    ("Flag", 0, 4),
    ("Flag", "", "Suspect"),
    ("Questionable", "FALSE", "TRUE"),
    ("Qualität", "Gut", "Gestört"),
    ("Status", "Normal", "Comm lost"),
    ("Stato", "Buono", "Cattivo"),
    ("QC", "16#80", "16#00"),
    ("Fault", "False", "True"),
]


def beside(frame, name, column, place=4):
    frame = frame.copy()
    frame.insert(place, name, column)
    return frame


@pytest.mark.parametrize(("word", "good", "bad"), SCALES)
@pytest.mark.parametrize("place", [1, 4, 5])
def test_a_status_named_for_its_tag_marks_gaps(tmp_path, word, good, bad, place):
    frame = beside(FRAME, f"Ratio_{word}", np.where(SPOILED, bad, good), place)
    assert_is(opened(tmp_path, frame).record, GAPPED)


@pytest.mark.parametrize(("word", "good", "bad"), SCALES)
def test_a_status_in_a_long_export(tmp_path, word, good, bad):
    long = long_form(FRAME)
    spoiled = (long.Tag == "Ratio") & long.Time.isin(FRAME.Time[SPOILED])
    assert_is(opened(tmp_path, long.assign(**{word: np.where(spoiled, bad, good)})).record, GAPPED)


def test_opc_codes_after_their_tag_need_no_known_word(tmp_path):
    frame = beside(FRAME, "Ratio minőség", np.where(SPOILED, 24, 192))
    assert_is(opened(tmp_path, frame).record, GAPPED)


def test_bare_names_beside_every_tag(tmp_path):
    frame = beside(FRAME, "Status", np.where(SPOILED, 0, 1))
    rows = cells(beside(beside(frame, "a", 1, 3), "b", 1, 2))
    rows[0][2] = rows[0][4] = "Status"
    assert_is(opened(tmp_path, rows).record, GAPPED)


def test_a_flag_is_asked_about_and_can_be_made_a_tag(tmp_path):
    frame = beside(FRAME, "Ratio status", np.where(SPOILED, 0, 1))
    path = save(tmp_path, frame)
    (question,) = [q for q in read(path).questions if "Ratio status" in q.text]
    answered = read(path, question.choices[1].options)
    assert_is(answered.record, frame, [*TAGS, "Ratio status"])
    (question,) = [q for q in answered.questions if "Ratio status" in q.text]
    assert question.chosen == 1
    assert_is(read(path, question.choices[0].options).record, GAPPED)


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("Pump status", np.where(SPOILED, 0, 1)),
        ("Status", np.where(SPOILED, 0, 1)),
        ("Ratio quality", 95 + FRAME.index % 6),
        ("Ratio set point", np.where(SPOILED, 180, 192)),
        ("Ratio SP", np.where(SPOILED, 0, 192)),
        ("Quality", FRAME.Ratio / 2),
    ],
)
def test_process_tags_that_are_named_like_a_status(tmp_path, name, column):
    frame = beside(FRAME, name, column)
    assert_is(opened(tmp_path, frame).record, frame, [*TAGS, name])


@pytest.mark.parametrize("states", [("Trip", "Normal"), ("Failure", "OK")])
def test_the_state_of_other_equipment_marks_no_gaps(tmp_path, states):
    reading = opened(tmp_path, beside(FRAME, "Pump status", np.where(SPOILED, *states)))
    assert roles(reading)["Pump status"] == "input"
    np.testing.assert_array_equal(reading.record.values[:, :3], FRAME[TAGS])


def test_a_quality_in_whole_marks_is_the_target(tmp_path):
    frame = FRAME.drop(columns="Silicon").assign(Status=1, Quality=FRAME.index % 3 // 2)
    assert roles(opened(tmp_path, frame))["Quality"] == "target"


def test_a_result_off_specification_is_kept(tmp_path):
    frame = FRAME.assign(**{"Silicon status": np.where(FRAME.Silicon > 0.5, "High", "OK")})
    assert_is(opened(tmp_path, frame).record, FRAME)


CODES = [-9999, -999.25, -99.9, -200, 9999.9, 99999, 32767, -32768, 65535, 2**32 - 1, 6553.5]
CODES += [-7777, 2**24 - 1, -1e6, 1e10, -9.999e9]


@pytest.mark.parametrize("code", [*CODES, 3.4028235e38, -3.4e38, 1e30, 1.7976931348623157e308])
@pytest.mark.parametrize("form", [lambda frame: frame, long_form])
def test_codes_are_gaps_in_tags_and_in_the_target(tmp_path, code, form):
    coded = GAPPED.fillna({"Ratio": code})
    coded.loc[[1, 50], "Silicon"] = code
    assert_is(opened(tmp_path, form(coded)).record, GAPPED)


def test_a_code_is_listed_and_can_be_kept(tmp_path):
    coded = GAPPED.fillna({"Ratio": -9999})
    reading = opened(tmp_path, coded)
    assert skipped(reading) == {("Ratio", "missing code -9999, read as a gap"): [2, 9, 10, 11, 72]}
    (question,) = [q for q in reading.questions if "-9999" in q.text]
    assert_is(read(reading.path, question.choices[1].options).record, coded)


def test_a_declared_code_is_a_gap_wherever_it_lies(tmp_path):
    coded = GAPPED.fillna({"Ratio": 1.2345})
    assert_is(opened(tmp_path, coded, missing=("1,2345",)).record, GAPPED)


def test_zeros_for_no_sample_are_asked_about(tmp_path):
    reading = opened(tmp_path, FRAME.fillna(0))
    (question,) = [q for q in reading.questions if "0 stand for" in q.text]
    assert_is(read(reading.path, question.choices[1].options).record, FRAME)


@pytest.mark.parametrize(
    "values",
    [
        999 - FRAME.index % 7 * 2,
        np.minimum(32767, 20000 + 150 * FRAME.index),
        -50 - FRAME.index % 60,
        np.where(FRAME.index % 20 < 10, 100, -100),
        np.where(FRAME.index % 30 < 10, 99.9, 0),
    ],
)
def test_true_extremes_are_kept(tmp_path, values):
    frame = FRAME.assign(Ratio=values)
    assert_is(opened(tmp_path, frame).record, frame)


def test_later_rows_do_not_change_which_numbers_are_codes(tmp_path):
    ratio = np.where(FRAME.index < 60, FRAME.Ratio, 990 + FRAME.index % 10)
    frame = FRAME.assign(Ratio=np.where(FRAME.index == 40, 999, ratio))
    expected = frame.assign(Ratio=frame.Ratio.mask(frame.index == 40))
    assert_is(opened(tmp_path, frame).record, expected)
    rows = cells(frame)
    follower = Follower(save(tmp_path, rows[:31]))
    added = [follower.feed(as_text([row]).encode()).data.record().values[0, 2] for row in rows[31:]]
    np.testing.assert_array_equal(added, expected.Ratio[30:])
