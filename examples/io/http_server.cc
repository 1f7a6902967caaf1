// An HTTP/1.1 server on the loopback interface, with Boost.Beast's parser.
//
//   http_server THREADS IDLE_MILLISECONDS [CERTIFICATE KEY]
//
// It prints its port. GET / greets, and POST /echo sends the body back. With a
// certificate it speaks HTTPS. SIGTERM or SIGINT shuts it down gracefully: it
// stops listening, closes idle connections, and answers each request that has
// begun to arrive.

#include <pthread.h>
#include <sys/signalfd.h>

#include <boost/beast/http/error.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <chrono>
#include <csignal>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "examples/io/stream.h"
#include "examples/io/tls_stream.h"
#include "weft/net.h"
#include "weft/scheduler.h"

namespace {

namespace http = boost::beast::http;
using namespace std::chrono_literals;
using Parser = http::request_parser<http::string_body>;

// For a whole request or answer, so that a client cannot hold a connection, or
// a shutdown, by sending one byte at a time.
constexpr auto kMessageTime = 10s;
constexpr std::size_t kLargestBody = 4 << 20;

class Connection {
 public:
  Connection(example::Stream& stream, std::chrono::milliseconds idle_time,
             std::stop_token shutdown)
      : stream_(stream),
        idle_time_(idle_time),
        shutdown_(std::move(shutdown)) {}

  void Serve() {
    while (AwaitRequest() && AnswerRequest()) {
    }
    stream_.Finish(1s);
  }

  bool announced_close() const { return announced_close_; }

 private:
  weft::IoResult<std::size_t> ReadMore(const weft::WaitLimit& limit) {
    char bytes[4096];
    const auto count =
        stream_.Read(std::as_writable_bytes(std::span(bytes)), limit);
    input_.append(bytes, count.transferred());
    return count;
  }

  // Only this wait heeds a shutdown.
  bool AwaitRequest() {
    return !input_.empty() || ReadMore({idle_time_, shutdown_}).value_or(0) > 0;
  }

  // Gives whether the connection stays open.
  bool AnswerRequest() {
    const weft::WaitLimit deadline = kMessageTime;
    Parser parser;
    parser.body_limit(kLargestBody);
    while (!parser.is_done()) {
      const bool in_header = !parser.is_header_done();
      boost::beast::error_code error = http::error::need_more;
      if (!input_.empty()) {
        input_.erase(0, parser.put(boost::asio::buffer(input_), error));
      }
      if (error == http::error::need_more) {
        const weft::IoResult<std::size_t> count = ReadMore(deadline);
        // A read that need not wait succeeds even after its deadline.
        if (deadline.Check() != weft::WaitStatus::kOk) {
          return Refuse("408 Request Timeout");
        }
        if (count.value_or(0) == 0) return false;
      } else if (error) {
        return Refuse(error == http::error::body_limit ? "413 Content Too Large"
                                                       : "400 Bad Request");
      } else if (in_header && !parser.is_done() &&
                 boost::beast::iequals(parser.get()[http::field::expect],
                                       "100-continue")) {
        if (!Send("HTTP/1.1 100 Continue\r\n\r\n")) return false;
      }
    }
    return Route(parser.get());
  }

  bool Route(const Parser::value_type& request) {
    const bool keep = request.version() >= 11 && request.keep_alive() &&
                      !shutdown_.stop_requested();
    const bool head = request.method() == http::verb::head;
    if (request.target() == "/" &&
        (head || request.method() == http::verb::get)) {
      return Answer("200 OK", "Hello\n", keep, head);
    }
    if (request.target() == "/echo" && request.method() == http::verb::post) {
      return Answer("200 OK", request.body(), keep);
    }
    return Answer("404 Not Found", "", keep);
  }

  bool Refuse(std::string_view status) {
    return Answer(status, "", /*keep=*/false);
  }

  bool Answer(std::string_view status, std::string_view body, bool keep,
              bool head_only = false) {
    announced_close_ = !keep;
    std::string text = "HTTP/1.1 ";
    text.append(status).append("\r\nContent-Length: ");
    text.append(std::to_string(body.size()));
    text.append(keep ? "\r\n\r\n" : "\r\nConnection: close\r\n\r\n");
    return Send(text.append(head_only ? "" : body)) && keep;
  }

  bool Send(std::string_view text) {
    return stream_.WriteAll(std::as_bytes(std::span(text)), kMessageTime)
        .has_value();
  }

  example::Stream& stream_;
  const std::chrono::milliseconds idle_time_;
  const std::stop_token shutdown_;
  std::string input_;  // What has arrived and is not parsed yet.
  bool announced_close_ = false;
};

void Serve(weft::Socket& socket, SSL_CTX* tls,
           std::chrono::milliseconds idle_time,
           const std::stop_token& shutdown) {
  const auto stream = tls ? std::make_unique<example::TlsStream>(socket, *tls)
                          : std::make_unique<example::Stream>(socket);
  Connection connection(*stream, idle_time, shutdown);
  connection.Serve();
  // Closing with input unread resets the connection, and the client might then
  // never see the last answer.
  const weft::WaitLimit patience = 1s;
  for (std::byte unread[4096]; connection.announced_close() &&
                               patience.Check() == weft::WaitStatus::kOk &&
                               socket.Read(unread, patience).value_or(0) > 0;) {
  }
}

// Call before any thread starts, so that all inherit the blocked signals.
weft::Socket ShutdownSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return weft::Socket::Adopt(signalfd(-1, &signals, 0)).value();
}

void Run(std::size_t threads, std::chrono::milliseconds idle_time,
         SSL_CTX* tls) {
  weft::Socket signals = ShutdownSignals();
  weft::Listener listener("127.0.0.1", 0);
  std::stop_source shutdown;
  // Its destructor waits for the connections.
  weft::Scheduler pool({.threads = threads});
  pool.Spawn([&] {
    while (listener.is_open()) {
      weft::IoResult<weft::Socket> peer = listener.Accept();
      if (!peer) continue;
      pool.Spawn(
          [&, peer = *std::move(peer)]() mutable {
            Serve(peer, tls, idle_time, shutdown.get_token());
          },
          {.migratable = true});
    }
  });
  std::printf("%d\n", listener.port());
  std::fflush(stdout);

  std::byte signal[sizeof(signalfd_siginfo)];
  signals.Read(signal);
  listener.Close();
  shutdown.request_stop();
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3 && argc != 5) {
    std::fputs(
        "usage: http_server THREADS IDLE_MILLISECONDS [CERTIFICATE KEY]\n",
        stderr);
    return EXIT_FAILURE;
  }
  example::TlsSettings tls(nullptr, SSL_CTX_free);
  if (argc == 5) tls = example::LoadTlsSettings(argv[3], argv[4]);
  Run(std::stoul(argv[1]), std::chrono::milliseconds(std::stol(argv[2])),
      tls.get());
} catch (const std::exception& error) {
  std::fprintf(stderr, "http_server: %s\n", error.what());
  return EXIT_FAILURE;
}
