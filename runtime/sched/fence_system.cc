#include "runtime/sched/fence_system.h"

#include <atomic>

#include "runtime/base/errno_saver.h"
#include "runtime/stack/os.h"
#include "runtime/wait/back_off.h"

namespace weft::internal {
namespace {

// It turns false if a sandbox begins to refuse the call.
constinit std::atomic<bool> can_fence_all_threads = false;

}  // namespace

bool FenceSystem::Prepare() noexcept {
  if (can_fence_all_threads) return true;
  const ErrnoSaver keep_errno;
  return can_fence_all_threads = os::FenceAllThreads();
}

void FenceSystem::Fence() noexcept {
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

bool FenceSystem::CanFenceAllThreads() noexcept {
  return can_fence_all_threads;
}

bool FenceSystem::FenceAllThreads() noexcept {
  if (!can_fence_all_threads) return false;
  if (os::FenceAllThreads()) return true;
  return can_fence_all_threads = false;
}

void FenceSystem::BackOff(unsigned round) noexcept { internal::BackOff(round); }

}  // namespace weft::internal
