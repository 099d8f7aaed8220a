"""Our read-only server, run as a process of its own.

A server's address space is a million Python objects, and each garbage collection over them would
stall the window for a tenth of a second. The parent sends a line of JSON to set it up, then one for
each report, and reads one line of trouble, mostly empty, after each. Its death closes the pipe.
"""

import asyncio
import json
import signal
import sys
from dataclasses import replace

from asyncua import ua
from asyncua.common.node import Node

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import Status
from tuyere.engine.core.stopping import STOP_SIGNALS
from tuyere.engine.plant.opcua.certificates import Certificate, note_refused, own_identity
from tuyere.engine.plant.opcua.secure_server import add_variable, data_value, listen, secure_server
from tuyere.engine.plant.opcua.values import moment
from tuyere.engine.plant.outputs.server import ServedEstimate

NAMESPACE = "urn:tuyere:sensor"
_SILENCE = 30.0  # seconds without a report, longer than any step, after which the estimate is Bad

_NUMBER, _TEXT = ua.VariantType.Double, ua.VariantType.String
_VARIABLES = {
    "Estimate": _NUMBER,
    "Lower": _NUMBER,
    "Upper": _NUMBER,
    "Status": ua.VariantType.Int32,
    "StatusText": _TEXT,
    "Reason": _TEXT,
    "Heartbeat": ua.VariantType.UInt32,
    "Forecast": _NUMBER,
    "ForecastLower": _NUMBER,
    "ForecastUpper": _NUMBER,
    "ForecastAhead": _NUMBER,
}
_IN_UNITS = ("Estimate", "Lower", "Upper", "Forecast", "ForecastLower", "ForecastUpper")


async def _serve(url: str, trusted: list[str], units: dict[str, str]) -> None:
    def admits(client: Certificate) -> bool:
        if client.fingerprint not in trusted:
            note_refused(client)
        return client.fingerprint in trusted

    identity = own_identity("server")
    server = await secure_server(f"Tuyere: {', '.join(units)}", url, identity, admits)
    space = await server.register_namespace(NAMESPACE)
    top = await server.nodes.objects.add_folder(space, "Tuyere")
    nodes: dict[str, list[Node]] = {}
    for quality, unit in units.items():
        folder, prefix = top, ""
        if len(units) > 1:
            folder = await top.add_folder(
                ua.NodeId(ua.Int32(0), ua.Int16(space)), ua.QualifiedName(quality, space)
            )
            prefix = f"{quality}."
        nodes[quality] = [
            await add_variable(folder, name, kind, unit if name in _IN_UNITS else "", prefix)
            for name, kind in _VARIABLES.items()
        ]
    await listen(server)
    unnamed = identity.address_warning(server.endpoint.hostname or "")
    shown = dict.fromkeys(units, ServedEstimate())

    async def turn_bad(reason: str) -> None:
        for quality, estimate in shown.items():
            await _show(nodes[quality], replace(estimate, status=Status.BAD, reason=reason))

    while True:
        print(json.dumps(identity.warning() or unnamed), flush=True)
        coming = asyncio.create_task(asyncio.to_thread(sys.stdin.readline))
        if not (await asyncio.wait([coming], timeout=_SILENCE))[0]:
            await turn_bad("Tuyere does not respond")
        if not (line := await coming):
            break
        for quality, fields in json.loads(line).items():
            shown[quality] = ServedEstimate(**fields)
            await _show(nodes[quality], shown[quality])
    await turn_bad("Tuyere has stopped")
    await asyncio.sleep(0.5)  # for subscribers to hear of it
    await server.stop()


async def _show(nodes: list[Node], report: ServedEstimate) -> None:
    """The figures carry the status as their own, and the time of the row that they are for."""
    status = Status(report.status).label
    stamp = None if report.time is None else moment(report.time)
    values: list[object] = [report.estimate, report.lower, report.upper]
    values += [int(report.status), status, report.reason, report.heartbeat]
    values += [report.forecast, report.forecast_lower, report.forecast_upper, report.forecast_ahead]
    for node, kind, value in zip(nodes, _VARIABLES.values(), values, strict=True):
        own = Status.BAD.label if value is None else status
        shown = data_value(value, kind, stamp, own) if kind == _NUMBER else value
        await node.write_value(shown, kind)


if __name__ == "__main__":
    for request in STOP_SIGNALS:  # these are for the parent, which then stops us in order
        signal.signal(request, signal.SIG_IGN)
    try:
        asyncio.run(_serve(*json.loads(sys.stdin.readline())))
    except (InputError, OSError) as error:
        print(json.dumps(str(error)), flush=True)
