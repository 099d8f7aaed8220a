"""The service while its project is still opening."""

import asyncio
import threading
from contextlib import closing

import aiohttp
import pytest

from support.service import served_plant
from tuyere.engine.service.handler import Handler, open_project
from tuyere.engine.service.messages import UserRole
from tuyere.engine.service.server import listen, serve
from tuyere.engine.service.tokens import issue_token


@pytest.mark.parametrize("stop_early", [False, True])
def test_health_says_starting_and_other_requests_wait_for_the_project(tmp_path, stop_early):
    path, go_on, stop, ready = served_plant(tmp_path).saved, threading.Event(), [], []
    token = {"Authorization": f"Bearer {issue_token(path, 'LIMS', UserRole.VIEWER)}"}

    def opener(progress):
        go_on.wait(60)
        return Handler(open_project(path, progress))

    async def visit(listener):
        service = asyncio.create_task(
            serve(path, opener, listener, ready.append, lambda: any(stop))
        )
        async with aiohttp.ClientSession(listener.url) as session:
            health = await session.get("/health")
            assert (health.status, await health.json()) == (503, {"status": "starting"})
            if not stop_early:
                asked = asyncio.ensure_future(session.get("/api/qualities", headers=token))
                assert not (await asyncio.wait([asked], timeout=0.1))[0]
                go_on.set()
                assert [each["name"] for each in await (await asked).json()] == ["lab"]
                assert (await session.get("/health")).status == 200
        stop.append(True)
        go_on.set()
        await service

    with closing(listen("127.0.0.1:0")) as listener:
        asyncio.run(visit(listener))
    assert bool(ready) != stop_early
    open_project(path).close()  # it has been let go of
