"""Section pairs: every test between two processes, beside ucx_perftest."""

from __future__ import annotations

import math
import re
from functools import partial
from statistics import median

from .bench import Bench, Outcome, Row
from .errors import Broken
from .pair import run_pair
from .process import Process
from .reading import CSV, Reading, only_reading
from .rounds import CONFIDENCE, median_interval, one_round, ratios, with_range
from .tools import Tools

UCP_TESTS = """tag_lat tag_bw tag_sync_lat tag_sync_bw ucp_put_lat ucp_put_bw ucp_get ucp_add
    ucp_fadd ucp_swap ucp_cswap stream_bw stream_lat ucp_am_lat ucp_am_bw""".split()
UCT_TESTS = "am_lat put_lat add_lat get fadd swap cswap am_bw put_bw get_bw add_mr".split()
LARGE_SIZES = {"64 KiB": 64 << 10, "4 MiB": 4 << 20}
ROUNDS = 3
MOST_ROUNDS = 9
CLEAR_LEAD = 1.5
PILOT_SHARE = 0.1
MARGIN = 1.15


def cases() -> dict[str, list[str]]:
    found = {f"{test} 8 B": ["-t", test, "-s", "8"] for test in UCP_TESTS + UCT_TESTS}
    for test in UCT_TESTS:
        # Shared memory has no short get.
        layout = "bcopy" if test.startswith("get") else "short"
        found[f"{test} 8 B"] += ["-x", "posix", "-d", "memory", "-D", layout]
    for test in ("tag_bw", "tag_lat"):
        for name, size in LARGE_SIZES.items():
            found[f"{test} {name}"] = ["-t", test, "-s", str(size)]
    return found


def peer_has(tools: Tools, test: str) -> bool:
    with Process([tools.ucx_perftest, "-h"], tools.env) as usage:
        usage.finish(statuses=range(256))
        listed = re.findall(r"^ +(\w+) - ", usage.output(), re.MULTILINE)
    if not listed:
        raise Broken("ucx_perftest -h lists no tests")
    return test in listed


def judge(speedups: list[float]) -> Outcome:
    if median(speedups) >= 1:
        return Outcome.MET
    return Outcome.WITHIN_NOISE if median_interval(speedups)[1] >= 1 else Outcome.MISSED


def is_settled(speedups: list[float]) -> bool:
    """A row that looks slower gets more rounds, to tell noise from a difference. One with a clear
    lead gets fewer, since the slower tool's runs are then long."""
    rounds = len(speedups)
    if rounds < ROUNDS:
        return rounds >= 2 and min(speedups) >= CLEAR_LEAD
    return rounds >= MOST_ROUNDS or median(speedups) >= 1


def row(bench: Bench, options: list[str]) -> Row:
    tools = bench.tools
    test = options[1]
    # The rate of a ping-pong test counts both directions.
    messages_per_iteration = 2 if test.endswith("_lat") else 1

    def run(length: list[str], program: str) -> Reading:
        return only_reading(run_pair(tools, program, [*options, *CSV, *length]).output)

    pilot = run(["--duration", f"{bench.seconds * PILOT_SHARE:f}s"], tools.perftest)
    fastest = pilot.messages_per_second
    if not peer_has(tools, test):
        return [f"{fastest:,.0f}", "has no such test", "", "", "", ""], Outcome.NO_TARGET
    ours: list[float] = []
    theirs: list[float] = []
    lengths = []
    while len(ours) < bench.rounds if bench.rounds else not is_settled(ratios(ours, theirs)):
        iterations = math.ceil(fastest / messages_per_iteration * bench.seconds * MARGIN)
        both = one_round(
            len(ours), [tools.perftest, tools.ucx_perftest], partial(run, ["-n", str(iterations)])
        )
        ours.append(both[0].messages_per_second)
        theirs.append(both[1].messages_per_second)
        fastest = max(ours[-1], theirs[-1])
        lengths.append(iterations * messages_per_iteration / fastest)
    speedups = ratios(ours, theirs)
    cells = [
        f"{median(ours):,.0f}",
        f"{median(theirs):,.0f}",
        with_range(speedups),
        str(len(speedups)),
        f"{min(lengths):.2f}",
        "at least 1",
    ]
    return cells, judge(speedups)


def measure(bench: Bench) -> None:
    bench.table(
        "Two processes",
        f"Interleaved runs sized for {bench.seconds:g} s or more, with the same `-c` and `-n` for "
        "both tools; UCT tests use posix. The ratio is the median and range over the rounds. One "
        f"below 1 is within noise if its {CONFIDENCE:.0%} sign-test interval reaches 1 (the whole "
        "range, below eight rounds). By default, rows that look slower get more rounds.",
        [
            "perftest, messages/s",
            "ucx_perftest, messages/s",
            "Ratio",
            "Rounds",
            "Shortest run, s",
            "Target",
        ],
        {name: partial(row, bench, options) for name, options in cases().items()},
    )
