#!/usr/bin/env python3
"""Drives the HTTP server on the loopback interface with curl and wrk: http_test.py SERVER."""

import contextlib
import random
import socket
import ssl
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SERVER = sys.argv.pop()
PATIENCE = 30
TLS_ALERT = b"\x15"
GET = b"GET / HTTP/1.1\r\nHost: x\r\n\r\n"
HELLO = b"HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nHello\n"


def run(*command: str | Path, data: bytes = b"") -> bytes:
    return subprocess.run(
        command, input=data, check=True, capture_output=True, timeout=PATIENCE
    ).stdout


def read(connection: socket.socket, size: int = -1) -> bytes:
    with connection.makefile("rb") as reader:
        return reader.read(size)


def hello_with_a_bad_key() -> bytes:
    """A ClientHello for which OpenSSL queues several errors, and not just the one that is read."""
    context, output = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), ssl.MemoryBIO()
    context.set_ecdh_curve("prime256v1")
    with contextlib.suppress(ssl.SSLWantReadError):
        context.wrap_bio(ssl.MemoryBIO(), output, server_hostname="test").do_handshake()
    hello = bytearray(output.read())
    # The key share begins with its curve, length and form. This moves its point off the curve.
    hello[hello.index(bytes.fromhex("0017 0041 04")) + 5] ^= 1
    return bytes(hello)


class HttpTest(unittest.TestCase):
    scheme = "http"
    files: tuple[Path, ...] = ()

    def start(self, threads: int = 2, idle: int = 3_600_000) -> None:
        command = [SERVER, str(threads), str(idle), *map(str, self.files)]
        self.server = self.enterContext(subprocess.Popen(command, stdout=subprocess.PIPE))
        self.addCleanup(self.stop)
        assert self.server.stdout
        self.port = int(self.server.stdout.readline())
        self.url = f"{self.scheme}://127.0.0.1:{self.port}/"

    def stop(self) -> None:
        self.server.terminate()
        try:
            self.assertEqual(self.server.wait(PATIENCE), 0)
        finally:
            self.server.kill()

    def connect_plainly(self) -> socket.socket:
        return self.enterContext(socket.create_connection(("127.0.0.1", self.port), PATIENCE))

    def connect(self) -> socket.socket:
        return self.connect_plainly()

    def curl(self, *arguments: str, data: bytes = b"") -> bytes:
        trust = ["--cacert", str(self.files[0])] if self.files else []
        return run("curl", "--disable", "--silent", "--noproxy", "*", *trust, *arguments, data=data)

    def greet(self, connection: socket.socket, more: bytes = b"") -> None:
        connection.sendall(GET + more)
        self.assertEqual(read(connection, len(HELLO)), HELLO)

    def test_curl_keeps_one_connection_for_several_requests(self) -> None:
        self.start()
        urls = [self.url, self.url + "missing", self.url]
        output = self.curl("--write-out", "%{http_code} %{num_connects};", *urls)
        self.assertEqual(output, b"Hello\n200 1;404 0;Hello\n200 0;")

    def test_a_large_body_comes_back_and_a_larger_one_is_refused(self) -> None:
        self.start()
        body = random.Random(1).randbytes(3 << 20)
        post = ["--data-binary", "@-", self.url + "echo"]
        for framing in ([], ["--header", "Transfer-Encoding: chunked"]):
            self.assertTrue(self.curl(*framing, *post, data=body) == body)
        self.assertEqual(self.curl("--write-out", "%{http_code}", *post, data=2 * body), b"413")

    def test_pipelined_requests_are_answered_up_to_a_bad_one(self) -> None:
        self.start()
        connection = self.connect()
        connection.sendall(2 * GET + b"nonsense\r\n\r\n")
        self.assertRegex(read(connection), b"^" + 2 * HELLO + b"HTTP/1.1 400 ")

    def test_input_after_the_last_request_does_not_cut_its_answer_short(self) -> None:
        self.start()
        connection, body = self.connect(), random.Random(1).randbytes(3 << 20)
        head = b"POST /echo HTTP/1.1\r\nConnection: close\r\nContent-Length: %d\r\n\r\n" % len(body)
        connection.sendall(head + body + 1000 * GET)
        self.assertTrue(read(connection).endswith(body))

    def test_wrk_meets_no_error(self) -> None:
        self.start()
        report = run("wrk", "-t1", "-c64", "-d1s", f"--timeout={PATIENCE}s", self.url).decode()
        self.assertRegex(report, r"\d+ requests in")
        self.assertNotRegex(report, "Socket errors|Non-2xx")

    def test_an_idle_connection_is_closed(self) -> None:
        self.start(idle=20)
        self.assertEqual(read(self.connect_plainly()), b"")

    def test_a_shutdown_closes_idle_connections_and_finishes_requests(self) -> None:
        self.start()
        idle, busy = self.connect(), self.connect()
        self.greet(idle)
        self.greet(busy, more=GET[:5])
        self.server.terminate()
        self.assertEqual(read(idle), b"")
        self.assertRaises(ConnectionRefusedError, self.connect)
        busy.sendall(GET[5:])
        self.assertRegex(read(busy), b"(?s)^HTTP/1.1 200 OK.*Connection: close.*Hello\n$")


class HttpsTest(HttpTest):
    scheme = "https"

    @classmethod
    def setUpClass(cls) -> None:
        folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.files = certificate, key = folder / "certificate", folder / "key"
        options = "-x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
        options += " -addext subjectAltName=IP:127.0.0.1"
        run("openssl", "req", *options.split(), "-out", certificate, "-keyout", key)

    def connect(self) -> socket.socket:
        context = ssl.create_default_context(cafile=self.files[0])
        plain = self.connect_plainly()
        return self.enterContext(context.wrap_socket(plain, server_hostname="127.0.0.1"))

    # This takes the server's ten seconds, so it is not repeated without TLS.
    def test_a_request_that_never_ends_is_refused(self) -> None:
        self.start()
        connection = self.connect()
        connection.sendall(GET[:5])
        self.assertRegex(read(connection), b"^HTTP/1.1 408 ")

    def test_the_failure_of_one_connection_leaves_others_on_its_thread_alone(self) -> None:
        self.start(threads=1)
        good, bad = self.connect(), self.connect_plainly()
        self.greet(good)
        bad.sendall(hello_with_a_bad_key())
        self.assertEqual(read(bad)[:1], TLS_ALERT)
        for _ in range(3):
            self.greet(good)


if __name__ == "__main__":
    unittest.main()
