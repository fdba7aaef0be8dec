"""A cluster on one machine: network namespaces with their own host names, on a shaped bridge."""

from __future__ import annotations

from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Iterator

from .network import DEVICE, await_carrier, isolate, namespace
from .process import output_of

# Low enough that the shaper sets the speed, and not the CPUs that all hosts share.
HOST_MBIT = 100


def host_name(host: int) -> str:
    return f"n{host}"


def address(host: int) -> str:
    return f"192.0.2.{host + 1}"


def entering(holder: str) -> list[str]:
    return ["nsenter", "--target", holder, "--net", "--mount", "--uts"]


def run_in(enter: list[str], *commands: str) -> None:
    output_of([*enter, "sh", "-ec", "\n".join(commands)])


def shaping(device: str, place: str, mbit: int) -> str:
    return f"tc qdisc replace dev {device} {place} tbf rate {mbit}mbit burst 16kb latency 100ms"


@dataclass(frozen=True)
class Fabric:
    """The words that go before a command, to run it on the switch or on a host."""

    switch: list[str]
    hosts: list[list[str]]

    def shape_host(self, host: int, mbit: int) -> None:
        """Both ways: what a host receives is shaped as it leaves the switch."""
        run_in(self.hosts[host], shaping(DEVICE, "root", mbit))
        run_in(self.switch, shaping(f"port{host}", "root", mbit))

    def shape_link(self, sender: int, receiver: int, mbit: int) -> None:
        """One way. The sender's other traffic is still held to the speed of its receivers."""
        run_in(
            self.hosts[sender],
            f"tc qdisc replace dev {DEVICE} root handle 1: htb",
            f"tc class add dev {DEVICE} parent 1: classid 1:1 htb rate 10gbit quantum 1514",
            shaping(DEVICE, "parent 1:1", mbit),
            f"tc filter add dev {DEVICE} parent 1: protocol ip "
            f"u32 match ip dst {address(receiver)} flowid 1:1",
        )


@contextmanager
def fabric(host_count: int) -> Iterator[Fabric]:
    isolate()
    with ExitStack() as stack:
        switch, *holders = [stack.enter_context(namespace()) for _ in range(host_count + 1)]
        made = Fabric(entering(switch), [entering(holder) for holder in holders])
        run_in(made.switch, "ip link add name switch up type bridge")
        for host, holder in enumerate(holders):
            run_in(
                made.switch,
                f"ip link add name port{host} type veth peer name {DEVICE} netns {holder}",
                f"ip link set port{host} master switch up",
            )
            run_in(
                made.hosts[host],
                f"hostname {host_name(host)}",
                f"ip address add {address(host)}/24 dev {DEVICE}",
                f"ip link set {DEVICE} up",
            )
            made.shape_host(host, HOST_MBIT)
        for enter in made.hosts:
            await_carrier(enter)
        yield made
