"""Section cluster: whether perftest accept passes a healthy cluster, and names a planted fault."""

from __future__ import annotations

import json
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from statistics import median
from typing import Callable

from .bench import Bench, Row, met_if
from .errors import Broken
from .fabric import HOST_MBIT, Fabric, address, fabric, host_name
from .network import DEVICE
from .process import Process

HOSTS = 6
SLOW_HOST = 3
SLOW_LINK = (1, 4)
PROBE = ["-s", "64k", "--duration", "100ms"]
VERDICTS = (0, 1, 5)


@dataclass(frozen=True)
class Scenario:
    plant: Callable[[Fabric], None]
    expected: str
    trials: int


SCENARIOS = {
    "healthy": Scenario(lambda _: None, "pass", 10),
    "one host at half speed": Scenario(
        lambda cluster: cluster.shape_host(SLOW_HOST, HOST_MBIT // 2),
        f"host {host_name(SLOW_HOST)}",
        3,
    ),
    "one link at half speed": Scenario(
        lambda cluster: cluster.shape_link(*SLOW_LINK, HOST_MBIT // 2),
        f"link {SLOW_LINK[0]} to {SLOW_LINK[1]}",
        3,
    ),
}


def conclusion_of(records: str) -> str:
    """Everything that the verdict holds against the cluster, so that only an exact one matches."""
    verdicts = [each for each in map(json.loads, records.splitlines()) if each["kind"] == "verdict"]
    if not verdicts:
        raise Broken("perftest accept wrote no verdict")
    verdict = verdicts[-1]
    parts = [
        *(f"host {host}" for host in verdict["bad_hosts"]),
        *(f"rank {rank}" for rank in verdict["bad_ranks"]),
        *(f"link {sender} to {receiver}" for sender, receiver in verdict["bad_links"]),
        *verdict["remarks"],
    ]
    return ", ".join(parts) or ("pass" if verdict["passed"] else "no pass")


def accept(bench: Bench, cluster: Fabric) -> str:
    command = [bench.tools.perftest, "accept", "--rendezvous", address(0), *PROBE, "--json", "-"]
    env = {**bench.tools.env, "UCX_TLS": "tcp", "UCX_NET_DEVICES": DEVICE, "WORLD_SIZE": str(HOSTS)}
    with ExitStack() as stack:
        ranks = [
            stack.enter_context(Process([*enter, *command], {**env, "RANK": str(rank)}))
            for rank, enter in enumerate(cluster.hosts)
        ]
        for rank in ranks:
            rank.finish(VERDICTS)
        records = ranks[0].output()
    return conclusion_of(records)


def row(bench: Bench, scenario: Scenario) -> Row:
    trials = bench.rounds or scenario.trials
    conclusions: Counter[str] = Counter()
    seconds = []
    with fabric(HOSTS) as cluster:
        scenario.plant(cluster)
        for _ in range(trials):
            started = time.monotonic()
            conclusions[accept(bench, cluster)] += 1
            seconds.append(time.monotonic() - started)
    exact = conclusions.pop(scenario.expected, 0)
    others = "; ".join(f"{text} ({count})" for text, count in conclusions.items())
    cells = [f"{exact} of {trials}", scenario.expected, others or "none", f"{median(seconds):.1f}"]
    return cells, met_if(exact == trials)


def measure(bench: Bench) -> None:
    bench.table(
        "Cluster acceptance",
        f"{HOSTS} hosts, each a network namespace, over TCP on a bridge whose ports are shaped to "
        f"{HOST_MBIT} Mbit/s. Each trial is one `perftest accept {' '.join(PROBE)}`, with no limit "
        "or baseline. The target is the expected verdict every time, with nothing else blamed.",
        ["Exact", "Expected", "Other verdicts", "Seconds a trial"],
        {name: partial(row, bench, scenario) for name, scenario in SCENARIOS.items()},
    )
