"""A known table, written in a random mixture of the forms that plants use, is read back exactly."""

import csv
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, given, note, settings
from hypothesis import strategies as st

from support.plant_files import TAGS, as_text, assert_is, plant, save, seconds
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.records import read_record

SEEDED = settings(
    max_examples=60,
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate],  # shrinking a whole file takes minutes
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
CLOCKS = [
    {"Time": "%Y-%m-%d %H:%M:%S"},
    {"Zeit": "%d.%m.%Y %H:%M"},
    {"Timestamp": "%m/%d/%Y %I:%M %p"},
    {"Date": "%d-%b-%y", "Time": "%H:%M"},
    {"Datum": "%d.%m.%Y", "Uhrzeit": "%H:%M Uhr"},
    {"Ano": "%Y", "Mês": "%m", "Dia": "%d", "Hora": "%H", "Minuto": "%M"},
    {"年": "%Y", "月": "%m", "日": "%d", "時": "%H", "分": "%M"},
    {"Дата": "%d.%m.%Y", "Час": "%H", "Минута": "%M"},
]
STATUSES = [
    ("Status", "Good", "Bad"),
    ("Status", "OK", "Comm Fail"),
    ("Quality", "192", "24"),
    ("Quality", "0xC0", "0x18"),
    ("Quality", "100", "0"),
    ("StatusCode", "0x00000000", "0x80310000"),
    ("StatusCode", "0", "2150694912"),
    ("Questionable", "False", "True"),
]
NO_VALUES = ["", "Bad", "I/O Timeout", "#N/A", "-9999", "-32768", "3.4028235E+38"]
NOTES = [
    [],
    [["Furnace 2"], []],
    [["Start", "2024-03-13 00:00"], ["End", "2024-03-20 00:00"], ["Method", "Average"]],
    [["From", "To", "Exported", "By"], ["2024-03-13", "2024-03-20", "2024-04-01 08:12", "op"], []],
]


@dataclass
class Column:
    name: str
    cells: list
    unit: str = ""
    group: str = ""


@dataclass
class Export:
    """The columns as written, and what they must be read as."""

    frame: pd.DataFrame
    columns: list = field(default_factory=list)
    grades: list | None = None


def one_of(draw, *choices):
    return draw(st.sampled_from(choices))


def add_clock(draw, export):
    time, clock = export.frame.Time, one_of(draw, *CLOCKS)
    columns = [Column(name, list(time.dt.strftime(form))) for name, form in clock.items()]
    midnight = one_of(draw, "00:00", "24:00", "") if "Date" in clock else "00:00"
    for row in np.flatnonzero(time == time.dt.normalize()) if midnight != "00:00" else ():
        columns[1].cells[row] = midnight
        if midnight:
            columns[0].cells[row] = (time[row] - pd.Timedelta(days=1)).strftime(clock["Date"])
    export.columns += columns


def add_tags(draw, export, spell):
    """Each tag has a run of gaps, marked either in its own cells or by a status beside it."""
    status, frame = one_of(draw, None, None, None, *STATUSES), export.frame
    for tag, unit in zip(TAGS, ("°C", "m³/h", "-"), strict=True):
        first = draw(st.integers(5, len(frame) - 10))
        bad = (frame.index >= first) & (frame.index < first + 4)
        cells = np.array([spell(value) for value in frame[tag]], object)
        if status is None:
            cells[bad] = spell(one_of(draw, *NO_VALUES))
        export.columns.append(Column(tag, list(cells), unit, "Process"))
        if status:
            marks = list(np.where(bad, status[2], status[1]))
            export.columns.append(Column(f"{tag}.{status[0]}", marks, "", "Process"))
        frame.loc[bad, tag] = np.nan


def add_grades(draw, export):
    if count := one_of(draw, 0, 0, 2, 24):
        rows = range(len(export.frame))
        grades = [f"PX{row * count // len(rows)}" for row in rows]
        spellings = one_of(draw, [str], [str, str.lower, "{} ".format])
        cells = [spellings[row % len(spellings)](grades[row]) for row in rows]
        export.grades = [cells[grades.index(grade)].strip() for grade in grades]  # as first spelled
        export.columns.append(Column("Grade", cells, "", "Process"))


def add_lab(draw, export, spell):
    """The target, and perhaps a column after it that is not one."""
    results = export.frame.Silicon
    cells = ["" if np.isnan(value) else spell(value) for value in results]
    export.columns.append(Column("Silicon", cells, "%", "Lab"))
    last = {
        "Scan": [str(18250 + row) for row in results.index],
        "Probe": [
            str(n) if cell else "" for n, cell in zip(results.notna().cumsum(), cells, strict=True)
        ],
        "Line": ["2"] * len(results),
    }
    if name := one_of(draw, None, None, *last):
        export.columns.append(Column(name, last[name], "", "Lab"))


def as_content(draw, columns):
    header = [[column.name for column in columns]]
    if draw(st.booleans()):
        header.insert(0, [column.group for column in columns])
    if draw(st.booleans()):
        header.append([column.unit for column in columns])
    rows = [list(row) for row in zip(*(column.cells for column in columns), strict=True)]
    separator, end = one_of(draw, *",;\t|"), one_of(draw, "\n", "\r\n", "\r")
    quoting = one_of(draw, csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
    text = as_text([*one_of(draw, *NOTES), *header, *rows], separator, end, quoting)
    note(text[:900])
    return text.encode(one_of(draw, "utf-8", "utf-8-sig", "utf-16"))


def speller(draw):
    mark = one_of(draw, ".", ",")
    return lambda value: str(value).replace(".", mark)


@SEEDED
@given(st.data())
def test_a_stamped_export_in_any_mixture_of_forms(tmp_path, data):
    draw = data.draw
    frame = plant(120, 4, draw(st.integers(0, 99)), "2024-03-13 06:00", one_of(draw, "30min", "1h"))
    export, spell = Export(frame), speller(draw)
    add_clock(draw, export)
    add_tags(draw, export, spell)
    add_grades(draw, export)
    add_lab(draw, export, spell)
    record = read_record(save(tmp_path, as_content(draw, export.columns)))

    names = [tag.name for tag in record.plant.tags]
    assert names[:3] == TAGS and record.plant.target == "Silicon"
    assert all(name.startswith("Grade = ") or name == "Line" for name in names[3:])
    np.testing.assert_array_equal(record.time, seconds(frame.Time))
    np.testing.assert_array_equal(record.values[:, :3], frame[TAGS])
    np.testing.assert_array_equal(record.labs.drawn, seconds(frame.Time)[::4])
    np.testing.assert_array_equal(record.labs.value, frame.Silicon.dropna())
    assert (None if record.grade is None else list(record.grade)) == export.grades


@SEEDED
@given(st.data())
def test_a_table_without_a_clock_under_any_header(tmp_path, data):
    draw = data.draw
    frame = plant(draw(st.integers(20, 60)), 1, draw(st.integers(0, 999))).drop(columns="Time")
    header, names = one_of(
        draw,
        ([], ["c1", "c2", "c3", "c4"]),
        ([["101", "102", "205", "901"]], ["101", "102", "205", "901"]),
        ([["1100", "1150", "1200", "Si"]], ["1100", "1150", "1200", "Si"]),
        ([["In", "", "Out", ""], ["T1", "F1", "T1", "Si"]], ["In T1", "In F1", "Out T1", "Out Si"]),
    )
    spell = speller(draw)
    rows = [list(map(spell, row)) for row in frame.to_numpy().tolist()]
    text = as_text(
        [*(one_of(draw, *NOTES) if header else []), *header, *rows], one_of(draw, *";\t,")
    )
    note(text[:400])
    record = read_record(save(tmp_path, text))
    assert [*(tag.name for tag in record.plant.tags), record.plant.target] == names
    np.testing.assert_array_equal(record.values, frame[TAGS])
    np.testing.assert_array_equal(record.labs.value, frame.Silicon)


@settings(SEEDED, max_examples=20)
@given(st.data())
def test_tags_in_utc_join_a_local_lab_file_only_with_its_zone(tmp_path, data):
    draw = data.draw
    frame = plant(120, 4, draw(st.integers(0, 99)), "2024-06-13", "1h")
    zone = one_of(draw, "Europe/Berlin", "America/Chicago", "Asia/Kolkata")
    clock = one_of(
        draw,
        Column("Time", list(frame.Time.dt.strftime("%Y-%m-%dT%H:%M:%SZ"))),
        Column("Time (UTC)", list(frame.Time.dt.strftime("%d.%m.%Y %H:%M"))),
        Column("Time", [f"{second:.0f}" for second in seconds(frame.Time)]),
    )
    export = Export(frame, [clock])
    add_tags(draw, export, speller(draw))
    path = save(tmp_path, as_content(draw, export.columns))
    labs = frame[["Time", "Silicon"]].dropna()
    local = labs.Time.dt.tz_localize("UTC").dt.tz_convert(zone).dt.tz_localize(None)
    lab_file = str(save(tmp_path, labs.assign(Time=local), "lab.csv"))
    with pytest.raises(InputError, match="--zone"):
        read_record(path, ReadOptions(lab_file=lab_file))
    assert_is(read_record(path, ReadOptions(lab_file=lab_file, zone=zone)), frame)
