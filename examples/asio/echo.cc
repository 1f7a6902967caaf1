// An echo server and its clients on loopback, with standalone Asio. Each side
// is a task written as straight-line code. It runs on Windows too.

#include <array>
#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/read.hpp>
#include <asio/write.hpp>
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <stop_token>
#include <string>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "weft/asio.h"
#include "weft/scheduler.h"

namespace {

using Tcp = asio::ip::tcp;
using weft::kUseFiber;

void Echo(Tcp::socket& peer) {
  std::array<char, 1024> bytes;
  for (std::error_code error; !error;) {
    const std::size_t count =
        peer.async_read_some(asio::buffer(bytes), kUseFiber[error]);
    if (error) break;
    asio::async_write(peer, asio::buffer(bytes, count), kUseFiber[error]);
  }
}

void Serve(weft::Scheduler& pool, Tcp::acceptor& acceptor,
           const std::stop_token& stop) {
  std::vector<weft::Task<>> sessions;
  for (std::error_code error; !stop.stop_requested();) {
    Tcp::socket peer = acceptor.async_accept(kUseFiber[error].Within(stop));
    if (error) continue;
    sessions.push_back(
        pool.Spawn([peer = std::move(peer)]() mutable { Echo(peer); }));
  }
  for (weft::Task<>& session : sessions) session.Join();
}

bool Converse(Tcp::socket socket, const Tcp::endpoint& server, int number) {
  socket.async_connect(server, kUseFiber);
  const std::string sent = "hello from client " + std::to_string(number);
  asio::async_write(socket, asio::buffer(sent), kUseFiber);
  std::string heard(sent.size(), ' ');
  asio::async_read(socket, asio::buffer(heard), kUseFiber);
  std::puts(heard.c_str());
  if (heard != sent) return false;

  // The server has nothing more to say, so this ends at its limit.
  std::error_code error;
  socket.async_read_some(asio::buffer(heard),
                         kUseFiber[error].Within(std::chrono::milliseconds(5)));
  return error == asio::error::timed_out;
}

}  // namespace

int main() {
  asio::io_context io;
  auto keep_running = asio::make_work_guard(io);
  const std::jthread io_thread([&] { io.run(); });
  Tcp::acceptor acceptor(io, {asio::ip::address_v4::loopback(), 0});
  const Tcp::endpoint address = acceptor.local_endpoint();

  weft::Scheduler pool;
  weft::Task<> server = pool.Spawn(
      [&](const std::stop_token& stop) { Serve(pool, acceptor, stop); });
  std::vector<weft::Task<bool>> clients(8);
  for (int number = 0; weft::Task<bool> & client : clients) {
    client = pool.Spawn([&, number = ++number] {
      return Converse(Tcp::socket(io), address, number);
    });
  }
  bool all_right = true;
  for (weft::Task<bool>& client : clients) all_right &= client.Join();
  server.RequestStop();
  server.Join();
  keep_running.reset();
  return all_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
