"""A restored sensor goes on exactly as an unbroken one, and a bad checkpoint is refused."""

import json
import threading
import zlib
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np
import pytest

from support.toy import HOUR, toy
from tuyere.engine import Settings
from tuyere.engine.core.estimates import Estimates
from tuyere.engine.core.record import Tag
from tuyere.engine.models.registry import MODELS
from tuyere.engine.sensor import checkpoint, recent_rows
from tuyere.engine.sensor.checkpoint import CheckpointError
from tuyere.engine.sensor.forecast.explain import what_if
from tuyere.engine.sensor.refit_thread import RefitThread
from tuyere.engine.sensor.sensor import Sensor, start
from tuyere.engine.settings import Running, TagRule, Verdict

FIRST = 75
"""The rows that the sensor starts on."""


def eventful():
    """Gaps, a frozen tag, a shutdown, a new grade, a slipped point, and results out of order."""
    record, rng = toy(2, labs=62, every=3), np.random.default_rng(2)
    values = np.where(rng.random(record.values.shape) < 0.02, np.nan, record.values)
    values[100:125, 1], values[140:146, 3] = 101.0, 0.0
    labs = replace(
        record.labs,
        arrived=record.labs.drawn + rng.uniform(0, 5 * HOUR, 62),
        value=record.labs.value * np.where(np.arange(62) == 40, 10, 1),
    )
    grade = np.where(np.arange(len(values)) < 160, "A", "B").astype(object)
    return replace(record, values=values, labs=labs, grade=grade)


RECORD = eventful()
DRAWN, VALUE = RECORD.labs.drawn, RECORD.labs.value
SETTINGS = Settings(
    train=24,
    running=Running("T3", 50),
    rules=(TagRule("T0", delay=2 * HOUR),),
    verdicts=(
        Verdict(DRAWN[30], VALUE[30], False, DRAWN[35]),
        Verdict(DRAWN[50], VALUE[50], False),
    ),
)


def started(settings=SETTINGS):
    """It is handed every result at once, so that those not yet due are part of its state."""
    rows = {name: getattr(RECORD, name)[:FIRST] for name in ("time", "values", "grade")}
    sensor, parts = start(replace(RECORD, labs=RECORD.labs[:25], **rows), settings)
    list(parts)
    sensor.extend(RECORD.time[:0], RECORD.values[:0], RECORD.labs[25:])
    return sensor


def feed(sensor, first, last):
    rows = slice(first, last)
    return sensor.extend(RECORD.time[rows], RECORD.values[rows], grade=RECORD.grade[rows])


def restarted(sensor, settings=SETTINGS):
    with closing(sensor):
        return Sensor.restore(sensor.checkpoint(), RECORD.plant, settings)


def run(settings, every, restart):
    sensor, parts = started(settings), []
    for row in range(FIRST, len(RECORD.time), every):
        sensor = restart(sensor, settings)
        parts.append(feed(sensor, row, row + every))
    with closing(sensor := restart(sensor, settings)):
        return Estimates.join(parts), what_if(sensor.detail(RECORD.time[-9]), {"T1": 99.0})


def assert_resumes(settings, every):
    unbroken, answer = run(settings, every, lambda sensor, settings: sensor)
    resumed, resumed_answer = run(settings, every, restarted)
    np.testing.assert_equal(vars(resumed), vars(unbroken))
    assert resumed_answer == answer
    assert len(unbroken.rejected()) >= 3 and len(set(unbroken.status)) == 3


def test_a_restart_before_every_row_changes_nothing():
    assert_resumes(SETTINGS, every=1)


def test_thinned_rows_are_saved_too(monkeypatch):
    monkeypatch.setattr(recent_rows, "LATE_BYTES", 10_000)
    assert_resumes(SETTINGS, every=7)


@pytest.mark.parametrize("model", [name for name in MODELS if name != "auto"])
def test_every_model_can_be_saved(model):
    assert_resumes(replace(SETTINGS, model=model), every=23)


@contextmanager
def refits_held_up():
    release = threading.Event()
    RefitThread().submit(lambda progress: release.wait(60))
    try:
        yield
    finally:
        release.set()


def test_a_refit_that_has_not_ended_is_begun_again():
    with closing(started()) as sensor:
        row = FIRST
        with refits_held_up():
            while sensor.detail().segment.refit is None:
                feed(sensor, row, row := row + 1)
            data = sensor.checkpoint()
            assert sensor.detail().segment.refit.fitted is None
        with closing(Sensor.restore(data, RECORD.plant, SETTINGS)) as restored:
            assert restored.time == RECORD.time[row - 1]
            np.testing.assert_equal(vars(feed(restored, row, None)), vars(feed(sensor, row, None)))


@pytest.fixture(scope="module")
def saved():
    with closing(started()) as sensor:
        return sensor.checkpoint()


def test_damage_anywhere_is_refused(saved):
    for at in [0, 33, 37, 44, *np.random.default_rng(0).integers(len(saved), size=30)]:
        flipped = saved[:at] + bytes([saved[at] ^ 1]) + saved[at + 1 :]
        for damaged in (flipped, saved[:at]):
            with pytest.raises(CheckpointError):
                Sensor.restore(damaged, RECORD.plant, SETTINGS)


def test_other_code_tags_or_settings_are_refused(saved, monkeypatch):
    plant = RECORD.plant
    for other in (
        (replace(plant, tags=(*plant.tags, Tag("New"))), SETTINGS),
        (replace(plant, delay=2 * HOUR), SETTINGS),
        (plant, replace(SETTINGS, model="pls")),
    ):
        with pytest.raises(CheckpointError, match="other tags or settings"):
            Sensor.restore(saved, *other)
    Sensor.restore(saved, plant, replace(SETTINGS, train=0.5)).close()
    monkeypatch.setattr(checkpoint, "_CODE", bytes(32))
    with pytest.raises(CheckpointError, match="another version"):
        Sensor.restore(saved, plant, SETTINGS)


@pytest.mark.parametrize(
    "node",
    [
        ["object", "pathlib", "Path", {}],
        ["object", "tuyere.engine.sensor.checkpoint", "Path", {}],
        ["array", "|O", [0], "C"],
        ["tuple", 1, 2, 3],
    ],
)
def test_only_a_sensor_of_our_own_classes_is_read(node):
    text = json.dumps(node).encode()
    data = checkpoint._HEADER.pack(checkpoint._CODE, zlib.crc32(text), len(text)) + text
    with pytest.raises(CheckpointError, match="damaged"):
        Sensor.restore(data, RECORD.plant, SETTINGS)
