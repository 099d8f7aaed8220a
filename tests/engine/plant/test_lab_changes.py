"""Lab results that change under a running sensor, and across its restarts."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from support.live import (
    READING,
    STEP,
    GrowingFile,
    assert_predictable,
    go_live,
    small_record,
    step_until,
)
from tuyere.engine.core.clock import Clock
from tuyere.engine.core.record import PlantData
from tuyere.engine.plant.sources.lab_file import LabFile, read_results
from tuyere.engine.project.config.connection import Connection, FollowFile
from tuyere.engine.records import read_record
from tuyere.engine.settings import Settings


@pytest.fixture
def plant(tmp_path):
    plant = GrowingFile(tmp_path, small_record(), rows=160)
    plant.sheet = tmp_path / "lab.csv"
    plant.sheet.write_text("time,lab\n")
    return plant


def stamp(time):
    return Clock().iso(np.array([time]))[0]


def save(plant, lines, header="time,lab"):
    rows = [",".join([stamp(drawn), *map(str, rest)]) for drawn, *rest in lines]
    plant.sheet.write_text("\n".join([header, *rows, ""]))


def with_lab_file(plant):
    return plant.go_live(connection=Connection(None, lab_file=str(plant.sheet)))


def wait_for(session, lines):
    """Until exactly these results from the lab file stand."""

    def standing(snapshot):
        own = [lab for lab in snapshot.labs if lab.origin == "lab file" and not lab.withdrawn]
        return sorted((lab.drawn, lab.value) for lab in own)

    return step_until(session, lambda s: standing(s) == sorted(line[:2] for line in lines))


@pytest.mark.parametrize("restart", [False, True])
def test_a_lab_file_is_corrected_back_mended_and_given_a_repeat(plant, restart):
    session = with_lab_file(plant)
    plant.feed(session, 20)
    a, b, c = (plant.now - rows * STEP for rows in (14.5, 9.5, 4.5))
    for lines in [
        [(a, 0.51, 7), (b, 0.52, 8), (c, 0.53, 9)],
        [(a, 0.41, 7), (b, 0.52, 8), (c, 0.53, 9)],
        [(a, 0.51, 7), (b, 0.52, 8), (c, 0.53, 9)],
        [(a, 0.51, 7), (b, 0.52, 8), (b - STEP, 0.54, 9)],
        [(a, 0.51, 7), (b, 0.52, 8), (b, 0.49, 8), (b - STEP, 0.54, 9)],
    ]:
        if restart:
            session.close()
        save(plant, lines, "time,lab,Sample no.")
        session = plant.resume() if restart else session
        wait_for(session, lines)
        labs = plant.feed(session, 2).labs
    with closing(session):
        own = [(lab.sample, lab.accepted) for lab in labs if lab.origin == "lab file"]
        assert own == [("7", True), ("9", True), ("8", True), ("8", True)]
        assert_predictable(session)


def test_a_result_on_a_row_is_corrected_and_corrected_back(plant):
    def rewrite(session, value):
        lines = list(plant.lines[: 1 + plant.rows])
        lines[row] = f"{lines[row].rsplit(',', 1)[0]},{value}\n"
        plant.path.with_suffix(".new").write_text("".join(lines), encoding="utf-8")
        plant.path.with_suffix(".new").replace(plant.path)
        found = step_until(session, lambda s: s.last_lab.value == value).labs
        assert [other.id for other in found if other.drawn == lab.drawn] == [lab.id]

    with closing(plant.go_live()) as session:
        lab = plant.feed(session, 12).last_lab
        row = 1 + int(np.searchsorted(plant.time, lab.drawn))
        for value in (0.5, lab.value, 0.5):
            rewrite(session, value)
    with closing(plant.resume()) as session:
        rewrite(session, lab.value)
        plant.feed(session, 8)
        assert_predictable(session)


def test_a_correction_on_a_full_disk_leaves_one_result(plant):
    with closing(with_lab_file(plant)) as session:
        plant.feed(session, 12)
        session.file.database.read("PRAGMA max_page_count = 1")
        plant.feed(session, 60)
        drawn = plant.now - 4.5 * STEP
        for value in (0.51, 0.415):
            save(plant, [(drawn, value)])
            assert wait_for(session, [(drawn, value)]).unsaved
        session.file.database.read("PRAGMA max_page_count = 100000")
        assert not plant.feed(session).unsaved
    with closing(plant.resume()) as session:
        assert [lab.value for lab in plant.feed(session, 4).labs if lab.drawn == drawn] == [0.415]
        assert_predictable(session)


def test_a_future_date_in_a_lab_file_is_named_and_not_stored(plant):
    with closing(with_lab_file(plant)) as session:
        plant.feed(session, 12)
        good, soon = plant.now - 4.5 * STEP, plant.now + 6.5 * STEP
        save(plant, [(0.0, 0.5), (good, 0.51), (soon, 0.52), (good + 365 * 86400, 0.53)])
        [notice] = wait_for(session, [(good, 0.51)]).notices
        assert "in the future" in notice and session.sensor().plant.clock.label(soon) in notice
        drawn = session.sensor().record().labs.drawn
        assert plant.time[0] <= drawn.min() and drawn.max() <= plant.now
        plant.feed(session, 12)
        mended = [(good, 0.51), (soon, 0.52), (good + 60, 0.53)]
        wait_for(session, mended[:2])
        save(plant, mended)
        assert not wait_for(session, mended).notices


def test_the_historys_lab_file_is_followed_and_its_future_dates_wait(plant):
    lines = [(drawn, 0.4 + row / 1000) for row, drawn in enumerate(plant.time[:160:4])]
    save(plant, [*lines, (plant.now + 86400, 0.5)])
    reading = replace(READING, lab_file=str(plant.sheet), target="lab")
    record = read_record(plant.path, reading)
    settings = Settings(model="pls", train=len(record.labs), reading=reading)
    source = Connection(FollowFile(str(plant.path)))
    with closing(go_live(None, record, settings, source, real_time=plant.clock)) as session:
        step_until(session, lambda s: s.labs[0].in_lab_file)
        lines[20] = (lines[20][0] + 600, lines[20][1])
        save(plant, [*lines, (plant.now - 2.5 * STEP, 0.5)])
        wait_for(session, [lines[20], (plant.now - 2.5 * STEP, 0.5)])
        assert len(plant.feed(session, 8).labs) == len(lines) + 1
        assert session.sensor().record().labs.drawn.max() < plant.now
        assert_predictable(session)


def test_a_value_typed_back_gives_the_same_numbers_after_a_restart(plant):
    with closing(plant.go_live()) as session:
        drawn = plant.feed(session, 12).now - 100
        for value in (0.51, 0.41, 0.51):
            session.sensor().enter_lab(value, drawn)
            plant.feed(session, 2)
        for value in (0.41, 0.51):  # between two rows
            plant.now += 60
            session.step()
            session.sensor().enter_lab(value, drawn)
    with closing(plant.resume()) as session:
        [lab] = [lab for lab in plant.feed(session, 8).labs if lab.drawn == drawn]
        assert (lab.value, lab.accepted) == (0.51, True)
        assert_predictable(session)


@pytest.mark.parametrize(
    ("header", "cells", "samples"),
    [
        ("time,SampleID,lab", ["A-1,{}", "A-2,{}"] * 2, ["A-1", "A-2"] * 2),
        ("time,LIMS no,Si", ["240301001,{}", "240301002,{}"] * 2, ["240301001", "240301002"] * 2),
        ("time,Sample,lab", ["Hot metal,{}"] * 4, [""] * 4),
        ("Sample time,lab", ["{}"] * 4, [""] * 4),
        (
            "time,Sample ID,Test,Value",
            [f"S{n},lab,{{}}" for n in range(4)],
            ["S0", "S1", "S2", "S3"],
        ),
    ],
)
def test_sample_numbers_and_limits_are_read(plant, header, cells, samples):
    values = ["0.5", "<0.05", "0.6", "> 2"]
    lines = [(plant.time[n], cells[n].format(value)) for n, value in enumerate(values)]
    save(plant, lines[::-1], header)
    results = read_results(plant.sheet, READING, PlantData.of(read_record(plant.path, READING)))[
        "lab"
    ]
    assert [(r.qualifier, r.value) for r in results] == [
        ("", 0.5),
        ("<", 0.05),
        ("", 0.6),
        (">", 2),
    ]
    assert [result.sample for result in results] == samples


def test_a_missing_file_and_an_unfinished_line_are_notices(plant, monkeypatch):
    def read(wanted):
        return next(found for _ in range(1000) if wanted(found := lab_file.poll()))

    plant.sheet.unlink()
    of_plant = PlantData.of(read_record(plant.path, READING))
    with closing(LabFile(str(plant.sheet), of_plant, READING)) as lab_file:
        assert read(lambda _: "lab.csv" in lab_file.notice) is None
        plant.sheet.write_text(f"time,lab\n{stamp(plant.time[1])},0.45\n{stamp(plant.now)},0.6")
        assert [result.value for result in read(bool)["lab"]] == [0.45] and not lab_file.notice
        monkeypatch.setattr("tuyere.engine.plant.sources.lab_file._WRITING", -1.0)
        assert "ended with Enter" in lab_file.notice
        plant.sheet.write_text(plant.sheet.read_text() + "1\n")
        assert [result.value for result in read(bool)["lab"]] == [
            0.45,
            0.61,
        ] and not lab_file.notice
