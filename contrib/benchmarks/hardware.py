"""Says on what, and how, the figures were taken."""

from __future__ import annotations

import os
import platform
import re
import shlex
import sys
from pathlib import Path

from . import markdown
from .tools import Tools


def describe(tools: Tools) -> None:
    cpuinfo = Path("/proc/cpuinfo").read_text()
    model = re.search(r"^model name\s*: (.*)", cpuinfo, re.MULTILINE)
    virtual = ", virtual" if re.search(r"\bhypervisor\b", cpuinfo) else ""
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    settings = [f"{name}={value}" for name, value in tools.env.items() if name.startswith("UCX_")]
    facts = {
        "Command": shlex.join(["contrib/bench", *sys.argv[1:]]),
        "CPU": f"{model[1] if model else platform.machine()}, {os.cpu_count()} CPUs{virtual}",
        "Memory": f"{memory / 2**30:.1f} GiB",
        "Kernel": f"{platform.system()} {platform.release()}",
        "Load average at the start": f"{os.getloadavg()[0]:.2f}",
        "Versions": tools.versions,
        "Compiler": tools.compiler,
        "UCX settings": " ".join(sorted(settings)),
    }
    markdown.start_table("Set-up", "All figures are for host memory.", ["What", "Value"])
    for fact in facts.items():
        markdown.print_row(fact)
