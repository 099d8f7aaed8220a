"""Follow the sampling advice, withholding skipped results, beside skipping at a fixed interval."""

from contextlib import closing
from dataclasses import replace

import numpy as np
from bench_accuracy import DELAYS
from decisions import SETTINGS, case_with_limits, is_off, lab_errors

from support.paths import PLANT_DATA
from tuyere.engine.core.record import Labs
from tuyere.engine.plant.alarms.advice import Advice, advice_given_alarms, advise
from tuyere.engine.plant.alarms.conditions import AlarmEvaluator
from tuyere.engine.project.config.alarms import AlarmRules, AlarmType, MonitorState
from tuyere.engine.project.config.limits import GradeLog
from tuyere.engine.project.config.setup import history_pace
from tuyere.engine.project.store.trend import Trend
from tuyere.engine.sensor.sensor import start

MOST_RESULTS = 500
DURING_AN_ALARM = (Advice.LIKELY_OFF, Advice.LAB_OFF, Advice.DRIFTING)


def follow(record, end, spec, skips):
    """Walk from sample to sample, and withhold each result for which `skips(number, advice)`.

    Gives for each sample its result, the estimate's absolute error, the advice and the decision.
    The advice heeds the default alarms, each of which is acknowledged at once.
    """
    done = np.searchsorted(record.time, end, side="right")
    known = record.labs.drawn <= end
    history = replace(
        record, time=record.time[:done], values=record.values[:done], labs=record.labs[known]
    )
    labs, pace = record.labs[~known][:MOST_RESULTS], history_pace(record, end)
    sensor, parts = start(history, SETTINGS, history_end=end)
    clock, monitor, booked = record.plant.clock, AlarmEvaluator(MonitorState()), Labs()
    rules, grades = AlarmRules.suited_to(pace, clock), GradeLog(record.time, None)
    with closing(sensor):
        list(parts)
        recent, taken, outcomes = [], Labs(), []
        for number, upto in enumerate(np.searchsorted(record.time, labs.drawn, side="right")):
            rows = sensor.extend(record.time[done:upto], record.values[done:upto], taken)
            new, now = Trend.judge(rows, [spec]), record.time[upto - 1]
            recent, booked = [Trend.join([*recent, new])[-2000:]], Labs.join(booked, taken)[-50:]
            errors = lab_errors(rows.reviews, recent[0].estimates)
            monitor.scan(new, np.ones(len(new), bool), errors, rules)
            monitor.check_labs(now, booked[booked.due <= now], [spec], grades, clock, True)
            for kind in AlarmType:
                monitor.acknowledge(kind, now)
            advice = advice_given_alarms(advise(recent[0], pace), monitor.state.alarms)
            skipped = skips(number, advice)
            taken, done = Labs() if skipped else labs[number : number + 1], upto
            error = abs(recent[0].estimates.estimate[-1] - labs.value[number])
            outcomes.append((error, advice, skipped))
    return (labs.value, *map(np.array, zip(*outcomes, strict=True)))


def evenly(share):
    """Skip this share of the samples, as evenly spaced as can be."""
    return lambda number, _: int((number + 1) * share) > int(number * share)


def missed(off, skipped):
    """How many runs of off-specification results had none of their samples taken, and the runs."""
    run = np.cumsum(off & ~np.r_[False, off[:-1]])
    return run[-1] - len(set(run[off & ~skipped])), run[-1]


def rows(name):
    """The case's line in each of the two tables."""
    record, end, spec = case_with_limits(name)
    values, error, advice, _ = follow(record, end, spec, lambda *_: False)
    off = is_off(values, spec)
    _, advised, _, by_advice = follow(record, end, spec, lambda _, advice: advice is Advice.SKIP)
    _, fixed, _, by_clock = follow(record, end, spec, evenly(by_advice.mean()))
    (lost, runs), (lost_by_clock, _) = missed(off, by_advice), missed(off, by_clock)
    skipping = (
        f"| {name} | {by_advice.mean():.0%} of {len(values)} "
        f"| {advised.mean() / error.mean() - 1:+.0%} | {fixed.mean() / error.mean() - 1:+.0%} "
        f"| {runs} | {lost} | {lost_by_clock} |"
    )
    cells = []
    alarmed = np.array([each in DURING_AN_ALARM for each in advice])
    for chosen in (alarmed, advice == Advice.STRADDLING, advice == Advice.WIDE):
        told = str(chosen.sum())
        if chosen.any():
            times = error[chosen].mean() / error.mean()
            told += f": error x{times:.1f}, {off[chosen].mean():.0%} off"
        cells.append(told)
    return skipping, f"| {name} | {off.mean():.0%} | {' | '.join(cells)} |"


def main():
    if not PLANT_DATA.is_dir():
        print("The public plant records are absent.")
        return
    skipping, sampling = zip(*map(rows, DELAYS), strict=True)
    print(
        "| Case | Tests saved | Error added, by advice | At a fixed interval | Excursions "
        "| Missed, by advice | At a fixed interval |\n" + "|---" * 7 + "|"
    )
    print(*skipping, sep="\n")
    print("\n| Case | All samples off | During an alarm | Straddling a limit | Unusually wide |")
    print("|---" * 5 + "|")
    print(*sampling, sep="\n")


if __name__ == "__main__":
    main()
