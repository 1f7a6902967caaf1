#!/usr/bin/env python3
"""Holds many loopback connections to the echo server: echo_test.py SERVER COUNT."""

import random
import resource
import select
import socket
import subprocess
import sys
import time
from pathlib import Path


def expect(connection: socket.socket, sent: bytes) -> None:
    with connection.makefile("rb") as reader:
        if reader.read(len(sent)) != sent:
            sys.exit(f"a wrong echo of {sent[:20]!r}")


def is_asleep(server: int) -> bool:
    states = Path(f"/proc/{server}/task").glob("*/stat")
    return all(state.read_text().rpartition(")")[2].split()[0] == "S" for state in states)


def fill(connection: socket.socket, server: int) -> bytes:
    """Sends until the server sleeps with input unread, which means that it waits for room."""
    source, sent = random.Random(1), bytearray()
    while True:
        asleep = is_asleep(server)
        if select.select([], [connection], [], 0)[1]:
            block = source.randbytes(1 << 16)
            sent += block[: connection.send(block)]
        elif asleep and is_asleep(server):
            return bytes(sent)
        else:
            time.sleep(0.001)


def talk(server: int, port: int, count: int) -> list[socket.socket]:
    connections = [socket.create_connection(("127.0.0.1", port), 30) for _ in range(count)]
    for number, connection in enumerate(connections):
        connection.sendall(b"%d" % number)
    for number, connection in enumerate(connections):
        expect(connection, b"%d" % number)

    expect(connections[0], fill(connections[0], server))
    return connections


def main() -> None:
    program, count = sys.argv[1], int(sys.argv[2])
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if most < count + 100:
        sys.exit(f"{count} connections need a higher `ulimit -Hn` than {most}")
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

    with subprocess.Popen([program, "2"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        assert server.stdout
        connections = talk(server.pid, int(server.stdout.readline()), count)
    if server.returncode != 0 or any(connection.recv(1) for connection in connections):
        sys.exit("the server did not close its connections and end cleanly")


if __name__ == "__main__":
    main()
