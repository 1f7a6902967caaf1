// Each thread's scratch stack, on which Weft does the work that cannot be done
// on a fiber's own stack. A context may be 512 bytes, which is too small for a
// system call or the host's observer. And no code can drop or overwrite the
// frames that it is running on.
//
// Nothing stays on the scratch stack between two uses.

#ifndef WEFT_RUNTIME_GUEST_SCRATCH_STACK_H_
#define WEFT_RUNTIME_GUEST_SCRATCH_STACK_H_

#include <cstdint>
#include <utility>

#include "runtime/guest/guest_thread.h"
#include "runtime/guest/native_host.h"
#include "weft/arch/arch.h"
#include "weft/internal/switch.h"
#include "weft/sce_fiber.h"

namespace weft::guest::internal {

template <bool kPlain = false>
WEFT_ALWAYS_INLINE void ReserveScratch(GuestThread& thread) {
  thread.scratch_in_use = true;
  SignalFence();
  if (!kPlain && thread.scratch_annotation) [[unlikely]] {
    weft::internal::Retire(std::exchange(thread.scratch_annotation, nullptr));
  }
}

WEFT_ALWAYS_INLINE void ReleaseScratch(GuestThread& thread) {
  SignalFence();
  thread.scratch_in_use = false;
}

// Where a job goes when it is done, and what the call there returns.
struct Resumption {
  void* frame;
  std::int32_t status = SCE_OK;
  // kShared starts a primed frame under the job's floating-point control.
  arch::Fp fp = arch::Fp::kKept;
};

// Work that takes the place of whoever switched to it, which is suspended at
// `caller` or, if that is null, over.
using Job = Resumption (*)(GuestThread& thread, void* caller);

template <Job kJob>
[[noreturn]] void RunJob(void* /*data*/, void* caller, void* argument) {
  auto& thread = *static_cast<GuestThread*>(argument);
  const Resumption next = kJob(thread, caller);
  void* const status = reinterpret_cast<void*>(std::intptr_t{next.status});
  ReleaseScratch(thread);
  if (next.fp == arch::Fp::kShared) {
    Leave<arch::Fp::kShared>(Thread(), next.frame, status);
  }
  Leave<arch::Fp::kKept>(Thread(), next.frame, status);
}

// Whether a switch on this thread needs nothing but registers moved. Code that
// has checked this passes `kPlain`, and so is compiled without the other cases.
WEFT_ALWAYS_INLINE bool IsPlain(const GuestThread* thread,
                                const ThreadState& state) {
  return !arch::kHasContinuations && thread && !NeedsSlowPath(state);
}

template <bool kPlain, typename FpChoice>
WEFT_ALWAYS_INLINE void* PrimeEntry(const arch::StackExtent& stack,
                                    arch::Entry entry, void* argument,
                                    FpChoice fp, Annotation*& annotation) {
  if constexpr (kPlain) return arch::Prime(stack, entry, argument, fp, nullptr);
  const auto primed = Prime(Thread(), stack, entry, argument, fp, nullptr);
  annotation = primed.annotation;
  return primed.frame;
}

// Gives a frame that does `kJob` on the scratch stack.
template <Job kJob, bool kPlain = false, typename FpChoice = arch::FpControl>
WEFT_ALWAYS_INLINE void* PrimeJob(GuestThread& thread,
                                  FpChoice fp = arch::kDefaultFpControl) {
  ReserveScratch<kPlain>(thread);
  return PrimeEntry<kPlain>(thread.scratch.extent, RunJob<kJob>, &thread, fp,
                            thread.scratch_annotation);
}

// Whether `position` is on a context, and the scratch stack can be had instead.
// It is taken if the caller is a signal handler that interrupts its user, but a
// stack with room for a signal's frame has room for Weft's too. So has any that
// a sanitizer runs on.
WEFT_ALWAYS_INLINE bool NeedsRoom(const GuestThread* thread,
                                  const void* position) {
  return thread && thread->running &&
         Contains(ContextOf(*thread->running), position) &&
         !thread->scratch_in_use &&
         !NativeDetailsOf(*thread->running).annotation;
}

// Returns `function()`, called where stack is plentiful. It must not switch.
template <typename Function>
WEFT_ALWAYS_INLINE std::int32_t WithRoom(Function function) {
  struct Call {
    // Not inline, so that its frame is never part of the caller's.
    WEFT_NOINLINE static void Make(void* self) {
      Call& call = *static_cast<Call*>(self);
      call.result = call.function();
    }

    Function function;
    std::int32_t result;
  } call = {function, SCE_OK};
  GuestThread* const thread = Locals().thread;
  if (NeedsRoom(thread, &call)) {
    ReserveScratch(*thread);
    arch::CallOnStack(thread->scratch.extent, Call::Make, &call);
    ReleaseScratch(*thread);
  } else {
    Call::Make(&call);
  }
  return call.result;
}

}  // namespace weft::guest::internal

#endif  // WEFT_RUNTIME_GUEST_SCRATCH_STACK_H_
