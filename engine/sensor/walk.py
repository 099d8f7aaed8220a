"""The former home of these three."""

from tuyere.engine.sensor.history import history_end
from tuyere.engine.sensor.sensor import predict, start

__all__ = ["history_end", "predict", "start"]
