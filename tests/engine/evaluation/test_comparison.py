from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from support.toy import toy
from tuyere.engine.core.errors import InputError
from tuyere.engine.evaluation import protocols
from tuyere.engine.evaluation.comparison import compare
from tuyere.engine.evaluation.findings import conclusion, method
from tuyere.engine.evaluation.plan import Plan
from tuyere.engine.evaluation.protocols import splits
from tuyere.engine.evaluation.samples import samples_of
from tuyere.engine.evaluation.scores import summarise
from tuyere.engine.models.baselines import PLS
from tuyere.engine.models.qsfa_rvr import QSFARVR
from tuyere.engine.sensor.sensor import predict
from tuyere.engine.settings import Settings

RECORD = toy(labs=200)
X, Y = RECORD.values[3::4], RECORD.labs.value


def test_split_trains_on_the_first_119_of_170_and_tests_on_the_rest():
    found = compare(RECORD, Settings(), Plan("split", first=170))
    assert (found.history, found.tested, len(found.outcomes)) == (119, 51, 5)
    run = found.outcomes["qsfa-rvr"].runs[0]
    assert_allclose(
        (run.estimate, run.std), QSFARVR().fit(X[:119], Y[:119]).predict(X[119:170], True)
    )
    assert_array_equal(run.last_lab, Y[118:169])
    errors = [outcome.scores.mae for outcome in found.outcomes.values()]
    assert errors == sorted(errors)


def test_no_bare_engine_sees_the_results_that_it_is_tested_on():
    plan = Plan("split", ("qsfa-rvr", "rvr", "qsfr", "pca-rvr", "lasso", "pls"))
    changed = replace(RECORD, labs=replace(RECORD.labs, value=np.r_[Y[:140], -Y[140:]]))
    before, after = (compare(record, Settings(), plan).outcomes for record in (RECORD, changed))
    for name in plan.models:
        assert_array_equal(before[name].runs[0].estimate, after[name].runs[0].estimate)


def test_random_repeats_equal_a_plain_loop_and_say_that_they_flatter():
    settings, plan = Settings(train=150), Plan("random", ("pls", "last-lab"), repeats=6)
    found, errors = compare(RECORD, settings, plan), []
    for history in splits(samples_of(RECORD, settings, plan), settings, plan):
        test = np.setdiff1d(np.arange(200), history)
        errors.append(abs(PLS().fit(X[history], Y[history]).predict(X[test]) - Y[test]).mean())
    assert len(set(errors)) == 6
    assert found.outcomes["pls"].scores.mae == pytest.approx(np.mean(errors))
    assert found.outcomes["pls"].spread.mae == pytest.approx(np.std(errors, ddof=1))
    assert found.outcomes["last-lab"].scores.skill <= 0
    assert "flatters" in method(found)[0]


@pytest.mark.parametrize("apart", [False, True])
def test_causal_gives_the_numbers_of_predict(apart):
    plan = Plan(models=("auto", "pls", "last-lab"), first=70)
    found = compare(RECORD, Settings(train=50), plan, apart=apart)
    assert (found.history, found.tested) == (50, 20)
    short = replace(
        RECORD, time=RECORD.time[:280], values=RECORD.values[:280], labs=RECORD.labs[:70]
    )
    for name in plan.models:
        rows, run = predict(short, Settings(name, train=50)), found.outcomes[name].runs[0]
        assert_allclose((run.estimate, run.upper), (rows.estimate[3::4], rows.upper[3::4]))
        assert found.outcomes[name].scores.skill == pytest.approx(summarise(rows).all.model.skill)
    held = found.outcomes["last-lab"].runs[0]
    assert_array_equal(held.estimate, held.last_lab)
    assert found.gaps["last-lab", "auto"].difference > 0


@pytest.mark.parametrize("protocol", ["causal", "split"])
def test_a_slip_does_not_flatter_the_skill(protocol):
    slipped = Y.copy()
    slipped[170] *= 10
    record = replace(RECORD, labs=replace(RECORD.labs, value=slipped))
    found = compare(record, Settings(), Plan(protocol, ("last-lab",)))
    run = found.outcomes["last-lab"].runs[0]
    assert run.last_lab[171 - 140] == Y[169] and run.smoothed.max() <= Y.max()


def test_bare_engines_keep_to_the_bounds():
    found = compare(RECORD, Settings(bounds=(9.5, 10.5)), Plan("split", ("rvr",)))
    run = found.outcomes["rvr"].runs[0]
    assert (run.lower.min(), run.upper.max()) == (9.5, 10.5) and run.estimate.max() <= 10.5


def test_the_conclusion_names_the_best_and_what_could_be_noise():
    record = replace(RECORD, labs=replace(RECORD.labs, value=X[:, 0] + np.cos(np.arange(200) ** 2)))
    clear = conclusion(compare(record, Settings(), Plan("split", ("last-lab", "pls"))))
    assert clear.startswith("PLS has the lowest mean error")
    assert "less than by holding the last accepted lab result. Its lead is more than noise" in clear
    assert "could be noise" in conclusion(
        compare(record, Settings(), Plan("split", ("qsfr", "pls")))
    )


@pytest.mark.parametrize(
    ("plan", "train", "cause"),
    [
        (Plan("leave-one-out"), 0.7, "no protocol leave-one-out"),
        (Plan(models=("svm",)), 0.7, "no model svm"),
        (Plan("split", ("auto",)), 0.7, "whole sensor"),
        (Plan(clean=True), 0.7, "split or the random"),
        (Plan("random", repeats=10**6), 0.7, "1,000 repeats"),
        (Plan("split", tolerance=np.nan), 0.7, "tolerance"),
        (Plan("split", target_range=(5, 2)), 0.7, "lower number first"),
        (Plan("split"), 200, "200 out of 200"),
        (Plan("split"), 0.01, "2 out of 200"),
        (Plan(models=("last-lab",), first=40), 40, "No lab result follows"),
    ],
)
def test_what_cannot_be_done_is_refused_with_its_cause(plan, train, cause):
    with pytest.raises(InputError, match=cause):
        compare(RECORD, Settings(train=train), plan)


def test_models_dealt_to_processes_score_as_in_one_and_know_the_grades(monkeypatch):
    record = toy(labs=60)
    grade = np.where(np.arange(len(record.time)) >= 200, "A", "B").astype(object)
    step = 3.0 * (grade[record.time.searchsorted(record.labs.drawn)] == "A")
    record = replace(record, grade=grade, labs=replace(record.labs, value=record.labs.value + step))
    plan = Plan(models=("jlssvr", "last-lab"))
    together, ungraded = (
        compare(replace(record, grade=g), Settings(), plan) for g in (grade, None)
    )
    monkeypatch.setattr(protocols, "_LONG_RECORD", 0)
    monkeypatch.setattr(protocols, "cpu_count", lambda: 2)
    dealt = compare(record, Settings(), plan)
    for name in plan.names:
        assert_allclose(dealt.outcomes[name].runs[0].upper, together.outcomes[name].runs[0].upper)
    assert ungraded.outcomes["jlssvr"].scores.mae != together.outcomes["jlssvr"].scores.mae


def test_many_splits_of_a_long_record_score_a_part_of_the_unseen_results():
    plan, total = Plan("random"), 4000
    samples = samples_of(toy(labs=total, every=1), Settings(), plan)
    histories = splits(samples, Settings(), plan)
    tested = protocols.tested_rows(total, histories, plan)
    assert {len(np.setdiff1d(*pair)) for pair in zip(tested, histories, strict=True)} == {120}
    assert np.concatenate(tested).mean() == pytest.approx(total / 2, rel=0.03)
    assert len(protocols.tested_rows(total, histories, Plan("random", ("pls",)))[0]) == 1200
    assert len(protocols.tested_rows(total, histories[:3], plan)[0]) == 1200


def test_a_comparison_says_when_it_scores_only_a_part(monkeypatch):
    monkeypatch.setattr(protocols, "MOST_LOCAL_PREDICTIONS", 10)
    monkeypatch.setattr(protocols, "_LEAST_TESTED", 1)
    found = compare(toy(labs=60), Settings(train=40), Plan("random", ("jlssvr",), repeats=2))
    assert (found.history, found.tested) == (40, 5)
    errors = np.concatenate([run.error for run in found.outcomes["jlssvr"].runs])
    assert found.outcomes["jlssvr"].scores.rmse == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert "random part of its 20 unseen results" in method(found)[-1]
