// The annotated switch. A handle is only a frame, so the word below each frame
// points to its Annotation. The arriving side writes that word, and only then
// publishes the frame.

#include <cstddef>
#include <cstdint>
#include <new>

#include "arch/shadow_stack/shadow_stack.h"
#include "runtime/base/sanitizers.h"
#include "runtime/base/valgrind.h"
#include "runtime/context/annotation.h"
#include "runtime/context/annotation_record.h"
#include "runtime/context/library_switch.h"
#include "weft/arch/arch.h"
#include "weft/internal/switch.h"
#include "weft/internal/thread_state.h"

namespace weft::internal {
namespace {

struct ThreadAnnotation {
  // The running context, or null while the thread is on its own stack.
  Annotation* running;
  // Describes the thread's own stack while that is suspended.
  Annotation own;
  // The context that is being left, and where to publish its frame.
  Annotation* departed;
  void** old_sp;
  // What a sanitizer last took for the thread's own stack.
  const void* bottom;
  std::size_t size;
};

// Call it again after a switch: the context may have changed threads.
WEFT_UNSANITIZED WEFT_OPAQUE ThreadAnnotation& ThisThread() {
  static constinit thread_local ThreadAnnotation thread = {};
  WEFT_SIDE_EFFECT();
  return thread;
}

WEFT_ALWAYS_INLINE Annotation*& AnnotationBelow(void* frame) {
  return *reinterpret_cast<Annotation**>(static_cast<std::byte*>(frame) -
                                         kLiveBytesBelowFrame);
}

WEFT_ALWAYS_INLINE bool Holds(const void* bottom, std::size_t size,
                              const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) -
             reinterpret_cast<std::uintptr_t>(bottom) <
         size;
}

WEFT_ALWAYS_INLINE std::size_t SizeOf(const arch::StackExtent& stack) {
  return stack.top - stack.limit;
}

// A sanitizer reveals the bounds of the running stack only at a switch, so this
// pretends to switch away and back.
WEFT_UNSANITIZED void AskForBounds(ThreadAnnotation& thread) {
  if (asan::StartSwitch) {
    void* fake_stack = nullptr;
    asan::StartSwitch(&fake_stack, nullptr, 0);
    asan::FinishSwitch(fake_stack, &thread.bottom, &thread.size);
    asan::StartSwitch(&fake_stack, thread.bottom, thread.size);
    asan::FinishSwitch(fake_stack, nullptr, nullptr);
  } else if (msan::StartSwitch) {
    msan::StartSwitch(nullptr, 0);
    msan::FinishSwitch(&thread.bottom, &thread.size);
    msan::StartSwitch(thread.bottom, thread.size);
    msan::FinishSwitch(nullptr, nullptr);
  }
}

// Inline, because ThreadSanitizer pairs each return with a call on one fiber.
WEFT_ALWAYS_INLINE void Depart(Annotation& self, void** old_sp,
                               Annotation& target) {
  ThreadAnnotation& thread = ThisThread();
  target.frame = nullptr;
  thread.departed = &self;
  thread.old_sp = old_sp;
  thread.running = target.entry ? &target : nullptr;
  if (asan::StartSwitch) {
    // Even a context that ends keeps its fake stack, until it is retired.
    asan::StartSwitch(&self.fake_stack, target.stack.limit,
                      SizeOf(target.stack));
  }
  if (msan::StartSwitch) {
    msan::StartSwitch(target.stack.limit, SizeOf(target.stack));
  }
  if (tsan::SwitchToFiber) {
    if (!target.tsan_fiber) target.tsan_fiber = tsan::CreateFiber(0);
    if (self.entry) tsan::Release(&self);  // For whoever retires it.
    if (&target != &self) tsan::SwitchToFiber(target.tsan_fiber, 0);
  }
}

WEFT_UNSANITIZED void Arrive(Annotation& self, void* from) {
  if (asan::FinishSwitch) asan::FinishSwitch(self.fake_stack, nullptr, nullptr);
  if (msan::FinishSwitch) msan::FinishSwitch(nullptr, nullptr);
  if (asan::FinishSwitch) {
    self.roots.Clear();
  } else {
    // LeakSanitizer alone has no way to follow a switch.
    self.roots.Cover(self.stack.limit, self.stack.top, false);
  }
  if (!from) return;
  const ThreadAnnotation& thread = ThisThread();
  Park(*thread.departed, from);
  if (thread.old_sp) {
    AnnotateRelease(thread.old_sp);
    WEFT_ATOMIC_STORE(thread.old_sp, from, RELEASE);
  }
}

// pthread_exit takes a thread back to its own stack without a switch.
struct ThreadEnd {
  WEFT_INVISIBLE ~ThreadEnd() {
    ThreadAnnotation& thread = ThisThread();
    Annotation* const left = thread.running;
    const auto* frame = static_cast<std::byte*>(thread.own.frame);
    if (!left || !frame ||
        Holds(left->stack.limit, SizeOf(left->stack), WEFT_FRAME_ADDRESS())) {
      return;
    }
    if (asan::Unpoison) asan::Unpoison(frame, thread.own.stack.top - frame);
    Depart(*left, nullptr, thread.own);
    Arrive(thread.own, nullptr);
    thread.own.roots.Clear();
  }
};

// Gives the running context's annotation, which may be `spare`. The caller's
// registers must be on its stack.
WEFT_UNSANITIZED Annotation& PrepareToSuspend(Annotation& spare) {
  const auto* here = static_cast<std::byte*>(WEFT_FRAME_ADDRESS());
  ThreadAnnotation& thread = ThisThread();
  // `own` is already in use if the caller is on another thread's stack, or on
  // one that the program switched to by its own means.
  Annotation& unprimed = thread.own.frame ? spare : thread.own;
  Annotation& self = thread.running ? *thread.running : unprimed;
  if (!thread.running) {
    [[maybe_unused]] static thread_local const ThreadEnd end;
    if (!Holds(thread.bottom, thread.size, here)) AskForBounds(thread);
    auto* limit = static_cast<std::byte*>(const_cast<void*>(thread.bottom));
    self.stack = {limit, limit, limit + thread.size};
    if (tsan::CurrentFiber) self.tsan_fiber = tsan::CurrentFiber();
  }
  // This fails if the program has moved to a stack that no tool was told about.
  if (Holds(self.stack.limit, SizeOf(self.stack), here)) {
    self.roots.Cover(here, self.stack.top, true);
  }
  return self;
}

struct CallBelow {
  void (*function)(void*);
  void* argument;
  void* frame;
  void* data;
};

WEFT_INVISIBLE void StartCallBelow(void* /*data*/, void* from, void* argument) {
  const CallBelow& call = *static_cast<CallBelow*>(argument);
  Annotation& self = *AnnotationBelow(call.frame);
  Arrive(self, from);
  call.function(call.argument);
  Depart(self, nullptr, self);  // The switch at the frame expects to arrive.
  arch::Leave<arch::Fp::kKept>(call.frame, call.data);
}

}  // namespace

WEFT_UNSANITIZED void Park(Annotation& annotation, void* frame) noexcept {
  auto* const bytes = static_cast<std::byte*>(frame);
  valgrind::Allow(bytes - kLiveBytesBelowFrame, bytes,
                  valgrind::Contents::kDefined);
  annotation.frame = frame;
  AnnotationBelow(frame) = &annotation;
}

WEFT_UNSANITIZED void StartAnnotated(void* data, void* from, void* argument) {
  Annotation& self = *static_cast<Annotation*>(argument);
  Arrive(self, from);
  self.entry(data, from, self.argument);
}

void* PrimeCallBelow(arch::StackExtent stack, void* frame,
                     void (*function)(void*), void* argument,
                     void* data) noexcept {
  // With shadow stacks each primed frame needs one of its own.
  if (!SwitchesAreAnnotated() || arch::ShadowStacksAreOn()) return nullptr;
  valgrind::Allow(stack.top - sizeof(CallBelow) - kFirstBytes, stack.top,
                  valgrind::Contents::kUndefined);
  stack.top -= sizeof(CallBelow);
  auto* call = ::new (stack.top) CallBelow{function, argument, frame, data};
  void* primed = arch::Prime(stack, StartCallBelow, call,
                             arch::kDefaultFpControl, nullptr);
  AnnotationBelow(primed) = AnnotationBelow(frame);
  return primed;
}

WEFT_UNSANITIZED arch::Transfer AnnotatedSwitch(void** old_sp, void* new_sp,
                                                void* data,
                                                arch::Fp fp) noexcept {
  WEFT_SPILL_REGISTERS();
  Annotation spare = {};
  Annotation& self = PrepareToSuspend(spare);
  Depart(self, old_sp, *AnnotationBelow(new_sp));
  const arch::Transfer transfer =
      fp == arch::Fp::kShared ? arch::Switch<arch::Fp::kShared>(new_sp, data)
                              : arch::Switch<arch::Fp::kKept>(new_sp, data);
  Arrive(self, transfer.from);
  return transfer;
}

WEFT_UNSANITIZED void AnnotatedLeave(void* new_sp, void* data,
                                     arch::Fp fp) noexcept {
  Annotation& self = *ThisThread().running;
  self.roots.Clear();
  self.body_roots.Clear();
  const auto* here = static_cast<std::byte*>(WEFT_FRAME_ADDRESS());
  if (asan::Unpoison) asan::Unpoison(here, self.stack.top - here);
  Depart(self, nullptr, *AnnotationBelow(new_sp));
  if (fp == arch::Fp::kShared) arch::Leave<arch::Fp::kShared>(new_sp, data);
  arch::Leave<arch::Fp::kKept>(new_sp, data);
}

}  // namespace weft::internal
