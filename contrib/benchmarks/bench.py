"""What every section is given: the tools, the user's choices, and tables that keep the score."""

from __future__ import annotations

import enum
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Callable, Mapping, Sequence, Tuple

from . import markdown
from .errors import Broken, Unavailable
from .rounds import median_interval
from .tools import Tools


class Outcome(enum.Enum):
    MET = "met"
    WITHIN_NOISE = "within noise"
    MISSED = "missed"
    NO_TARGET = "no target"
    UNAVAILABLE = "unavailable"
    BROKEN = "broken"


Row = Tuple[Sequence[str], Outcome]
EXIT_STATUS = {Outcome.BROKEN: 4, Outcome.MISSED: 1, Outcome.UNAVAILABLE: 3}


def met_if(condition: bool) -> Outcome:
    return Outcome.MET if condition else Outcome.MISSED


def judge_ratios(values: Sequence[float], least: float) -> Outcome:
    if median(values) >= least:
        return Outcome.MET
    return Outcome.WITHIN_NOISE if median_interval(values)[1] >= least else Outcome.MISSED


@dataclass(frozen=True)
class GateChoices:
    threshold: float | None  # in percent
    budget: float | None
    busy: bool


@dataclass
class Bench:
    tools: Tools
    scratch: Path
    rounds: int | None
    only: re.Pattern[str]
    seconds: float
    gate: GateChoices
    outcomes: Counter[Outcome] = field(default_factory=Counter)

    def table(
        self, title: str, method: str, columns: Sequence[str], rows: Mapping[str, Callable[[], Row]]
    ) -> None:
        """Measures and prints the chosen rows, one by one. A row that fails costs only itself."""
        names = [name for name in rows if self.only.search(name)]
        if names:
            markdown.start_table(title, method, ["Case", *columns, "Result"])
        for name in names:
            try:
                cells, outcome = rows[name]()
                result = outcome.value
            except (Broken, Unavailable) as error:
                cells = [""] * len(columns)
                outcome = Outcome.BROKEN if isinstance(error, Broken) else Outcome.UNAVAILABLE
                result = f"{outcome.value}: {error}"
            self.outcomes[outcome] += 1
            markdown.print_row([name, *cells, result])

    def conclude(self) -> int:
        """Prints the score, and returns the exit status."""
        seen = [outcome for outcome in Outcome if self.outcomes[outcome]]
        print("\nRows: " + ", ".join(f"{self.outcomes[each]} {each.value}" for each in seen))
        return next((status for outcome, status in EXIT_STATUS.items() if outcome in seen), 0)
