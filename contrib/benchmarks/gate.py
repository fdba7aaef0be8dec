"""Section gate: how often `perftest ab` and `perftest compare` are right, on real runs."""

from __future__ import annotations

import shlex
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Callable, Iterable

from .bench import Bench, Outcome, Row, met_if
from .network import LINK_MBIT, Route, shaped_link
from .pair import run_pair
from .process import TIME_LIMIT, Process, output_of, seconds_of

PASSED, REGRESSED, INCONCLUSIVE = VERDICTS = (0, 1, 5)
SWEEP = ["--local", "-t", "tag_lat", "--sizes", "8,512,8K", "--duration", "10ms", "--json", "-"]
LINK_RUN = ["-t", "tag_bw", "-s", "256K", "-n", "16", "-w", "2"]
# In runs and not seconds, since UCX 1.22 takes many times as long to start as 1.13.
BUDGET_RUNS = 40
# With fewer, a single disturbed run widens the interval past the threshold.
RUNS_PER_FILE = 8


def verdict(bench: Bench, arguments: list[str], limit: float = TIME_LIMIT) -> int:
    with Process([bench.tools.perftest, *arguments], bench.tools.env, limit) as process:
        return process.finish(VERDICTS)


def ab_verdicts(bench: Bench, trials: int, new_settings: list[str]) -> Iterable[int]:
    base = [bench.tools.perftest, *SWEEP]
    new = ["env", *new_settings, *base] if new_settings else base
    # A command that fails must not be taken for a regression that was caught.
    output_of(new, bench.tools.env)
    budget = BUDGET_RUNS * min(seconds_of(base, bench.tools.env) for _ in range(3))
    for _ in range(trials):
        yield verdict(
            bench,
            [
                "ab",
                "--base",
                shlex.join(base),
                "--new",
                shlex.join(new),
                "--budget",
                f"{budget:.1f}s",
            ],
            budget + TIME_LIMIT,
        )


def compare(bench: Bench, base: Callable[[], str], new: Callable[[], str]) -> int:
    """All of the baseline is taken first, as it is in CI."""

    def record(name: str, run: Callable[[], str]) -> Path:
        file = bench.scratch / name
        file.write_text("".join(run() for _ in range(RUNS_PER_FILE)))
        return file

    return verdict(
        bench, ["compare", str(record("base.jsonl", base)), str(record("new.jsonl", new))]
    )


def sweep_verdicts(bench: Bench, trials: int) -> Iterable[int]:
    sweep = partial(output_of, [bench.tools.perftest, *SWEEP], bench.tools.env)
    return (compare(bench, sweep, sweep) for _ in range(trials))


def link_verdicts(bench: Bench, trials: int, new_mbit: int) -> Iterable[int]:
    def run(route: Route) -> str:
        return run_pair(bench.tools, bench.tools.perftest, LINK_RUN, route, ["--json", "-"]).output

    with shaped_link() as base, shaped_link(new_mbit) as new:
        return [compare(bench, partial(run, base), partial(run, new)) for _ in range(trials)]


def tally(verdicts: Iterable[int]) -> tuple[Counter[int], int, list[str]]:
    counts = Counter(verdicts)
    trials = sum(counts.values())
    shares = [f"{counts[each]} ({counts[each] / trials:.0%})" for each in VERDICTS]
    return counts, trials, [str(trials), *shares]


def ab_same_row(bench: Bench) -> Row:
    counts, trials, cells = tally(ab_verdicts(bench, bench.rounds or 40, []))
    return [*cells, "at most 1 in 40 regressed"], met_if(40 * counts[REGRESSED] <= trials)


def compare_same_row(bench: Bench) -> Row:
    _, _, cells = tally(sweep_verdicts(bench, bench.rounds or 40))
    return [*cells, ""], Outcome.NO_TARGET


def all_regressed(verdicts: Iterable[int]) -> Row:
    counts, trials, cells = tally(verdicts)
    return [*cells, "all regressed"], met_if(counts[REGRESSED] == trials)


def ab_tcp_row(bench: Bench) -> Row:
    return all_regressed(ab_verdicts(bench, bench.rounds or 10, ["UCX_TLS=tcp"]))


def link_slowed_row(bench: Bench) -> Row:
    return all_regressed(link_verdicts(bench, bench.rounds or 20, LINK_MBIT * 9 // 10))


def link_same_row(bench: Bench) -> Row:
    counts, trials, cells = tally(link_verdicts(bench, bench.rounds or 20, LINK_MBIT))
    return [*cells, "at least 19 in 20 passed"], met_if(20 * counts[PASSED] >= 19 * trials)


def measure(bench: Bench) -> None:
    rows = {
        "ab, sweep against itself": ab_same_row,
        "compare, sweep against itself": compare_same_row,
        "ab, TCP against shared memory": ab_tcp_row,
        "compare, link slowed by 10%": link_slowed_row,
        "compare, link unchanged": link_same_row,
    }
    bench.table(
        "The regression gate",
        f"The sweep is `perftest {' '.join(SWEEP)}`, and ab's budget the time of {BUDGET_RUNS} of "
        f"them. The link is shaped to {LINK_MBIT} Mbit/s and carries `{' '.join(LINK_RUN)}`. Each "
        f"file for compare holds {RUNS_PER_FILE} runs. The threshold is the default.",
        ["Trials", "Passed", "Regressed", "Inconclusive", "Target"],
        {name: partial(row, bench) for name, row in rows.items()},
    )
