"""Exports are whole, never replace an input, and hold no formula."""

import csv
import io
from dataclasses import replace

import numpy as np
import pytest

from tuyere.engine.core.clock import Clock
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import Estimates
from tuyere.engine.core.export import atomic_write, write_estimates, write_qualities
from tuyere.engine.core.record import Plant


def test_estimates_are_written_in_full_and_reasons_stay_text():
    values = np.array([1 / 3, -2e-9])
    estimates = replace(
        Estimates.join([]),
        **dict.fromkeys(("estimate", "lower", "upper"), values),
        time=np.array([0.0, 90.5]),
        lab=np.array([np.nan, 0.45]),
        status=np.array([0, 2]),
        reason=np.array(["", '=A1, "hot" frozen'], object),
    )
    write_estimates(estimates, Plant((), "y"), stream := io.StringIO())
    assert list(csv.reader(io.StringIO(stream.getvalue()))) == [
        ["time", "estimate", "lower", "upper", "lab", "status", "reason"],
        ["1970-01-01T00:00:00", *["0.333333333333"] * 3, "", "Good", ""],
        ["1970-01-01T00:01:30.500000", *["-2e-09"] * 3, "0.45", "Bad", '\'=A1, "hot" frozen'],
    ]


def test_a_failed_export_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "out.csv"
    with atomic_write(path) as scratch:
        scratch.write_text("old")
    with pytest.raises(ZeroDivisionError), atomic_write(path) as scratch:
        scratch.write_text("half")
        raise ZeroDivisionError
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


def test_an_input_is_protected_under_any_name(tmp_path):
    data = tmp_path / "data.csv"
    data.write_text("precious")
    (tmp_path / "link.csv").hardlink_to(data)
    for path in (data, tmp_path / ".." / tmp_path.name / "data.csv", tmp_path / "link.csv"):
        with pytest.raises(InputError, match="is an input"), atomic_write(path, (None, data)):
            pass
    assert data.read_text() == "precious"


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match="Cannot write"), atomic_write(tmp_path / "no" / "out.csv"):
        pass


def test_several_qualities_are_named_and_merged_by_time():
    def rows(*times):
        time = np.array(times, float)
        figures = dict.fromkeys(("time", "estimate", "lower", "upper", "lab"), time)
        words = {"status": np.zeros(len(time), int), "reason": np.full(len(time), "", object)}
        return replace(Estimates.join([]), **figures, **words)

    stream = io.StringIO()
    write_qualities({"=A": rows(1, 3), "B": None, "C": rows(1, 2)}, Clock(False), stream)
    assert [line.split(",")[:3] for line in stream.getvalue().splitlines()] == [
        ["time", "quality", "estimate"],
        ["1", "'=A", "1"],
        ["1", "C", "1"],
        ["2", "C", "2"],
        ["3", "'=A", "3"],
    ]
