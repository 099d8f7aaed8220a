"""One BLAS thread for as long as our code runs, and the caller's own setting afterwards.

Our matrices are small, so several threads spend longer waiting for each other than working. They
also round differently, which would make results depend on the computer.

The OpenBLAS of numpy and scipy has one setting for the whole process. So other threads share the
limit while it holds, and it ends when the last of our calls returns.
"""

import inspect
import sys
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from functools import cache, wraps
from importlib import import_module
from typing import Any, ParamSpec, TypeVar, cast

P = ParamSpec("P")
T = TypeVar("T")


def one_blas_thread(function: Callable[P, T]) -> Callable[P, T]:
    """Decorate a function to run on one BLAS thread. A suspended generator holds no limit."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        if _THIS_THREAD.limited:
            return function(*args, **kwargs)
        with _limit():
            return function(*args, **kwargs)

    @wraps(function)
    def generate(*args: P.args, **kwargs: P.kwargs) -> Iterator[Any]:
        with closing(cast(Generator[Any], function(*args, **kwargs))) as steps:
            while (step := _next_step(steps)) is not _ENDED:
                yield step

    return cast(Callable[P, T], generate) if inspect.isgeneratorfunction(function) else call


class _ThreadState(threading.local):
    limited = False


class _SharedLimit:
    """The limit on libraries that have one setting between all the threads that hold it."""

    def __init__(self) -> None:
        self._lock, self._holders = threading.Lock(), 0
        self._before: dict[Any, int] = {}

    def take(self, libraries: list[Any]) -> None:
        with self._lock:
            self._holders += 1
            for library in libraries:
                if (count := library.get_num_threads()) != 1:
                    self._before[library] = count
                    _set_threads(library, 1)

    def release(self) -> None:
        with self._lock:
            self._holders -= 1
            while self._before and not self._holders:
                library, count = self._before.popitem()
                if library.get_num_threads() == 1:  # or the caller has chosen anew meanwhile
                    _set_threads(library, count)


_THIS_THREAD, _PROCESS_LIMIT, _ENDED = _ThreadState(), _SharedLimit(), object()


@contextmanager
def _limit() -> Iterator[None]:
    (of_process, of_thread), own_limit = _libraries("scipy.linalg" in sys.modules), _SharedLimit()
    try:
        _THIS_THREAD.limited = True
        _PROCESS_LIMIT.take(of_process)
        own_limit.take(of_thread)
        yield
    finally:
        _THIS_THREAD.limited = False
        own_limit.release()
        _PROCESS_LIMIT.release()


@one_blas_thread
def _next_step(steps: Iterator[Any]) -> Any:
    return next(steps, _ENDED)


@cache
def _libraries(with_scipy: bool) -> tuple[list[Any], list[Any]]:
    """The BLAS libraries with a setting for the process, and those with one for each thread."""
    if with_scipy:  # only loaded libraries can be found, and another thread may be loading it
        import_module("scipy.linalg")
    controller = import_module("threadpoolctl").ThreadpoolController()
    found = controller.select(user_api="blas").lib_controllers
    of_thread = [
        library
        for library in found
        if library.internal_api == "mkl" or getattr(library, "threading_layer", "") == "openmp"
    ]
    return [library for library in found if library not in of_thread], of_thread


def _set_threads(library: Any, count: int) -> None:
    # For OpenBLAS, threadpoolctl's public setter obeys only the first thread that called it. Our
    # limit may begin on one thread and end on another, and must not take that place from the user.
    getattr(library, "_real_set_num_threads", library.set_num_threads)(count)
