"""The former home of `PRIORITY`."""

from tuyere.engine.sensor.refit_thread import PRIORITY

__all__ = ["PRIORITY"]
