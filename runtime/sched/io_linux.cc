// Descriptor waits. Each worker that needs one has an epoll instance, and
// sleeps in it. A wait arms its descriptor for one event, so nothing is
// remembered that a close and a reuse of the number could make wrong.

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <memory>
#include <span>
#include <stop_token>
#include <system_error>
#include <utility>
#include <vector>

#include "runtime/sched/doorbell.h"
#include "runtime/sched/worker.h"
#include "weft/internal/parking.h"
#include "weft/io.h"

namespace weft {
namespace internal {
namespace {

static_assert(POLLIN == EPOLLIN && POLLOUT == EPOLLOUT);

std::error_code LastError() { return {errno, std::generic_category()}; }

std::error_code ErrorOf(WaitStatus status) {
  if (status == WaitStatus::kOk) return {};
  return std::make_error_code(status == WaitStatus::kTimedOut
                                  ? std::errc::timed_out
                                  : std::errc::operation_canceled);
}

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }
  int get() const { return number_; }

 private:
  const int number_;
};

int NewEvent() { return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); }

// ppoll, because epoll_wait counts only in milliseconds.
int PollUntil(std::span<pollfd> descriptors, Clock::time_point deadline) {
  const Clock::time_point now = Clock::now();
  const Clock::duration left = std::min<Clock::duration>(
      std::max(deadline, now) - now, std::chrono::hours(24));
  timespec timeout = {};
  timeout.tv_sec = left / std::chrono::seconds(1);
  timeout.tv_nsec = std::chrono::nanoseconds(left).count() % 1'000'000'000;
  return ppoll(descriptors.data(), descriptors.size(), &timeout, nullptr);
}

class Epoll final : public Poller {
 public:
  // Sets `error` and gives null on failure.
  static Epoll* Of(Worker& worker, std::error_code& error) {
    if (!worker.poller()) {
      auto epoll = std::make_unique<Epoll>();
      epoll_event event = {.events = EPOLLIN | EPOLLET, .data = {.u64 = kBell}};
      if (epoll->epoll_.get() < 0 || epoll->bell_.get() < 0 ||
          !epoll->Control(EPOLL_CTL_ADD, epoll->bell_.get(), event)) {
        error = LastError();
        return nullptr;
      }
      worker.SetPoller(std::move(epoll));
    }
    return static_cast<Epoll*>(worker.poller());
  }

  std::error_code Await(int descriptor, bool writing, const WaitLimit& limit) {
    if (!Arm(descriptor, writing ? EPOLLOUT : EPOLLIN)) {
      // What epoll cannot watch, such as a regular file, is always ready.
      return errno == EPERM ? std::error_code() : LastError();
    }
    Waiter waiter(&limit);
    ListOf(descriptor, writing).PushBack(waiter);
    ++waiters_;
    // The lists are this thread's alone, so a task that times out may not leave
    // it before it is out of them.
    const PinScope pin(*waiter.task);
    ParkWithLimit(waiter, writing ? "a descriptor to be writable"
                                  : "a descriptor to be readable");
    --waiters_;
    if (waiter.status() != WaitStatus::kOk) {
      ListOf(descriptor, writing).Remove(waiter);
    }
    return ErrorOf(waiter.status());
  }

  void Ring() noexcept override { eventfd_write(bell_.get(), 1); }

  bool Wait(Clock::time_point deadline) noexcept override {
    pollfd self = {.fd = epoll_.get(), .events = POLLIN, .revents = 0};
    if (!rang_ && (deadline == kNever || PollUntil({&self, 1}, deadline) > 0)) {
      Collect(deadline == kNever ? -1 : 0);
    }
    eventfd_t rings;
    return std::exchange(rang_, false) &&
           eventfd_read(bell_.get(), &rings) == 0;
  }

  void Poll() noexcept override {
    if (waiters_ > 0) Collect(0);
  }

 private:
  static constexpr std::uint64_t kBell = ~std::uint64_t{0};

  struct Watch {
    std::uint32_t Events() const {
      return (readers.empty() ? 0U : EPOLLIN) |
             (writers.empty() ? 0U : EPOLLOUT);
    }
    WaitList readers;
    WaitList writers;
    // Tells the latest arming from one for an earlier file of this number,
    // which a duplicate may keep alive.
    std::uint32_t serial = 0;
  };

  WaitList& ListOf(std::size_t descriptor, bool writing) {
    return writing ? watches_[descriptor].writers
                   : watches_[descriptor].readers;
  }

  bool Control(int operation, int descriptor, epoll_event& event) {
    return epoll_ctl(epoll_.get(), operation, descriptor, &event) == 0;
  }

  // The table grows only for a number that the kernel accepts.
  bool Arm(int descriptor, std::uint32_t events) {
    const auto index = static_cast<std::uint32_t>(descriptor);
    const Watch watch = index < watches_.size() ? watches_[index] : Watch();
    const std::uint32_t serial = watch.serial + 1;
    epoll_event event = {.events = events | watch.Events() | EPOLLONESHOT,
                         .data = {.u64 = std::uint64_t{serial} << 32 | index}};
    if (!Control(EPOLL_CTL_MOD, descriptor, event) &&
        (errno != ENOENT || !Control(EPOLL_CTL_ADD, descriptor, event))) {
      return false;
    }
    if (index >= watches_.size()) watches_.resize(index + 1);
    watches_[index].serial = serial;
    return true;
  }

  void Collect(int timeout) {
    const int count = epoll_wait(epoll_.get(), events_.data(),
                                 static_cast<int>(events_.size()), timeout);
    for (int i = 0; i < count; ++i) {
      Deliver(events_[i].data.u64, events_[i].events);
    }
  }

  void Deliver(std::uint64_t key, std::uint32_t events) {
    if (key == kBell) {
      rang_ = true;
      return;
    }
    const auto index = static_cast<std::uint32_t>(key);
    Watch& watch = watches_[index];
    if (watch.serial != key >> 32) return;
    if (events & ~EPOLLOUT) UnparkAll(watch.readers.ClaimAll());
    if (events & ~EPOLLIN) UnparkAll(watch.writers.ClaimAll());
    if (watch.Events() != 0 && !Arm(static_cast<int>(index), 0)) {
      // Their next call on the descriptor tells them what is wrong.
      UnparkAll(watch.readers.ClaimAll());
      UnparkAll(watch.writers.ClaimAll());
    }
  }

  const Descriptor epoll_{epoll_create1(EPOLL_CLOEXEC)};
  const Descriptor bell_{NewEvent()};
  bool rang_ = false;
  std::size_t waiters_ = 0;
  std::vector<Watch> watches_;
  std::array<epoll_event, 256> events_;
};

// Looks at the descriptor at least once, whatever the limit.
std::error_code BlockThread(int descriptor, bool writing,
                            const WaitLimit& limit) {
  const bool stoppable =
      limit.stop_token().stop_possible() && limit.Check() == WaitStatus::kOk;
  const Descriptor stop(stoppable ? NewEvent() : -1);
  if (stoppable && stop.get() < 0) return LastError();
  const std::stop_callback cancel(limit.stop_token(), [&] {
    if (stoppable) eventfd_write(stop.get(), 1);
  });
  pollfd descriptors[] = {
      {descriptor, static_cast<short>(writing ? POLLOUT : POLLIN), 0},
      {stop.get(), POLLIN, 0}};
  for (;;) {
    const WaitStatus status = limit.Check();
    const Clock::time_point deadline =
        status == WaitStatus::kOk ? limit.deadline() : WaitLimit::kAtOnce;
    if (PollUntil(descriptors, deadline) < 0 && errno != EINTR) {
      return LastError();
    }
    if (descriptors[0].revents & POLLNVAL || descriptor == stop.get()) {
      return std::make_error_code(std::errc::bad_file_descriptor);
    }
    if (descriptors[0].revents != 0) return {};
    if (status != WaitStatus::kOk) return ErrorOf(status);
  }
}

std::error_code Await(int descriptor, bool writing, const WaitLimit& limit) {
  if (descriptor < 0) {
    return std::make_error_code(std::errc::bad_file_descriptor);
  }
  Worker* worker = Worker::OfTask();
  if (!worker || limit.Check() != WaitStatus::kOk) {
    GiveWay();
    return BlockThread(descriptor, writing, limit);
  }
  // A closed number would otherwise be taken by the new epoll instance.
  if (!worker->poller() && fcntl(descriptor, F_GETFD) < 0) return LastError();
  std::error_code error;
  Epoll* epoll = Epoll::Of(*worker, error);
  if (!epoll) return error;
  error = epoll->Await(descriptor, writing, limit);
  // A busy worker looks at its timers more often than at its descriptors.
  return error == std::errc::timed_out
             ? BlockThread(descriptor, writing, WaitLimit::kAtOnce)
             : error;
}

}  // namespace
}  // namespace internal

std::error_code WaitReadable(int descriptor, const WaitLimit& limit) noexcept {
  return internal::Await(descriptor, /*writing=*/false, limit);
}

std::error_code WaitWritable(int descriptor, const WaitLimit& limit) noexcept {
  return internal::Await(descriptor, /*writing=*/true, limit);
}

}  // namespace weft
