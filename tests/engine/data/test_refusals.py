"""Each refusal names its cause and its remedy."""

import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from support.paths import ROOT
from support.plant_files import as_text, cells, opened, plant, save
from tuyere.engine.core.errors import InputError
from tuyere.engine.data.tables import size_limits as limits
from tuyere.engine.data.tables import text
from tuyere.engine.records import read

FRAME = plant()
BINARY = np.random.default_rng(0).bytes(5000)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ("\ufeff \r\n\n", {}, "is empty"),
        (BINARY, {}, "binary.*Save it as CSV"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + BINARY, {}, "binary"),
        (b"PK\x03\x04" + BINARY, {}, "workbook"),
        (b"PAR1" + BINARY, {}, "damaged Parquet"),
        ("Time,a,b\n", {}, "no rows of numbers"),
        ("name,colour\nsky,blue\ngrass,green\n", {}, "no rows of numbers"),
        (FRAME[["Time"]].assign(a="Bad"), {}, "no rows of numbers"),
        (FRAME, {"target": "Silcon"}, "Did you mean 'Silicon'"),
        (FRAME, {"ignore": ("xyz",)}, "no column named 'xyz'. Choose from"),
        (FRAME, {"time": "Tme"}, "Did you mean 'Time'"),
        (FRAME.assign(Grade="A"), {"target": "Grade"}, "holds text"),
        (FRAME.assign(Grade="A"), {"time": "Grade"}, "holds no dates"),
        (FRAME.assign(Silicon=0.4), {}, "constant at 0.4"),
        (FRAME[:8], {}, "too few lab results: 2"),
        (FRAME.assign(lab=np.nan), {}, "'lab' has too few lab results: 0"),
        (FRAME[["Time", "Silicon"]], {}, "No column is left"),
        (FRAME.assign(Time="week 3, shift B"), {}, "not understood.*--time none"),
        ([cells(FRAME)[0][:-1], *cells(FRAME)[1:]], {}, "line 2 have 5 cells.*4 names"),
        (FRAME, {"lab_delay": "soon"}, "48min"),
        (FRAME, {"zone": "Europe/Berlim"}, "Did you mean 'Europe/Berlin'"),
        (FRAME, {"encoding": "klingon"}, "no text encoding"),
        (FRAME, {"missing": ("x",)}, "not all numbers"),
        (FRAME, {"lab_file": "absent.csv"}, "absent.csv does not exist"),
        (FRAME, {"lab_sheet": "Lab"}, "no sheets"),
        (as_text(cells(FRAME)).replace(".", ","), {}, "header on line 1 has 5 names"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_refusals(tmp_path, content, options, message):
    with pytest.raises(InputError, match=message):
        opened(tmp_path, content, **options)


def test_a_refusal_offers_the_columns(tmp_path):
    with pytest.raises(InputError) as refused:
        opened(tmp_path, FRAME.assign(Silicon=0.4))
    assert refused.value.option == "target" and set(refused.value.columns) == set(FRAME)


def test_labs_from_another_year(tmp_path):
    labs = FRAME[["Time", "Silicon"]].dropna()
    path = save(tmp_path, labs.assign(Time=labs.Time - pd.DateOffset(years=1)), "lab.csv")
    with pytest.raises(InputError, match=r"never overlap.*2023-03-10.*2024-03-10"):
        opened(tmp_path, FRAME.drop(columns="Silicon"), lab_file=str(path))


def test_a_folder(tmp_path):
    with pytest.raises(InputError, match="is a folder"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("limit", "most", "what"),
    [
        ("MAX_BYTES", 999, "bytes"),
        ("MAX_ROWS", 200, "rows"),
        ("MAX_COLUMNS", 4, "columns"),
        ("MAX_CELLS", 999, "cells"),
        ("MAX_LINE", 20, "characters in a line"),
    ],
)
def test_limits_refuse_before_any_block_is_read(tmp_path, monkeypatch, limit, most, what):
    monkeypatch.setattr(limits, limit, most)
    monkeypatch.setattr(text, "BLOCK_BYTES", 1000)
    with pytest.raises(InputError, match=f"{what}, and the limit is {most}"):
        read(save(tmp_path, plant(1000)), progress=lambda done, _: done and pytest.fail("it read"))


def test_a_decade_of_minute_data_is_within_the_limits():
    limits.check_shape("decade.csv", 3653 * 1440, 100)


def test_a_workbook_that_unpacks_beyond_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 10**6)
    with zipfile.ZipFile(tmp_path / "p.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", b" " * 10**7)
    with pytest.raises(InputError, match="10,000,000 bytes when unpacked"):
        read(tmp_path / "p.xlsx")


def test_a_stray_cell_in_the_far_corner_of_a_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "p.xlsx")
    with pytest.raises(InputError, match="cells in a sheet"):
        read(tmp_path / "p.xlsx")


def test_a_project_is_named_as_such():
    with pytest.raises(InputError, match=r"format1.tuyere is a project.*tuyere watch"):
        read(ROOT / "tests" / "fixtures" / "format1.tuyere")
