#include "runtime/wait/thread_locks.h"

#include <algorithm>
#include <bit>
#include <cstdint>

#include "runtime/base/message.h"
#include "runtime/base/process.h"
#include "runtime/wait/wait.h"
#include "weft/arch/attributes.h"
#include "weft/internal/fiber_record.h"
#include "weft/internal/task_record.h"

namespace weft::internal {
namespace {

// WorkerBase::thread_locks has a count of this many bits for each kind.
constexpr int kCountBits = 16;

// Sends the next switch and the next RescheduleIfDue down their slow paths, so
// that the fast ones need no test of their own.
void RequireSlowPaths(WorkerBase& worker) {
  worker.picks_until_tick = std::min<std::int64_t>(worker.picks_until_tick, 0);
  worker.slice.checks_left = INT32_MIN / 2;
}

}  // namespace

void RefuseWaitUnderThreadLock(WorkerBase& worker) noexcept {
  // A task may call exit() under a lock, and static destructors may wait.
  if (!CurrentTask(&worker) || !worker.may_suspend() || os::IsExiting()) {
    return RequireSlowPaths(worker);
  }
  constexpr const char* kPlaces[] = {
      "while it held a std::mutex or std::recursive_mutex",
      "while it held a std::shared_mutex", "inside std::call_once",
      "inside the initializer of a static"};
  DieAbout(
      *worker.current->fiber,
      Message()
          .Text("made a call that may wait, or ended, ")
          .Text(kPlaces[std::countr_zero(worker.thread_locks) / kCountBits])
          .Text(", which belongs to its thread")
          .view());
}

extern "C" WEFT_API void weft_count_thread_lock(ThreadLock kind,
                                                int change) noexcept {
  WorkerBase* worker = CurrentWorker();
  if (!worker) return;
  const int shift = static_cast<int>(kind) * kCountBits;
  // A lent thread may release a lock that it took before.
  if (change < 0 && (worker->thread_locks >> shift) % (1 << kCountBits) == 0) {
    return;
  }
  worker->thread_locks += static_cast<std::uint64_t>(change) << shift;
  if (change > 0) RequireSlowPaths(*worker);
}

}  // namespace weft::internal
