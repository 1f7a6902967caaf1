#include "runtime/io/epoll/epoll_poller.h"

#include <poll.h>
#include <sys/epoll.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <memory>
#include <new>
#include <span>
#include <utility>

#include "runtime/base/errno_saver.h"
#include "runtime/io/owned_descriptor.h"
#include "runtime/io/system.h"
#include "runtime/sched/worker.h"
#include "runtime/wait/clock.h"
#include "weft/arch/attributes.h"
#include "weft/internal/fatal.h"

namespace weft::internal {
namespace {

constexpr std::uint64_t kSignalKey = ~std::uint64_t{0};

constinit std::atomic<std::uint32_t> last_serial = 0;

}  // namespace

EpollPoller::EpollPoller() : id_{epoll_.get(), ++last_serial} {}

EpollPoller* EpollPoller::OfTask() noexcept {
  Worker* worker = Worker::OfTask();
  return worker ? static_cast<EpollPoller*>(worker->poller()) : nullptr;
}

WEFT_NOINLINE EpollPoller* EpollPoller::OpenForTask() noexcept {
  Worker* worker = Worker::OfTask();
  if (!worker || worker->poller()) return OfTask();
  const ErrnoSaver keep_errno;
  std::unique_ptr<EpollPoller> poller(new (std::nothrow) EpollPoller);
  // By level, so that a signal stays for Wait whoever else collects it.
  if (poller && SetInEpoll(poller->epoll_.get(), poller->event_.get(), EPOLLIN,
                           kSignalKey)) {
    worker->SetPoller(std::move(poller));
  }
  return OfTask();
}

EpollPoller::Collected EpollPoller::Collect(std::span<epoll_event> events,
                                            int milliseconds,
                                            Claimed& claimed) {
  const ErrnoSaver keep_errno;
  const auto most = static_cast<int>(events.size());
  const int count = epoll_wait(epoll_.get(), events.data(), most, milliseconds);
  if (count < 0 && errno != EINTR) {
    Die("the program closed a descriptor that belongs to a Scheduler");
  }
  Collected collected = {.may_be_more = count == most};
  for (const epoll_event& event : events.first(std::max(count, 0))) {
    const std::uint64_t key = event.data.u64;
    if (key == kSignalKey) {
      collected.signalled = true;
    } else if (key & OwnedDescriptor::kKeyBit) {
      OwnedDescriptor::OnEvent(id_, key, event.events, claimed);
    } else {
      watches_.OnEvent(key, event.events);
    }
  }
  collected.found = count > (collected.signalled ? 1 : 0);
  return collected;
}

bool EpollPoller::CollectAndServe(int milliseconds) {
  Claimed claimed;
  const Collected collected = Collect(events_, milliseconds, claimed);
  active_ |= collected.found;
  if (claimed.size() > 0) batch_.Serve(claimed);
  return collected.signalled;
}

bool EpollPoller::Sleep(Clock::time_point deadline) {
  if (deadline == kNever) return CollectAndServe(-1);
  const Clock::time_point now = Clock::now();
  // The check may wake tasks, which must not be kept waiting.
  if (watches_.CheckForClosedIfDue(now)) return false;
  // epoll_wait counts in milliseconds. That is exact enough from one second on,
  // since the kernel lets any such sleep be late by a thousandth.
  if (deadline > now + std::chrono::seconds(1)) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(
        std::min<Clock::duration>(deadline - now, std::chrono::hours(24)));
    return CollectAndServe(static_cast<int>(left.count()));
  }
  pollfd self = {.fd = epoll_.get(), .events = POLLIN, .revents = 0};
  return PollUntil({&self, 1}, deadline) > 0 && CollectAndServe(0);
}

bool EpollPoller::Wait(Clock::time_point deadline) {
  if (batch_.CatchUp()) return false;
  batch_.ExpectNobody();
  return Sleep(std::min(deadline, watches_.next_check())) &&
         TakeSignal(event_.get());
}

void EpollPoller::Poll(Clock::time_point now) noexcept {
  batch_.CatchUp();
  if (waits_.load(std::memory_order_relaxed) == 0) return;
  CollectAndServe(0);
  watches_.CheckForClosedIfDue(now);
}

void EpollPoller::PollForBusyOwner(Clock::time_point now) noexcept {
  batch_.Flush();
  if (waits_.load(std::memory_order_relaxed) == 0) return;
  // Takes all events, since that of a migratable task may be the last. The
  // count keeps a flood of new ones from holding this worker.
  std::array<epoll_event, 64> events;
  Claimed claimed;
  for (int left = waits_.load(std::memory_order_relaxed);
       Collect(events, 0, claimed).may_be_more && left > 0;) {
    left -= static_cast<int>(events.size());
  }
  UnparkAll(claimed.chain());
  watches_.CheckForClosedIfDue(now);
}

}  // namespace weft::internal
