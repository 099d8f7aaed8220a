"""Status letters, and the French abbreviation for UTC."""

import numpy as np
import pandas as pd
import pytest

from support.plant_files import opened, roles

LETTERS = np.array([*"GGGGGBGGGU"] * 20)


def table():
    values = np.random.default_rng(0).normal(50, 5, (200, 3)).round(2)
    frame = pd.DataFrame(values, columns=["Feed", "Heat", "Purity"])
    frame.insert(0, "Time", pd.date_range("2026-02-02", periods=200, freq="15min"))
    return frame


@pytest.mark.parametrize("name", ["Feed status", "Feed.Q", "Quality"])
def test_status_letters_mark_gaps_in_their_tag(tmp_path, name):
    frame = table()
    frame.insert(2, name, LETTERS)
    expected = np.c_[frame.Feed.where(LETTERS == "G"), frame.Heat]
    np.testing.assert_array_equal(opened(tmp_path, frame).record.values, expected)


@pytest.mark.parametrize(
    ("name", "letters"), [("Grade", "GB"), ("Shift", "AB"), ("Feed line", "B"), ("Feed line", "AB")]
)
def test_other_letters_leave_the_tag_whole(tmp_path, name, letters):
    frame = table()
    frame.insert(2, name, np.resize(np.repeat([*letters], 20), 200))
    np.testing.assert_array_equal(opened(tmp_path, frame).record.values[:, 0], frame.Feed)


def test_a_column_of_letters_is_still_a_grade(tmp_path):
    frame = table()
    frame.insert(2, "Grade", np.repeat([*"ABGU"], 50))
    reading = opened(tmp_path, frame)
    assert roles(reading)["Grade"] == "input" and list(reading.record.grade) == list(frame.Grade)


@pytest.mark.parametrize("name", ["Heure TU", "Date (TU)"])
def test_tu_in_a_header_is_utc(tmp_path, name):
    french, english, local = (
        opened(tmp_path, table().rename(columns={"Time": header}), zone="Europe/Paris").record.time
        for header in (name, "Time (UTC)", "Time")
    )
    np.testing.assert_array_equal(french, english)
    np.testing.assert_array_equal(french, local + 3600)
