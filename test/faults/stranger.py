"""Plays something that is not a well-behaved perftest, at either end of a port on 127.0.0.1.

Usage: stranger.py PORT PART [ARG...], where PART is one of the functions under `parts` below.
"""

import json
import socket
import struct
import sys
import time

GREETING = b"perftest-control 0003\n"
HELLO = {
    "machine": "elsewhere",
    "network": 0,
    "display.banner.lines": [],
    "display.csv": False,
    "side": {"host": "stranger", "cpu_model": "", "settings.bytes": ""},
}
PORT = int(sys.argv[1])


def connect():
    connection = socket.create_connection(("127.0.0.1", PORT), timeout=30)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def send(connection, **frame):
    text = json.dumps(frame).encode()
    connection.sendall(struct.pack(">I", len(text)) + text)


def read(connection, size):
    data = b""
    while len(data) < size:
        more = connection.recv(size - len(data))
        if not more:
            raise EOFError
        data += more
    return data


def receive(connection):
    while True:
        frame = json.loads(read(connection, struct.unpack(">I", read(connection, 4))[0]))
        if frame.get("type") != "heartbeat":
            return frame


def agree(connection, phase, **data):
    send(connection, type="report", phase=phase, status="ok", data=data)
    return receive(connection)


def announce_case(connection, spec=None):
    """Without a spec, the plan is done."""
    flags = {"done": spec is None, "fresh": False, "is_contrast": False}
    agree(connection, "case", status="ok", name="", spec=spec, **flags)


def greet():
    connection = connect()
    connection.sendall(GREETING)
    assert read(connection, len(GREETING)) == GREETING
    return connection


def enter():
    connection = greet()
    send(connection)
    assert receive(connection)["admitted"]
    agree(connection, "hello", **HELLO)
    return connection


def await_close(connection):
    """Returns the reason that the other end gave, if it gave one."""
    reason = ""
    with connection:
        try:
            while True:
                reason = receive(connection).get("text", reason)
        except (EOFError, ConnectionError):
            return reason


def serve(manner):
    """A server that stays `silent`, `closes`, or answers with the line `manner`."""
    with socket.create_server(("127.0.0.1", PORT)) as listener:
        connection, _ = listener.accept()
        if manner == "closes":
            return
        if manner != "silent":
            connection.sendall(manner.encode() + b"\n")
        time.sleep(60)


def probe():
    connect().close()


def say(line):
    connection = connect()
    connection.sendall(line.encode() + b"\r\n\r\n")
    with connection:
        try:
            while connection.recv(4096):
                pass
        except ConnectionError:
            pass


def loiter(count):
    """Holds connections open: silent, with half a greeting, and with a whole one."""
    connections = [connect() for _ in range(int(count))]
    for index, connection in enumerate(connections):
        connection.sendall(GREETING[: (0, 9, None)[index % 3]])
    print("loitering", flush=True)
    time.sleep(60)


def announce(stage, size):
    """Sends only the length of a frame, `before` or `after` being admitted."""
    connection = greet() if stage == "before" else enter()
    connection.sendall(struct.pack(">I", int(size)))
    await_close(connection)


def order(spec):
    """Asks for a case, and prints why the server will not have it."""
    connection = enter()
    announce_case(connection, json.loads(spec))
    connection.settimeout(10)
    print(await_close(connection))


def crowd(count):
    """Clients that are admitted and then leave at one point or another, without starting UCX."""
    for index in range(int(count)):
        connection = enter()
        if index % 5 == 0:
            announce_case(connection)
        elif index % 5 == 1:
            announce_case(connection, {"test": "no-such-test"})
        elif index % 5 == 2:
            connection.sendall(struct.pack(">I", 1 << 20) + b" " * 50000)
        elif index % 5 == 3:
            announce_case(connection, {"test": "tag_bw", "memory": "absent"})
            agree(connection, "discover")
        connection.close()


parts = (serve, probe, say, loiter, announce, order, crowd)
{part.__name__: part for part in parts}[sys.argv[2]](*sys.argv[3:])
