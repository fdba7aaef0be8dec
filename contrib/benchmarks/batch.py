"""Section batch: what a plan of many tiny cases costs."""

from __future__ import annotations

import itertools
from functools import partial
from statistics import median
from typing import Callable, Sequence

from .bench import Bench, Row, met_if
from .errors import Broken
from .pair import peak_mib, run_pair
from .pairs import UCP_TESTS
from .reading import CSV, readings
from .rounds import interleave, ratios, with_range

LEAST_SPEEDUP = 10
# UCX 1.22 takes a large share of so short a plan just to load.
LEAST_SPEEDUP_ON_1_22 = 9
FEW, MANY = 500, 5000
# Linear growth, with a fifth to spare for noise.
MOST_GROWTH = 1.2 * MANY / FEW
ROUNDS = 3
# A plan of thousands of cases averages its own noise.
LONG_PLAN_ROUNDS = 1
MIXES = {"one test": ["tag_bw"], "mixed tests": UCP_TESTS}


def plan(bench: Bench, tests: Sequence[str], cases: int) -> list[str]:
    """Writes a batch file that takes the tests in turn, and returns the options that run it."""
    file = bench.scratch / "batch"
    lines = (
        f"case{number} -t {test} -s 8 -n 100 -w 10\n"
        for number, test in zip(range(cases), itertools.cycle(tests))
    )
    file.write_text("".join(lines))
    return ["-b", str(file), *CSV]


def plan_seconds(bench: Bench, tests: Sequence[str], program: str, cases: int) -> float:
    run = run_pair(bench.tools, program, plan(bench, tests, cases))
    finished = len(readings(run.output))
    if finished != cases:
        raise Broken(f"{program} finished {finished} of {cases} cases")
    return run.seconds


def plan_mib(bench: Bench, tests: Sequence[str], program: str, cases: int) -> float:
    return max(peak_mib(bench.tools, program, plan(bench, tests, cases)))


def speedup_row(bench: Bench, tests: Sequence[str]) -> Row:
    ours, theirs = interleave(
        bench.rounds or ROUNDS,
        [bench.tools.perftest, bench.tools.ucx_perftest],
        lambda program: plan_seconds(bench, tests, program, 50),
    )
    speedups = ratios(theirs, ours)
    least = LEAST_SPEEDUP_ON_1_22 if "UCX 1.22." in bench.tools.versions else LEAST_SPEEDUP
    cells = [
        f"{median(ours):.3f}",
        f"{median(theirs):.3f}",
        with_range(speedups, 1),
        f"at least {least}",
    ]
    return cells, met_if(median(speedups) >= least)


def growth_row(bench: Bench, cost: Callable[..., float], tests: Sequence[str]) -> Row:
    few, many = interleave(
        bench.rounds or LONG_PLAN_ROUNDS,
        [FEW, MANY],
        partial(cost, bench, tests, bench.tools.perftest),
    )
    growth = ratios(many, few)
    cells = [
        f"{median(few):.2f}",
        f"{median(many):.2f}",
        with_range(growth, 1),
        f"at most {MOST_GROWTH:g}",
    ]
    return cells, met_if(median(growth) <= MOST_GROWTH)


def measure(bench: Bench) -> None:
    bench.table(
        "Fifty tiny cases",
        "A batch file of `-s 8 -n 100 -w 10`, for tag_bw or for all UCP tests in turn, timed from "
        "the server's start until both sides have exited.",
        ["perftest, s", "ucx_perftest, s", "Times faster", "Target"],
        {f"50 cases, {mix}": partial(speedup_row, bench, tests) for mix, tests in MIXES.items()},
    )
    costs = {"time in s": plan_seconds, "peak MiB": plan_mib}
    bench.table(
        "Long plans",
        "The same cases, for perftest alone. Memory is the larger side's, over all its processes. "
        "The target is linear growth, with a fifth to spare for noise.",
        [f"{FEW:,} cases", f"{MANY:,} cases", "Ratio", "Target"],
        {
            f"{what}, {mix}": partial(growth_row, bench, cost, tests)
            for mix, tests in MIXES.items()
            for what, cost in costs.items()
        },
    )
