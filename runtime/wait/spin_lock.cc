#include "weft/internal/spin_lock.h"

#include <chrono>
#include <thread>

#include "runtime/base/errno_saver.h"
#include "runtime/wait/back_off.h"
#include "runtime/wait/cancellation.h"
#include "runtime/wait/clock.h"

#ifdef WEFT_THREAD_SANITIZER
const char weft_scheduler_must_be_built_with_thread_sanitizer_too = 0;
#endif

namespace weft::internal {

void BackOff(unsigned round) noexcept {
  if (round < 6) {
    SpinFor(std::chrono::nanoseconds(100 << round));
  } else if (round < 32) {
    std::this_thread::yield();
  } else {
    // Yielding does not help a thread of lower priority.
    const ErrnoSaver keep_errno;
    const NoCancelScope no_cancel;
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
}

void SpinLock::Contend() noexcept {
  unsigned round = 0;
  do {
    BackOff(round++);
  } while (held() || held_.exchange(1));
}

}  // namespace weft::internal
