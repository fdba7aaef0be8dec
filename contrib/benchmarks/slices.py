"""Has arms take turns on a case, so that the machine's drift hits all of them alike."""

from __future__ import annotations

import math
from functools import partial
from typing import Callable, Sequence

from .rounds import interleave

# Waking an arm costs some 30 microseconds of its slice, which a plain run pays only once.
SLICE_SECONDS = 8e-3
MOST_SLICES, FEWEST_SLICES = 12, 3
SECONDS_PER_CASE = 0.04
WARMUP_SLICES = 2
LEAST_TO_WARM_CACHES = 3
# A short slice says little about speed, so the next is at most this many times as long.
GROWTH = 32

Loop = Callable[[int], float]
"""Runs so many iterations, and returns their seconds."""


def size_slices(loop: Loop, window: int) -> tuple[int, float]:
    """The iterations of a slice, in whole windows, and its seconds."""
    iterations, fastest, spent = window, math.inf, 0.0
    while spent < WARMUP_SLICES * SLICE_SECONDS:
        fastest = min(fastest, loop(iterations) / iterations)
        # A slice that lost its CPU must not end the warm-up.
        spent += min(fastest * iterations, 2 * SLICE_SECONDS)
        wanted = window * max(1, round(SLICE_SECONDS / fastest / window))
        iterations = min(wanted, GROWTH * iterations)
    return iterations, fastest * iterations


def take_turn(iterations: int, loop: Loop) -> float:
    """The other arms have had the caches, so a turn starts outside the clock."""
    loop(max(LEAST_TO_WARM_CACHES, iterations // 8))
    return loop(iterations) / iterations


def take_slices(loops: Sequence[Loop], window: int) -> list[Sequence[float]]:
    """For each loop, the seconds of an iteration in each round. The first sizes the slices."""
    iterations, seconds = size_slices(loops[0], window)
    rounds = max(FEWEST_SLICES, min(MOST_SLICES, round(SECONDS_PER_CASE / seconds)))
    return interleave(rounds, loops, partial(take_turn, iterations))
