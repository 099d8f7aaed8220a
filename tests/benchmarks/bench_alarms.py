"""Alarms a day, the warning gained over the lab, and the off-specification probability's truth."""

from dataclasses import replace

import numpy as np
from bench_accuracy import DELAYS
from decisions import SETTINGS, case_with_limits, is_off, lab_errors

from support.paths import PLANT_DATA
from tuyere.engine.core.estimates import Status
from tuyere.engine.plant.alarms.conditions import AlarmEvaluator
from tuyere.engine.project.config.alarms import AlarmRules, AlarmType, MonitorState
from tuyere.engine.project.config.setup import history_pace
from tuyere.engine.project.store.trend import Trend
from tuyere.engine.sensor.sensor import predict

BINS = (0, 0.02, 0.1, 0.3, 0.5, 0.7, 1)


def spans(estimates, spec, rules):
    """For each kind of alarm, the times at which it was raised and returned."""
    errors = lab_errors(estimates.reviews, estimates)
    monitor = AlarmEvaluator(MonitorState())
    monitor.scan(Trend.judge(estimates, [spec]), np.ones(len(estimates), bool), errors, rules)
    events = monitor.take_events()
    times = {kind: [event.time for event in events if event.kind is kind] for kind in AlarmType}
    return {kind: np.reshape(t + [np.inf] * (len(t) % 2), (-1, 2)) for kind, t in times.items()}


def warnings(labs, spec, alarms):
    """For each excursion, how long before the lab's report the alarm was raised, or NaN.

    An excursion starts with a result off specification after one within it. Only an alarm raised
    after that earlier sample was drawn counts as a warning of it.
    """
    off, gains = is_off(labs.value, spec), []
    for first in np.flatnonzero(off[1:] & ~off[:-1]) + 1:
        raised = alarms[:, 0]
        timely = raised[(raised > labs.drawn[first - 1]) & (raised < labs.arrived[first])]
        gains.append(labs.arrived[first] - timely[0] if len(timely) else np.nan)
    return np.array(gains)


def borne_out(labs, spec, alarms):
    """Whether a sample drawn while each alarm stood, or the next one, was off specification."""
    off = is_off(labs.value, spec)
    return [off[first : last + 1].any() for first, last in np.searchsorted(labs.drawn, alarms)]


def alarm_row(name, record, end, spec, estimates, **changed):
    pace, clock = history_pace(record, end), record.plant.clock
    rules = replace(AlarmRules.suited_to(pace, clock), **changed)
    bare = replace(rules, deadband=0, on_delay=0, off_delay=0)
    found, labs = spans(estimates, spec, rules), record.labs[record.labs.drawn > end]
    steps = np.diff(estimates.time)
    days = steps[steps <= pace.gap].sum() / 86400
    counts = (
        len(found[AlarmType.OFF_SPEC]),
        len(spans(estimates, spec, bare)[AlarmType.OFF_SPEC]),
        is_off(labs.value, spec).sum(),
        np.sum(steps > rules.stale_after),
        len(found[AlarmType.BAD]),
        len(found[AlarmType.DRIFT]),
    )
    gains = warnings(labs, spec, found[AlarmType.OFF_SPEC])
    warned = gains[np.isfinite(gains)]
    cells = (
        name,
        f"{days:.1f}",
        *(f"{count / days:.2f}" for count in counts),
        f"{sum(borne_out(labs, spec, found[AlarmType.OFF_SPEC]))} of {counts[0]}",
        f"{len(warned)} of {len(gains)}",
        clock.span(np.median(warned)) if len(warned) else "-",
    )
    return f"| {' | '.join(cells)} |"


def calibration(cases):
    """The probability on each lab's row, if Good, against what the lab found, over all cases."""
    stated, off = [], []
    for _, _, spec, estimates in cases:
        rows = Trend.judge(estimates, [spec])
        rows = rows[np.isfinite(estimates.lab) & (estimates.status == Status.GOOD)]
        stated.append(rows.off_spec)
        off.append(is_off(rows.estimates.lab, spec))
    stated, off = np.concatenate(stated), np.concatenate(off)
    print("\n| Stated probability | Results | Mean stated | Found off |\n|---|---|---|---|")
    which = np.digitize(stated, BINS[1:-1])
    for index in np.unique(which):
        inside = which == index
        print(
            f"| {BINS[index]:.0%} to {BINS[index + 1]:.0%} | {inside.sum()} "
            f"| {stated[inside].mean():.1%} | {off[inside].mean():.1%} |"
        )


def main():
    if not PLANT_DATA.is_dir():
        print("The public plant records are absent.")
        return
    print(
        "| Case | Days | Off-spec alarms a day | With no deadband or delay | Lab | Stale | Bad "
        "| Drift | Alarms borne out | Excursions warned of | Median gain |\n" + "|---" * 11 + "|"
    )
    cases = []
    for name in DELAYS:
        record, end, spec = case_with_limits(name)
        cases.append((record, end, spec, predict(record, SETTINGS)))
        print(alarm_row(name, *cases[-1]), flush=True)
    calibration(cases)


if __name__ == "__main__":
    main()
