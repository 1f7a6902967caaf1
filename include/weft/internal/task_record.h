// What the scheduler knows about a task, and what inline code needs of a
// worker.

#ifndef WEFT_INTERNAL_TASK_RECORD_H_
#define WEFT_INTERNAL_TASK_RECORD_H_

#include <cstddef>
#include <new>

#include "weft/arch/attributes.h"
#include "weft/internal/record_cache.h"
#include "weft/internal/thread_state.h"

namespace weft::internal {

struct FiberRecord;

// The part that workers queue and run. task_state.h has the rest.
struct TaskRecord {
  TaskRecord* next;              // In a worker's ready list or inbox.
  FiberRecord* fiber = nullptr;  // Null until the task starts.
  bool migratable = false;
  bool ordinary = true;  // Pinned, unnamed, and with the usual stack size.
  bool placed = false;   // It has been given to a worker, to start there.
};

// The part of a worker that inline code uses.
struct WorkerBase {
  TaskRecord* current = nullptr;
  RecordCache records;
};

// Null on a plain thread. Do not keep the result across user code.
WEFT_DECLARE_THREAD_LOCAL(WorkerBase*, CurrentWorker, weft_current_worker)

// The task that a wait by the caller would suspend, or null if it would block
// the thread.
WEFT_ALWAYS_INLINE TaskRecord* CurrentTask(const WorkerBase* worker) noexcept {
  return worker && MayLeaveThread(Thread()) ? worker->current : nullptr;
}

// A base that makes `new Record` and `delete` use the worker's cache.
struct CachedAllocation {
  static constexpr std::size_t Steps(std::size_t size) noexcept {
    return (size + kRecordStep - 1) / kRecordStep;
  }

  WEFT_ALWAYS_INLINE static void* operator new(std::size_t size) {
    WorkerBase* worker = CurrentWorker();
    void* memory = worker && Steps(size) < kRecordClasses
                       ? worker->records.Take(Steps(size))
                       : nullptr;
    return memory ? memory : ::operator new(Steps(size) * kRecordStep);
  }

  WEFT_ALWAYS_INLINE static void operator delete(void* memory,
                                                 std::size_t size) noexcept {
    WorkerBase* worker = CurrentWorker();
    if (!worker || Steps(size) >= kRecordClasses ||
        !worker->records.Keep(memory, Steps(size))) {
      ::operator delete(memory);
    }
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
