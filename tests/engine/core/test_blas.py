import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController

from support.enlr_samples import modes
from support.toy import toy
from tuyere.engine import predict
from tuyere.engine.core.blas import one_blas_thread
from tuyere.engine.models.gpr import GPR
from tuyere.engine.models.registry import MODELS
from tuyere.engine.models.rvr import RVR
from tuyere.engine.settings import Settings

BLAS = ThreadpoolController().select(user_api="blas")
pytestmark = pytest.mark.skipif(not len(BLAS), reason="this BLAS has no thread setting")
ESTIMATORS = [RVR(), GPR(), *(each.build(Settings()) for each in MODELS.values() if each.build)]


def threads():
    return {library.get_num_threads() for library in BLAS.lib_controllers}


@pytest.fixture(autouse=True)
def _three_threads():
    with BLAS.limit(limits=3):
        yield


def test_the_limit_holds_through_inner_calls_and_ends_on_return():
    inner = one_blas_thread(threads)
    assert one_blas_thread(lambda: (inner(), threads()))() == ({1}, {1})
    assert threads() == {3}


def test_the_limit_ends_with_an_exception():
    with pytest.raises(ZeroDivisionError):
        one_blas_thread(lambda: 1 / 0)()
    assert threads() == {3} and one_blas_thread(threads)() == {1}


def test_a_generator_holds_the_limit_only_while_it_runs():
    closed = []

    @one_blas_thread
    def steps():
        try:
            yield from (threads(), None, threads())
        finally:
            closed.append(True)

    assert list(steps()) == [{1}, None, {1}]
    suspended = steps()
    assert next(suspended) == {1} and threads() == {3}
    del suspended
    assert threads() == {3} and len(closed) == 2


def test_the_limit_outlasts_the_thread_that_began_it():
    entered, first_left = threading.Event(), threading.Event()

    @one_blas_thread
    def second():
        entered.set()
        first_left.wait(60)
        return threads()

    @one_blas_thread
    def first(pool):
        running = pool.submit(second)
        entered.wait(60)
        return running

    with ThreadPoolExecutor(1) as pool:
        running = first(pool)
        first_left.set()
        assert running.result() == {1} and threads() == {3}


def test_many_threads_at_once():
    with ThreadPoolExecutor(4) as pool:
        seen = list(pool.map(one_blas_thread(lambda _: threads()), range(500)))
    assert seen == [{1}] * 500 and threads() == {3}


@pytest.mark.parametrize("model", ESTIMATORS, ids=lambda model: type(model).__name__)
def test_estimators_compute_on_one_thread(model):
    seen = []

    class Watched:
        def __init__(self, values):
            self.values, self.shape = values, values.shape

        def __array__(self, dtype=None, copy=None):
            seen.append(threads())
            return self.values

    X, y = modes(40, 3)
    model.fit(Watched(X), y)
    fitting = len(seen)
    assert np.isfinite(model.predict(Watched(X[:2]))).all()
    assert 0 < fitting < len(seen) and seen == [{1}] * len(seen) and threads() == {3}


def test_the_sensor_gives_the_same_bits_whatever_the_callers_setting():
    record = toy(1, 160)
    on_three = predict(record)
    assert threads() == {3}
    with BLAS.limit(limits=1):
        on_one = predict(record)
    np.testing.assert_array_equal(on_three.estimate, on_one.estimate)
    np.testing.assert_array_equal(on_three.upper, on_one.upper)
