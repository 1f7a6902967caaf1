#include "runtime/sched/blocking_pool.h"

#include <atomic>
#include <cerrno>
#include <mutex>
#include <system_error>
#include <utility>

#include "runtime/fiber/other_copies.h"
#include "runtime/sched/os.h"
#include "runtime/sched/policy.h"
#include "runtime/sched/pool.h"
#include "runtime/sched/worker.h"
#include "runtime/wait/wait.h"
#include "weft/arch/arch.h"
#include "weft/blocking.h"
#include "weft/internal/waiter.h"

namespace weft::internal {
namespace {

constinit thread_local const Pool* owner_of_thread = nullptr;

}  // namespace

BlockingPool::~BlockingPool() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  while (threads_) threads_ = std::move(threads_->next);
}

// False if no thread spins, or if the call would overtake others.
bool BlockingPool::HandToSpinner(Call& call) {
  if (has_queue_) return false;
  call.Claim(WaitStatus::kOk);
  void* spinning = this;
  if (spinner_.compare_exchange_strong(spinning, &call)) return true;
  call.Unclaim();  // Nobody else knows of the call yet.
  return false;
}

bool BlockingPool::Submit(Call& call) {
  if (HandToSpinner(call)) return true;
  const std::lock_guard lock(mutex_);
  if (unfinished_ >= thread_count_ && thread_count_ < most_) {
    std::error_code error;
    auto thread = os::StartThread(
        [](void* self) { static_cast<BlockingPool*>(self)->Serve(); }, this,
        owner_.signal_mask(), error);
    if (thread) {
      thread->next = std::move(threads_);
      threads_ = std::move(thread);
      ++thread_count_;
    }
    if (!threads_) return false;
  }
  ++unfinished_;
  calls_.PushBack(call);
  has_queue_ = true;
  changed_.notify_one();
  return true;
}

void BlockingPool::Withdraw(Call& call) {
  const std::lock_guard lock(mutex_);
  calls_.Leave(call);
  has_queue_ = !calls_.empty();
  --unfinished_;
}

const Pool* BlockingPool::OwnerOfThisThread() { return owner_of_thread; }

void BlockingPool::Serve() {
  owner_of_thread = &owner_;
  for (Call* call = nullptr; call || (call = AwaitQueuedCall());) {
    // A call inherits nothing from the task that started this thread, nor from
    // the calls before it.
    arch::ResetFpControl();
    errno = call->error_number;
    call->function(call->argument);
    call->error_number = errno;
    call = EndCall(*call);
  }
}

// Null once the pool is closing.
BlockingPool::Call* BlockingPool::AwaitQueuedCall() {
  for (std::unique_lock lock(mutex_);;) {
    changed_.wait(lock, [this] { return closing_ || !calls_.empty(); });
    if (calls_.empty()) return nullptr;
    Registration* claimed = calls_.ClaimOne();
    has_queue_ = !calls_.empty();
    if (claimed) return static_cast<Call*>(claimed);
  }
}

// Wakes the task, and gives the next call if this thread is handed one. The
// thread is on offer before the task runs, so that a loop of calls needs no
// other.
BlockingPool::Call* BlockingPool::EndCall(Call& call) {
  void* nobody = nullptr;
  const bool spins = spinner_.compare_exchange_strong(nobody, this);
  if (!spins) {
    const std::lock_guard lock(mutex_);
    --unfinished_;
  }
  Unpark(call);
  os::SetSignalMask(owner_.signal_mask());
  return spins ? SpinForCall() : nullptr;
}

BlockingPool::Call* BlockingPool::SpinForCall() {
  const Clock::time_point end = Clock::now() + kStealDelay;
  while (spinner_ == this && !has_queue_ && Clock::now() < end) {
  }
  if (spinner_ == this) {
    // Under the lock, so that a call that comes too late finds the thread free.
    const std::lock_guard lock(mutex_);
    if (void* spinning = this;
        spinner_.compare_exchange_strong(spinning, nullptr)) {
      --unfinished_;
      return nullptr;
    }
  }
  return static_cast<Call*>(spinner_.exchange(nullptr));
}

bool NeedsBlockingThread() noexcept {
  if (Worker::OfTask()) return true;
  RefuseTaskOfAnotherCopy();
  return false;
}

WaitStatus RunBlocking(void (*function)(void*), void* argument,
                       const WaitLimit* limit) noexcept {
  BlockingPool& pool = Worker::Current()->pool().blocking_pool();
  BlockingPool::Call call(function, argument, limit);
  call.error_number = errno;
  if (!pool.Submit(call)) {
    errno = call.error_number;
    function(argument);
    return WaitStatus::kOk;
  }
  const WaitStatus status = Park(call, "a blocking call", [&] {
    if (GaveUp(call)) pool.Withdraw(call);
  });
  SetErrno(call.error_number);
  return status;
}

}  // namespace weft::internal
