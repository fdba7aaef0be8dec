"""Reads the final rows of the CSV that perftest and ucx_perftest print with `-v -f`."""

from __future__ import annotations

import math
from dataclasses import dataclass

from .errors import Broken

CSV = ["-v", "-f"]
FIGURES = 8


@dataclass(frozen=True)
class Reading:
    mib_per_second: float
    messages_per_second: float


def readings(output: str) -> list[Reading]:
    """Passes over all else, since ucx_perftest puts its banner and its log among the rows."""
    found = []
    for line in output.splitlines():
        try:
            figures = [float(cell) for cell in line.split(",")[-FIGURES:]]
        except ValueError:
            continue
        if len(figures) == FIGURES:
            found.append(Reading(figures[5], figures[7]))
    return found


def only_reading(output: str) -> Reading:
    found = readings(output)
    if len(found) != 1 or not 0 < found[0].messages_per_second < math.inf:
        raise Broken(f"expected one row with a finite rate, but got: {output[-200:]}")
    return found[0]
