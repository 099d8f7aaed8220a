"""Files that users have saved must open and run for ever. The fixtures are never made again.

`format2` is a replay of the simulated distillation column. Its one checkpoint is cut short, since a
later release cannot use it anyway. `format2_study` holds two files written from that simulation.
"""

import json
import shutil
from contextlib import closing
from hashlib import sha256
from pathlib import Path

import numpy as np
import pytest

from support.live import assert_same, step_until
from support.paths import ROOT
from support.project_files import assert_holds, stored
from tuyere.engine.plant.live_project import LiveProject
from tuyere.engine.project.config.alarms import AlarmRules, AlarmState, AlarmType, MonitorState
from tuyere.engine.project.config.connection import Connection, Replay
from tuyere.engine.project.config.limits import Spec
from tuyere.engine.project.store.documents import to_plain
from tuyere.engine.project.store.project_file import ProjectFile
from tuyere.engine.project.store.study_file import open_study
from tuyere.engine.records import read
from tuyere.engine.sensor.sensor import predict
from tuyere.engine.settings import Running, Settings, TagRule, Verdict

FIXTURES = ROOT / "tests" / "fixtures"
SAVED_AT = 1_710_000_048.0


@pytest.fixture
def session(tmp_path):
    path = shutil.copyfile(FIXTURES / "format1.tuyere", tmp_path / "old.tuyere")
    with closing(LiveProject.open(path, real_time=lambda: SAVED_AT)) as session:
        yield session


def test_format_1_opens_whole_and_runs_on(session):
    setup, record, shown = (
        session.sensor().setup,
        session.sensor().record(),
        session.sensor().shown(),
    )
    assert setup.settings == Settings(
        train=24,
        clusters=(2, 3),
        rules=(TagRule("Propylene recycle", delay=1800.0),),
        verdicts=(Verdict(1709438100.0, 33.0, False, 1709439600.001),),
        excluded=((1709257200.0, 1709263200.0),),
        running=Running("Propylene feed", 0.0),
    )
    assert setup.connection == Connection(Replay("demo:polymer", 600.0), zone="Europe/Berlin")
    assert setup.specs[:2] == (Spec(high=1.0, grade="Raffia"), Spec(4.8, 6.0, 7.4, "Moulding"))
    assert setup.rules == AlarmRules(0.5, 0.3, 600.0, 3600.0, 2000.0, 8.0, sound=True)
    assert (record.plant.target, record.plant.tags[5].unit) == ("Melt index", "°C")
    assert (record.values.shape, len(record.labs), record.grade[-1]) == ((331, 9), 30, "Raffia")
    assert np.nansum(record.values) == pytest.approx(422076.1334, abs=1e-3)
    assert shown.estimates.estimate.sum() == pytest.approx(156.0113097, abs=1e-6)
    assert (len(shown), shown.high[0], shown.high[-1]) == (48, 3.7, 1.0)
    assert [e.change for e in session.sensor().alarm_history()] == [
        "shelved",
        "acknowledged",
        "raised",
    ]
    entry = session.log()[-2]
    assert (entry.at, entry.author) == (1710000030.0, "operator")
    assert entry.text == "Entered lab result 33 drawn 2024-03-03 03:55"

    snapshot = step_until(session, lambda s: s.fresh)
    assert snapshot.fresh.time[0] == record.time[-1] + 600
    typed = [
        (lab.value, lab.corrected_from, lab.withdrawn)
        for lab in snapshot.labs
        if lab.origin == "form"
    ]
    assert typed == [(3.3, 33.0, False)]
    states = {alarm.kind: alarm.state for alarm in snapshot.alarms}
    assert states.pop(AlarmType.EARLY) is AlarmState.NORMAL
    assert list(states.values()) == [
        AlarmState.ACKNOWLEDGED,
        AlarmState.UNACKNOWLEDGED,
        AlarmState.NORMAL,
        AlarmState.NORMAL,
        AlarmState.SHELVED,
    ]


def test_an_old_verdict_holds_after_the_file_has_been_given_a_journal(tmp_path):
    path = shutil.copyfile(FIXTURES / "format1.tuyere", tmp_path / "old.tuyere")
    opened = []
    for _ in range(2):
        with closing(LiveProject.open(path, real_time=lambda: SAVED_AT)) as session:
            verdicts = session.sensor().settings_for_record().verdicts
            opened.append(
                (
                    verdicts,
                    session.sensor().results.journal.results,
                    session.sensor().moment().estimate,
                )
            )
    assert opened[0] == opened[1]
    assert verdicts == (Verdict(1709438100.0, 33.0, False, 1709439600.001),)


def test_format_1_with_a_journal_runs_on_as_predict_would(tmp_path):
    path = shutil.copyfile(FIXTURES / "format1_journal.tuyere", tmp_path / "old.tuyere")
    with closing(LiveProject.open(path, real_time=lambda: SAVED_AT + 100)) as project:
        sensor = project.sensor()
        typed = [(lab.value, lab.corrected_from) for lab in sensor.labs() if lab.origin == "form"]
        assert (typed, [lab.id for lab in sensor.labs() if lab.withdrawn]) == ([(0.45, 4.5)], [3])
        fresh = step_until(project, lambda s: s.fresh).fresh
        assert_same(fresh, predict(sensor.record(), sensor.settings_for_record()), scale=1.0)


def test_every_stored_value_of_format_2_comes_back(tmp_path):
    original = FIXTURES / "format2.tuyere"
    with closing(ProjectFile.open(shutil.copyfile(original, tmp_path / "p.tuyere"))) as file:
        found = {("", "setup"): file.setup(), ("", "tags"): file.tags()}
        found["", "qualities"] = file.qualities()
        for name in file.setup().names:
            own, where = file.quality(name), f"WHERE quality = '{name}'"
            found[name, "monitor"] = own.get("monitor", MonitorState)
            for table, kept in (("versions", own.versions()), ("journal", own.journal().events)):
                texts = stored(original, f"SELECT json FROM {table} {where} ORDER BY number")
                assert_holds(to_plain(kept), [json.loads(text) for (text,) in texts])
            trend = own.trend(-np.inf, np.inf)
            for _, column, *_ in stored(original, "PRAGMA table_info(estimates)")[1:-2]:
                values = getattr(trend, column, None)
                values = getattr(trend.estimates, column) if values is None else values
                saved = stored(original, f"SELECT {column} FROM estimates {where} ORDER BY time")
                assert [(x if x == x else None,) for x in values.tolist()] == saved
        texts = {row[:2]: row[2] for row in stored(original, "SELECT * FROM documents")}
        for key, document in found.items():
            assert_holds(to_plain(document), json.loads(texts[key]))
        rows = file.rows.read()
        assert (rows.values.shape, set(np.diff(rows.time))) == ((1329, 8), {600})
        assert np.nansum(rows.values, axis=0)[[0, 7]] == pytest.approx(
            [116463.425, 223775.41], abs=1e-3
        )
        assert (len(file.alarm_history(-1)), len(file.log(-1))) == (28, 12)


def test_format_2_opens_whole_and_runs_on(tmp_path):
    path = shutil.copyfile(FIXTURES / "format2.tuyere", tmp_path / "p.tuyere")
    with closing(LiveProject.open(path, real_time=lambda: SAVED_AT)) as project:
        assert project.qualities == ("Top pentane", "Bottom butane", "Vapour pressure")
        top, bottom, vapour = map(project.sensor, project.qualities)
        versions = [(v.number, v.settings.model, v.author, v.note) for v in top.versions()]
        assert versions == [(2, "lasso", "engineer", "Fewer tags"), (1, "pls", "engineer", "")]
        typed = [(lab.value, lab.corrected_from) for lab in top.labs() if lab.origin == "form"]
        assert (typed, [lab.id for lab in top.labs() if lab.withdrawn]) == ([(0.84, 8.4)], [3])
        assert [(lab.id, lab.accepted) for lab in bottom.labs() if lab.overruled] == [(5, False)]
        assert vapour.plant.delay == 3600
        notes = [(entry.author, entry.text) for entry in project.log()]
        assert ("operator", "Reboiler steam was swinging") in notes

        last = project.file.rows.span()[1]
        snapshot = step_until(project, lambda s: s.fresh)
        assert (snapshot.fresh.time[0], snapshot.version.number) == (last + 600, 2)
        assert_same(snapshot.fresh, predict(top.record(), top.settings_for_record()), scale=1.0)
        second = project.step().quality("Bottom butane")
        assert second.candidate.shadow and second.candidate.settings.model == "last-lab"
        assert (snapshot.alarms[0].state, second.alarms[-1].state) == (
            AlarmState.ACKNOWLEDGED,
            AlarmState.SHELVED,
        )


def test_a_saved_study_opens_whole(tmp_path):
    original = FIXTURES / "format2_study.tuyere"
    study = open_study(shutil.copyfile(original, tmp_path / "s.tuyere"), tmp_path)
    files = {Path(f).name: sha256(Path(f).read_bytes()).hexdigest()[:16] for f in study.files}
    assert files == {"column.csv": "320f43ce60faf90b", "lab.csv": "655de11046bc51c0"}
    [(text,)] = stored(original, "SELECT json FROM documents WHERE name = 'setup'")
    saved = json.loads(text)
    saved["reading"]["lab_file"] = study.files[1]
    assert_holds(to_plain(study.setup), saved)
    data = read(study.path, study.setup.reading).data
    assert [(q.name, q.delay) for q in data.qualities] == [
        ("Top pentane", 3600),
        ("Bottom butane", 7200),
    ]
    assert (data.values.shape, [len(labs) for labs in data.labs.values()]) == ((480, 7), [40, 40])
    assert np.nansum(data.values) == pytest.approx(712658.289, abs=1e-3)
    estimates = predict(data.record(), study.setup.qualities[0].settings)
    assert (1709283600.0, 0.901) in [(lab.drawn, lab.value) for lab in estimates.rejected()]
