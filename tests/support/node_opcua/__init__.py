"""node-opcua, an OPC UA server that shares no code with our client: see `server.js`."""

import json
import os
import shutil
import subprocess
import threading
from pathlib import Path

import pytest

from support.opcua import free_port
from support.sources import PATIENCE

_FOLDER = Path(__file__).parent


class NodeServer:
    """On 127.0.0.1, with its certificates in `folder`. The test is skipped if it is absent."""

    def __init__(self, folder):
        node = shutil.which("node")
        if not node or not (_FOLDER / "node_modules" / "node-opcua").is_dir():
            leave = pytest.fail if os.environ.get("TUYERE_NEEDS_NODE_OPCUA") else pytest.skip
            leave("node-opcua is not installed: run .ci/install-node-opcua")
        port = free_port()
        self.url = f"opc.tcp://127.0.0.1:{port}"
        own = dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "APPDATA"), str(folder))
        self._process = subprocess.Popen(
            [node, _FOLDER / "server.js", str(port), folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | own,
            encoding="utf-8",
        )

    def do(self, command, argument=None):
        watchdog = threading.Timer(2 * PATIENCE, self._process.kill)
        watchdog.start()
        try:
            print(json.dumps([command, argument]), file=self._process.stdin, flush=True)
            for line in self._process.stdout:
                if line.startswith("="):
                    return json.loads(line[1:])
        finally:
            watchdog.cancel()
        raise AssertionError(f"node-opcua ended during {command}")

    def close(self):
        with self._process:
            self._process.kill()
