"""Section startup: how long a user waits for the help, for a trivial run, and for a sweep."""

from __future__ import annotations

from functools import partial
from statistics import median

from .bench import Bench, Row, met_if
from .process import seconds_of
from .rounds import interleave, with_range

MOST_HELP_MS = 30
TRIVIAL_RUN = ["--local", "-t", "tag_bw", "-n", "1", "-w", "0"]
MOST_ADDED_MS = 30
ROUNDS = 21
SWEEP = ["--local", "-t", "tag_bw", "--sizes", "8:4M"]
MOST_SWEEP_SECONDS = 4
SWEEP_ROUNDS = 3


def help_row(bench: Bench) -> Row:
    command = [bench.tools.perftest, "--help"]
    times = [1000 * seconds_of(command, bench.tools.env) for _ in range(bench.rounds or ROUNDS)]
    return [with_range(times, 1), f"under {MOST_HELP_MS}"], met_if(median(times) < MOST_HELP_MS)


def trivial_row(bench: Bench) -> Row:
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


def sweep_row(bench: Bench) -> Row:
    command = [bench.tools.perftest, *SWEEP]
    seconds = [seconds_of(command, bench.tools.env) for _ in range(bench.rounds or SWEEP_ROUNDS)]
    cells = [with_range(seconds, 1), f"under {MOST_SWEEP_SECONDS}"]
    return cells, met_if(median(seconds) < MOST_SWEEP_SECONDS)


def measure(bench: Bench) -> None:
    bench.table(
        "The help",
        "`perftest --help` from start to exit. It must not wait for UCX to load.",
        ["Milliseconds", "Target"],
        {"help": partial(help_row, bench)},
    )
    bench.table(
        "Start-up",
        f"`perftest {' '.join(TRIVIAL_RUN)}` from start to exit, beside a process that starts UCP "
        "and sends itself one message: the median and range of each round's difference.",
        ["Bare program, ms", "perftest, ms", "Difference, ms", "Target"],
        {"trivial run": partial(trivial_row, bench)},
    )
    bench.table(
        "A sweep",
        f"`perftest {' '.join(SWEEP)}` from start to exit.",
        ["Seconds", "Target"],
        {"sweep": partial(sweep_row, bench)},
    )
