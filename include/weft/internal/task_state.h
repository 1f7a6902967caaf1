// What a task shares with its handle: its result, and whether it has ended.

#ifndef WEFT_INTERNAL_TASK_STATE_H_
#define WEFT_INTERNAL_TASK_STATE_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <stop_token>
#include <string>
#include <system_error>
#include <utility>

#include "weft/arch/attributes.h"
#include "weft/internal/task_record.h"
#include "weft/internal/waiter.h"
#include "weft/wait_limit.h"

namespace weft::internal {

// An exception, or the reason why a task could not start.
struct Failure;
class TaskEndArm;

// Allocated only for a task that needs one of these.
struct TaskExtras {
  std::string name;
  std::size_t stack_size = 0;
  std::stop_source stop{std::nostopstate};
};

// The record lives until the task has ended, its handle is gone and no waiter
// is left in its list. Whoever brings about the last of these frees it.
class WEFT_API TaskState : public TaskRecord, public CachedAllocation {
 public:
  // The failure, if any, has been taken.
  virtual ~TaskState() = default;
  // Calls and destroys the function.
  virtual void Run() noexcept = 0;
  virtual void DiscardFunction() noexcept = 0;
  // Offers a failure that nobody joined to the task's group. True if the group
  // has taken the whole record.
  virtual bool PassFailureOn() noexcept { return false; }

  // For the handle.

  // Records are aligned to 8 bytes, so this fits in the low bits of an address.
  static constexpr int kMostCountedExceptions = 7;

  bool done() const noexcept { return (Flags() & kDone) != 0; }

  enum class Purpose { kWatch, kJoin };
  // `limit` may be null.
  WaitStatus Wait(Purpose purpose, const WaitLimit* limit);

  // Wait(Purpose::kJoin, nullptr), with a task's switch inline.
  WEFT_ALWAYS_INLINE void WaitToJoin() {
    if (Flags() == kDone) return;
    ListWaiter waiter(nullptr);
    if (!waiter.task) {
      Wait(Purpose::kJoin, nullptr);
    } else if (Enlist(waiter, Purpose::kJoin)) {
      Perform(BeginPark(waiter, "a task"));
    }
  }

  // Each of these three gives up the handle's share of the record.
  WEFT_ALWAYS_INLINE void ReleaseAfterJoin() noexcept {
    if (Flags() & (kLocked | kHasWaiters)) [[unlikely]] {
      return ReleaseToWaiters();
    }
    delete this;
  }
  void Detach() noexcept;
  // Detaches, but first stops and awaits the task if more exceptions than
  // `earlier_exceptions` are unwinding the caller's stack.
  void Drop(int earlier_exceptions) noexcept;

  bool RequestStop() noexcept;
  std::error_code start_error() const noexcept;

  // For Select, coroutines and callbacks.

  using DoneArm = TaskEndArm;
  // Enlists `entry`, or gives false if the task is done.
  bool Watch(Registration& entry) noexcept;
  // For an entry that did not end its wait. It may free the record.
  void Unwatch(Registration& entry) noexcept;

  // For a TaskGroup.

  // Before the task is submitted, says that it will have no handle.
  void StartDetached() noexcept {
    flags_.store(kDetached, std::memory_order_relaxed);
  }
  // Takes the failure if it is that the task never ran.
  bool TakeStartError(std::error_code& error) noexcept;

  // For the scheduler.

  bool NeedsOwnFiber() const noexcept {
    return extras && (extras->stack_size != 0 || !extras->name.empty());
  }
  void KeepStartError(std::error_code error) noexcept;
  // Marks the task done, wakes its waiters, and gives up the task's share of
  // the record. True if that was the last, and Dispose must follow.
  bool Finish() noexcept;
  // Reports a failure that nobody took, and frees the record.
  void Dispose() noexcept;

  std::uint16_t fork_generation;  // The process's, when the task was spawned.

 private:
  // The lock shares a word with the other flags, so that the store which ends
  // the task is also its last access to the record.
  static constexpr unsigned kLocked = 1, kDone = 2, kDetached = 4, kJoining = 8,
                            kHasWaiters = 16;

  unsigned Flags() const noexcept {
    return flags_.load(std::memory_order_acquire);
  }
  // These are explained in runtime/sched/task_end.h and task_state.cc.
  unsigned Lock() noexcept;
  unsigned LockSlowly() noexcept;
  bool Unlock(unsigned flags) noexcept;
  bool Register(Registration& entry, Purpose purpose) noexcept;
  bool Enlist(ListWaiter& waiter, Purpose purpose) noexcept;
  void ReleaseToWaiters() noexcept;

  std::atomic<unsigned> flags_ = 0;
  WaitList waiters_;

 protected:
  // For the handler of CallCatching.
  WEFT_COLD void KeepException() noexcept;
  [[noreturn]] WEFT_COLD void ThrowFailure();

 public:
  Failure* failure = nullptr;
  std::unique_ptr<TaskExtras> extras;
};

template <typename T>
class TaskResult : public TaskState {
 public:
  TaskResult() noexcept {}
  ~TaskResult() override {
    if (stored_) std::destroy_at(&box_);
  }

  T Take() {
    if (failure) [[unlikely]] {
      ThrowFailure();
    }
    return std::forward<T>(box_.value);
  }

 protected:
  template <typename Call>
  void Store(Call call) {
    ::new (static_cast<void*>(&box_)) Box{call()};
    stored_ = true;
  }

 private:
  struct Box {
    T value;
  };
  bool stored_ = false;
  union {
    Box box_;
  };
};

template <>
class TaskResult<void> : public TaskState {
 public:
  void Take() {
    if (failure) [[unlikely]] {
      ThrowFailure();
    }
  }

 protected:
  template <typename Call>
  void Store(Call call) {
    call();
  }
};

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_TASK_STATE_H_
