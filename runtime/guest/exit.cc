// Leaving a fiber for good.

#include <cstdint>

#include "runtime/context/library_switch.h"
#include "runtime/guest/guest_thread.h"
#include "runtime/guest/native_host.h"
#include "runtime/guest/observer.h"
#include "runtime/guest/record.h"
#include "runtime/guest/scratch_stack.h"
#include "runtime/guest/signal_stack.h"
#include "runtime/guest/thread_stack.h"
#include "runtime/guest/transfer.h"
#include "runtime/guest/transfer_rules.h"
#include "weft/arch/arch.h"
#include "weft/guest.h"
#include "weft/internal/switch.h"
#include "weft/sce_fiber.h"

namespace weft::guest {
namespace internal {
namespace {

Resumption ResumeRunAfterCall(GuestThread& thread, void* /*caller*/) {
  weft::internal::Retire(thread.exit.annotation);
  NoteGrowthBelow(thread.exit.run_frame);
  return {thread.exit.run_frame, thread.exit.status};
}

// Has nothing to clean up, so that pthread_exit and longjmp may pass.
void CallAfterExit(void* /*data*/, void* /*from*/, void* argument) {
  const Exit exit = *static_cast<const Exit*>(argument);
  exit.function(exit.argument);
  GuestThread& thread = RequireGuestThread();
  thread.exit = exit;
  void* const job = PrimeJob<ResumeRunAfterCall>(thread);
  Leave<arch::Fp::kKept>(Thread(), job, nullptr);
}

Resumption FinishExit(GuestThread& thread, void* /*caller*/) {
  Exit& exit = thread.exit;
  Record& fiber = *thread.running;
  SetRunning(thread, Thread(), nullptr);
  DropAndPublish(thread, fiber, Resume::kExited);
  // The fiber may have exited from a host call in a signal handler.
  RestoreAlternateStack(thread.signal_stack);
  NativeHost host;
  Deliver(host, exit.value, thread.run_out);
  if (!exit.function) return {thread.run_frame, exit.status};
  const arch::StackExtent stack =
      ExtentBelow(thread.run_frame, thread.declared_stack);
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

std::int32_t RequestExit(std::int32_t status, std::uint64_t value,
                         void (*function)(void*), void* argument) {
  GuestThread* const thread = Locals().thread;
  if (!thread || !thread->running) return SCE_FIBER_ERROR_PERMISSION;
  thread->exit = {status, value, function, argument};
  if (IsObserved()) CallObserver(*thread, nullptr);
  void* const job = PrimeJob<FinishExit>(*thread);
  Leave<arch::Fp::kKept>(Thread(), job, nullptr);
}

}  // namespace
}  // namespace internal

std::int32_t ExitFiber(std::int32_t status,
                       std::uint64_t arg_on_return) noexcept {
  return internal::RequestExit(status, arg_on_return, nullptr, nullptr);
}

std::int32_t ExitFiberAndCall(void (*function)(void*),
                              void* argument) noexcept {
  return internal::RequestExit(SCE_OK, 0, function, argument);
}

}  // namespace weft::guest
