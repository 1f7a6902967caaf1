#include <atomic>

#include "runtime/wait/wait.h"
#include "weft/internal/fatal.h"
#include "weft/internal/task_record.h"
#include "weft/internal/thread_state.h"
#include "weft/sync.h"
#include "weft/wait_limit.h"

namespace weft {
namespace {

// An address that stands for the calling task, or else for the thread.
const void* Caller() noexcept {
  const internal::WorkerBase* worker = internal::CurrentWorker();
  if (worker && worker->current) return worker->current;
  return &internal::Thread();
}

}  // namespace

// Only the owner stores its own address in `owner_`, and it clears that before
// it unlocks. So a relaxed load cannot mistake another caller for the owner.
template <typename Take>
WaitStatus RecursiveMutex::Enter(Take take) noexcept {
  const void* caller = Caller();
  if (owner_.load(std::memory_order_relaxed) != caller) {
    const WaitStatus status = take();
    if (status != WaitStatus::kOk) return status;
    owner_.store(caller, std::memory_order_relaxed);
  }
  ++depth_;
  return WaitStatus::kOk;
}

void RecursiveMutex::lock() noexcept {
  internal::RescheduleIfDue();
  Enter([this] {
    mutex_.lock();
    return WaitStatus::kOk;
  });
}

WaitStatus RecursiveMutex::Lock(const WaitLimit& limit) noexcept {
  internal::RescheduleIfDue();
  return Enter([&] { return mutex_.Lock(limit); });
}

bool RecursiveMutex::try_lock() noexcept {
  const auto take = [this] {
    return mutex_.try_lock() ? WaitStatus::kOk : WaitStatus::kTimedOut;
  };
  return Enter(take) == WaitStatus::kOk;
}

void RecursiveMutex::unlock() noexcept {
  if (owner_.load(std::memory_order_relaxed) != Caller()) {
    internal::Die("a RecursiveMutex was unlocked by one that does not own it");
  }
  if (--depth_ > 0) return;
  owner_.store(nullptr, std::memory_order_relaxed);
  mutex_.unlock();
}

}  // namespace weft
