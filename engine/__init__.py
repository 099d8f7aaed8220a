"""Tuyere's engines and sensor. Names load on first use, so that the command line starts at once."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tuyere.engine.core.errors import InputError
    from tuyere.engine.core.read_options import ReadOptions
    from tuyere.engine.models.enlr import ENLR
    from tuyere.engine.models.qsfa import QSFA, SFA
    from tuyere.engine.models.qsfa_rvr import QSFARVR
    from tuyere.engine.models.rvr import RVR
    from tuyere.engine.records import read_record
    from tuyere.engine.sensor.walk import predict
    from tuyere.engine.settings import Settings

__all__ = [
    "ENLR",
    "QSFA",
    "QSFARVR",
    "RVR",
    "SFA",
    "InputError",
    "ReadOptions",
    "Settings",
    "predict",
    "read_record",
]

_HOMES = {
    "ENLR": "models.enlr",
    "QSFA": "models.qsfa",
    "QSFARVR": "models.qsfa_rvr",
    "RVR": "models.rvr",
    "SFA": "models.qsfa",
    "InputError": "core.errors",
    "ReadOptions": "core.read_options",
    "Settings": "settings",
    "predict": "sensor.walk",
    "read_record": "records",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
