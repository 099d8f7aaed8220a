import shutil
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from support.live import GrowingFile, alter, go_live, small_record, step_until
from support.qualities import NAMES, ThreeQualities
from support.reports import ReadPage
from support.toy import as_table, toy
from tuyere.engine import InputError, ReadOptions, Settings, predict, read_record, write_report
from tuyere.engine.cli.main import run_command
from tuyere.engine.evaluation.scores import summarise
from tuyere.engine.project.config.alarms import AlarmEvent, AlarmType
from tuyere.engine.project.config.connection import Connection, Replay
from tuyere.engine.project.config.limits import Spec
from tuyere.engine.project.config.setup import ProjectSetup, QualitySetup
from tuyere.engine.project.store.advice_log import LoggedAdvice
from tuyere.engine.project.store.backup import back_up
from tuyere.engine.project.store.project_file import ProjectFile
from tuyere.engine.project.store.study_file import SavedStudy, save_study
from tuyere.engine.reports.operations import spells_of
from tuyere.engine.reports.request import KINDS
from tuyere.engine.sensor.gains.followup import AdviceOutcome
from tuyere.engine.sensor.gains.results import MoveAdvice

MARKUP = "<img src=x onerror=alert(1)>{{7*7}}&amp;"


def page_of(project, *choices, **more):
    output = project.with_suffix(".html")
    write_report(project, output, *choices, **more)
    return ReadPage(output.read_text(encoding="utf-8"))


def assert_stands_alone(page):
    assert not page.tags & {"img", "script", "link", "a"}
    assert not page.attributes & {"src", "href", "onerror"}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder, reading = tmp_path_factory.mktemp("study"), ReadOptions(lab_delay="1h")
    table = as_table(toy(labs=160)).rename(columns={"T0": MARKUP})
    table["Grade"] = np.where(np.arange(len(table)) // 100 % 2, "A", "<b>")
    table.to_csv(folder / "plant.csv", index=False)
    record = read_record(folder / "plant.csv", reading)
    settings = Settings("pls", 0.5, excluded=((record.time[500], record.time[520]),))
    setup = ProjectSetup(reading, (QualitySetup("Quality", settings),))
    save_study(folder / "study.tuyere", SavedStudy(setup, str(folder / "plant.csv")))
    return folder / "study.tuyere", record, settings


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    """A project that is still running, with a withdrawn result, a note and an alarm."""
    plant = GrowingFile(tmp_path_factory.mktemp("live"), small_record(labs=90), 160)
    with closing(plant.go_live(specs=[Spec(high=0.01)], train=30)) as project:
        snapshot = plant.feed(project, 200)
        project.sensor().withdraw_lab(snapshot.labs[-3].id)
        project.pin_note(MARKUP, plant.now - 3600)
        project.pin_note("Two days ago", plant.now - 48 * 3600)
        yield plant.saved, project.sensor()


def test_a_studys_sign_off_has_the_scores_of_predict_and_a_place_to_sign(study, capsys):
    path, record, settings = study
    output = path.with_name("page.html")
    assert run_command(["report", str(path), "--output", str(output)]) == 0
    assert capsys.readouterr().out.startswith("Quality: Good enough to use")
    page, summary = ReadPage(output.read_text("utf-8")), summarise(predict(record, settings))
    assert page.row(summary.all.method.capitalize())[1] == f"{summary.all.baseline.mae:#.3g}"
    # The excluded results are not accepted, so here holding them all does better still.
    toughest = abs(np.diff(record.labs.value))[-80:].mean()
    assert page.row("All results")[1:4] == [
        "80",
        f"{summary.all.model.mae:#.3g}",
        f"{toughest:#.3g}",
    ]
    assert int(page.row("A")[1]) + int(page.row("<b>")[1]) == 80
    assert float(page.row(MARKUP)[2]) == pytest.approx(0.2, rel=0.25)
    assert page.row("Approved by") == ["Approved by", "Name", "Signature", "Date"]
    assert "Drawn in an excluded period (5)" in page.text
    assert_stands_alone(page)
    assert write_report(path, output).usable


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--kind", "monthly"], "is a study"),
        (["--quality", "Ash"], "no quality named 'Ash'"),
        (["--from", "2099-01-01"], "no estimates in that period"),
        (["--output", "study.tuyere"], "would be overwritten"),
        (["--output", "plant.csv"], "would be overwritten"),
    ],
)
def test_a_refusal_names_the_cause_and_spoils_no_file(study, options, cause, capsys, monkeypatch):
    monkeypatch.chdir(folder := study[0].parent)
    (folder / "old.html").write_text("Last month's")
    before = {file: file.read_bytes() for file in folder.iterdir()}
    assert run_command(["report", "study.tuyere", "--output", "old.html", *options]) == 2
    assert cause in capsys.readouterr().err
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


def test_the_monthly_check_scores_what_was_shown_while_live(running):
    path, sensor = running
    shown = sensor.estimates(sensor.setup.live_from)
    errors = abs(shown.estimate - shown.lab)[np.isfinite(shown.lab)]
    page = page_of(path)
    assert "Monthly check: lab" in page.text
    assert page.row("All results")[1:3] == [str(len(errors)), f"{errors.mean():#.3g}"]
    assert page.row("1")[-3:-1] == page.row("All results")[1:3]
    assert page.row("Likely off specification")[1::3] == ["1", "Standing"]
    assert "Withdrawn, so not counted" in page.text
    assert "Moving average (EWMA)" in page.text
    assert int(page_of(path, "sign-off").row("All results")[1]) == len(errors) + 10


def test_the_monthly_check_recomputes_nothing(running, tmp_path):
    copy = tmp_path / "copy.tuyere"
    back_up(running[0], copy)
    alter(copy, "UPDATE estimates SET estimate = estimate + 100")
    assert not write_report(copy, tmp_path / "page.html").usable
    page = page_of(copy)
    assert (page.row("All results")[2], "Not good enough to use" in page.text[:300]) == (
        "100",
        True,
    )


def test_the_handover_has_the_last_shifts_notes_results_and_standing_alarms(running):
    path, sensor = running
    page, last = page_of(path, "shift"), sensor.labs()[-1]
    assert page.row("1")[-1] == MARKUP
    assert "Two days ago" not in page.text
    row = page.row(sensor.plant.clock.label(last.drawn))
    assert float(row[1]) == pytest.approx(last.value)
    assert row[-1].startswith("Above the high limit 0.01")
    assert "Withdrawn" in page.text
    assert "Still standing" in page.text
    assert "Correct the process" in page.text
    assert_stands_alone(page)


def test_advice_is_listed_with_what_came_of_it(running, tmp_path):
    back_up(running[0], copy := tmp_path / "copy.tuyere")
    with closing(ProjectFile.visit(copy)) as file:
        now, outcome = (
            file.rows.span()[1],
            AdviceOutcome("partly", 0.4, "Partly. The lab found 0.4"),
        )
        for time, fate in ((now - 86400, outcome), (now - 60, None)):
            entry = LoggedAdvice.of(MoveAdvice(time, "", {"Blast": -12.5}), version=1)
            file.quality("lab").put_advice(replace(entry, outcome=fate))
        file.commit()
    assert "Advice was given 2 times: 1 partly, 1 too early to tell" in page_of(copy).text
    advised = [row[1:] for row in page_of(copy, "shift").rows if "Blast -12.5" in row]
    assert advised == [["Blast -12.5", "Too early to tell."]]


def test_each_quality_has_its_part_even_before_the_first_live_row(tmp_path):
    plant = ThreeQualities(tmp_path, heat_from=200)
    with closing(plant.go_live()):
        page = page_of(plant.saved)
        assert [page.row(name)[1] for name in NAMES] == ["Too few results to say"] * 3
        assert "No estimate at the end" in page_of(plant.saved, "shift", quality="HEAT").text
        with pytest.raises(InputError, match="would be overwritten"):
            write_report(plant.saved, plant.path)


@pytest.mark.parametrize("name", ["format1_journal.tuyere", "format2.tuyere"])
def test_files_of_earlier_releases_give_every_report(name, tmp_path, request):
    path = tmp_path / name
    shutil.copy(request.config.rootpath / "tests" / "fixtures" / name, path)
    for kind, title in KINDS.items():
        assert title in page_of(path, kind).text


def test_a_record_with_no_clock_is_reported_by_row(tmp_path):
    as_table(toy(labs=80)).drop(columns="time").to_csv(file := tmp_path / "rows.csv", index=False)
    connection, path = Connection(Replay(str(file), 1e9)), tmp_path / "rows.tuyere"
    with closing(go_live(path, read_record(file), Settings("pls", 0.5), connection)) as project:
        step_until(project, lambda shown: 319 in shown.trend.estimates.time)
    assert page_of(path, start="200", end="299").row("All results")[1] == "25"
    assert "Shift: row 295 to row 319" in page_of(path, "shift").text


def test_an_acknowledgement_answers_the_raisings_before_it_and_shelving_those_after():
    changes = ["raised", "raised", "returned", "acknowledged", "shelved", "raised", "unshelved"]
    events = [AlarmEvent(t, AlarmType.LAB, c) for t, c in enumerate([*changes, "raised"])]
    assert [(s.raised, s.returned, s.answer) for s in spells_of(events)] == [
        (0, 1, "acknowledged"),
        (1, 2, "acknowledged"),
        (5, 7, "shelved"),
        (7, np.inf, ""),
    ]
