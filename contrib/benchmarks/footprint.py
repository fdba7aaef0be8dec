"""Follows the peak resident memory of a process and its descendants, each page counted once."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Iterator

from .errors import Unavailable

MAPPING = re.compile(
    r"^\w+-\w+ \S+ (?P<offset>\w+) (?P<file>\S+ \d+).*?^Rss: +(?P<resident>\d+)"
    r".*?^Anonymous: +(?P<anonymous>\d+)",
    re.MULTILINE | re.DOTALL,
)


def read_proc(pid: int, name: str) -> str:
    """Empty for a process that has just ended."""
    try:
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    except (FileNotFoundError, ProcessLookupError, PermissionError):
        return ""


def kib(text: str, label: str) -> int:
    found = re.search(rf"^{label}:\s+(\d+) kB", text, re.MULTILINE)
    return int(found[1]) if found else 0


def family(pid: int) -> Iterator[int]:
    yield pid
    for child in read_proc(pid, f"task/{pid}/children").split():
        yield from family(int(child))


def resident_kib(pids: list[int]) -> int:
    """A sum of RSS would count forked pages twice, and one of PSS would depend on what else has
    the same libraries open. So only anonymous pages, which no stranger shares, go by PSS; a
    mapping of a file or of shared memory counts as in the process that holds the most of it."""
    anonymous = 0
    mapped: dict[tuple[str, str], int] = {}
    for pid in pids:
        anonymous += kib(read_proc(pid, "smaps_rollup"), "Pss_Anon")
        for mapping in MAPPING.finditer(read_proc(pid, "smaps")):
            key = (mapping["file"], mapping["offset"])
            size = int(mapping["resident"]) - int(mapping["anonymous"])
            mapped[key] = max(mapped.get(key, 0), size)
    return anonymous + sum(mapped.values())


class Footprint:
    def __init__(self) -> None:
        if not Path("/proc/thread-self/children").exists():
            raise Unavailable("this kernel does not list a process's children")
        self.peak_mib = 0.0

    def sample(self, pid: int) -> None:
        pids = list(family(pid))
        # The kernel's own high-water marks catch a peak that falls between two samples.
        marks = [kib(read_proc(each, "status"), "VmHWM") for each in pids]
        self.peak_mib = max(self.peak_mib, max(resident_kib(pids), *marks) / 1024)
