"""Section judge: how often perftest accept is right, and what judging a large cluster costs."""

from __future__ import annotations

import json
import os
import resource
import time
from functools import lru_cache, partial
from typing import Iterator

from .bench import Bench, Row, met_if
from .cluster import conclusion_of, verdict_of
from .errors import Broken
from .process import Process, output_of

FABRICS = 1000
HOSTS, RANKS_A_HOST = 512, 8
RANKS = HOSTS * RANKS_A_HOST
SLOW_HOST = 77
SECONDS_MAX, GIB_MAX = 180, 2
COMMON = {"format": 1, "run": "made-up", "ranks": RANKS, "planned": RANKS * (RANKS - 1)}
LINK = {
    **COMMON,
    "kind": "link",
    "time": "2026-01-01T00:00:00Z",
    "version": "0.2.0",
    "status": "ok",
    "latency_us": 2.512345678,
    "protocol": "rendezvous zero-copy read from remote",
    "staged": False,
    "verified": True,
    "spec": {"test": "tag_bw", "size": 4194304, "memory": ["rocm", "rocm"]},
}


@lru_cache(maxsize=None)
def simulate(driver: str, count: int) -> dict[str, list[int]]:
    rows = map(str.split, output_of([driver, str(count), "512"], limit=1200).splitlines()[1:])
    return {rounds: [int(word) for word in words] for rounds, *words in rows}


def simulated_row(bench: Bench, rounds: str) -> Row:
    driver = os.path.join(os.path.dirname(bench.tools.perftest), "fabrics")
    counts = simulate(driver, bench.rounds or FABRICS)[rounds]
    healthy, failed, faulty, passed, faults, named, drained = counts
    cells = [f"{failed} of {healthy}", f"{passed} of {faulty}", f"{named} of {faults}"]
    cells.append(str(drained))
    return cells, met_if(100 * failed <= healthy and passed == 0 and 100 * named >= 95 * faults)


def members(rank: int, end: str, device_key: str) -> str:
    host, place = divmod(rank, RANKS_A_HOST)
    return (
        f'"{end}":{rank},"{end}_host":"n{host}","{end}_place":{place},'
        f'"{device_key}":"mlx5_{place}:1",'
    )


def made_up_records() -> Iterator[str]:
    for rank in range(RANKS):
        host, place = divmod(rank, RANKS_A_HOST)
        record = {"kind": "rank", "rank": rank, "host": f"n{host}", "place": place, "status": "ok"}
        yield json.dumps({**COMMON, **record}) + "\n"
    head = json.dumps(LINK, separators=(",", ":"))[:-1] + ","
    senders = [head + members(rank, "from", "devices") for rank in range(RANKS)]
    receivers = [members(rank, "to", "to_devices") for rank in range(RANKS)]
    for turn in range(1, RANKS):
        lines = []
        for rank in range(RANKS):
            other = rank ^ turn
            is_slow = SLOW_HOST in (rank // RANKS_A_HOST, other // RANKS_A_HOST)
            speed = (47_000_000_000 + (rank * 7919 + turn) % 997 * 2_000_003) >> is_slow
            transport = "rocm_ipc" if turn < RANKS_A_HOST else "rc_mlx5"
            lines.append(
                f'{senders[rank]}{receivers[other]}"round":{turn},"turn":{turn},'
                f'"transports":"{transport}","bytes_per_second":{speed}}}\n'
            )
        yield "".join(lines)


def large_row(bench: Bench) -> Row:
    command = [bench.tools.perftest, "accept", "--from", "/dev/stdin", "--json", "-"]
    with Process(command, bench.tools.env, limit=10 * SECONDS_MAX) as judge:
        assert judge.child.stdin
        try:
            judge.child.stdin.writelines(text.encode() for text in made_up_records())
            judge.child.stdin.close()
        except BrokenPipeError as error:
            raise Broken("perftest accept stopped reading") from error
        judge.child.stdin = None
        judge.finish((0, 1))
        seconds = time.monotonic() - judge.started
        conclusion = conclusion_of(verdict_of(judge.output()))
    # This is the peak of the largest child so far, which no other comes near.
    gib = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
    is_right = conclusion == f"host n{SLOW_HOST}, drain n{SLOW_HOST}"
    cells = [f"{seconds:.0f}", f"{gib:.2f}", conclusion]
    return cells, met_if(is_right and seconds <= SECONDS_MAX and gib <= GIB_MAX)


def measure(bench: Bench) -> None:
    bench.table(
        "Simulated fabrics",
        "Seeded fabrics (flat, leaf-spine and rails) of 4 to 512 ranks, with 3% noise and up to "
        "three faults that each cost 30% or more. The targets: at most 1 in 100 healthy ones "
        "fails, no faulty one passes, and 95% of the faults are named exactly.",
        ["Healthy, failed", "Faulty, passed", "Faults named exactly", "Healthy hosts drained"],
        {
            "all pairs": partial(simulated_row, bench, "all"),
            "16 rounds": partial(simulated_row, bench, "16"),
        },
    )
    bench.table(
        "Judging a large run",
        f"`perftest accept --from` reads made-up records through a pipe. Host n{SLOW_HOST} is at "
        f"half speed. The target is {SECONDS_MAX} s and {GIB_MAX} GiB.",
        ["Seconds", "Peak GiB", "Verdict"],
        {f"{RANKS} ranks": partial(large_row, bench)},
    )
