"""The estimate on our own OPC UA server, which runs in a child process."""

import json
import logging
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace

from tuyere.engine.core.estimates import Estimates, Status
from tuyere.engine.core.record import PlantData
from tuyere.engine.core.threads import CLOSING_TIME
from tuyere.engine.plant.outputs.appended import QualityUpdate
from tuyere.engine.plant.utc import UtcConverter
from tuyere.engine.project.config.connection import OpcUaOutput

_BEAT_EVERY = 1.0  # seconds; a control system's watchdog usually allows a few
_RETRY_EVERY = 10.0  # seconds: each start of the server takes over one


@dataclass(frozen=True)
class ServedEstimate:
    """What the server shows of one quality. `time` is the row's, in UTC."""

    time: float | None = None
    estimate: float | None = None
    lower: float | None = None
    upper: float | None = None
    status: int = Status.BAD
    reason: str = "No estimate yet"
    heartbeat: int = 0
    forecast: float | None = None
    forecast_lower: float | None = None
    forecast_upper: float | None = None
    forecast_ahead: float | None = None


class ServerOutput:
    """Starts the server, starts it again should it stop, and keeps it up to date."""

    def __init__(self, output: OpcUaOutput, known: PlantData, zone: str) -> None:
        self._setup = [output.url, output.trusted, {q.name: q.unit for q in known.qualities}]
        self._utc = UtcConverter(known.tags.clock, zone)
        self._latest = dict.fromkeys(known.names, ServedEstimate())
        self._shown = dict(self._latest)
        self._beats, self._beaten = 0, 0.0
        self._trouble = ""
        self._changed, self._closing = threading.Event(), threading.Event()
        self._child: subprocess.Popen[str] | None = None
        self._thread = threading.Thread(target=self._supervise, name="opcua-output", daemon=True)
        self._thread.start()

    def publish(self, updates: Mapping[str, QualityUpdate]) -> str:
        if time.monotonic() - self._beaten >= _BEAT_EVERY:
            self._beats, self._beaten = (self._beats + 1) % 2**32, time.monotonic()
        shown = dict(self._shown)
        for name, (estimates, stale, _) in updates.items():
            if estimates:
                self._latest[name] = self._newest(estimates)
            shown[name] = replace(self._latest[name], heartbeat=self._beats)
            if stale:
                shown[name] = replace(shown[name], status=Status.BAD, reason=stale)
        if shown != self._shown:
            self._shown = shown
            self._changed.set()
        return self._trouble

    def close(self) -> None:
        self._closing.set()
        self._changed.set()
        self._thread.join(CLOSING_TIME)
        if self._thread.is_alive() and self._child is not None:
            self._child.kill()
            self._thread.join()

    def _newest(self, estimates: Estimates) -> ServedEstimate:
        served = ServedEstimate(
            self._utc.to_utc(float(estimates.time[-1])) if self._utc.clock.stamped else time.time(),
            float(estimates.estimate[-1]),
            float(estimates.lower[-1]),
            float(estimates.upper[-1]),
            int(estimates.status[-1]),
            estimates.reason[-1],
        )
        if not (forecast := estimates.forecast):
            return served
        value, lower, upper = (float(each[-1]) for each in forecast.at())
        ahead = float(forecast.ahead[forecast.reported[-1]])
        return replace(
            served, forecast=value, forecast_lower=lower, forecast_upper=upper, forecast_ahead=ahead
        )

    def _supervise(self) -> None:
        while not self._closing.is_set():
            try:
                self._run_child()
            except OSError as error:
                logging.getLogger(__name__).warning("The OPC UA server stopped: %s", error)
            self._trouble = self._trouble or "Tuyere's OPC UA server has stopped"
            self._closing.wait(_RETRY_EVERY)

    def _run_child(self) -> None:
        # -P: nothing is imported from the working folder, which may be anyone's share.
        command = [sys.executable, "-P", "-m", "tuyere.engine.plant.opcua.output_server"]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as child:
            self._child = child
            assert child.stdin is not None and child.stdout is not None
            print(json.dumps(self._setup), file=child.stdin, flush=True)
            for line in child.stdout:
                self._trouble = json.loads(line)
                self._changed.wait()
                self._changed.clear()
                if self._closing.is_set():
                    return
                print(json.dumps(self._shown, default=asdict), file=child.stdin, flush=True)
