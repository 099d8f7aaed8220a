"""Files that users have saved must open for ever. The fixture is never made again.

It is a replay of the simulated polypropylene line, saved in format 1.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import astuple, dataclass

import msgspec
import numpy as np
import pytest

from support.live import step_until
from support.paths import ROOT
from tuyere.engine.core.lab_results import (
    Corrected,
    LabEvent,
    LabResult,
    Listed,
    Overruled,
    Reinstated,
    Reported,
    Screened,
    Withdrawn,
)
from tuyere.engine.plant.live_project import LiveProject
from tuyere.engine.project.config.alarms import AlarmRules, AlarmState, MonitorState
from tuyere.engine.project.config.connection import Connection, Replay
from tuyere.engine.project.config.limits import Spec
from tuyere.engine.project.store import format1
from tuyere.engine.settings import Running, Settings, TagRule, Verdict

FIXTURE = ROOT / "tests" / "fixtures" / "format1.tuyere"
SAVED_AT = 1_710_000_048.0


@pytest.fixture
def session(tmp_path):
    path = shutil.copyfile(FIXTURE, tmp_path / "old.tuyere")
    with closing(LiveProject.open(path, real_time=lambda: SAVED_AT)) as session:
        yield session


def test_format_1_opens_whole_and_runs_on(session):
    setup, record, shown = session.setup, session.sensor().record(), session.sensor().shown()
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
    assert (entry.at, entry.login) == (1710000030.0, "operator")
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


def stored(query):
    with closing(sqlite3.connect(f"{FIXTURE.as_uri()}?immutable=1", uri=True)) as connection:
        return connection.execute(query).fetchall()


def assert_holds(found, saved):
    """All that was saved is found, which may have more fields."""
    if isinstance(saved, dict):
        for key, value in saved.items():
            assert_holds(found[key], value)
    elif isinstance(saved, list):
        for pair in zip(found, saved, strict=True):
            assert_holds(*pair)
    else:
        assert found == saved


def test_every_stored_value_comes_back(session):
    setup, record = session.setup, session.sensor().record()
    documents = {
        "plant": record.plant,
        "censored": record.censored.tolist(),
        "settings": setup.settings,
        "connection": setup.connection,
        "specs": setup.specs,
        "rules": setup.rules,
        "times": (setup.history_end, setup.live_from),
        "monitor": session.file.get("monitor", MonitorState),
    }
    for name, text in stored("SELECT * FROM documents"):
        assert_holds(json.loads(format1.encode(name, documents[name])), json.loads(text))
    told = zip(record.labs.drawn, record.labs.arrived, record.labs.value, strict=True)
    assert list(told) == stored("SELECT drawn, arrived, value FROM labs")
    names = ("drawn", "value", "origin", "accepted", "reason", "estimate")
    standings = [tuple(getattr(lab, n) for n in names) for lab in session.sensor().labs()]
    assert standings == stored(f"SELECT {', '.join(names)} FROM labs WHERE NOT withdrawn")
    trend = session.sensor().shown()
    for _, name, *_ in stored("PRAGMA table_info(estimates)")[:-1]:
        column = getattr(trend.estimates if hasattr(trend.estimates, name) else trend, name)
        saved = [value for (value,) in stored(f"SELECT {name} FROM estimates")]
        assert [value if value == value else None for value in column.tolist()] == saved
    events = [(e.time, e.kind.value, e.change, e.detail) for e in session.sensor().alarm_history()]
    assert events[::-1] == stored("SELECT * FROM alarms")
    assert [astuple(entry) for entry in session.log()[:0:-1]] == stored("SELECT * FROM log")


def test_an_old_verdict_holds_after_the_file_has_been_given_a_journal(tmp_path):
    path = shutil.copyfile(FIXTURE, tmp_path / "old.tuyere")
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


def test_a_working_class_cannot_lose_a_stored_field_unnoticed():
    @dataclass
    class RenamedSpec:
        low: float | None = None
        target: float | None = None
        upper: float | None = None
        grade: str | None = None

    [(text,)] = stored("SELECT json FROM documents WHERE name = 'specs'")
    with pytest.raises(NotImplementedError, match="`high`"):
        format1.decode("specs", text, tuple[RenamedSpec, ...])


def test_the_journals_events_are_read_as_they_were_first_written():
    result = LabResult(1, 2.0, 3.0, 4.0, "lab file", "<", "S1")
    written = (
        '"result":{"id":1,"drawn":2,"arrived":3,"value":4,"origin":"lab file","qualifier":"<",'
        '"sample":"S1"}'
    )
    for event, kind, rest in [
        (Reported(1, 5.0, result), "Reported", written),
        (Corrected(1, 5.0, result), "Corrected", written),
        (Listed(1, 5.0, result), "Listed", written),
        (Withdrawn(1, 5.0, True), "Withdrawn", '"vanished":true'),
        (Reinstated(1, 5.0), "Reinstated", '"a later field":0'),
        (Overruled(1, 5.0, True), "Overruled", '"accept":true'),
        (Screened(1, 5.0, True, "x", 6.0), "Screened", '"accepted":true,"reason":"x","estimate":6'),
    ]:
        text = f'{{"type":"{kind}","id":1,"at":5,{rest}}}'
        assert msgspec.json.decode(text, type=LabEvent) == event
