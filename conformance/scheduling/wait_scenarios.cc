// The wait protocol, with plain threads as its waiters.

#include <atomic>
#include <chrono>
#include <mutex>
#include <stop_token>

#include "conformance/scheduling/weak_memory.h"
#include "runtime/sched/timers.h"
#include "runtime/wait/wait.h"
#include "weft/internal/spin_lock.h"
#include "weft/internal/waiter.h"
#include "weft/wait_limit.h"

namespace weft::weak_memory {
namespace {

using namespace internal;

// One waiter in two lists. Two wakers, its stop token and its deadline race.
class ManyRegistrations {
 public:
  void Run(int thread) {
    if (thread < 2) Wake(sources_[thread]);
    if (thread == 2) Wait();
    if (thread == 3 && Choose(2)) stop_.request_stop();
  }

  void Check() const {
    Expect(sources_[0].wins + sources_[1].wins == (status_ == WaitStatus::kOk));
    Expect(sources_[0].list.unused() && sources_[1].list.unused());
  }

 private:
  struct Source {
    SpinLock lock;
    WaitList list;
    Registration* entry = nullptr;
    int wins = 0;
  };

  static void Wake(Source& source) {
    std::unique_lock guard(source.lock);
    while (!source.entry) {
      guard.unlock();
      Yield();
      guard.lock();
    }
    guard.unlock();
    // Long enough for the waiter to stop spinning, and fall asleep.
    for (unsigned steps = Choose(2) * Choose(80); steps > 0; --steps) Yield();
    guard.lock();
    Registration* entry = source.list.ClaimOne();
    guard.unlock();
    if (!entry) return;
    ++source.wins;
    Unpark(*entry->waiter);
  }

  void Wait() {
    const WaitLimit limit =
        Choose(2) ? WaitLimit(stop_.get_token())
                  : WaitLimit(std::chrono::seconds(1), stop_.get_token());
    Waiter waiter(&limit);
    Registration entries[] = {Registration(waiter), Registration(waiter)};
    for (int i = 0; i < 2; ++i) {
      const std::lock_guard guard(sources_[i].lock);
      sources_[i].list.PushBack(*(sources_[i].entry = &entries[i]));
    }
    ParkUntil(limit.deadline(), waiter, "");
    for (Source& source : sources_) {
      if (waiter.winner == source.entry) {
        Expect(source.wins == 1);
        continue;
      }
      const std::lock_guard guard(source.lock);
      source.list.Leave(*source.entry);
    }
    status_ = waiter.status();
    Reuse(waiter);
    Reuse(entries);
  }

  Source sources_[2];
  std::stop_source stop_;
  WaitStatus status_ = WaitStatus::kClosed;
};

// Another worker fires a migratable task's timer, while a waker comes too.
class TimerAgainstWaker {
 public:
  TimerAgainstWaker() {
    const_cast<TaskRecord*&>(waiter_.task) = &task_;
    list_.PushBack(waiter_);
    timers_.Add(Clock::now(), waiter_);
  }

  void Run(int thread) {
    TaskRecord* room[1];
    if (thread == 0) {
      const auto due =
          timers_.ClaimDue(Clock::now() + std::chrono::seconds(1), room);
      if (!due.empty()) ++wakes_;
    } else if (thread == 1) {
      std::unique_lock guard(lock_);
      const bool has_won = list_.ClaimOne() != nullptr;
      guard.unlock();
      if (has_won) ++wakes_;
    } else if (thread == 2) {
      Resume();
    }
  }

  void Check() const { Expect(wakes_ == 1 && list_.unused()); }

 private:
  void Resume() {
    while (wakes_ == 0) Yield();
    if (waiter_.status() == WaitStatus::kTimedOut) {
      const std::lock_guard guard(lock_);
      list_.Leave(waiter_);
    } else {
      timers_.Cancel(task_);
    }
    Reuse(waiter_);
    Reuse(task_);
  }

  const WaitLimit limit_;
  TaskRecord task_;
  ListWaiter waiter_{&limit_};
  SpinLock lock_;
  WaitList list_;
  Timers timers_{/*shared=*/true};
  std::atomic<int> wakes_ = 0;
};

const bool kHasWaits =
    Add<ManyRegistrations>("wait") && Add<TimerAgainstWaker>("timer");

}  // namespace
}  // namespace weft::weak_memory
