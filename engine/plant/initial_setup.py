"""Going live: the rows and setup that a project starts with, and their first saving."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.clock import Clock, to_utc
from tuyere.engine.core.estimates import Estimates
from tuyere.engine.core.record import Labs, Record
from tuyere.engine.plant.labs import results_of
from tuyere.engine.plant.sources.leaps import without_unconfirmed
from tuyere.engine.project.config.alarms import AlarmRules, MonitorState
from tuyere.engine.project.config.connection import Connection, OpcUa, Replay
from tuyere.engine.project.config.limits import Spec
from tuyere.engine.project.config.setup import (
    Setup,
    absolute,
    checked,
    history_among_rows,
    history_pace,
    lab_file_followed,
)
from tuyere.engine.project.store.journal import LabJournal, opening_events
from tuyere.engine.project.store.tables import Store
from tuyere.engine.project.store.trend import Trend
from tuyere.engine.settings import Settings


def first_setup(
    record: Record,
    settings: Settings,
    connection: Connection,
    specs: tuple[Spec, ...],
    real_time: float,
) -> tuple[Record, Setup]:
    """The part of the record that is known at the start, and the setup to run on it."""
    clock = record.plant.clock
    if isinstance(connection.source, OpcUa) and clock.stamped and clock.zone is None:
        record, settings = _in_zone(record, settings, connection.zone)
    end, reading = history_among_rows(record, settings), settings.reading
    if not isinstance(connection.source, Replay):
        record = without_unconfirmed(record, connection.zone, real_time)
        end = min(end, float(record.time[-1]))
    settings = replace(
        checked(settings, record.plant),
        train=int(np.sum(record.labs.drawn <= end)),  # a share would grow with the record
        reading=replace(reading, lab_file=reading.lab_file and absolute(reading.lab_file)),
    )
    if reading.lab_file and lab_file_followed(connection, settings) == settings.reading.lab_file:
        # Later results come from that file once their time has come, or their date is mended.
        record = replace(record, labs=record.labs[record.labs.drawn <= record.time[-1]])
    if isinstance(connection.source, Replay):
        rows = slice(int(np.searchsorted(record.time, end, side="right")))
        record = replace(
            record,
            time=record.time[rows],
            values=record.values[rows],
            labs=record.labs[record.labs.drawn <= end],
            grade=None if record.grade is None else record.grade[rows],
        )
    record = replace(record, labs=replace(record.labs, id=1 + np.arange(len(record.labs))))
    rules = AlarmRules.suited_to(history_pace(record, end), clock)
    return record, Setup(settings, connection, specs, rules, end, float(record.time[-1]))


def write_history(
    store: Store, record: Record, setup: Setup, parts: Sequence[Estimates], now: float
) -> LabJournal:
    """Fill a new file. `parts` are the estimates between the history's end and going live."""
    store.put_setup(setup)
    store.confirm_place()
    store.put("plant", record.plant)
    store.put("censored", record.censored.tolist())
    store.put("monitor", MonitorState())
    store.add_rows(record.time, record.values, record.grade)
    journal, history = LabJournal(), results_of(record.labs, "history")
    numbered = [replace(result, id=id) for id, result in enumerate(history, 1)]
    store.add_lab_events(journal, opening_events(numbered, setup.settings.verdicts), now)
    journal.take_untold()
    if not parts:
        return journal
    estimates = Estimates.join(parts)
    rows = np.searchsorted(record.time, estimates.time, side="right") - 1
    grade = None if record.grade is None else record.grade[rows]
    store.add_trend(Trend.judge(estimates, setup.specs, grade), shown_at=None)
    for review in estimates.reviews:
        row = np.searchsorted(estimates.time, review.drawn, side="right") - 1
        shown = float(estimates.estimate[row]) if row >= 0 else None
        store.add_lab_events(journal, journal.screened(review, shown), now)
    return journal


def _in_zone(record: Record, settings: Settings, zone: str) -> tuple[Record, Settings]:
    """Wall-clock stamps as true UTC, so that they join a server's across a change of the clocks."""

    def utc(times: Any) -> Floats:
        return to_utc(np.asarray(times, dtype=float), zone)

    labs = record.labs
    moved = replace(
        record,
        plant=replace(record.plant, clock=Clock(zone=zone)),
        time=np.maximum.accumulate(utc(record.time)),
        labs=Labs(utc(labs.drawn), utc(labs.arrived), labs.value),
        censored=utc(record.censored),
    )
    return moved, replace(
        settings,
        reading=replace(settings.reading, zone=zone),
        excluded=tuple((start, end) for start, end in map(utc, settings.excluded)),
        verdicts=tuple(
            replace(v, drawn=utc([v.drawn])[0], at=v.at and utc([v.at])[0])
            for v in settings.verdicts
        ),
    )
