#include <liburing.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <array>
#include <asio/buffer.hpp>
#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/write.hpp>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <deque>
#include <span>
#include <system_error>
#include <utility>
#include <vector>

#include "tools/benchmarks/echo.h"
#include "weft/io.h"
#include "weft/net.h"
#include "weft/scheduler.h"

namespace weft::bench {
namespace {

struct Connection {
  int socket;
  std::vector<std::byte> buffer;
  bool sending = false;
};

std::vector<Connection> AcceptAll(const EchoJob& job) {
  std::vector<Connection> all(job.connections);
  for (Connection& connection : all) {
    const int listener = job.listener.descriptor();
    if (WaitReadable(listener)) Check(-1, "WaitReadable");
    connection.socket = Check(accept(listener, nullptr, nullptr), "accept");
    connection.buffer.resize(job.size);
  }
  return all;
}

// With callbacks, which are Asio's fastest form.
struct AsioConnection {
  void Read() {
    socket.async_read_some(asio::buffer(buffer),
                           [this](std::error_code error, std::size_t count) {
                             if (!error) Write(count);
                           });
  }
  void Write(std::size_t count) {
    asio::async_write(socket, asio::buffer(buffer, count),
                      [this](std::error_code error, std::size_t) {
                        if (!error) Read();
                      });
  }

  asio::basic_stream_socket<asio::ip::tcp, asio::io_context::executor_type>
      socket;
  std::vector<std::byte> buffer;
};

void Compute(std::chrono::microseconds time) {
  if (time.count() == 0) return;
  for (const WaitLimit end = time; end.Check() == WaitStatus::kOk;) {
  }
}

void ServeOn(IoBackend backend, const EchoJob& job) {
  ChooseIoBackend(backend);
  Scheduler pool({.threads = job.threads, .stack_size = 64 << 10});
  if (pool.Spawn(CurrentIoBackend).Join() != backend) {
    errno = ENOSYS, Check(-1, "Weft's io_uring back end");
  }
  // All start on one worker, and have to spread by themselves.
  for (int i = 0; i < job.connections; ++i) {
    pool.Spawn(
        [peer = job.listener.Accept().value(), &job]() mutable {
          std::vector<std::byte> buffer(job.size);
          while (const std::size_t count = peer.Read(buffer).value_or(0)) {
            Compute(job.work);
            if (!peer.WriteAll(std::span(buffer).first(count))) break;
          }
        },
        {.migratable = job.threads > 1, .worker = 0});
  }
}

}  // namespace

void ServeWithWeft(const EchoJob& job) { ServeOn(IoBackend::kIoUring, job); }
void ServeWithWeftOnEpoll(const EchoJob& job) {
  ServeOn(IoBackend::kEpoll, job);
}

void ServeWithAsio(const EchoJob& job) {
  asio::io_context context(ASIO_CONCURRENCY_HINT_UNSAFE);
  std::deque<AsioConnection> all;
  for (Connection& connection : AcceptAll(job)) {
    all.push_back({{context, asio::ip::tcp::v4(), connection.socket},
                   std::move(connection.buffer)});
    all.back().Read();
  }
  context.run();
}

// Requests stay in flight, and one system call submits and collects them all.
void ServeWithBareRing(const EchoJob& job) {
  std::vector<Connection> all = AcceptAll(job);
  io_uring ring;
  errno = -io_uring_queue_init(
      16384, &ring, IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN);
  Check(-errno, "io_uring_queue_init");
  const auto next = [&](Connection& c, int received) {
    io_uring_sqe* request = io_uring_get_sqe(&ring);
    if ((c.sending = received > 0)) {
      io_uring_prep_send(request, c.socket, c.buffer.data(), received,
                         MSG_WAITALL | MSG_NOSIGNAL);
    } else {
      io_uring_prep_recv(request, c.socket, c.buffer.data(), job.size, 0);
    }
    io_uring_sqe_set_data(request, &c);
  };
  for (Connection& connection : all) next(connection, 0);
  for (;;) {
    io_uring_submit_and_wait(&ring, 1);
    unsigned head = 0, count = 0;
    io_uring_cqe* done = nullptr;
    io_uring_for_each_cqe(&ring, head, done) {
      auto& connection = *static_cast<Connection*>(io_uring_cqe_get_data(done));
      if (done->res > 0) next(connection, connection.sending ? 0 : done->res);
      ++count;
    }
    io_uring_cq_advance(&ring, count);
  }
}

// By edge, with one read for each event. That is enough for this load.
void ServeWithBareEpoll(const EchoJob& job) {
  std::vector<Connection> all = AcceptAll(job);
  const int epoll = Check(epoll_create1(0), "epoll_create1");
  for (Connection& connection : all) {
    epoll_event event = {EPOLLIN | EPOLLET, {.ptr = &connection}};
    epoll_ctl(epoll, EPOLL_CTL_ADD, connection.socket, &event);
  }
  for (std::array<epoll_event, 256> events;;) {
    const int count = epoll_wait(epoll, events.data(), events.size(), -1);
    for (int i = 0; i < count; ++i) {
      auto& c = *static_cast<Connection*>(events[i].data.ptr);
      const ssize_t size =
          recv(c.socket, c.buffer.data(), job.size, MSG_DONTWAIT);
      if (size > 0) send(c.socket, c.buffer.data(), size, MSG_NOSIGNAL);
    }
  }
}

}  // namespace weft::bench
