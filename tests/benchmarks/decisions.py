"""The real cases with specification limits, for measuring alarms and sampling advice."""

import numpy as np
from bench_accuracy import case

from tuyere.engine.project.config.limits import Spec, normal_score
from tuyere.engine.sensor.history import history_end
from tuyere.engine.settings import Settings

SETTINGS = Settings(train=0.5)


def case_with_limits(name):
    """The record, its history's end, and limits at the history's 5th and 95th percentiles."""
    record = case(name)
    end = history_end(record, SETTINGS)
    low, high = np.quantile(record.labs.value[record.labs.drawn <= end], [0.05, 0.95]).tolist()
    return record, end, Spec(low=low, high=high)


def lab_errors(reviews, estimates):
    """For the drift alarm, each accepted result's arrival and its score against `estimates`."""
    errors = []
    for review in reviews:
        row = np.searchsorted(estimates.time, review.drawn, side="right") - 1
        if review.accepted and row >= 0:
            score = normal_score(estimates[row : row + 1], np.array([review.value]))
            errors.append((review.at, score[0]))
    return errors


def is_off(values, spec):
    return (values < spec.low) | (values > spec.high)
