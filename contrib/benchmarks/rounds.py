"""Runs rivals in interleaved rounds, and sums up the ratios between them."""

from __future__ import annotations

import math
from statistics import median
from typing import Callable, Sequence, TypeVar

Rival = TypeVar("Rival")
Figure = TypeVar("Figure")
CONFIDENCE = 0.9


def one_round(number: int, rivals: Sequence[Rival], run: Callable[[Rival], Figure]) -> list[Figure]:
    """Starts with another rival in each round. The figures are in the order of `rivals`."""
    order = [(number + step) % len(rivals) for step in range(len(rivals))]
    figures = {index: run(rivals[index]) for index in order}
    return [figures[index] for index in range(len(rivals))]


def interleave(
    rounds: int, rivals: Sequence[Rival], run: Callable[[Rival], Figure]
) -> list[Sequence[Figure]]:
    """Returns, for each rival, its figure in each round."""
    return list(zip(*(one_round(number, rivals, run) for number in range(rounds))))


def ratios(above: Sequence[float], below: Sequence[float]) -> list[float]:
    return [top / bottom for top, bottom in zip(above, below)]


def median_interval(values: Sequence[float]) -> tuple[float, float]:
    """The sign test's interval for the median; with too few values for one, their whole range."""
    ordered = sorted(values)
    count = len(ordered)
    dropped = 0
    while 2 * sum(math.comb(count, i) for i in range(dropped + 2)) / 2**count <= 1 - CONFIDENCE:
        dropped += 1
    return ordered[dropped], ordered[-1 - dropped]


def with_range(values: Sequence[float], digits: int = 2) -> str:
    return f"{median(values):.{digits}f} ({min(values):.{digits}f} to {max(values):.{digits}f})"


def with_interval(values: Sequence[float], digits: int = 3) -> str:
    low, high = median_interval(values)
    return f"{median(values):.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"
