"""Whatever stands above the data, the columns get their names and no row is lost or added."""

import numpy as np
import pytest

from support.plant_files import as_text, assert_is, cells, opened, plant, save, skipped
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.progress import silent
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.data.tables.files import read_table
from tuyere.engine.data.tables.text import TextFile

FRAME = plant()
ROWS = cells(FRAME)
CLOCKLESS = [row[1:] for row in cells(plant(every=1))[1:]]


def table_of(folder, content, **options):
    return read_table(save(folder, content), None, ReadOptions(**options), silent)


LEVELS = {
    "Time,FIC,,TIC,,Si/,Value,Max,Value,Max,": "Time,FIC,FIC Max,TIC,TIC Max,Si",
    "Zeit,FIC,,TIC,,Si/,Ist,Soll,Ist,Soll,": "Zeit,FIC Ist,FIC Soll,TIC Ist,TIC Soll,Si",
    "Time,FIC,,TIC,,Si/,Min,Max,Min,Max,": "Time,FIC Min,FIC Max,TIC Min,TIC Max,Si",
    ",FIC,,TIC,,/Time,Min,Max,Min,Max,Si": "Time,FIC Min,FIC Max,TIC Min,TIC Max,Si",
    ",FIC,,TIC,,Si/Time,Avg,SD,Avg,SD,Result": "Time,FIC Avg,FIC SD,TIC Avg,TIC SD,Si Result",
    "时间,流量,,,,硅/,平均,最大,最小,设定,": "时间,流量 平均,流量 最大,流量 最小,流量 设定,硅",
    "Hora,FIC,,TIC,,/,PV,SP,PV,SP,OP": "Hora,FIC,FIC SP,TIC,TIC SP,TIC OP",
    ",FIC,FIC,TIC,TIC,Si/,lo,hi,lo,hi,/Time,,,,,": "Time,FIC lo,FIC hi,TIC lo,TIC hi,Si",
    "Time,FIC,FIC,TIC,TIC,Si/Time,lo,hi,lo,hi,Si": "Time,FIC lo,FIC hi,TIC lo,TIC hi,Si",
    "Time,101,,102,,901/,lo,hi,lo,hi,": "Time,101 lo,101 hi,102 lo,102 hi,901",
    "Time,Pump,,,Fan,/,A,B,C,A,B": "Time,Pump A,Pump B,Pump C,Fan A,Fan B",
    "Time,U1,,,U2,/,FIC,,TIC,FIC,/,lo,hi,lo,lo,hi": (
        "Time,U1 FIC lo,U1 FIC hi,U1 TIC lo,U2 FIC lo,U2 FIC hi"
    ),
    "Zeit,U1,,U2,,Si/,FIC,,FIC,,/,lo,hi,lo,hi,": "Zeit,U1 FIC lo,U1 FIC hi,U2 FIC lo,U2 FIC hi,Si",
    "Tag,FIC,TIC,PIC,LIC,Si/Time,Avg,Avg,Avg,Avg,Avg": (
        "Tag Time,FIC Avg,TIC Avg,PIC Avg,LIC Avg,Si Avg"
    ),
    ",FIC,TIC,PIC,LIC,Si/Time,Value,Value,Value,Value,Value": "Time,FIC,TIC,PIC,LIC,Si",
    ",Process,,,,Lab/Time,a1,a2,a3,a4,Si": "Time,a1,a2,a3,a4,Si",
    "Time,FIC,FIC,TIC,TIC,Si/,Min,Max,Min,Max,": "Time,FIC Min,FIC Max,TIC Min,TIC Max,Si",
    "Time,Si,FIC,,TIC/,,lo,hi,lo,hi": "Time,Si,FIC lo,FIC hi,TIC lo,TIC hi",
    "Site,North,Area,Dryer/Time,a1,a1,a3,a4,Si": "Time,a1,a1 (2),a3,a4,Si",
    "Time,a1,a1,a3,a4,Si": "Time,a1,a1 (2),a3,a4,Si",
}


@pytest.mark.parametrize("header", LEVELS)
@pytest.mark.parametrize("title", ["", "Dryer 2\nFrom,2024-03-10 00:00\n"])
@pytest.mark.parametrize("units", ["", ",t/h,t/h,°C,°C,%\n"])
def test_levels_of_a_header_are_joined(tmp_path, header, title, units):
    top = title + header.replace("/", "\n") + "\n" + units
    table = table_of(tmp_path, top + as_text([[*row[:4], *row[3:]] for row in ROWS[1:]]))
    assert ",".join(table.names) == LEVELS[header]
    assert table.units[1:] == (("t/h", "t/h", "°C", "°C", "%") if units else ("",) * 5)
    np.testing.assert_array_equal(table.columns[1].numbers, FRAME["Top temperature"])


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("FIC,,Si,", ("FIC time", "FIC", "Si time", "Si")),
        ("FIC,Value,Si,Value", ("FIC time", "FIC", "Si time", "Si")),
        ("FIC,,Si,\nTime,Value,Time,Value", ("FIC Time", "FIC", "Si Time", "Si")),
        (",FIC,,Si\nTime,Value,Time,Value", ("Time", "FIC", "Time (2)", "Si")),
    ],
)
def test_a_time_column_for_each_tag(tmp_path, header, names):
    rows = [[row[0], row[1], row[0], row[3]] for row in ROWS[1:]]
    assert table_of(tmp_path, f"{header}\n{as_text(rows)}").names == names


NOTES = [
    "Start,End,Exported,Method\n2024-03-10 00:00,2024-03-17 22:00,2024-03-30 08:12,Average\n",
    "Von,Bis,Zeilen,Tags,Benutzer,Server\n10.03.2024,17.03.2024,96,4,op,hist\n",
    "Server,Time,Until,Method,User,Area\nhist,2024-03-10 00:00,2024-03-17 22:00,Avg,op,Dryer\n",
    "Exported,Rows,Tags,Step\n2024-03-30 08:12,96,4,120\n",
    "Exported,Rows,Tags,Step,Version,Page\n2024-03-30 08:12,96,4,120,2,1\n",
    "Tag,Description,Unit,Low,High\n" + "FIC,Feed rate,t/h,0,100\n" * 4,
    "Start,2024-03-10 00:00\nEnd,2024-03-17 22:00\n" + "Area,Dryer\n" * 8,
    "2024-03-30 08:12,exported by the night shift\n" + "Note\n" * 8,
    "".join(f"2024-03-{day},probe cleaned\n" for day in range(10, 30)),
    "2024-03-30 08:12,96\n" + "Note\n" * 8,
]


@pytest.mark.parametrize("notes", NOTES, ids=range(len(NOTES)))
@pytest.mark.parametrize("gap", ["", "\n"])
@pytest.mark.parametrize("time", [["Zeit"], ["Date", "Time"]])
def test_dated_notes_above_the_header(tmp_path, notes, gap, time):
    rows = [[*row[0].split(" ", len(time) - 1), *row[1:]] for row in ROWS[1:]]
    content = notes + gap + as_text([[*time, *ROWS[0][1:]], *rows])
    reading = opened(tmp_path, content.replace(",", ";" if gap else ","))
    assert_is(reading.record, FRAME)
    assert [column.name for column in reading.columns][-4:] == ROWS[0][1:]
    assert skipped(reading) == {("", "above the table"): list(range(1, notes.count("\n") + 1))}


@pytest.mark.parametrize("remark", [ROWS[0], ["probe", "was", "cleaned", "by", "hand"]])
@pytest.mark.parametrize("after", [1, 3, 8])
def test_rows_above_an_early_remark_or_repeated_header_are_no_notes(tmp_path, remark, after):
    table = table_of(tmp_path, [*ROWS[: after + 1], remark, *ROWS[after + 1 :]])
    assert (list(table.names), table.lines[0]) == (ROWS[0], 2)


@pytest.mark.parametrize(
    "header",
    [
        "101,102,205,901",
        "901,150,7,33",
        "0,1,2,3",
        "1100.5,1102.5,1104.5,1106.5",
        "4000.2,3998.3,3996.4,Octane",
    ],
)
@pytest.mark.parametrize("title", ["", "Spectra\n\n", "Start,2024-03-10 00:00\nScans,many\n"])
def test_a_header_of_numbers_is_taken_and_asked_about(tmp_path, header, title):
    content = f"{title}{header}\n{as_text(CLOCKLESS)}"
    table = table_of(tmp_path, content)
    assert (",".join(table.names), len(table)) == (header, 96)
    (question,) = table.questions
    assert question.choices[question.chosen].label == "The names of the columns"
    other = table_of(tmp_path, content, header_line=question.choices[1].options.header_line)
    assert (other.names[0], len(other), other.questions[0].chosen) == ("c1", 97, 1)


def test_a_frame_with_numbered_rows_and_columns(tmp_path):
    table = table_of(tmp_path, [["", 0, 1, 2, 3], *([n, *row] for n, row in enumerate(CLOCKLESS))])
    assert (table.names, len(table)) == (("c1", "0", "1", "2", "3"), 96)


def test_dates_and_descriptions_below_the_header_are_not_the_names(tmp_path):
    about = [["First value", *["2024-03-10"] * 4], ["About", *(f"{n} probe" for n in "wxyz")]]
    assert list(table_of(tmp_path, [ROWS[0], *about, *ROWS[1:]]).names) == ROWS[0]


@pytest.mark.parametrize(
    ("first", "asked"),
    [
        ("151.2,16011.5,1.41,0.44", False),
        ("0,0,0,0", False),
        ("-9999,-9999,-9999,0.44", False),
        ("Bad,16011.5,1.41,0.44", False),
        ("20.5,16011.5,1.41,0.44", False),
        ("20.5,3.2,9.41,7.44", True),
        ("150,16000,2,0.5", False),
    ],
)
def test_numbers_without_a_header_stay_data(tmp_path, first, asked):
    table = table_of(tmp_path, f"{first}\n{as_text(CLOCKLESS)}")
    assert (table.names[0], len(table), bool(table.questions)) == ("c1", 97, asked)


def test_an_odd_first_row_below_names_stays_data(tmp_path):
    table = table_of(tmp_path, f"a,b,x,y\n1,2,30,40\n{as_text(CLOCKLESS)}")
    assert (table.names, len(table)) == (("a", "b", "x", "y"), 97)


def test_a_header_of_numbers_is_known_again_in_a_short_new_file(tmp_path):
    file = TextFile(save(tmp_path, [["101", "102", "205", "901"], *CLOCKLESS]), ReadOptions())
    new = b"101,102,205,901\n150.5,16000.5,1.5,0.5\n"
    assert file.adopt(new) and file.feed(new)["101"].numbers.tolist() == [150.5]


def test_the_headers_line_can_be_given(tmp_path):
    rows = [*[["Note"]] * 400, ["When", "T1", "F1", "R1", "Q1"], *ROWS]
    assert table_of(tmp_path, rows, header_line=401).names == ("When", "T1", "F1", "R1", "Q1")
    for line in (-1, 1):
        with pytest.raises(InputError, match=f"Line {line} .* not a header"):
            table_of(tmp_path, [[], *ROWS], header_line=line)
