// The switches that the upper layers use: those of arch/, plus what a C++
// program needs around them.
//
// The thread's exception state is empty at every switch. A context that has
// some, or any context while a sanitizer is in the process, takes the slow
// path, which keeps that state on its own stack and informs the tools.

#ifndef WEFT_INTERNAL_SWITCH_H_
#define WEFT_INTERNAL_SWITCH_H_

#include <cstddef>

#include "weft/arch/arch.h"
#include "weft/internal/stack_record.h"
#include "weft/internal/thread_state.h"

namespace weft::internal {

// What the tools know about one context. Without a tool there is none, or it is
// the handle of arch::Own.
struct Annotation;

// How much below its frame a suspended context needs kept: arch/'s part, and a
// pointer to its annotation.
inline constexpr std::size_t kLiveBytesBelowFrame =
    arch::kBytesBelowFrame + sizeof(Annotation*);

struct Primed {
  void* frame;
  Annotation* annotation;  // For Retire.
};

// The slow paths. `old_sp` may be null.
WEFT_API WEFT_COLD Primed SlowPrime(const arch::StackExtent& stack,
                                    arch::Entry entry, void* argument,
                                    arch::FpControl fp, arch::Link* link,
                                    const std::byte* body_end) noexcept;
WEFT_API WEFT_COLD arch::Transfer SlowSwitch(void** old_sp, void* new_sp,
                                             void* data, arch::Fp fp) noexcept;
[[noreturn]] WEFT_API void SlowLeave(void* new_sp, void* data,
                                     arch::Fp fp) noexcept;
WEFT_API void SlowCall(const arch::StackExtent& stack, void (*function)(void*),
                       void* argument, Annotation*& annotation) noexcept;
WEFT_API void RetireAnnotation(Annotation* annotation) noexcept;

// Whether a switch has exception state to move, registers to save, a tool to
// inform, or the thread to prepare.
WEFT_ALWAYS_INLINE bool NeedsSlowPath(const ThreadState& thread) noexcept {
  return !thread.watched->empty() || thread.lazy_state.IsLive() ||
         !thread.exceptions_owner.IsCurrent();
}

WEFT_ALWAYS_INLINE bool NeedsSlowPrime(const ThreadState& thread) noexcept {
  return arch::kHasContinuations || NeedsSlowPath(thread);
}

// For a slow path, so that the usual one can keep the extent in registers. GCC
// does that only if it is copied field by field.
WEFT_ALWAYS_INLINE arch::StackExtent CopyOf(
    const arch::StackExtent& stack) noexcept {
  return {stack.guard, stack.limit, stack.top, stack.parent, stack.growth};
}

// As arch::CallOnStack. May set `annotation`, to Retire if the call is
// abandoned.
WEFT_ALWAYS_INLINE void CallOnExtent(const arch::StackExtent& stack,
                                     void (*function)(void*), void* argument,
                                     Annotation*& annotation) noexcept {
  if (NeedsSlowPrime(Thread())) [[unlikely]] {
    return SlowCall(CopyOf(stack), function, argument, annotation);
  }
  arch::CallOnStack(stack, function, argument);
}

inline arch::FpControl Chosen(arch::FpControl fp) noexcept { return fp; }
inline arch::FpControl Chosen(arch::CallersFpControl) noexcept {
  return arch::CurrentFpControl();
}

// What to prime a new context with. One that shares floating-point control
// never loads what it is primed with, so the slow reading is left out.
template <arch::Fp kFp>
constexpr auto StartingFpControl() noexcept {
  if constexpr (kFp == arch::Fp::kKept) {
    return arch::CallersFpControl();
  } else {
    return arch::kDefaultFpControl;
  }
}

// From the stack's top to `body_end` lies what the context owns besides frames.
// `fp` is an arch::FpControl or arch::CallersFpControl.
template <typename FpChoice>
WEFT_ALWAYS_INLINE Primed Prime(const ThreadState& thread,
                                const arch::StackExtent& stack,
                                arch::Entry entry, void* argument, FpChoice fp,
                                arch::Link* link,
                                const std::byte* body_end = nullptr) noexcept {
  if (NeedsSlowPrime(thread)) [[unlikely]] {
    return SlowPrime(CopyOf(stack), entry, argument, Chosen(fp), link,
                     body_end);
  }
  return {arch::Prime(stack, entry, argument, fp, link), nullptr};
}

// Call once for each primed context that has left or will never be resumed,
// from another context. It does not touch the stack's memory.
WEFT_ALWAYS_INLINE void Retire(Annotation* annotation) noexcept {
  if (annotation) [[unlikely]] {
    RetireAnnotation(annotation);
  }
}

template <arch::Fp kFp>
WEFT_ALWAYS_INLINE arch::Transfer Switch(const ThreadState& thread,
                                         void* new_sp, void* data) noexcept {
  if (NeedsSlowPath(thread)) [[unlikely]] {
    return SlowSwitch(nullptr, new_sp, data, kFp);
  }
  return arch::Switch<kFp>(new_sp, data);
}

template <arch::Fp kFp = arch::Fp::kKept>
WEFT_ALWAYS_INLINE arch::Transfer SwitchAndPublish(const ThreadState& thread,
                                                   void** old_sp, void* new_sp,
                                                   void* data) noexcept {
  if (NeedsSlowPath(thread)) [[unlikely]] {
    return SlowSwitch(old_sp, new_sp, data, kFp);
  }
  return arch::SwitchAndPublish<kFp>(old_sp, new_sp, data);
}

// Ends the running context. Exceptions that it was handling are dropped.
template <arch::Fp kFp>
[[noreturn]] WEFT_ALWAYS_INLINE void Leave(const ThreadState& thread,
                                           void* new_sp, void* data) noexcept {
  if (NeedsSlowPath(thread)) [[unlikely]] {
    SlowLeave(new_sp, data, kFp);
  }
  arch::Leave<kFp>(new_sp, data);
}

// Leave for the only context on `stack`, which is then quicker to prime again.
template <arch::Fp kFp>
[[noreturn]] WEFT_ALWAYS_INLINE void LeaveStack(const ThreadState& thread,
                                                const StackRecord& stack,
                                                void* new_sp,
                                                void* data) noexcept {
  if (NeedsSlowPath(thread)) [[unlikely]] {
    SlowLeave(new_sp, data, kFp);
  }
  arch::StopGrowing(stack.extent(), arch::StackPointer());
  arch::Leave<kFp>(new_sp, data);
}

// The same as the last statement of an entry. It may return, for the entry to.
template <arch::Fp kFp>
WEFT_ALWAYS_INLINE void LeaveEntry(const ThreadState& thread,
                                   const StackRecord& stack, void* new_sp,
                                   void* data) noexcept {
  if constexpr (arch::kHasContinuations) {
    if (!NeedsSlowPath(thread)) return arch::LeaveOnReturn(new_sp, data);
  }
  LeaveStack<kFp>(thread, stack, new_sp, data);
}

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_SWITCH_H_
