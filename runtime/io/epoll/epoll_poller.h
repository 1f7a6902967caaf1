// A worker opens an epoll instance at its first wait for a descriptor, and
// sleeps in it from then on. Any thread can collect its events, which is how an
// idle worker serves the descriptors of a busy one.

#ifndef WEFT_RUNTIME_IO_EPOLL_EPOLL_POLLER_H_
#define WEFT_RUNTIME_IO_EPOLL_EPOLL_POLLER_H_

#include <sys/epoll.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <span>
#include <utility>

#include "runtime/io/batch.h"
#include "runtime/io/epoll/watches.h"
#include "runtime/io/owned_descriptor.h"
#include "runtime/io/system.h"
#include "runtime/sched/poller.h"
#include "runtime/wait/clock.h"

namespace weft::internal {

class EpollPoller final : public Poller {
 public:
  // The calling task's. Null on a plain thread, and before the worker has one.
  static EpollPoller* OfTask() noexcept;
  // Also makes it. Null if the process has no descriptors or memory to spare.
  static EpollPoller* OpenForTask() noexcept;

  EpollId id() const { return id_; }
  Watches& watches() { return watches_; }
  Batch& batch() { return batch_; }

  // With no waits, polling makes no system call.
  void CountWait(int change) {
    waits_.fetch_add(change, std::memory_order_relaxed);
  }

  void Signal() noexcept override { SignalEvent(event_.get()); }
  bool Wait(Clock::time_point deadline) override;
  void Poll(Clock::time_point now) noexcept override;
  void PollForBusyOwner(Clock::time_point now) noexcept override;
  bool TakeActivity() noexcept override {
    return std::exchange(active_, false);
  }

 private:
  struct Collected {
    bool found = false;  // Any descriptor.
    bool signalled = false;
    bool may_be_more = false;
  };

  EpollPoller();
  Collected Collect(std::span<epoll_event> events, int milliseconds,
                    Claimed& claimed);
  // For the owner. Gives whether it has been signalled.
  bool CollectAndServe(int milliseconds);
  bool Sleep(Clock::time_point deadline);

  const PrivateDescriptor epoll_{OpenEpoll()};
  const PrivateDescriptor event_{OpenEvent()};
  const EpollId id_;
  std::atomic<int> waits_ = 0;
  Watches watches_{epoll_.get()};
  Batch batch_;
  // Only the owner uses these.
  bool active_ = false;
  std::array<epoll_event, 256> events_;
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_IO_EPOLL_EPOLL_POLLER_H_
