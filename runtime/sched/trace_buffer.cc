#include "runtime/sched/trace_buffer.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <utility>

#include "runtime/wait/clock.h"
#include "weft/internal/fiber_record.h"
#include "weft/internal/task_record.h"

namespace weft::internal {

using Kind = TraceEvent::Kind;

TraceRing TraceBuffer::Exchange(TraceRing ring) {
  const std::lock_guard guard(lock_);
  is_on_.store(ring.capacity > 0, std::memory_order_relaxed);
  return std::exchange(ring_, std::move(ring));
}

TraceEvent* TraceBuffer::NewEvent(Kind kind) {
  if (ring_.capacity == 0) return nullptr;
  TraceEvent& event = ring_.events[ring_.count++ % ring_.capacity];
  event.begin = event.end = Clock::now().time_since_epoch().count();
  event.kind = kind;
  return &event;
}

void TraceBuffer::EndRun(const TaskRecord& task, const char* waits_for) {
  Kind kind = Kind::kEnd;
  if (task.state == TaskRecord::State::kWaiting) kind = Kind::kWait;
  if (task.state == TaskRecord::State::kYielded) kind = Kind::kYield;
  const std::lock_guard guard(lock_);
  TraceEvent* event = NewEvent(kind);
  if (!event) return;
  event->begin = std::max(run_began_, ring_.started_at);
  event->fiber = task.fiber;
  event->name.Set(task.fiber->name.view());
  event->waits_for.Set(waits_for ? waits_for : "");
}

void TraceBuffer::AddSteal(std::size_t victim, std::size_t count) {
  const std::lock_guard guard(lock_);
  if (TraceEvent* event = NewEvent(Kind::kSteal)) {
    event->victim = static_cast<std::uint32_t>(victim);
    event->stolen = static_cast<std::uint32_t>(count);
  }
}

}  // namespace weft::internal
