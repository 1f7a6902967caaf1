#include "runtime/sched/epoll_linux.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <system_error>
#include <utility>
#include <vector>

#include "runtime/sched/clock.h"
#include "runtime/sched/descriptor_linux.h"
#include "runtime/sched/doorbell.h"
#include "runtime/sched/worker.h"
#include "weft/internal/parking.h"

namespace weft::internal {
namespace {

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
    ParkUntil(limit.deadline(), waiter,
              writing ? "a descriptor to be writable"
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

}  // namespace

std::error_code AwaitInEpoll(Worker& worker, int descriptor, bool writing,
                             const WaitLimit& limit) {
  // A closed number would otherwise be taken by the new epoll instance.
  if (!worker.poller() && fcntl(descriptor, F_GETFD) < 0) return LastError();
  std::error_code error;
  Epoll* epoll = Epoll::Of(worker, error);
  return epoll ? epoll->Await(descriptor, writing, limit) : error;
}

}  // namespace weft::internal
