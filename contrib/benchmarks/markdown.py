"""Prints Markdown tables a row at a time, so that an interrupted run loses nothing."""

from __future__ import annotations

import re
import textwrap
from typing import Sequence


def as_text(cell: str) -> str:
    # An underscore inside a word has no meaning in Markdown.
    return re.sub(r"[\\`*|<\[&~$]|\b_|_\b", r"\\\g<0>", " ".join(cell.split()))


def print_row(cells: Sequence[str]) -> None:
    print("| " + " | ".join(as_text(cell) for cell in cells) + " |", flush=True)


def start_table(title: str, introduction: str, columns: Sequence[str]) -> None:
    paragraph = textwrap.fill(introduction, 100, break_on_hyphens=False)
    print(f"\n## {title}\n\n{paragraph}\n")
    print_row(columns)
    print("|---" * len(columns) + "|", flush=True)
