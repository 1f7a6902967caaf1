// The slow paths: exception state is in exception_state.h, tools in
// annotation.h.

#include <bit>
#include <cstddef>
#include <cstdint>

#include "runtime/context/annotation.h"
#include "runtime/context/exception_state.h"
#include "runtime/context/library_switch.h"
#include "weft/arch/arch.h"
#include "weft/internal/stack_record.h"
#include "weft/internal/switch.h"
#include "weft/internal/thread_state.h"

namespace weft::internal {
namespace {

// A thread's first switch comes here, and opens the fast path if no tool is
// in the process.
ThreadState& PreparedThread() {
  ThreadState& thread = Thread();
  if (!thread.exceptions || !thread.exceptions_owner.IsCurrent()) [[unlikely]] {
    const bool is_first = !thread.exceptions;
    thread.exceptions = FindExceptionGlobals(thread);
    if (!SwitchesAreAnnotated()) thread.watched = thread.exceptions;
    if (is_first) {
      thread.lazy_state.Detect();
      PrepareThreadForOverflow();
    }
  }
  return thread;
}

bool IsAnnotated(const ThreadState& thread) {
  return thread.watched != thread.exceptions;
}

// A call that is abandoned then has an annotation to retire.
void CallAsContext(const arch::StackExtent& stack, void (*function)(void*),
                   void* argument, Annotation*& annotation) {
  const arch::Entry entry = [](void* data, void* caller, void* callee) {
    (*static_cast<void (**)(void*)>(callee))(data);
    if constexpr (arch::kHasContinuations) arch::LeaveOnReturn(caller, nullptr);
  };
  const Primed primed = SlowPrime(stack, entry, &function,
                                  arch::kDefaultFpControl, nullptr, nullptr);
  annotation = primed.annotation;
  arch::Switch<arch::Fp::kShared>(primed.frame, argument);
  Retire(primed.annotation);
}

}  // namespace

WEFT_DEFINE_THREAD_LOCAL(ThreadState, weft_thread_state, {&kNeverEmpty})

Primed SlowPrime(const arch::StackExtent& stack, arch::Entry entry,
                 void* argument, arch::FpControl fp, arch::Link* link,
                 const std::byte* body_end) noexcept {
  if (IsAnnotated(PreparedThread())) {
    return AnnotatedPrime(stack, entry, argument, fp, link, body_end);
  }
  Primed primed = {arch::Prime(stack, entry, argument, fp, link), nullptr};
  if constexpr (arch::kHasContinuations) {
    primed.annotation = static_cast<Annotation*>(arch::Own(primed.frame));
  }
  return primed;
}

arch::Transfer SlowSwitch(void** old_sp, void* new_sp, void* data,
                          arch::Fp fp) noexcept {
  ThreadState& thread = PreparedThread();
  thread.lazy_state.Save();
  const ExceptionState mine = ExchangeExceptionState(thread, {});
  arch::Transfer transfer;
  if (IsAnnotated(thread)) {
    transfer = AnnotatedSwitch(old_sp, new_sp, data, fp);
  } else {
    if (!old_sp) old_sp = &thread.discarded_frame;
    transfer =
        fp == arch::Fp::kShared
            ? arch::SwitchAndPublish<arch::Fp::kShared>(old_sp, new_sp, data)
            : weft_arch_switch(old_sp, new_sp, data);
  }
  ExchangeExceptionState(PreparedThread(), mine);
  return transfer;
}

std::int32_t WEFT_SCE_ABI SlowSwitchForStatus(void** old_sp, void* new_sp,
                                              void* data) noexcept {
  return StatusIn(SlowSwitch(old_sp, new_sp, data, arch::Fp::kKept));
}

weft_shared_fp_transfer SlowSharingSwitch(void** old_sp, void* new_sp,
                                          void* data) noexcept {
  return std::bit_cast<weft_shared_fp_transfer>(
      SlowSwitch(old_sp, new_sp, data, arch::Fp::kShared));
}

std::int32_t SlowSharingSwitchForStatus(void** old_sp, void* new_sp,
                                        void* data) noexcept {
  return StatusIn(SlowSwitch(old_sp, new_sp, data, arch::Fp::kShared));
}

void SlowLeave(void* new_sp, void* data, arch::Fp fp) noexcept {
  ThreadState& thread = PreparedThread();
  thread.lazy_state.Save();
  ExchangeExceptionState(thread, {});
  if (IsAnnotated(thread)) AnnotatedLeave(new_sp, data, fp);
  if (fp == arch::Fp::kShared) arch::Leave<arch::Fp::kShared>(new_sp, data);
  arch::Leave<arch::Fp::kKept>(new_sp, data);
}

void SlowCall(const arch::StackExtent& stack, void (*function)(void*),
              void* argument, Annotation*& annotation) noexcept {
  if (IsAnnotated(PreparedThread())) {
    AnnotatedCallOnStack(stack, function, argument, annotation);
  } else if (arch::kHasContinuations) {
    CallAsContext(stack, function, argument, annotation);
  } else {
    CallOnStackWhileHandling(stack, function, argument);
  }
}

}  // namespace weft::internal
