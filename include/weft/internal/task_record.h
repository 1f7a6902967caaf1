// What inline code needs to know about a task and about a worker.

#ifndef WEFT_INTERNAL_TASK_RECORD_H_
#define WEFT_INTERNAL_TASK_RECORD_H_

#include <cstddef>
#include <cstdint>
#include <new>

#include "weft/arch/attributes.h"
#include "weft/internal/thread_state.h"
#include "weft/wait_limit.h"

namespace weft::internal {

struct FiberRecord;
struct Waiter;

inline constexpr int kPriorities = 3;

// The part of a task that workers queue and run. task_state.h has the rest.
struct TaskRecord {
  // Only the worker that holds the task changes this. So one that has been
  // woken is kWaiting until a worker enters it.
  enum class State : std::uint8_t {
    kUnstarted,
    kRunning,
    kWaiting,
    kYielded,
    kDone
  };

  // Its place in a worker's timers, while it waits with a deadline.
  struct Timer {
    TaskRecord* next;  // Null once the timer has fired.
    TaskRecord* previous;
    Waiter* waiter;
    std::uint64_t deadline;
  };

  Timer timer;
  TaskRecord* next;              // In a worker's queue or inbox.
  FiberRecord* fiber = nullptr;  // Null until the task starts.
  int saved_errno = 0;           // Its errno while it is suspended.
  State state = State::kUnstarted;
  std::uint8_t priority = 1;  // Below kPriorities. The highest runs first.
  bool migratable = false;
  // It may share a fiber with the tasks before and after it.
  bool ordinary = true;
  bool placed : 1 = false;     // It has been given to a worker, to start there.
  bool addressed : 1 = false;  // Its options name a worker.
  // It is a TaskGroup::Member. This fills the byte, so that one store clears
  // it.
  bool in_group : 6 = false;
};

// A switch that the scheduler has decided on, and leaves to its caller. If the
// library's function switched, the processor would mispredict its return.
struct PendingSwitch {
  void** save;
  void* to;  // Null if the caller just goes on.
};

// What a wait needs from the thread that runs its task.
struct WorkerBase {
  // These four are for the current task.
  virtual PendingSwitch Park(Waiter& waiter, const char* what) noexcept = 0;
  // Parks it, and claims `waiter` with kTimedOut at the deadline.
  virtual void ParkUntil(WaitLimit::Clock::time_point deadline, Waiter& waiter,
                         const char* what) noexcept = 0;
  virtual PendingSwitch Reschedule() noexcept = 0;
  // Reads the clock, and sets `slice` for the next time.
  virtual bool SliceIsOver() noexcept = 0;

  // From any thread, for a task that parked here or is about to.
  virtual void Wake(Waiter& waiter) noexcept = 0;
  // Whether this is the child of a fork, and the worker the parent's.
  virtual bool inherited() const noexcept = 0;

  // Freed task records are kept in lists by size, counted in units.
  static constexpr std::size_t kRecordUnit = 16, kRecordLists = 17;
  static constexpr std::size_t kMostFreeRecords = 2048;  // In each list.
  struct FreeRecord {
    FreeRecord* next;
    std::size_t count;  // Of this one and those after it.
  };

  // Subtracted from the countdown below while the task must not be suspended.
  // Any switch then takes the slow path, which reports it, and the fast path
  // needs no test of its own.
  static constexpr std::int64_t kNoSuspendBias = std::int64_t{1} << 32;

  void ForbidSuspension(int change) noexcept {
    picks_until_tick -= change * kNoSuspendBias;
  }
  bool may_suspend() const noexcept {
    return picks_until_tick > -kNoSuspendBias / 2;
  }

  // Apart from the pointer to the virtual functions, which wakers read.
  alignas(64) TaskRecord* current = nullptr;
  std::int64_t picks_until_tick = 0;
  // Counts the calls of RescheduleIfDue. Each switch clears it.
  struct {
    std::int32_t checks_left;
    std::int32_t checks_granted;  // Zero until the slice has begun.
  } slice = {};
  // Not zero while the thread holds a lock that the lock check has seen.
  std::uint64_t thread_locks = 0;
  WaitLimit::Clock::time_point recent_time;  // When it last read the clock.
  std::uint64_t random_bits = 0;  // For Select. Zero until it is seeded.
  FreeRecord* free_records[kRecordLists] = {};

 protected:
  ~WorkerBase() = default;
};

// Null on a plain thread. Do not keep the result across user code.
WEFT_DECLARE_THREAD_LOCAL(WorkerBase*, CurrentWorker, weft_current_worker)

// The task that a wait by the caller would suspend, or null if it would block
// the thread.
WEFT_ALWAYS_INLINE TaskRecord* CurrentTask(const WorkerBase* worker) noexcept {
  return worker && MayLeaveThread(Thread()) ? worker->current : nullptr;
}

// A base that makes `new Record` and `delete` use the worker's free lists.
struct CachedAllocation {
  static constexpr std::size_t Units(std::size_t size) noexcept {
    return (size + WorkerBase::kRecordUnit - 1) / WorkerBase::kRecordUnit;
  }

  WEFT_ALWAYS_INLINE static WorkerBase::FreeRecord** ListFor(
      std::size_t size) noexcept {
    WorkerBase* worker = CurrentWorker();
    return worker && Units(size) < WorkerBase::kRecordLists
               ? &worker->free_records[Units(size)]
               : nullptr;
  }

  WEFT_ALWAYS_INLINE static void* operator new(std::size_t size) {
    WorkerBase::FreeRecord** list = ListFor(size);
    if (!list || !*list) {
      return ::operator new(Units(size) * WorkerBase::kRecordUnit);
    }
    WorkerBase::FreeRecord* memory = *list;
    *list = memory->next;
    return memory;
  }

  WEFT_ALWAYS_INLINE static void operator delete(void* memory,
                                                 std::size_t size) noexcept {
    WorkerBase::FreeRecord** list = ListFor(size);
    const std::size_t count = list && *list ? (*list)->count + 1 : 1;
    if (!list || count > WorkerBase::kMostFreeRecords) {
      return ::operator delete(memory);
    }
    *list = ::new (memory) WorkerBase::FreeRecord{*list, count};
  }

  static void* operator new(std::size_t size, std::align_val_t alignment) {
    return ::operator new(size, alignment);
  }
  static void operator delete(void* memory,
                              std::align_val_t alignment) noexcept {
    ::operator delete(memory, alignment);
  }
};

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_TASK_RECORD_H_
