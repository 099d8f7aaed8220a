"""Every source gives each of several qualities its own results, and takes a new tag."""

from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from msgspec import structs
from numpy.testing import assert_array_equal

from support.opcua import Simulator, private_home  # noqa: F401
from support.sources import Listener, write_qualities_file
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import FileConventions, Tag, TagList
from tuyere.engine.demo.plants import simulate_data
from tuyere.engine.plant.sources.lab_file import read_results
from tuyere.engine.plant.sources.opening import open_source
from tuyere.engine.project.config.connection import Connection, FollowFile, Replay

DATA = simulate_data("column", labs=30)
KNOWN_ROWS, LAST = 200, len(DATA.time) - 1


def table(path, tags=True):
    return write_qualities_file(DATA, path, tags)


@pytest.mark.parametrize("kind", ["replay", "file", "opcua"])
def test_the_rest_comes_once_after_only_recent_rows_and_a_tag_with_no_past(kind, tmp_path):
    rows, end = slice(100, KNOWN_ROWS), DATA.time[KNOWN_ROWS - 1]
    recent = {name: labs[labs.arrived <= end][2:] for name, labs in DATA.labs.items()}
    known = replace(DATA, time=DATA.time[rows], values=DATA.values[rows].copy(), labs=recent)
    known.values[:, -1] = np.nan
    with ExitStack() as stack:
        if kind == "opcua":
            source, until = stack.enter_context(Simulator(DATA, LAST)).described(), DATA.time[LAST]
        else:
            path, until = str(table(tmp_path / "plant.csv")), np.inf
            source = Replay(path, 1e12) if kind == "replay" else FollowFile(path)
        with Listener(open_source(Connection(source), known, ReadOptions())) as listener:
            listener.reach(DATA.time[LAST])
    assert_array_equal(listener.gathered("values"), DATA.values[KNOWN_ROWS:])
    for name, labs in DATA.labs.items():
        due, given = labs[(labs.arrived > end) & (labs.arrived <= until)], listener.by_quality[name]
        assert_array_equal(np.array([given.drawn, given.arrived]), [due.drawn, due.arrived])
        assert_array_equal(given.value, due.value)


def test_a_renamed_file_is_known_by_its_last_row_though_that_lacks_a_new_tag(tmp_path):
    header, *lines = table(tmp_path / "plant.csv").read_text().splitlines(keepends=True)
    (tmp_path / "march.csv").write_text("".join([header, *lines[:250]]))
    (tmp_path / "plant.csv").write_text("".join([header, *lines[250:]]))
    known = replace(DATA, time=DATA.time[:KNOWN_ROWS], values=DATA.values[:KNOWN_ROWS].copy())
    known.values[:, -1] = np.nan
    connection = Connection(FollowFile(str(tmp_path / "plant.csv")))
    with Listener(open_source(connection, known, ReadOptions())) as listener:
        listener.reach(DATA.time[LAST])
    assert_array_equal(listener.time, DATA.time[KNOWN_ROWS:])


@pytest.mark.parametrize("form", ["wide", "long", "one column"])
def test_a_lab_file_gives_each_quality_its_own_column(form, tmp_path):
    frame = pd.read_csv(path := table(tmp_path / "lab.csv", tags=False))
    names = DATA.names[1:2] if form == "one column" else DATA.names
    if form == "long":
        frame = frame.melt("Time", var_name="Test", value_name="Value").dropna().sort_values("Time")
    (frame if form == "long" else frame[["Time", *names]]).to_csv(path, index=False)
    found = read_results(path, ReadOptions(), DATA)
    assert tuple(found) == names
    for name in names:
        assert [lab.value for lab in found[name]] == DATA.labs[name].value.tolist()
        assert [lab.arrived for lab in found[name]] == DATA.labs[name].arrived.tolist()


@pytest.mark.parametrize("qualities", [DATA.qualities, DATA.qualities[:1]])
def test_a_quality_with_an_empty_column_has_no_results_and_takes_no_others(qualities, tmp_path):
    first, second, _ = DATA.names
    (path := tmp_path / "lab.csv").write_text(f"Time,{first},{second}\n2024-03-02 13:00,,1.5\n")
    found = read_results(path, ReadOptions(), replace(DATA, qualities=qualities))
    assert found[first] == []


def test_a_servers_grades_are_spelt_as_the_history_spelt_them():
    served = simulate_data("polymer", labs=200)
    later = next(grade for grade in served.grade if grade != served.grade[0])
    spelt = f"{later[0]} {later[1:].upper()}"
    tags = TagList(
        (Tag(f"Grade = {spelt}", kind="flag"),), conventions=FileConventions(grades=(spelt,))
    )
    known = replace(
        served, tags=tags, time=served.time[:2], values=np.zeros((2, 1)), grade=served.grade[:2]
    )
    with Simulator(served, -1) as server:
        described = server.described()
        source = structs.replace(
            described, nodes=(*described.nodes[:1], ("Grade", described.grade_node))
        )
        with Listener(open_source(Connection(source), known, ReadOptions())) as listener:
            listener.reach(served.time[-1])
    assert_array_equal(listener.gathered("grade") == spelt, served.grade[2:] == later)
    assert_array_equal(listener.gathered("values")[:, 0], served.grade[2:] == later)
