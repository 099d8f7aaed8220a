"""A real `tuyere serve` process on loopback, and a small live project for it to run."""

import http.client
import json
import re
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from dataclasses import replace
from unittest.mock import patch

import psutil
from aiohttp.http import StreamWriter

from support.live import GrowingFile, small_record
from tuyere.engine.core.errors import InputError
from tuyere.engine.service.client import attach
from tuyere.engine.service.messages import UserRole
from tuyere.engine.service.tokens import issue_token


def moved(record, end):
    """The record with its last row at `end`."""
    labs, later = record.labs, end - record.time[-1]
    labs = replace(labs, drawn=labs.drawn + later, arrived=labs.arrived + later)
    return replace(record, time=record.time + later, labs=labs)


def served_plant(folder, spare_rows=40, **choices):
    """A closed live project at `.saved`, on a file that can `append` rows up to the present."""
    record = moved(small_record(), end=time.time() // 60 * 60)
    plant = GrowingFile(folder, record, len(record.time) - spare_rows)
    with closing(plant.go_live(**choices)) as project:
        sensor = project.sensor()
        sensor.set_rules(replace(sensor.setup.rules, stale_after=spare_rows * 1800 + 3600))
        plant.feed(project, 2)
    return plant


def wait_for(condition, seconds=60.0):
    """The first true value of `condition`."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "still waiting"
        time.sleep(0.01)
    return found


def once_fitted(link, query):
    """The reply to a query that is refused while the gains are being worked out."""

    def reply():
        try:
            return link.send(query)
        except InputError as refusal:
            assert "being worked out" in str(refusal)

    return wait_for(reply)


def enter_when_told(url, token, pipe):
    """A client's process. It says when it is attached, and when its entry has been sent."""
    window, write = attach(url, token), StreamWriter.write_eof

    async def write_and_tell(*given):
        await write(*given)
        pipe.send("sent")

    pipe.send("attached")
    entry = pipe.recv()
    with patch.object(StreamWriter, "write_eof", write_and_tell):
        window.send(entry)
    pipe.send("answered")


class ServiceProcess:
    """It takes a free port, and the same one when it is started again. A context kills it."""

    def __init__(self, path, *options):
        self.path, self.options, self.port, self.process = path, options, 0, None
        self._said, self._tokens = path.with_suffix(".said"), {}

    def __enter__(self):
        return self.start()

    def __exit__(self, *fault):
        self.kill()

    @property
    def said(self):
        return self._said.read_text(encoding="utf-8")

    def start(self):
        command = [sys.executable, "-P", "-m", "tuyere.engine.cli.serve", str(self.path)]
        with self._said.open("wb") as said:
            self.process = subprocess.Popen(
                [*command, "--listen", f"127.0.0.1:{self.port}", *self.options],
                stdout=said,
                stderr=said,
            )

        def ready():
            assert self.process.poll() is None, self.said
            return re.search(r"^Ready: .* on (\S+:(\d+))\n", self.said, re.MULTILINE)

        try:
            found = wait_for(ready, 300)
        except BaseException:
            self.kill()
            raise
        self.url, self.port = found[1], int(found[2])
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        """Ask it to stop, as the system does, and give its exit status."""
        self.process.terminate()
        return self.process.wait(60)

    @contextmanager
    def hung(self):
        process = psutil.Process(self.process.pid)
        process.suspend()
        try:
            yield
        finally:
            process.resume()

    @contextmanager
    def full_disk(self):
        """No file of the process can be written. Linux only."""
        process = psutil.Process(self.process.pid)
        before = process.rlimit(psutil.RLIMIT_FSIZE)
        process.rlimit(psutil.RLIMIT_FSIZE, (0, before[1]))
        try:
            yield
        finally:
            process.rlimit(psutil.RLIMIT_FSIZE, before)

    def token(self, role="engineer"):
        """The token of the person named `the <role>`."""
        if role not in self._tokens:
            self._tokens[role] = issue_token(self.path, f"the {role}", UserRole[role.upper()])
        return self._tokens[role]

    def attach(self, role="engineer"):
        return closing(attach(self.url, self.token(role)))

    def call(self, path, body=None, role="operator", headers=()):
        """GET, or POST a body. Gives the status, the content and the headers."""
        sent = {"Authorization": f"Bearer {self.token(role)}"} if role else {}
        body = json.dumps(body) if isinstance(body, dict) else body
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request("GET" if body is None else "POST", path, body, sent | dict(headers))
            response = connection.getresponse()
            content = response.read()
        is_json = response.headers.get_content_type() == "application/json"
        return response.status, json.loads(content) if is_json else content, response.headers
