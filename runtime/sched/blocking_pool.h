// The threads that serve RunBlocking. They start on demand.

#ifndef WEFT_RUNTIME_SCHED_BLOCKING_POOL_H_
#define WEFT_RUNTIME_SCHED_BLOCKING_POOL_H_

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <memory>
#include <mutex>

#include "runtime/sched/os.h"
#include "runtime/sched/task_list.h"
#include "weft/internal/waiter.h"

namespace weft::internal {

class Pool;

class BlockingPool {
 public:
  // A call, and the task that is unparked after it. The thread that starts it
  // claims the waiter, so its limit counts only until then.
  struct Call : ListWaiter {
    Call(void (*call)(void*), void* data, const WaitLimit* ends_at)
        : ListWaiter(ends_at), function(call), argument(data) {}
    void (*function)(void*);
    void* argument;
    int error_number = 0;
  };

  BlockingPool(Pool& owner, std::size_t most) : owner_(owner), most_(most) {}
  ~BlockingPool();

  // False if there is no thread to make the call.
  bool Submit(Call& call);
  // For a call that reached its limit before it started.
  void Withdraw(Call& call);

  // The scheduler whose blocking thread the caller is, or null.
  static const Pool* OwnerOfThisThread();

 private:
  bool HandToSpinner(Call& call);
  void Serve();
  Call* AwaitQueuedCall();
  Call* EndCall(Call& call);
  Call* SpinForCall();

  Pool& owner_;
  const std::size_t most_;
  std::mutex mutex_;
  std::condition_variable changed_;
  WaitList calls_;
  std::atomic<bool> has_queue_ = false;  // Whether `calls_` has any.
  // Calls that are queued or running. A spinning thread counts as one.
  std::size_t unfinished_ = 0;
  bool closing_ = false;
  std::size_t thread_count_ = 0;
  std::unique_ptr<os::Thread> threads_;

  // A task often makes its next call at once, and waking a thread takes far
  // longer than a short call. So one thread spins briefly after its call. This
  // is `this` while it does, then the call that it is handed, and else null.
  alignas(kCacheLine) std::atomic<void*> spinner_ = nullptr;
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_SCHED_BLOCKING_POOL_H_
