"""A followed lab file is read by its own layout, whatever the history's was."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from support.plant_files import plant, save
from support.sources import without_rows
from tuyere.engine.core.clock import Clock
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import Plant, PlantData, Tag
from tuyere.engine.plant.sources.lab_file import read_results
from tuyere.engine.records import read_record

PLANT = Plant((Tag("Flow"),), "Silicon")
NOON = pd.Timestamp("2024-07-01 12:00").timestamp()


def results(tmp_path, stamp, options=ReadOptions(), known=PLANT, zone="Europe/Berlin"):  # noqa: B008
    (path := tmp_path / "lab.csv").write_text(
        f"Time,Silicon\n2024-07-01 {stamp},0.5\n2024-07-02 {stamp},0.5\n"
    )
    return read_results(path, options, without_rows(known), zone)["Silicon"]


def test_the_data_files_header_line_and_held_column_do_not_apply(tmp_path):
    held = replace(PLANT, habits=replace(PLANT.habits, lab_held=True))
    found = results(tmp_path, "12:00", ReadOptions(header_line=3, lab_held=True), held)
    assert [(lab.drawn, lab.value) for lab in found] == [(NOON, 0.5), (NOON + 86400, 0.5)]


@pytest.mark.parametrize("stamp", ["12:00", "10:00Z", "11:00+01:00"])
@pytest.mark.parametrize(("clock", "ahead"), [(None, 0), ("+01:00", 7200), ("UTC", 7200)])
def test_stamps_are_in_the_plants_zone_unless_they_carry_an_offset(tmp_path, stamp, clock, ahead):
    found = results(tmp_path, stamp, known=replace(PLANT, clock=Clock(zone=clock)))
    assert found[0].drawn == NOON - ahead


@pytest.mark.parametrize("in_history", [True, False])
def test_an_interpolated_column_gives_only_its_corners(tmp_path, in_history):
    frame = plant(600, 6)
    lines = frame.assign(Silicon=frame.Silicon.interpolate())[["Time", "Silicon"]].dropna()
    path = save(tmp_path, lines, "lab.csv")
    options = ReadOptions(target="Silicon", lab_file=str(path) if in_history else None)
    record = read_record(save(tmp_path, frame), options)
    found = read_results(path, options, PlantData.of(record))["Silicon"]
    assert len(record.labs) - 3 <= len(found) <= len(record.labs)
    assert np.allclose([lab.value for lab in found], record.labs.value[: len(found)])
