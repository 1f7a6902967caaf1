// An echo server on the loopback interface, with a task for each connection.
//
//   echo_server [THREADS]
//
// It prints its port, and serves until its standard input ends.

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <stop_token>

#include "weft/io.h"
#include "weft/scheduler.h"

namespace {

int Check(int result, const char* call) {
  if (result >= 0) return result;
  std::perror(call);
  std::exit(EXIT_FAILURE);
}

bool SendAll(int peer, std::span<const char> bytes,
             const std::stop_token& stop) {
  while (!bytes.empty()) {
    const ssize_t sent = send(peer, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent >= 0) {
      bytes = bytes.subspan(sent);
    } else if (errno != EAGAIN || weft::WaitWritable(peer, stop)) {
      return false;
    }
  }
  return true;
}

void Echo(int peer, const std::stop_token& stop) {
  char buffer[1024];
  // A wait for a peer that keeps sending succeeds even after a stop.
  while (!stop.stop_requested() && !weft::WaitReadable(peer, stop)) {
    const ssize_t size = recv(peer, buffer, sizeof buffer, 0);
    if (size < 0 && errno == EAGAIN) continue;
    if (size <= 0 || !SendAll(peer, std::span(buffer, size), stop)) break;
  }
  close(peer);
}

void Accept(weft::Scheduler& pool, int listener, const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    const int peer = accept4(listener, nullptr, nullptr, SOCK_NONBLOCK);
    if (peer >= 0) {
      pool.Spawn([peer, stop] { Echo(peer, stop); });
    } else if (errno != EAGAIN || weft::WaitReadable(listener, stop)) {
      // Out of descriptors, most likely, until a connection ends.
      weft::this_fiber::SleepFor(std::chrono::milliseconds(10), stop);
    }
  }
}

int ListenOnLoopback() {
  const int listener =
      Check(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), "socket");
  const int on = 1;  // Connections inherit it.
  Check(setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on),
        "setsockopt");
  sockaddr_in address = {};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  Check(bind(listener, generic, size), "bind");
  Check(listen(listener, SOMAXCONN), "listen");
  Check(getsockname(listener, generic, &size), "getsockname");
  std::printf("%d\n", ntohs(address.sin_port));
  std::fflush(stdout);
  return listener;
}

}  // namespace

int main(int argc, char** argv) {
  rlimit files;
  Check(getrlimit(RLIMIT_NOFILE, &files), "getrlimit");
  files.rlim_cur = files.rlim_max;
  Check(setrlimit(RLIMIT_NOFILE, &files), "setrlimit");

  weft::Scheduler pool(
      {.threads = argc > 1 ? std::strtoul(argv[1], nullptr, 10) : 0,
       .stack_size = 64 << 10});
  weft::Task<> acceptor =
      pool.Spawn([&pool, listener = ListenOnLoopback()](std::stop_token stop) {
        Accept(pool, listener, stop);
      });
  while (std::getchar() != EOF) {
  }
  acceptor.RequestStop();  // The connections share its token.
  acceptor.Join();
}
