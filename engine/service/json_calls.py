"""The documented HTTP calls, for lab systems, scripts and monitors."""

import codecs
import math
import re
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Annotated, Any

import msgspec
import numpy as np
from aiohttp import web

from tuyere.engine.core.clock import Clock, to_utc
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import Estimates, Status
from tuyere.engine.core.lab_results import LabStanding
from tuyere.engine.plant.snapshot import Snapshot
from tuyere.engine.service.admission import (
    SENDER,
    RequestError,
    command_key,
    json_response,
    read_body,
)
from tuyere.engine.service.handler import check_role
from tuyere.engine.service.json_messages import PostLab, ReadLabs, ReadShown
from tuyere.engine.service.project_thread import ProjectThread

_LARGEST_BODY = 16 * 1024  # a result is under 100 bytes
_LOST_PLUS = re.compile(r"(T\S+) (\d\d:?\d\d)$")  # in a query, an offset's + reads as a blank
_FORECAST_FIGURES = ("value", "lower", "upper", "informed")
_HUNG = "The service has stopped estimating"


class _PostedLab(msgspec.Struct):
    """`drawn` is a row's number where the rows have no stamps."""

    drawn: str | float
    value: float
    repeat: bool = False


class _Page(msgspec.Struct):
    limit: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 100
    offset: Annotated[int, msgspec.Meta(ge=0, le=100_000)] = 0


class JsonCalls:
    def __init__(self, project: ProjectThread) -> None:
        self._project = project

    def routes(self) -> list[web.RouteDef]:
        quality = "/api/qualities/{name:[^/]+}"
        return [
            web.get("/health", self._health),
            web.get("/api/alarms", self._alarms),
            web.get("/api/qualities", self._qualities),
            web.get(f"{quality}/estimates", self._estimates),
            web.get(f"{quality}/forecast", self._forecast),
            web.get(f"{quality}/labs", self._labs),
            web.post(f"{quality}/labs", self._post_lab),
        ]

    async def _health(self, request: web.Request) -> web.Response:
        """Of the service itself. A silent source or a Bad estimate is an alarm, not an illness."""
        snapshot = self._project.newest.snapshot
        if self._project.hung or snapshot.unsaved or any(q.failure for q in snapshot.qualities):
            return json_response({"status": "unwell"}, HTTPStatus.SERVICE_UNAVAILABLE)
        return json_response({"status": "ok"})

    async def _alarms(self, request: web.Request) -> web.Response:
        return json_response(
            [
                {
                    "quality": quality.name,
                    "alarm": alarm.kind.value,
                    "state": alarm.state.value,
                    "since": None if alarm.since is None else _stamp(quality, alarm.since),
                    "detail": alarm.detail,
                }
                for quality in self._project.newest.snapshot.qualities
                for alarm in quality.alarms
                if alarm.active or not alarm.acknowledged
            ]
        )

    async def _qualities(self, request: web.Request) -> web.Response:
        listed = []
        for quality in self._project.newest.snapshot.qualities:
            rows = _rows(quality, quality.trend.estimates[-1:])
            row = rows[0] if rows else dict.fromkeys(("time", "estimate", "lower", "upper"))
            hung = self._project.hung
            status, reason = (Status.BAD, _HUNG) if hung else (quality.status, quality.reason)
            about = {"name": quality.name, "unit": quality.plant.unit}
            ahead, fan = None, self._horizons(quality)
            if fan and quality.forecast:
                ahead = fan[quality.forecast.reported[-1] - 1]
            listed.append(
                about | row | {"status": status.label, "reason": reason, "forecast": ahead}
            )
        return json_response(listed)

    async def _forecast(self, request: web.Request) -> web.Response:
        return json_response(self._horizons(self._quality(request)))

    def _horizons(self, quality: Snapshot) -> list[dict[str, Any]]:
        """The newest forecast at each horizon, nearest first. None is given on a Bad estimate."""
        forecast = quality.forecast
        if forecast is None or quality.status is Status.BAD or self._project.hung:
            return []
        columns: dict[str, list[Any]] = {
            "time": quality.plant.clock.iso(forecast.time[-1] + forecast.ahead),
            "ahead": forecast.ahead.tolist(),
            **{name: getattr(forecast, name)[-1].tolist() for name in _FORECAST_FIGURES},
        }
        return _as_objects(columns)[1:]

    async def _estimates(self, request: web.Request) -> web.Response:
        quality = self._quality(request)
        page = msgspec.convert(dict(request.query), _Page, strict=False)
        start, end = (
            _time(quality, request.query[name]) if name in request.query else open_end
            for name, open_end in (("from", -math.inf), ("to", math.inf))
        )
        asked = ReadShown(start, end, page.limit + 1, page.offset, quality=quality.name)
        shown = await self._project.send(asked, request[SENDER])
        return _paged(request, page, _rows(quality, shown.estimates[::-1]))

    async def _labs(self, request: web.Request) -> web.Response:
        quality = self._quality(request)
        page = msgspec.convert(dict(request.query), _Page, strict=False)
        asked = ReadLabs(page.limit + 1, page.offset, quality=quality.name)
        labs = await self._project.send(asked, request[SENDER])
        return _paged(request, page, [_lab(quality, lab) for lab in labs])

    async def _post_lab(self, request: web.Request) -> web.Response:
        """No question is asked about an unusual value: the sensor screens it, like any other."""
        sender = request[SENDER]
        check_role(sender, PostLab.role)
        quality, body = self._quality(request), await read_body(request, _LARGEST_BODY)
        posted = msgspec.json.decode(body.removeprefix(codecs.BOM_UTF8), type=_PostedLab)
        value, drawn = posted.value, _time(quality, posted.drawn)
        entry = PostLab(value, drawn, posted.repeat, quality=quality.name)
        lab = await self._project.send(entry, sender, command_key(request, body))
        as_posted = {"drawn": _stamp(quality, drawn), "value": value}  # if a kill lost the receipt
        return json_response(_lab(quality, lab) if lab else as_posted, HTTPStatus.CREATED)

    def _quality(self, request: web.Request) -> Snapshot:
        try:
            return self._project.newest.snapshot.quality(request.match_info["name"])
        except InputError as error:
            raise RequestError(HTTPStatus.NOT_FOUND, str(error)) from None


def _paged(request: web.Request, page: _Page, items: list[dict[str, Any]]) -> web.Response:
    """`items` has one more than the page's limit if another page follows."""
    response = json_response(items[: page.limit])
    if len(items) > page.limit:
        following = request.rel_url.update_query(offset=page.offset + page.limit)
        response.headers["Link"] = f'<{following}>; rel="next"'
    return response


def _rows(quality: Snapshot, rows: Estimates) -> list[dict[str, Any]]:
    columns: dict[str, list[Any]] = {
        "time": quality.plant.clock.iso(rows.time),
        **{name: getattr(rows, name).tolist() for name in ("estimate", "lower", "upper")},
        "status": [Status(status).label for status in rows.status.tolist()],
        "reason": rows.reason.tolist(),
    }
    return _as_objects(columns)


def _as_objects(columns: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _lab(quality: Snapshot, lab: LabStanding) -> dict[str, Any]:
    return {
        "id": lab.id,
        "drawn": _stamp(quality, lab.drawn),
        "value": float(lab.value),
        "arrived": _stamp(quality, lab.arrived),
        **{name: getattr(lab, name) for name in ("origin", "accepted", "reason", "withdrawn")},
    }


def _stamp(quality: Snapshot, time: float) -> str:
    return quality.plant.clock.iso(np.array([time]))[0]


def _time(quality: Snapshot, given: str | float) -> float:
    """An ISO 8601 time, or a row's number where there are no stamps, on the record's clock."""
    clock = quality.plant.clock
    try:
        if not clock.stamped:
            return float(given)
        moment = datetime.fromisoformat(_LOST_PLUS.sub(r"\1+\2", str(given)))
        seconds = np.array([moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()])
        if moment.tzinfo is None and clock.zone:
            seconds = to_utc(seconds, clock.zone)
        elif moment.tzinfo and not clock.zone:  # the record's clock is the plant's wall clock
            seconds = Clock(zone=quality.setup.connection.zone).wall(seconds)
    except (ValueError, OverflowError):
        wanted = "ISO 8601, such as 2024-03-01T14:05:00" if clock.stamped else "a row's number"
        raise InputError(f"The time {given!r} is not understood. Give {wanted}.") from None
    return float(seconds[0])
