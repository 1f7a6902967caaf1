#include "runtime/io/epoll_linux.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <system_error>
#include <unordered_map>
#include <utility>
#include <vector>

#include "runtime/io/descriptor_linux.h"
#include "runtime/sched/poller.h"
#include "runtime/sched/worker.h"
#include "runtime/wait/clock.h"
#include "runtime/wait/wait.h"
#include "weft/internal/fatal.h"
#include "weft/internal/waiter.h"

namespace weft::internal {
namespace {

static_assert(POLLIN == EPOLLIN && POLLOUT == EPOLLOUT);

// Bounds the pause and the processor time that checking for closed descriptors
// costs a worker. With more descriptors than this, they take turns.
constexpr std::size_t kChecksPerPeriod = 1024;

// One registration, shared by the tasks that wait for its descriptor.
struct Watch {
  std::uint32_t Events() const {
    return (readers.empty() ? 0U : EPOLLIN) | (writers.empty() ? 0U : EPOLLOUT);
  }

  int descriptor = -1;
  // Tells this registration's events from those of an earlier one of the same
  // number.
  std::uint32_t serial = 0;
  std::size_t users = 0;  // Includes tasks that are woken but have not run.
  bool ended = false;     // It is deleted, or the number has lost its file.
  bool number_reused = false;
  Inode inode = {};
  WaitList readers;
  WaitList writers;
};

class Epoll final : public Poller {
 public:
  // Null if the process has no descriptors to spare.
  static Epoll* Of(Worker& worker) {
    if (!worker.poller()) {
      auto epoll = std::make_unique<Epoll>();
      if (!epoll->Control(EPOLL_CTL_ADD, epoll->event_.get(), EPOLLIN | EPOLLET,
                          kEventKey)) {
        return nullptr;
      }
      worker.SetPoller(std::move(epoll));
    }
    return static_cast<Epoll*>(worker.poller());
  }

  std::optional<std::error_code> Await(int descriptor, short events,
                                       const WaitLimit& limit) {
    const std::shared_ptr<Watch> watch = Enter(descriptor, events);
    if (!watch) return std::nullopt;
    ++watch->users, ++waits_;
    ListWaiter waiter(&limit);
    const bool late = ClaimIfLate(waiter);
    const bool reading = events == POLLIN;
    WaitList& list = reading ? watch->readers : watch->writers;
    list.PushBack(waiter);
    // Only this thread may touch the watch, so the task must resume here.
    const PinScope pin(*waiter.task);
    WaitStatus status = Park(
        waiter,
        reading ? "a descriptor to be readable" : "a descriptor to be writable",
        [&] {
          if (GaveUp(waiter)) list.Leave(waiter);
        });
    // A busy worker looks at its timers more often than at its descriptors, so
    // this one may have been ready in time.
    if ((late || status == WaitStatus::kTimedOut) &&
        PollNow(descriptor, events) != 0) {
      status = WaitStatus::kOk;
    }
    --watch->users, --waits_;
    return WaitResult(status, Leave(*watch));
  }

  void Signal() noexcept override { SignalEvent(event_.get()); }

  bool Wait(Clock::time_point deadline) override {
    if (!signalled_) SleepUntil(deadline);
    eventfd_t signals;
    return std::exchange(signalled_, false) &&
           eventfd_read(event_.get(), &signals) == 0;
  }

  void Poll(Clock::time_point now) noexcept override {
    if (waits_ == 0) return;
    Collect(0);
    CheckForClosedIfDue(now);
  }

  // Only the owner may touch the watches.
  void PollForBusyOwner(Clock::time_point /*now*/) noexcept override {}

 private:
  static constexpr std::uint64_t kEventKey = ~std::uint64_t{0};

  bool Control(int operation, int descriptor, std::uint32_t events,
               std::uint64_t key) {
    epoll_event event = {.events = events, .data = {.u64 = key}};
    return epoll_ctl(epoll_.get(), operation, descriptor, &event) == 0;
  }

  bool Control(int operation, const Watch& watch, std::uint32_t events) {
    return Control(operation, watch.descriptor, events | EPOLLONESHOT,
                   std::uint64_t{watch.serial} << 32 | watch.descriptor);
  }

  static bool HasItsInode(const Watch& watch) {
    return !watch.number_reused || watch.inode == Inode::Of(watch.descriptor);
  }

  // Asks for one more event, for the present waiters and for `more_events`. If
  // the number has lost its file, ends their waits instead and gives false.
  bool Rearm(Watch& watch, std::uint32_t more_events = 0) {
    if (watch.ended) return false;
    if (Control(EPOLL_CTL_MOD, watch, watch.Events() | more_events) &&
        HasItsInode(watch)) {
      return true;
    }
    watch.ended = true;
    UnparkAll(ClaimAll(watch.readers, WaitStatus::kClosed));
    UnparkAll(ClaimAll(watch.writers, WaitStatus::kClosed));
    return false;
  }

  // Null if epoll refuses the descriptor.
  std::shared_ptr<Watch> Enter(int descriptor, std::uint32_t events) {
    if (OwnDescriptor::Has(descriptor)) return nullptr;
    const auto found = watches_.find(descriptor);
    const bool known = found != watches_.end();
    if (known && Rearm(*found->second, events)) return found->second;

    const std::optional<Inode> inode = Inode::Of(descriptor);
    if (!inode) return nullptr;
    auto watch = std::make_shared<Watch>();
    watch->descriptor = descriptor;
    watch->serial = ++last_serial_;
    watch->number_reused = known;
    watch->inode = *inode;
    if (!Control(EPOLL_CTL_ADD, *watch, events) &&
        (errno != EEXIST || !Control(EPOLL_CTL_MOD, *watch, events))) {
      return nullptr;
    }
    return watches_[descriptor] = watch;
  }

  // Gives whether the number still means the watch's file.
  bool Leave(Watch& watch) {
    if (watch.ended || watch.users > 0) return Rearm(watch);
    // Sockets and pipes stay registered, which makes their next wait much
    // cheaper. Other files may share an inode, so one that came back to its
    // number could not be told from its successor.
    if (watch.inode.type == S_IFSOCK && watch.number_reused) {
      return HasItsInode(watch);
    }
    if (watch.inode.type == S_IFSOCK || watch.inode.type == S_IFIFO) {
      return Rearm(watch);
    }
    watch.ended = true;
    return Control(EPOLL_CTL_DEL, watch, 0) && HasItsInode(watch);
  }

  void SleepUntil(Clock::time_point deadline) {
    using std::chrono::milliseconds;
    if (waits_ == 0 && deadline == kNever) return Collect(-1);
    const Clock::time_point now = Clock::now();
    // The check may wake tasks, which must not be kept waiting.
    if (CheckForClosedIfDue(now)) return;
    if (waits_ > 0 && deadline > next_check_ + milliseconds(1)) {
      return Collect(static_cast<int>(
          std::chrono::ceil<milliseconds>(next_check_ - now).count()));
    }
    pollfd self = {.fd = epoll_.get(), .events = POLLIN, .revents = 0};
    if (PollUntil({&self, 1}, deadline) > 0) Collect(0);
  }

  void Collect(int timeout) {
    const int count = epoll_wait(epoll_.get(), events_.data(),
                                 static_cast<int>(events_.size()), timeout);
    if (count < 0 && errno != EINTR) {
      Die("the program closed a descriptor that belongs to a Scheduler");
    }
    for (int i = 0; i < count; ++i) {
      Deliver(events_[i].data.u64, events_[i].events);
    }
  }

  // The event has disarmed the registration. The next task to leave arms it
  // again for those that still wait.
  void Deliver(std::uint64_t key, std::uint32_t events) {
    if (key == kEventKey) {
      signalled_ = true;
      return;
    }
    const auto found = watches_.find(static_cast<int>(key));
    if (found == watches_.end() || found->second->serial != key >> 32) return;
    if (events & ~EPOLLOUT) UnparkAll(ClaimAll(found->second->readers));
    if (events & ~EPOLLIN) UnparkAll(ClaimAll(found->second->writers));
  }

  // Gives whether it was due.
  bool CheckForClosedIfDue(Clock::time_point now) {
    if (waits_ == 0 || now < next_check_) return false;
    next_check_ = now + kCloseCheckPeriod;
    if (unchecked_.empty()) {
      for (const auto& [number, watch] : watches_) {
        if (watch->users > 0) unchecked_.push_back(number);
      }
    }
    for (std::size_t i = 0; i < kChecksPerPeriod && !unchecked_.empty(); ++i) {
      Watch& watch = *watches_[unchecked_.back()];
      unchecked_.pop_back();
      if (watch.users > 0) Rearm(watch);
    }
    return true;
  }

  const OwnDescriptor epoll_{OpenEpoll()};
  const OwnDescriptor event_{OpenEvent()};
  bool signalled_ = false;
  std::uint32_t last_serial_ = 0;
  std::size_t waits_ = 0;
  // The latest watch of each number that has ever been waited for.
  std::unordered_map<int, std::shared_ptr<Watch>> watches_;
  Clock::time_point next_check_;
  std::vector<int> unchecked_;  // What is left of the present round of checks.
  std::array<epoll_event, 256> events_;
};

}  // namespace

std::optional<std::error_code> AwaitInEpoll(Worker& worker, int descriptor,
                                            short events,
                                            const WaitLimit& limit) {
  Epoll* epoll = Epoll::Of(worker);
  return epoll ? epoll->Await(descriptor, events, limit) : std::nullopt;
}

}  // namespace weft::internal
