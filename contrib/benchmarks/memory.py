"""Section memory: each side's peak, beside ucx_perftest's and as a run grows longer."""

from __future__ import annotations

from functools import partial
from statistics import median
from typing import Sequence, Tuple

from .bench import Bench, Row, met_if
from .pair import peak_mib
from .rounds import interleave, ratios

MOST_OF_PEER = 1.1
MOST_GROWTH = 1.02
ROUNDS = 3
# Each run is long enough to be sampled several times.
SIZES = {
    "8 B": ["-s", "8", "-n", "500000"],
    "256 MiB": ["-s", str(256 << 20), "-n", "4", "-w", "1"],
}
TESTS = ["tag_bw", "tag_lat"]

Run = Tuple[str, Sequence[str]]


def compare(bench: Bench, run: Run, reference: Run, most: float) -> Row:
    peaks, references = interleave(
        bench.rounds or ROUNDS, [run, reference], lambda each: peak_mib(bench.tools, *each)
    )
    cells = []
    worst = 0.0
    for side, reference_side in zip(zip(*peaks), zip(*references)):
        ratio = median(ratios(side, reference_side))
        cells.append(f"{median(side):.1f} / {median(reference_side):.1f} = {ratio:.3f}")
        worst = max(worst, ratio)
    return [*cells, f"at most {most}"], met_if(worst <= most)


def peer_row(bench: Bench, options: list[str]) -> Row:
    tools = bench.tools
    return compare(bench, (tools.perftest, options), (tools.ucx_perftest, options), MOST_OF_PEER)


def growth_row(bench: Bench, test: str) -> Row:
    long, short = ((bench.tools.perftest, ["-t", test, "-n", n]) for n in ("5000000", "250000"))
    return compare(bench, long, short, MOST_GROWTH)


def measure(bench: Bench) -> None:
    columns = ["Client, MiB", "Server, MiB", "Target"]
    bench.table(
        "Peak memory",
        "perftest's over ucx_perftest's: the resident pages of all of a side's processes, each "
        "counted once.",
        columns,
        {
            f"{test} {size}": partial(peer_row, bench, ["-t", test, *options])
            for size, options in SIZES.items()
            for test in TESTS
        },
    )
    bench.table(
        "Memory as a run grows",
        "perftest's peak at 5,000,000 iterations of 8 bytes over that at 250,000.",
        columns,
        {f"{test} growth": partial(growth_row, bench, test) for test in TESTS},
    )
