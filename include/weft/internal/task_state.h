// What a task shares with its handle: the result, and the end.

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
#include "weft/internal/parking.h"
#include "weft/internal/task_record.h"
#include "weft/wait_limit.h"

namespace weft::internal {

// An exception, or the reason why a task could not start.
struct Failure;

// What most tasks do without.
struct TaskExtras {
  std::string name;
  std::size_t stack_size = 0;
  std::stop_source stop{std::nostopstate};
};

// A lock and the task's phase in one word, so that the store that ends the task
// is also its last touch of the record.
class WEFT_API TaskPhase {
 public:
  static constexpr unsigned kLocked = 1, kDone = 2, kDetached = 4;

  unsigned Peek() const noexcept {
    return word_.load(std::memory_order_acquire);
  }

  // Gives the phase.
  unsigned lock() noexcept {
    unsigned phase = 0;
    return word_.compare_exchange_strong(phase, kLocked,
                                         std::memory_order_acquire)
               ? 0
               : Contend();
  }
  void UnlockAs(unsigned phase) noexcept {
    word_.store(phase, std::memory_order_release);
  }
  void unlock() noexcept { UnlockAs(Peek() & ~kLocked); }

 private:
  unsigned Contend() noexcept;

  std::atomic<unsigned> word_ = 0;
};

class WEFT_API TaskState : public TaskRecord, public CachedAllocation {
 public:
  // The failure, if any, has been taken.
  virtual ~TaskState() = default;
  // Calls and destroys the function.
  virtual void Run() noexcept = 0;
  virtual void DiscardFunction() noexcept = 0;

  bool done() const noexcept { return (phase.Peek() & TaskPhase::kDone) != 0; }

  bool NeedsOwnFiber() const noexcept {
    return extras && (extras->stack_size != 0 || !extras->name.empty());
  }

  WEFT_ALWAYS_INLINE WaitStatus Wait(const WaitLimit* limit) noexcept {
    if (done()) return WaitStatus::kOk;
    Waiter waiter(limit);
    return Enlist(waiter) ? Park(waiter, "a task", joiners, phase)
                          : WaitStatus::kOk;
  }

  // Gives up the handle's share.
  void Detach() noexcept;
  // For whichever of task and handle is the last: reports a failure, and frees.
  void Dispose() noexcept;

  // For the catch (...) around the function.
  __attribute__((cold)) void KeepException() noexcept;
  void KeepError(std::error_code error) noexcept;
  std::error_code start_error() const noexcept;
  [[noreturn]] __attribute__((cold)) void ThrowFailure();

  std::uint16_t forks;  // The process's count, when the task was spawned.
  TaskPhase phase;
  WaitList joiners;
  Failure* failure = nullptr;
  std::unique_ptr<TaskExtras> extras;

 private:
  // False if the task is done.
  bool Enlist(Waiter& waiter) noexcept;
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
