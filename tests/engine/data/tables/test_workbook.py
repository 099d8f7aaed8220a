"""Workbooks of each format, and files that only have a workbook's name."""

import pandas as pd
import pytest
import xlwt

from support.plant_files import TAGS, as_text, assert_is, cells, plant, save, skipped
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.records import read

FRAME = plant()


def write_xls(path, sheets):
    book, dated = xlwt.Workbook(), xlwt.easyxf(num_format_str="yyyy-mm-dd hh:mm")
    for name, frame in sheets.items():
        sheet = book.add_sheet(name)
        for column, title in enumerate(frame, 1):
            sheet.write(2, column, title)
            for row, cell in frame[title].reset_index(drop=True).dropna().items():
                sheet.write(row + 3, column, cell, *[dated] * (title == "Time"))
    book.save(path)


def write(path, **sheets):
    """Each frame on a sheet of its own, with its header starting in B3."""
    if path.suffix == ".xls":
        return write_xls(path, sheets)
    with pd.ExcelWriter(path) as book:
        for name, frame in sheets.items():
            frame.to_excel(book, sheet_name=name, index=False, startrow=2, startcol=1)


@pytest.mark.parametrize("form", ["xlsx", "xls", "ods"])
def test_values_names_sheets_and_line_numbers(tmp_path, form):
    tags = FRAME[["Time", *TAGS]].astype({"Ratio": object})
    tags.loc[2, "Ratio"] = "Bad"
    path = tmp_path / f"plant.{form}"
    write(path, Tags=tags, Lab=FRAME[["Time", "Silicon"]].dropna())
    reading = read(path, ReadOptions(lab_sheet="Lab"))
    assert_is(reading.record, FRAME.assign(Ratio=FRAME.Ratio.mask(FRAME.index == 2)))
    assert [tag.name for tag in reading.record.plant.tags] == TAGS
    assert skipped(reading) == {("Ratio", "'Bad', read as a gap"): [6]}


@pytest.mark.parametrize("form", ["xlsx", "ods"])
def test_merged_cells_name_all_their_columns(tmp_path, form):
    frame = FRAME.set_index("Time")
    levels = [("Top", "East"), ("Top", "West"), ("Hearth", "East"), ("Hearth", "Si")]
    frame.set_axis(pd.MultiIndex.from_tuples(levels), axis=1).to_excel(tmp_path / f"p.{form}")
    reading = read(tmp_path / f"p.{form}")
    assert_is(reading.record, FRAME)
    assert [column.name for column in reading.columns] == ["Time", *map(" ".join, levels)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_tab_separated_text_named_xls_is_read(tmp_path, encoding):
    content = as_text(cells(FRAME), "\t").replace("Time", "<TIME>").replace("Ratio", "<TR>")
    assert_is(read(save(tmp_path, content, "plant.xls", encoding)).record, FRAME)


@pytest.mark.parametrize(
    "content",
    [
        FRAME.to_html(),
        "<HTML><BODY>" + FRAME.to_html().replace("\n", "").upper(),
        "MIME-Version: 1.0\nContent-Type: multipart/related\n\n<html>\n" + FRAME.to_html(),
        '<?xml version="1.0"?>\n<Workbook><Row><Cell><Data>1.5</Data></Cell></Row></Workbook>',
    ],
    ids=["table", "one line", "web archive", "Excel 2003 XML"],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_html_or_xml_named_xls_is_refused_with_its_cause(tmp_path, content, encoding):
    with pytest.raises(InputError, match=r"HTML.*XML.*save it as xlsx or CSV"):
        read(save(tmp_path, content, "plant.xls", encoding))
