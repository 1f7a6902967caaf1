#include "runtime/sched/blocking_pool.h"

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

bool BlockingPool::Submit(Call& call) {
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
  changed_.notify_one();
  return true;
}

void BlockingPool::Withdraw(Call& call) {
  const std::lock_guard lock(mutex_);
  calls_.Leave(call);
  --unfinished_;
}

const Pool* BlockingPool::OwnerOfThisThread() { return owner_of_thread; }

void BlockingPool::Serve() {
  owner_of_thread = &owner_;
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [this] { return closing_ || !calls_.empty(); });
    if (calls_.empty()) return;
    Registration* claimed = calls_.ClaimOne();
    if (!claimed) continue;
    auto& call = static_cast<Call&>(*claimed);
    lock.unlock();
    // A call inherits nothing from the task that started this thread, nor from
    // the calls before it.
    arch::ResetFpControl();
    errno = call.error_number;
    call.function(call.argument);
    call.error_number = errno;
    lock.lock();
    const std::size_t others = --unfinished_;
    const bool may_sleep = calls_.empty();
    lock.unlock();
    Unpark(call);
    os::SetSignalMask(owner_.signal_mask());
    // A task often makes its next call at once, and waking takes far longer.
    const Clock::time_point end = Clock::now() + kStealDelay;
    while (may_sleep && unfinished_ <= others && Clock::now() < end) {
    }
    lock.lock();
  }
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
