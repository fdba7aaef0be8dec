"""Network namespaces: one that hides the servers, and two with a link of known speed between."""

from __future__ import annotations

import ctypes
import os
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Iterator

from .errors import Unavailable
from .process import Process, output_of

CLONE_NEWUSER = 0x10000000
CLONE_NEWNET = 0x40000000
DEVICE = "shaped0"
LINK_MBIT = 400
# A full Ethernet frame, less the headers of Ethernet, IP, and TCP with time stamps.
PAYLOAD_SHARE = 1448 / 1514


@dataclass(frozen=True)
class Route:
    """The words that go before each side's command, and where the client finds the server."""

    server: list[str] = field(default_factory=list)
    client: list[str] = field(default_factory=list)
    address: str = "127.0.0.1"


@lru_cache(maxsize=None)
def isolate() -> None:
    """Leaves the machine's network for good: ucx_perftest's server listens on every interface."""
    user, group = os.geteuid(), os.getegid()
    unshare = ctypes.CDLL(None, use_errno=True).unshare
    if unshare(CLONE_NEWNET) != 0:
        if unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0:
            raise Unavailable(f"cannot make a network namespace: {os.strerror(ctypes.get_errno())}")
        try:
            Path("/proc/self/setgroups").write_text("deny")
            Path("/proc/self/uid_map").write_text(f"0 {user} 1")
            Path("/proc/self/gid_map").write_text(f"0 {group} 1")
        except OSError as error:
            raise Unavailable(f"cannot make a network namespace: {error}") from error
    output_of(["ip", "link", "set", "lo", "up"])


@contextmanager
def namespace() -> Iterator[str]:
    """Yields the id of the process that holds it. It has no name, so nothing can be left over."""
    # UCX finds interfaces in /sys, which shows the namespace of whoever mounted it.
    script = "mount -t sysfs sysfs /sys && ip link set lo up && echo ready && exec cat"
    with Process(["unshare", "--net", "--mount", "--uts", "sh", "-c", script], None) as holder:
        while not os.fstat(holder.stdout.fileno()).st_size:
            if holder.ends_within(0.002):
                holder.finish(statuses=())
        yield str(holder.pid)


@contextmanager
def shaped_link(mbit: int = LINK_MBIT) -> Iterator[Route]:
    isolate()
    with ExitStack() as stack:
        holders = [stack.enter_context(namespace()) for _ in range(2)]
        output_of(
            [
                "ip",
                "link",
                "add",
                "name",
                DEVICE,
                "netns",
                holders[0],
                "type",
                "veth",
                "peer",
                "name",
                DEVICE,
                "netns",
                holders[1],
            ]
        )
        sides = []
        for host, holder in enumerate(holders, start=1):
            enter = ["nsenter", "--target", holder, "--net", "--mount"]
            output_of([*enter, "ip", "address", "add", f"192.0.2.{host}/24", "dev", DEVICE])
            output_of([*enter, "ip", "link", "set", DEVICE, "up"])
            output_of(
                [
                    *enter,
                    "tc",
                    "qdisc",
                    "add",
                    "dev",
                    DEVICE,
                    "root",
                    "tbf",
                    "rate",
                    f"{mbit}mbit",
                    "burst",
                    "16kb",
                    "latency",
                    "100ms",
                ]
            )
            sides.append([*enter, "env", "UCX_TLS=tcp", f"UCX_NET_DEVICES={DEVICE}"])
        for enter in sides:
            await_carrier(enter)
        yield Route(server=sides[0], client=sides[1], address="192.0.2.1")


def await_carrier(enter: list[str], device: str = DEVICE) -> None:
    """The kernel reports a link as running up to a second late, and until then UCX ignores it."""
    script = f"until grep -qx up /sys/class/net/{device}/operstate; do sleep 0.02; done"
    output_of([*enter, "sh", "-c", script], limit=10)
