// Leaving a fiber for good.

#include <cstdint>

#include "runtime/context/library_switch.h"
#include "runtime/guest/guest_thread.h"
#include "runtime/guest/handover.h"
#include "runtime/guest/record.h"
#include "runtime/guest/thread_stack.h"
#include "weft/arch/arch.h"
#include "weft/guest.h"
#include "weft/internal/switch.h"
#include "weft/sce_fiber.h"

namespace weft::guest {
namespace internal {
namespace {

using ::weft::internal::Thread;

// The arguments of ExitFiber and ExitFiberAndCall.
struct Exit {
  std::int32_t status = SCE_OK;
  std::uint64_t value = 0;
  void (*function)(void*) = nullptr;
  void* argument = nullptr;
  // For the time that `function` takes, in which it may call Run again.
  void* run_frame = nullptr;
  Annotation* annotation = nullptr;
};

Resumption FinishExit(GuestThread& thread, void* /*caller*/) {
  const Exit exit = *static_cast<const Exit*>(thread.errand);
  weft::internal::Retire(exit.annotation);
  NoteGrowthBelow(exit.run_frame);
  return {exit.run_frame, exit.status};
}

// Has nothing to clean up, so that pthread_exit and longjmp may pass.
void CallAfterExit(void* /*data*/, void* /*from*/, void* argument) {
  Exit exit = *static_cast<const Exit*>(argument);
  exit.function(exit.argument);
  RequireGuestThread().errand = &exit;
  Delegate(FinishExit);
  WEFT_TRAP();
}

Resumption ExitJob(GuestThread& thread, void* /*caller*/) {
  // It outlasts the fiber's frames, and this one.
  static constinit thread_local Exit exit;
  exit = *static_cast<const Exit*>(thread.errand);
  Depart(thread, Resume::kExited, nullptr);
  Deliver(exit.value, thread.run_out);
  if (!exit.function) return {thread.run_frame, exit.status};
  const arch::StackExtent stack = ThreadStackBelow(thread.run_frame);
  if (void* const frame = weft::internal::PrimeCallBelow(
          stack, thread.run_frame, exit.function, exit.argument,
          reinterpret_cast<void*>(std::intptr_t{exit.status}))) {
    return {frame};
  }
  exit.run_frame = thread.run_frame;
  const auto primed = Prime(Thread(), stack, CallAfterExit, &exit,
                            arch::kDefaultFpControl, nullptr);
  exit.annotation = primed.annotation;
  return {primed.frame};
}

std::int32_t RequestExit(Exit exit) {
  if (!RunningFiber()) return SCE_FIBER_ERROR_PERMISSION;
  ThisGuestThread().errand = &exit;
  return Delegate(ExitJob);
}

}  // namespace
}  // namespace internal

std::int32_t ExitFiber(std::int32_t status,
                       std::uint64_t arg_on_return) noexcept {
  return internal::RequestExit({.status = status, .value = arg_on_return});
}

std::int32_t ExitFiberAndCall(void (*function)(void*),
                              void* argument) noexcept {
  return internal::RequestExit({.function = function, .argument = argument});
}

}  // namespace weft::guest
