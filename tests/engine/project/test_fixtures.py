"""Files that users have saved must open and run for ever. The fixtures are never made again."""

import shutil
from contextlib import closing

import numpy as np
import pytest

from support.live import assert_same, step_until
from support.paths import ROOT
from tuyere.engine.plant.live_project import LiveProject
from tuyere.engine.project.config.alarms import AlarmRules, AlarmState
from tuyere.engine.project.config.connection import Connection, Replay
from tuyere.engine.project.config.limits import Spec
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
    states = [alarm.state for alarm in snapshot.alarms]
    assert states == [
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
