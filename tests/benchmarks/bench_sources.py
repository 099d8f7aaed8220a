"""Reading a first history from `tuyere simulate`'s server, beside asyncua's own history read.

The server runs on a thread of this process, so its time counts on both sides.
"""

import asyncio
import os
import tempfile
import time

from support.opcua import Simulator
from tuyere.engine.demo.plants import simulate
from tuyere.engine.plant.opcua.client import connected
from tuyere.engine.plant.opcua.first_history import server_history
from tuyere.engine.plant.opcua.values import moment, resolve


async def raw_history(server, start, end):
    async with connected(server, None) as client:
        namespaces = await client.get_namespace_array()
        for saved in (*dict(server.nodes).values(), server.lab_node):
            node = client.get_node(resolve(saved, namespaces))
            await node.read_raw_history(moment(start), moment(end))


def timed(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def main():
    record = simulate("furnace", labs=3600)
    now = record.time[-1]
    print("| What | Size | Ours, s | asyncua alone, s | Ratio |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TUYERE_HOME"] = folder
        with Simulator(record, -1) as simulator:
            server = simulator.described()
            for days in (3, 30, 300):
                ours = timed(server_history, server, "UTC", days, [3600])
                peer = timed(asyncio.run, raw_history(server, now - days * 86400, now))
                size = f"{days * 144:,} rows x 7 tags"
                print(f"| OPC UA history | {size} | {ours:.2f} | {peer:.2f} | {ours / peer:.2f} |")


if __name__ == "__main__":
    main()
