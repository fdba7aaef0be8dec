"""Runs a server and a client of either tool, in the same way and pinned to the same two CPUs."""

from __future__ import annotations

import itertools
import re
import time
from dataclasses import dataclass
from typing import Sequence

from .footprint import Footprint, read_proc
from .network import Route, isolate
from .process import Process
from .tools import Tools, usable_cpus

SAMPLE_SECONDS = 0.01
# The namespace is ours alone, so all are free; a fresh one avoids the last run's TIME_WAIT.
ports = itertools.cycle(range(20000, 30000))


@dataclass(frozen=True)
class PairRun:
    output: str
    seconds: float
    """From the server's start until both sides have exited."""


def await_listener(server: Process, port: int) -> None:
    listening = re.compile(rf":{port:04X} 0+:0000 0A ")
    while not listening.search("".join(read_proc(server.pid, f"net/{t}") for t in ("tcp", "tcp6"))):
        if server.ends_within(0.001):
            server.finish(statuses=())


def run_pair(
    tools: Tools,
    program: str,
    arguments: Sequence[str],
    route: Route = Route(),
    client_only: Sequence[str] = (),
    footprints: Sequence[Footprint] = (),
) -> PairRun:
    """`footprints`, the client's and the server's, are sampled at some cost in speed."""
    isolate()
    port = next(ports)
    server_cpu, client_cpu = usable_cpus(2)
    command = [program, *arguments, "-p", str(port), "-c"]
    client_command = [*route.client, *command, client_cpu, route.address, *client_only]
    with Process([*route.server, *command, server_cpu], tools.env) as server:
        await_listener(server, port)
        with Process(client_command, tools.env) as client:
            while footprints and not client.ends_within(SAMPLE_SECONDS):
                for footprint, side in zip(footprints, (client, server)):
                    footprint.sample(side.pid)
            client.finish()
            server.finish()
            return PairRun(client.output(), time.monotonic() - server.started)


def peak_mib(tools: Tools, program: str, arguments: Sequence[str]) -> list[float]:
    """The client's and the server's."""
    footprints = [Footprint(), Footprint()]
    run_pair(tools, program, arguments, footprints=footprints)
    return [footprint.peak_mib for footprint in footprints]
