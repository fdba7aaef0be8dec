"""Section startup: how much longer a trivial run takes than a bare UCP program."""

from __future__ import annotations

from functools import partial
from statistics import median

from .bench import Bench, Row, met_if
from .process import seconds_of
from .rounds import interleave, with_range

TRIVIAL_RUN = ["--local", "-t", "tag_bw", "-n", "1", "-w", "0"]
MOST_ADDED_MS = 30
ROUNDS = 21


def row(bench: Bench) -> Row:
    tools = bench.tools
    commands = [[tools.bare, "tag_bw", "1"], [tools.perftest, *TRIVIAL_RUN]]
    bare, ours = interleave(
        bench.rounds or ROUNDS, commands, lambda command: 1000 * seconds_of(command, tools.env)
    )
    added = [longer - shorter for longer, shorter in zip(ours, bare)]
    cells = [
        f"{median(bare):.1f}",
        f"{median(ours):.1f}",
        with_range(added, 1),
        f"at most {MOST_ADDED_MS}",
    ]
    return cells, met_if(median(added) <= MOST_ADDED_MS)


def measure(bench: Bench) -> None:
    bench.table(
        "Start-up",
        f"`perftest {' '.join(TRIVIAL_RUN)}` from start to exit, beside a process that starts UCP "
        "and sends itself one message: the median and range of each round's difference.",
        ["Bare program, ms", "perftest, ms", "Difference, ms", "Target"],
        {"trivial run": partial(row, bench)},
    )
