"""Section link: what each tool reads on a link whose speed is known."""

from __future__ import annotations

import math
from functools import partial
from statistics import median

from .bench import Bench, Row, met_if
from .network import LINK_MBIT, PAYLOAD_SHARE, shaped_link
from .pair import run_pair
from .reading import CSV, only_reading
from .rounds import interleave, with_range

TESTS = ["tag_bw", "stream_bw", "ucp_am_bw", "ucp_put_bw"]
MIB = 1 << 20
TRUE_MIB_PER_SECOND = LINK_MBIT * 1e6 / 8 * PAYLOAD_SHARE / MIB
ROUNDS = 3


def row(bench: Bench, options: list[str], least: float, most: float) -> Row:
    tools = bench.tools
    with shaped_link() as route:

        def share_of_truth(program: str) -> float:
            output = run_pair(tools, program, [*options, *CSV], route).output
            return only_reading(output).mib_per_second / TRUE_MIB_PER_SECOND

        ours, theirs = interleave(
            bench.rounds or ROUNDS, [tools.perftest, tools.ucx_perftest], share_of_truth
        )
    target = f"{least} to {most}" if least else f"at most {most}"
    return [with_range(ours, 3), with_range(theirs, 3), target], met_if(
        least <= median(ours) <= most
    )


def measure(bench: Bench) -> None:
    iterations = math.ceil(TRUE_MIB_PER_SECOND * bench.seconds)
    shapes = {
        "1 MiB": (["-s", str(MIB), "-n", str(iterations)], 0.97, 1.03),
        "100 of 4 KiB": (["-s", "4096", "-n", "100"], 0, 1.1),
    }
    bench.table(
        "A link of known speed",
        f"TCP between two network namespaces, over a veth pair shaped to {LINK_MBIT} Mbit/s, "
        f"or {TRUE_MIB_PER_SECOND:.2f} MiB/s of payload. Figures are the reading over that truth: "
        f"median and range. The 1 MiB runs last {bench.seconds:g} s.",
        ["perftest", "ucx_perftest", "Target"],
        {
            f"{test} {name}": partial(row, bench, ["-t", test, *options], least, most)
            for name, (options, least, most) in shapes.items()
            for test in TESTS
        },
    )
