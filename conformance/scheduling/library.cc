// The library's sources that the scenarios run, and stand-ins for what those
// need from the layers below.

#include "conformance/scheduling/weak_memory.h"

// NOLINTBEGIN(bugprone-suspicious-include)
#include "runtime/sched/biased_lock.cc"
#include "runtime/sched/monitor.cc"
#include "runtime/sched/pool.cc"
#include "runtime/sched/timers.cc"
#include "runtime/sched/worker_idle.cc"
#include "runtime/sched/worker_pick.cc"
#include "runtime/sched/worker_share.cc"
#include "runtime/sched/worker_tick.cc"
#include "runtime/wait/countdown.cc"
#include "runtime/wait/spin_lock.cc"
#include "runtime/wait/wait.cc"
#include "runtime/wait/wait_thread.cc"
// NOLINTEND(bugprone-suspicious-include)

extern "C" {
bool weft_arch_load_fp_blindly = true;
}

namespace weft::internal {

WEFT_DEFINE_THREAD_LOCAL(ThreadState, weft_thread_state, {})

void RefuseTaskOfAnotherCopy() noexcept {}
int CurrentThreadNumber() noexcept { return 0; }
BlockingPool::~BlockingPool() = default;
constinit std::uint16_t os::fork_generation = 0;
void os::WatchForks() noexcept {}
os::SignalMask os::CurrentSignalMask() noexcept { return {}; }
std::size_t os::UsableProcessors() { return weak_memory::kThreads; }
bool os::IsExiting() noexcept { return false; }
bool os::SetCancellable(bool) noexcept { return false; }

bool FenceSystem::Prepare() noexcept { return true; }
bool FenceSystem::CanFenceAllThreads() noexcept { return true; }
// A sandbox may refuse it at any time.
bool FenceSystem::FenceAllThreads() noexcept {
  if (weak_memory::Choose(8) == 0) return false;
  weak_memory::FenceAllThreads();
  return true;
}

}  // namespace weft::internal
