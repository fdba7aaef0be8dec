"""Section judge: how often perftest accept is right, and what judging a large cluster costs."""

from __future__ import annotations

import json
import os
import random
import time
from functools import lru_cache, partial
from typing import Iterator, Tuple

from .bench import Bench, Row, met_if
from .cluster import conclusion_of, verdict_of
from .errors import Broken
from .footprint import kib, read_proc
from .process import Process, output_of

FABRICS = 2000
# The judge was not developed on this series of fabrics.
UNSEEN_SEED = 15000
RANKS_A_HOST = 8
SLOW_HOST = 37
# For four times the links. Linear growth gives 4, and the rest is room for noise.
GROWTH_MAX = 5
Size = Tuple[int, int]  # ranks and rounds
LINK = {
    "kind": "link",
    "time": "2026-01-01T00:00:00Z",
    "version": "0.3.0",
    "status": "ok",
    "latency_us": 2.512345678,
    "protocol": "rendezvous zero-copy read from remote",
    "staged": False,
    "verified": True,
    "spec": {"test": "tag_bw", "size": 4194304, "memory": ["rocm", "rocm"]},
}


@lru_cache(maxsize=None)
def simulate(driver: str, count: int) -> dict[str, list[int]]:
    command = [driver, "--seed", str(UNSEEN_SEED), str(count), "128"]
    rows = map(str.split, output_of(command, limit=1200).splitlines()[1:])
    return {rounds: [int(word) for word in words] for rounds, *words in rows}


def simulated_row(bench: Bench, rounds: str) -> Row:
    driver = os.path.join(os.path.dirname(bench.tools.perftest), "fabrics")
    counts = simulate(driver, bench.rounds or FABRICS)[rounds]
    healthy, failed, with_yardstick, undecided, faulty, passed, faults, named = counts[:8]
    drained = counts[9]
    cells = [f"{failed} of {healthy}", f"{undecided} of {with_yardstick}"]
    cells += [f"{passed} of {faulty}", f"{named} of {faults}", str(drained)]
    spares_healthy = 100 * failed <= healthy and 100 * undecided <= 5 * with_yardstick
    finds_faults = passed == 0 and 100 * named >= 95 * faults
    return cells, met_if(spares_healthy and finds_faults and drained == 0)


def members(rank: int, end: str, device_key: str) -> str:
    host, place = divmod(rank, RANKS_A_HOST)
    return (
        f'"{end}":{rank},"{end}_host":"n{host}","{end}_place":{place},'
        f'"{device_key}":"mlx5_{place}:1",'
    )


def made_up_records(ranks: int, rounds: int) -> Iterator[str]:
    common = {"format": 1, "run": "made-up", "ranks": ranks, "planned": ranks * rounds}
    for rank in range(ranks):
        host, place = divmod(rank, RANKS_A_HOST)
        record = {"kind": "rank", "rank": rank, "host": f"n{host}", "place": place, "status": "ok"}
        yield json.dumps({**common, **record}) + "\n"
    head = json.dumps({**common, **LINK}, separators=(",", ":"))[:-1] + ","
    senders = [head + members(rank, "from", "devices") for rank in range(ranks)]
    receivers = [members(rank, "to", "to_devices") for rank in range(ranks)]
    # In each round, a rank meets the one whose number differs from its own in these bits.
    for turn, bits in enumerate(random.Random(1).sample(range(1, ranks), rounds), 1):
        lines = []
        for rank in range(ranks):
            other = rank ^ bits
            is_slow = SLOW_HOST in (rank // RANKS_A_HOST, other // RANKS_A_HOST)
            speed = (47_000_000_000 + (rank * 7919 + turn) % 997 * 2_000_003) >> is_slow
            transport = "rocm_ipc" if bits < RANKS_A_HOST else "rc_mlx5"
            lines.append(
                f'{senders[rank]}{receivers[other]}"round":{turn},"turn":{turn},'
                f'"transports":"{transport}","bytes_per_second":{speed}}}\n'
            )
        yield "".join(lines)


def judge_made_up(bench: Bench, ranks: int, rounds: int) -> tuple[float, float, str]:
    """Returns the seconds, the peak memory in MiB, and the verdict."""
    command = [bench.tools.perftest, "accept", "--from", "/dev/stdin", "--json", "-"]
    peak_kib = 0
    with Process(command, bench.tools.env, limit=600) as judge:
        assert judge.child.stdin
        try:
            judge.child.stdin.writelines(text.encode() for text in made_up_records(ranks, rounds))
            judge.child.stdin.close()
        except BrokenPipeError as error:
            raise Broken("perftest accept stopped reading") from error
        judge.child.stdin = None
        while not judge.ends_within(0.01):
            peak_kib = max(peak_kib, kib(read_proc(judge.pid, "status"), "VmHWM"))
        judge.finish((0, 1))
        seconds = time.monotonic() - judge.started
        return seconds, peak_kib / 1024, conclusion_of(verdict_of(judge.output()))


def large_row(bench: Bench, size: Size, quarter: Size, seconds_max: int) -> Row:
    small_seconds, small_mib, _ = judge_made_up(bench, *quarter)
    seconds, mib, conclusion = judge_made_up(bench, *size)
    growths = seconds / small_seconds, mib / small_mib
    is_right = conclusion == f"host n{SLOW_HOST}, drain n{SLOW_HOST}"
    cells = [f"{seconds:.1f}", str(seconds_max), f"{mib:.0f}"]
    cells += [*(f"{growth:.1f}" for growth in growths), conclusion]
    return cells, met_if(is_right and seconds <= seconds_max and max(growths) <= GROWTH_MAX)


def measure(bench: Bench) -> None:
    bench.table(
        "Simulated fabrics",
        "Seeded fabrics (flat, rails, leaves and NVLink racks) of 2 to 128 ranks, with 1 to 3% "
        "noise and up to three faults. The targets: at most 1 in 100 healthy ones fails, at most "
        "5 in 100 with a yardstick are undecided, no faulty one passes, 95% of the faults are "
        "named exactly, and no healthy host is drained.",
        [
            "Healthy, failed",
            "With a yardstick, undecided",
            "Faulty, passed",
            "Faults named exactly",
            "Healthy hosts drained",
        ],
        {
            "all pairs": partial(simulated_row, bench, "all"),
            "16 rounds": partial(simulated_row, bench, "16"),
        },
    )
    bench.table(
        "Judging a large run",
        f"`perftest accept --from` reads made-up records through a pipe. Host n{SLOW_HOST} is at "
        "half speed. Growth is against a run with a quarter of the links, and may be at most "
        f"{GROWTH_MAX}.",
        ["Seconds", "Most seconds", "Peak MiB", "Growth in time", "Growth in memory", "Verdict"],
        {
            "all pairs of 1,024 ranks": partial(large_row, bench, (1024, 1023), (512, 511), 30),
            "16 rounds of 16,384 ranks": partial(large_row, bench, (16384, 16), (4096, 16), 10),
        },
    )
