"""Text as people save it gives the clean file's record."""

import csv

import numpy as np
import pytest

from support.plant_files import TAGS, as_text, assert_is, cells, opened, plant, save, skipped
from tuyere.engine.core.progress import Cancelled
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.data.tables import text
from tuyere.engine.records import read, read_record

FRAME = plant()
ROWS = cells(FRAME)
CLEAN = as_text(ROWS)


def spelled(group, mark):
    return lambda number: f"{number:,}".translate({ord(","): group, ord("."): mark})


FORMS = {
    "clean": CLEAN,
    "semicolons": as_text(ROWS, ";"),
    "tabs": as_text(ROWS, "\t"),
    "bars": as_text(ROWS, "|"),
    "windows line ends": as_text(ROWS, end="\r\n"),
    "mac line ends": as_text(ROWS, end="\r"),
    "doubled line ends": as_text(ROWS, end="\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "byte-order mark": "\ufeff" + CLEAN,
    "all quoted": as_text(ROWS, quoting=csv.QUOTE_ALL),
    "padded": CLEAN.replace(",", " ,  "),
    "padded and quoted": as_text(ROWS, quoting=csv.QUOTE_ALL).replace(",", ", "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "empty last cells left off": CLEAN.replace(",\n", "\n"),
    "decimal commas": as_text(cells(FRAME, number=spelled("", ",")), ";"),
    "decimal commas in quotes": as_text(cells(FRAME, number=spelled("", ","))),
    "thousands points": as_text(cells(FRAME, number=spelled(".", ",")), ";"),
    "thousands commas": as_text(cells(FRAME, number=spelled(",", "."))),
    "thousands spaces": as_text(cells(FRAME, number=spelled("\u202f", ",")), "\t"),
    "thousands apostrophes": as_text(cells(FRAME, number=spelled("'", ".")), ";"),
    "exponents": as_text(cells(FRAME, number="{:.8E}".format)),
    "titles": "Furnace 2, weekly export\n2024-04-01\nFrom,2024-03-10,to,2024-03-17\n\n" + CLEAN,
    "printer codes": "\x1bE\x0fReport\x0c\n" + CLEAN + "\x1a",
    "zeros after a power cut": CLEAN + "\0" * 999,
    "separator line": "sep=;\n" + as_text(ROWS, ";"),
    "group names": ",Process,Process,Process,Lab\n" + CLEAN,
    "empty rows": as_text([*ROWS[:5], [], [""] * 5, ["  "], *ROWS[5:], [], []]),
    "summary": CLEAN + "\nAverage,150.1,16000.2,1.5,0.45\n,1,2,3,4\nEnd of report\n",
    "header again": as_text([*ROWS[:50], ROWS[0], *ROWS[50:]]),
    "newest first": as_text([ROWS[0], *ROWS[:0:-1]]),
    "shuffled": as_text([ROWS[0], *ROWS[40:], *ROWS[1:40]]),
    "row counter": as_text([[n or "", *row] for n, row in enumerate(ROWS)]),
    "row counter last": as_text([[*row, n or "No."] for n, row in enumerate(ROWS)]),
    "line break in a name": CLEAN.replace("Top temperature", '"Top\ntemperature"'),
    "remarks": as_text(
        [[*row, {0: "Remark", 7: 'the 5" valve,\nstuck'}.get(n, "")] for n, row in enumerate(ROWS)]
    ),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("block", [2**22, 1500])
def test_each_form_gives_the_clean_record(tmp_path, monkeypatch, form, block):
    monkeypatch.setattr(text, "BLOCK_BYTES", block)
    record = opened(tmp_path, FORMS[form]).record
    assert_is(record, FRAME)
    assert [tag.name for tag in record.plant.tags] == TAGS
    assert record.plant.target == "Silicon"


@pytest.mark.parametrize("form", FORMS)
def test_the_slow_parser_agrees(tmp_path, monkeypatch, form):
    monkeypatch.setattr(text.TextFile, "_regular_columns", lambda *_: None)
    assert_is(opened(tmp_path, FORMS[form]).record, FRAME)


@pytest.mark.parametrize(
    "header",
    ["", "time a b c y\n", "Date Time a b c y\n", '"Time"  "Top T" b c y\n', "# t a b c y\n"],
)
def test_blank_separated_text(tmp_path, header):
    lines = "".join("  " + "   ".join(row) + "\n" for row in ROWS[1:])
    record = opened(tmp_path, f"Made by the old logger, version 2\n\n{header}{lines}").record
    assert_is(record, FRAME)
    assert record.plant.target == ("y" if header else "c5")


def test_columns_without_a_header_are_numbered(tmp_path):
    reading = opened(tmp_path, ROWS[1:])
    assert_is(reading.record, FRAME)
    assert [column.name for column in reading.columns] == ["c1", "c2", "c3", "c4", "c5"]


def test_without_a_clock_rows_are_numbered_and_the_summary_is_set_aside(tmp_path):
    rows = [row[1:] for row in ROWS] + [[], ["Total", "5", "6", "7"], ["Printed on Monday"]]
    reading = opened(tmp_path, rows, lab_delay="3")
    assert_is(reading.record, FRAME, time=np.arange(96.0))
    assert not reading.record.plant.clock.stamped
    assert np.array_equal(reading.record.labs.arrived, reading.record.labs.drawn + 3)
    assert skipped(reading) == {("", "a summary or a remark"): [99, 100]}


@pytest.mark.parametrize("units", [["", "°C", "m³/h", "", "%"], ["", "[°C]", "(m³/h)", "-", "[%]"]])
def test_a_units_row_reaches_the_plant(tmp_path, units):
    record = opened(tmp_path, [ROWS[0], units, *ROWS[1:]]).record
    assert_is(record, FRAME)
    assert [tag.unit for tag in record.plant.tags] == ["°C", "m³/h", ""]
    assert record.plant.unit == "%"


def test_names_match_whatever_their_case_padding_and_unit(tmp_path):
    rows = [["Time", " Flow ", "Flow", "温度 (°C)", "SILICON [%]"], *ROWS[1:]]
    record = opened(tmp_path, rows, target=" silicon", ignore=("flow (2)",), time="TIME").record
    assert_is(record, FRAME, [TAGS[0], TAGS[2]])
    assert [(t.name, t.unit) for t in record.plant.tags] == [("Flow", ""), ("温度 (°C)", "°C")]


def test_tags_named_by_numbers(tmp_path):
    record = opened(tmp_path, [["Time", "101", "102", "103", "900"], *ROWS[1:]]).record
    assert_is(record, FRAME)
    assert record.plant.target == "900"


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *(("Temp °C", encoding) for encoding in ("utf-8", "utf-8-sig", "cp1252", "utf-16")),
        *(
            ("炉顶温度", encoding)
            for encoding in ("utf-8", "utf-16", "utf-16-le", "utf-16-be", "gbk")
        ),
        ("T (°C)", "cp1252"),
        ("Température [°C]", "cp1252"),
        ("Durchfluß m³/h", "cp1252"),
        ("Температура °C", "cp1251"),
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_encodings(tmp_path, name, encoding, end):
    content = as_text(ROWS, end=end).replace("Top temperature", name).encode(encoding)
    record = opened(tmp_path, content).record
    assert_is(record, FRAME)
    assert record.plant.tags[0].name == name


def test_the_encoding_can_be_given(tmp_path):
    content = CLEAN.replace("Ratio", "Průtok").encode("cp1250")
    assert opened(tmp_path, content, encoding="cp1250").record.plant.tags[2].name == "Průtok"


def test_historian_words_are_gaps_and_are_listed_by_line(tmp_path):
    words = ["Bad", "I/O Timeout", "No Data", "Shutdown", "#N/A", "!", "inf", "Bad"]
    rows, frame = cells(FRAME), FRAME.copy()
    for row, word in enumerate(words):
        rows[row + 1][1], frame.loc[row, TAGS[0]] = word, np.nan
    reading = opened(tmp_path, rows)
    assert_is(reading.record, frame)
    assert (reading.columns[1].count, reading.columns[1].gaps) == (88, 8)
    assert skipped(reading)[TAGS[0], "'Bad', read as a gap"] == [2, 9]
    assert skipped(reading)[TAGS[0], "'I/O Timeout', read as a gap"] == [3]


def test_a_file_that_starts_in_a_long_shutdown(tmp_path):
    frame = plant(2000)
    rows = cells(frame)
    for row in rows[1:700]:
        row[1:] = [*["Shutdown"] * 3, ""]
    frame.iloc[:699, 1:] = np.nan
    assert_is(opened(tmp_path, rows).record, frame)


@pytest.mark.parametrize(("typed", "separator"), [("<0.05", ","), ("< 0,05", ";"), ("≤0.05", ",")])
def test_a_result_below_the_limit_is_kept_and_marked(tmp_path, typed, separator):
    rows, frame = cells(FRAME), FRAME.copy()
    rows[9][4], frame.loc[8, "Silicon"] = typed, 0.05
    record = opened(tmp_path, as_text(rows, separator)).record
    assert_is(record, frame)
    assert record.censored.tolist() == [record.time[8]]


def test_thousands_among_decimal_commas(tmp_path):
    values = ["1,20", "1.234,56", "1.234", "-0,5", "12", "−3,5"]
    rows = [["a", "y"], *([value, str(n**2)] for n, value in enumerate(values))]
    record = opened(tmp_path, as_text(rows, ";")).record
    assert record.values[:, 0].tolist() == [1.2, 1234.56, 1234, -0.5, 12, -3.5]


@pytest.mark.parametrize(("mark", "value"), [("comma", 1.234), ("point", 1234)])
def test_a_comma_that_leaves_doubt_is_asked_about(tmp_path, mark, value):
    content = "a\ty\n1,234\t1\n2,345\t4\n3,456\t9\n"
    with pytest.raises(ValueError, match=r"line 2.*1,234.*--decimal"):
        opened(tmp_path, content)
    assert opened(tmp_path, content, decimal=mark).record.values[0, 0] == value


def test_a_broken_line_loses_no_other(tmp_path):
    lines = CLEAN.splitlines()
    lines[10] = lines[10].replace(",", ',"', 1)
    lines[20] += ",1,2"
    reading = opened(tmp_path, "\n".join(lines))
    assert_is(reading.record, FRAME.drop(19))
    assert skipped(reading) == {("", "more than the table's 5 cells"): [21]}


def test_progress_rises_and_can_cancel(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 1000)
    path, shares = save(tmp_path, CLEAN), []
    read(path, progress=lambda done, _: shares.append(done))
    assert shares == sorted(shares) and 0.8 <= shares[-1] <= 1

    def cancel(*_):
        raise Cancelled

    with pytest.raises(Cancelled):
        read(path, progress=cancel)


@pytest.mark.parametrize("seed", range(60))
def test_random_records_in_random_dialects(tmp_path, seed):
    random = np.random.default_rng(seed)

    def pick(*choices):
        return choices[random.integers(len(choices))]

    start = f"{pick(1999, 2024)}-{random.integers(1, 13)}-{random.integers(13, 28)} 06:30"
    frame = plant(random.integers(30, 200), pick(1, 3, 7), seed, start, pick("1min", "1h", "7h"))
    frame[TAGS] = frame[TAGS].mask(random.random((len(frame), 3)) < pick(0, 0.1)) * pick(1, -1)
    stamp = pick("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%B %d, %Y")
    stamp += pick(" %H:%M", " %H:%M:%S", " %I:%M:%S %p", " %H:%M:%S.%f")
    marks = pick(("", "."), (",", "."), ("", ","), (".", ","), ("\xa0", ","))
    header, *rows = cells(frame, stamp, spelled(*marks))
    gap = pick("", "Bad", "#N/A", "No Data")
    rows = [[*(cell or gap for cell in row[:-1]), row[-1]] for row in rows][:: pick(1, -1)]
    top = [*pick([], [["Export"], []]), header, *pick([], [["", "°C", "m³/h", "-", "%"]])]
    quoting = pick(csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
    foot = pick([], [[], ["Mean", "1", "2", "3", "4"]])
    content = as_text(top + rows + foot, pick(",", ";", "\t"), pick("\n", "\r\n", "\r"), quoting)
    path = save(tmp_path, content, encoding=pick("utf-8", "utf-8-sig", "utf-16"))
    assert_is(read_record(path, ReadOptions()), frame)


@pytest.mark.parametrize("word", ["pending", "-", "not sampled"])
def test_a_coarse_lab_among_many_words_is_still_the_target(tmp_path, word):
    frame = FRAME.assign(Silicon=FRAME.Silicon.round(1))
    assert_is(opened(tmp_path, frame.astype(object).fillna(word)).record, frame)


@pytest.mark.parametrize(
    "unit", ["{} wt%", "{}kg", "{} t", "{} m3/h", "{} g/10 min", "${}", "{} €"]
)
def test_numbers_typed_with_their_unit(tmp_path, unit):
    rows = [[*row[:4], row[4] and unit.format(row[4])] for row in ROWS[1:]]
    assert_is(opened(tmp_path, [ROWS[0], *rows]).record, FRAME)


def test_a_rare_lab_in_a_file_without_a_header(tmp_path):
    frame = plant(2000, 400)
    assert_is(opened(tmp_path, cells(frame)[1:]).record, frame)


def test_names_that_look_like_units_below_a_wide_title(tmp_path):
    names = ["Time", "H2/C3", "CO/CO2", "Mn %", "Si %"]
    record = opened(tmp_path, [["Site", "A", "Area", "B", "x"], names, *ROWS[1:]]).record
    assert [*(tag.name for tag in record.plant.tags), record.plant.target] == names[1:]


def test_elapsed_time_is_no_tag_but_a_ramp_and_huge_values_are(tmp_path):
    frame = FRAME.assign(Time=np.cumsum(FRAME.Ratio), Ratio=np.arange(96) + 40.0)
    frame["Blast flow"] *= 1e300
    assert_is(opened(tmp_path, frame).record, frame, time=np.arange(96.0))
