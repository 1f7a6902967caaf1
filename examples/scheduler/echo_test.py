#!/usr/bin/env python3
"""Holds many loopback connections to the echo server: echo_test.py SERVER COUNT."""

import random
import resource
import socket
import subprocess
import sys
import threading


def expect(connection: socket.socket, sent: bytes) -> None:
    with connection.makefile("rb") as reader:
        if reader.read(len(sent)) != sent:
            sys.exit(f"a wrong echo of {sent[:20]!r}")


def talk(port: int, count: int) -> list[socket.socket]:
    connections = [socket.create_connection(("127.0.0.1", port), 30) for _ in range(count)]
    for number, connection in enumerate(connections):
        connection.sendall(b"%d" % number)
    for number, connection in enumerate(connections):
        expect(connection, b"%d" % number)

    # The reader starts late, so that the server has to wait for room.
    flood = random.Random(1).randbytes(8 << 20)
    writer = threading.Thread(target=connections[0].sendall, args=[flood])
    writer.start()
    writer.join(0.2)
    expect(connections[0], flood)
    writer.join()
    return connections


def main() -> None:
    program, count = sys.argv[1], int(sys.argv[2])
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if most < count + 100:
        sys.exit(f"{count} connections need a higher `ulimit -Hn` than {most}")
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

    with subprocess.Popen([program, "2"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        assert server.stdout
        connections = talk(int(server.stdout.readline()), count)
    if server.returncode != 0 or any(connection.recv(1) for connection in connections):
        sys.exit("the server did not close its connections and end cleanly")


if __name__ == "__main__":
    main()
