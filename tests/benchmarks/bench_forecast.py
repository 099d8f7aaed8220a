"""The forecast's error against holding the estimate, its band, and the early warning.

Give the names of cases to run only those, or `speed` for the CPU time that forecasts add.
"""

import sys
import time
from contextlib import closing
from dataclasses import replace

import numpy as np
from bench_accuracy import DELAYS
from bench_alarms import borne_out, warnings
from decisions import SETTINGS, case_with_limits, is_off

from support.toy import HOUR, toy
from tuyere.engine.core.estimates import Estimates, Status
from tuyere.engine.plant.alarms.conditions import AlarmEvaluator
from tuyere.engine.plant.alarms.early_warning import Outlook
from tuyere.engine.project.config.alarms import AlarmRules, AlarmType, MonitorState
from tuyere.engine.project.config.setup import history_pace
from tuyere.engine.project.store.trend import Trend
from tuyere.engine.sensor.sensor import start

ASKED = {"debutanizer": 3600.0, "sulphur": 300.0}


def scores(forecast, labs, gap):
    """For each horizon: error over the held estimate's, share in the band, and share informed.

    Every result counts that has a row at most `gap` before its origin. The band's share is of the
    rows that were not Bad.
    """
    for column, ahead in enumerate(forecast.ahead.tolist()):
        row = forecast.time.searchsorted(labs.drawn - ahead, "right") - 1
        scored = (row >= 0) & (labs.drawn - ahead - forecast.time[row] <= gap)
        rows, value = forecast[row[scored]], labs.value[scored]
        held, own = (np.abs(rows.value[:, each] - value).mean() for each in (0, column))
        inside = (rows.lower[:, column] <= value) & (value <= rows.upper[:, column])
        yield (
            ahead,
            own / held,
            inside[rows.status != Status.BAD].mean(),
            rows.informed[:, column].mean(),
        )


def alarm_spans(estimates, spec, rules, clock):
    """When the early warning and the off-specification alarm were raised and returned."""
    rows, monitor = Trend.judge(estimates, [spec]), AlarmEvaluator(MonitorState())
    outlook = Outlook(rows, estimates.forecast, clock)
    monitor.scan(rows, np.ones(len(rows), bool), (), rules, outlook)
    events = monitor.take_events()
    for kind in (AlarmType.EARLY, AlarmType.OFF_SPEC):
        times = [event.time for event in events if event.kind is kind]
        yield np.reshape(times + [np.inf] * (len(times) % 2), (-1, 2))


def warning_row(name, record, end, spec, estimates):
    """A warning is true if a result is off specification by the fan's length after its return."""
    clock, forecast = record.plant.clock, estimates.forecast
    rules = AlarmRules.suited_to(history_pace(record, end), clock)
    early, alarm = alarm_spans(estimates, spec, rules, clock)
    labs, reach = record.labs[record.labs.drawn > end], np.median(forecast.ahead[forecast.last])
    until = np.c_[early[:, 0], early[:, 1] + reach]
    before = early[:, 0].searchsorted(alarm[:, 0]) - 1
    leads = [
        at - early[i, 0]
        for at, i in zip(alarm[:, 0], before, strict=True)
        if i >= 0 and at <= until[i, 1]
    ]
    off = is_off(labs.value, spec)
    first = labs.drawn[1:][off[1:] & ~off[:-1]]
    cells = (
        name,
        f"{sum(borne_out(labs, spec, alarm))} of {len(alarm)}",
        f"{sum(borne_out(labs, spec, until))} of {len(early)}",
        f"{len(leads)} of {len(alarm)}",
        clock.span(np.median(leads)) if leads else "-",
        f"{np.isfinite(warnings(labs, spec, alarm)).sum()} of {len(first)}",
        f"{((until[:, :1] < first) & (first <= until[:, 1:])).any(axis=0).sum()} of {len(first)}",
    )
    return f"| {' | '.join(cells)} |"


def speed():
    print("| Results, rows, tags | Asked | Whole record | One live row |\n|---|---|---|---|")
    for labs, every, tags in ((300, 10, 8), (300, 100, 8), (300, 10, 80)):
        record = toy(labs=labs, every=every, tags=tags)
        for asked, ahead in (("Nothing", None), ("One horizon", 2 * HOUR), ("The fan", None)):
            began = time.process_time()
            sensor, parts = start(record, replace(SETTINGS, ahead=ahead), fan=asked == "The fan")
            with closing(sensor):
                list(parts)
                whole, began = time.process_time() - began, time.thread_time()
                for row in range(1, 21):
                    sensor.extend(record.time[-1:] + 2 * HOUR / every * row, record.values[-1:])
                step = (time.thread_time() - began) / 20
            size = f"{labs}, {len(record.time)}, {tags}"
            print(f"| {size} | {asked} | {whole:.1f} s | {1000 * step:.1f} ms |", flush=True)


def main(names):
    print("| Case | Ahead | Error / held | In the band | Informed |\n|---|---|---|---|---|")
    lines = []
    for name in names:
        record, end, spec = case_with_limits(name)
        began = time.process_time()
        sensor, parts = start(record, replace(SETTINGS, ahead=ASKED.get(name)), fan=True)
        with closing(sensor):
            estimates = Estimates.join(list(parts))
        took, span = time.process_time() - began, record.plant.clock.span
        gap = history_pace(record, end).gap
        for ahead, ratio, inside, informed in scores(estimates.forecast, record.labs, gap):
            print(f"| {name} | {span(ahead)} | {ratio:.3f} | {inside:.1%} | {informed:.0%} |")
        reach = np.median(estimates.forecast.ahead[estimates.forecast.last])
        print(f"| {name} | fan to {span(reach)}; {took:.1f} s of CPU | | | |", flush=True)
        lines.append(warning_row(name, record, end, spec, estimates))
    print(
        "\n| Case | Alarms true | Warnings true | Alarms warned of | Median lead on the alarm "
        "| Excursions alarmed before the lab | Excursions warned of before the draw |"
    )
    print("|---" * 7 + "|", *lines, sep="\n")


if __name__ == "__main__":
    speed() if sys.argv[1:] == ["speed"] else main(sys.argv[1:] or list(DELAYS))
