// Times an echo server on the loopback interface.
//
//   echo SERVER CONNECTIONS BYTES [THREADS WORK]
//
// SERVER is weft, weft-epoll, asio, bare-ring, bare-epoll, or the path of a
// program that is run as `PROGRAM --serve BYTES THREADS WORK` with the listener
// as its standard input. Server and load each have a process and a processor.
// Every connection sends its next message as soon as the last has come back.
//
// Weft and such a program can have several THREADS, which may use any
// processor, and can compute for WORK microseconds before each answer.

#include "tools/benchmarks/echo.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <vector>

#include "weft/address.h"
#include "weft/net.h"

namespace weft::bench {
namespace {

double Nanoseconds(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time;
  Check(clock_gettime(clock, &time), "clock_gettime");
  return static_cast<double>(time.tv_sec) * 1e9 +
         static_cast<double>(time.tv_nsec);
}

void KeepToProcessor(int index) {
  cpu_set_t allowed, one;
  Check(sched_getaffinity(0, sizeof allowed, &allowed), "sched_getaffinity");
  CPU_ZERO(&one);
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed) && index-- == 0) CPU_SET(cpu, &one);
  }
  Check(sched_setaffinity(0, sizeof one, &one), "finding two processors");
}

[[noreturn]] void Serve(const char* server, const EchoJob& job) {
  const std::map<std::string, void (*)(const EchoJob&)> servers = {
      {"weft", ServeWithWeft},
      {"weft-epoll", ServeWithWeftOnEpoll},
      {"asio", ServeWithAsio},
      {"bare-ring", ServeWithBareRing},
      {"bare-epoll", ServeWithBareEpoll}};
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (job.threads == 1) KeepToProcessor(0);
  if (servers.contains(server)) {
    servers.at(server)(job);
  } else {
    dup2(job.listener.descriptor(), STDIN_FILENO);
    Check(execl(server, server, "--serve", std::to_string(job.size).c_str(),
                std::to_string(job.threads).c_str(),
                std::to_string(job.work.count()).c_str(), nullptr),
          server);
  }
  std::_Exit(EXIT_SUCCESS);
}

class Load {
 public:
  Load(const Address& server, int connections, std::size_t size)
      : clients_(connections), out_(size), in_(size) {
    for (Client& client : clients_) {
      client.socket = Check(socket(AF_INET, SOCK_STREAM, 0), "socket");
      const int on = 1;
      setsockopt(client.socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
      // Leaves no port in TIME_WAIT for the next run.
      const linger reset = {.l_onoff = 1, .l_linger = 0};
      setsockopt(client.socket, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
      Check(connect(client.socket,
                    reinterpret_cast<const sockaddr*>(server.native().data()),
                    server.native().size()),
            "connect");
      epoll_event event = {EPOLLIN | EPOLLET, {.ptr = &client}};
      epoll_ctl(epoll_, EPOLL_CTL_ADD, client.socket, &event);
    }
    for (Client& client : clients_) Send(client);
  }

  // Gives the time of each request that ended meanwhile.
  std::vector<double> Run(double nanoseconds, std::size_t least_requests) {
    std::vector<double> times;
    const double end = Nanoseconds() + nanoseconds;
    while (Nanoseconds() < end || times.size() < least_requests) {
      const int count =
          epoll_wait(epoll_, events_.data(), events_.size(), 9000);
      if (count == 0) errno = ETIMEDOUT, Check(-1, "the server");
      for (int i = 0; i < count; ++i) {
        Client& client = *static_cast<Client*>(events_[i].data.ptr);
        if (!Receive(client)) continue;
        times.push_back(Nanoseconds() - client.sent_at);
        Send(client);
      }
    }
    return times;
  }

 private:
  struct Client {
    int socket = -1;
    std::size_t missing = 0;
    double sent_at = 0;
  };

  void Send(Client& client) {
    out_.back() = static_cast<char>(client.socket);
    client.missing = out_.size();
    client.sent_at = Nanoseconds();
    Check(send(client.socket, out_.data(), out_.size(), 0), "send");
  }

  // Gives whether the answer is complete.
  bool Receive(Client& client) {
    const ssize_t size =
        recv(client.socket, in_.data(), in_.size(), MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN) return false;
    if ((client.missing -= Check(size, "recv")) > 0) return false;
    if (in_[size - 1] != static_cast<char>(client.socket)) {
      errno = EBADMSG, Check(-1, "the echo");
    }
    return true;
  }

  const int epoll_ = Check(epoll_create1(0), "epoll_create1");
  std::vector<Client> clients_;
  std::vector<char> out_, in_;
  std::array<epoll_event, 256> events_;
};

// The part of the process's time so far that its busiest thread has used.
double BusiestShare(pid_t process) {
  double most = 0, all = 0;
  for (const auto& thread : std::filesystem::directory_iterator(
           "/proc/" + std::to_string(process) + "/task")) {
    double time = 0;
    std::ifstream(thread.path() / "schedstat") >> time;
    most = std::max(most, time), all += time;
  }
  return most / all;
}

void Measure(const char* kind, int connections, std::size_t size,
             std::size_t threads, std::chrono::microseconds work) {
  rlimit files;
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  Listener listener("127.0.0.1", 0);
  const pid_t server = Check(fork(), "fork");
  if (server == 0) Serve(kind, {listener, connections, size, threads, work});
  if (threads == 1) KeepToProcessor(1);
  clockid_t server_clock;
  clock_getcpuclockid(server, &server_clock);

  Load load(*listener.LocalAddress(), connections, size);
  load.Run(5e7, std::size_t{3} * connections);
  const double start = Nanoseconds(), used = Nanoseconds(server_clock);
  std::vector<double> times = load.Run(4e8, std::size_t{5} * connections);
  const auto requests = static_cast<double>(times.size());
  std::printf("ns %.0f\n", (Nanoseconds() - start) / requests);
  std::printf("cpu_ns %.0f\n", (Nanoseconds(server_clock) - used) / requests);
  std::ranges::sort(times);
  std::printf("p99_us %.1f\n", times[times.size() * 99 / 100] / 1000);
  if (threads > 1) std::printf("busiest_share %.2f\n", BusiestShare(server));
  kill(server, SIGKILL);
  waitpid(server, nullptr, 0);
}

}  // namespace
}  // namespace weft::bench

int main(int count, char** arguments) {
  if (count != 4 && count != 6) {
    std::fputs("usage: echo SERVER CONNECTIONS BYTES [THREADS WORK]\n", stderr);
    return EXIT_FAILURE;
  }
  weft::bench::Measure(
      arguments[1], std::stoi(arguments[2]), std::stoul(arguments[3]),
      count == 6 ? std::stoul(arguments[4]) : 1,
      std::chrono::microseconds(count == 6 ? std::stol(arguments[5]) : 0));
}
