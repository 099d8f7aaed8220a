"""Jobs for other processes, which must be able to import them."""

import os
import time

from tuyere.engine.core.errors import InputError


def thread_job(number, progress):
    return number, os.environ["OPENBLAS_NUM_THREADS"], os.getpid()


def endless_job(progress):
    progress(0.0, str(os.getpid()))
    time.sleep(600)


def refusing_job(progress):
    raise InputError("Too few samples.")
