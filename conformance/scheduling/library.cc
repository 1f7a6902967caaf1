// The library's sources that the scenarios run, and stand-ins for what those
// need from the layers below.

// NOLINTBEGIN(bugprone-suspicious-include)
#include "runtime/sched/timers.cc"
#include "runtime/wait/spin_lock.cc"
#include "runtime/wait/wait.cc"
#include "runtime/wait/wait_thread.cc"
// NOLINTEND(bugprone-suspicious-include)

namespace weft::internal {

WEFT_DEFINE_THREAD_LOCAL(ThreadState, weft_thread_state, {})

void RefuseTaskOfAnotherCopy() noexcept {}
bool os::SetCancellable(bool) noexcept { return false; }

}  // namespace weft::internal
