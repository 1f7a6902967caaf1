// An echo server on the loopback interface, with a task for each connection.
//
//   echo_server [THREADS]
//
// It prints its port, and serves until its standard input ends.

#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <stop_token>
#include <utility>

#include "weft/net.h"
#include "weft/scheduler.h"

namespace {

void Echo(weft::Socket& peer, const std::stop_token& stop) {
  std::byte buffer[1024];
  // A read that need not wait succeeds even after a stop.
  while (!stop.stop_requested()) {
    const std::size_t count = peer.Read(buffer, stop).value_or(0);
    if (count == 0 || !peer.WriteAll(std::span(buffer, count), stop)) return;
  }
}

}  // namespace

int main(int argc, char** argv) {
  weft::Listener listener("127.0.0.1", 0);
  std::printf("%d\n", listener.port());
  std::fflush(stdout);

  weft::Scheduler pool(
      {.threads = argc > 1 ? std::strtoul(argv[1], nullptr, 10) : 0,
       .stack_size = 64 << 10});
  weft::Task<> acceptor = pool.Spawn([&](std::stop_token stop) {
    while (!stop.stop_requested()) {
      weft::IoResult<weft::Socket> peer = listener.Accept(stop);
      if (!peer) continue;
      pool.Spawn(
          [peer = *std::move(peer), stop]() mutable { Echo(peer, stop); },
          {.migratable = true});
    }
  });
  while (std::getchar() != EOF) {
  }
  acceptor.RequestStop();  // The connections share its token.
  acceptor.Join();
}
