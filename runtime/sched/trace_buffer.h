// What one worker records while its scheduler is traced.

#ifndef WEFT_RUNTIME_SCHED_TRACE_BUFFER_H_
#define WEFT_RUNTIME_SCHED_TRACE_BUFFER_H_

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "runtime/wait/clock.h"
#include "weft/internal/spin_lock.h"
#include "weft/internal/task_record.h"

namespace weft::internal {

// It has copies of its texts, since a task or plugin may be gone by the time
// that the trace is written.
struct TraceEvent {
  // A steal, or a stretch of running by what ended it.
  enum class Kind : std::uint8_t { kSteal, kWait, kYield, kEnd };

  template <std::size_t kCapacity>
  struct Text {
    // A text that is too long is cut between two characters of UTF-8.
    void Set(std::string_view text) {
      std::size_t count = std::min(text.size(), kCapacity);
      while (count < text.size() && count > kCapacity - 3 &&
             (text[count] & 0xc0) == 0x80) {
        --count;
      }
      size = static_cast<std::uint8_t>(text.copy(bytes, count));
    }
    std::string_view view() const { return {bytes, size}; }

    std::uint8_t size;
    char bytes[kCapacity];
  };

  Clock::rep begin, end;
  const void* fiber;  // Stands for the task until that ends.
  std::uint32_t victim, stolen;
  Kind kind;
  Text<29> waits_for;
  Text<64> name;
};

// The newest events of one worker.
struct TraceRing {
  std::unique_ptr<TraceEvent[]> events;
  std::size_t capacity = 0;
  std::uint64_t count = 0;  // Including those that were overwritten.
  Clock::rep started_at = 0;
};

class TraceBuffer {
 public:
  // From any thread. Records into `ring` from now on, or nowhere if that has no
  // capacity, and gives the ring that it had.
  TraceRing Exchange(TraceRing ring);

  // The rest is for the worker.

  bool is_on() const { return is_on_.load(std::memory_order_relaxed); }
  // The worker is about to pick a task.
  void BeginRun() { run_began_ = Clock::now().time_since_epoch().count(); }
  // `task` is the current one, and its state says why it stops.
  void EndRun(const TaskRecord& task, const char* waits_for);
  void AddSteal(std::size_t victim, std::size_t count);

 private:
  // Needs the lock. Null if tracing has just been switched off.
  TraceEvent* NewEvent(TraceEvent::Kind kind);

  std::atomic<bool> is_on_ = false;
  Clock::rep run_began_ = 0;
  SpinLock lock_;
  TraceRing ring_;
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_SCHED_TRACE_BUFFER_H_
