// The start and the end of an annotated context.

#include <cstddef>
#include <functional>
#include <new>
#include <span>
#include <system_error>

#include "arch/shadow_stack/shadow_stack.h"
#include "runtime/base/sanitizers.h"
#include "runtime/base/system_stack.h"
#include "runtime/base/valgrind.h"
#include "runtime/context/annotation.h"
#include "runtime/context/annotation_record.h"
#include "runtime/stack/lookup.h"
#include "weft/arch/arch.h"
#include "weft/internal/fatal.h"
#include "weft/internal/stack_record.h"
#include "weft/internal/switch.h"
#include "weft/stack.h"

#ifdef WEFT_MEMORY_SANITIZER
const char weft_must_be_built_with_memory_sanitizer_too = 0;
#endif

namespace weft::internal {
namespace {

// A sanitizer's runtime takes kilobytes of whatever stack calls it, on top of
// frames that its redzones have enlarged.
constexpr std::ptrdiff_t kLeastRoom = 12 << 10;

bool IsGuarded(const arch::StackExtent& stack) {
  return stack.guard != stack.limit;
}

bool IsLocalArray(const arch::StackExtent& stack) {
  const std::span<std::byte> outer = SystemStack();
  return FindPooledStack(stack.limit) ||
         (std::less()(outer.data(), stack.limit) &&
          std::less()(stack.limit, outer.data() + outer.size()));
}

bool NeedsSubstitute(const arch::StackExtent& stack) {
  // A guarded stack that is too small gets a report. Only a caller's own memory
  // would be overrun in silence.
  if (IsGuarded(stack)) return false;
  if (stack.top - stack.limit < kLeastRoom) return true;
  // Valgrind takes a switch within one stack for a return from its frames.
  return valgrind::IsPresent() && !stack.parent && IsLocalArray(stack);
}

[[noreturn]] void DieOfNoMemory() {
  Die("out of memory while telling a sanitizer or Valgrind about a context");
}

// Only the running context's fake stack can be destroyed, so this pretends to
// enter the other and to leave it for good.
WEFT_UNSANITIZED void DestroyFakeStack(void* fake_stack) {
  void* own = nullptr;
  const void* bottom = nullptr;
  std::size_t size = 0;
  asan::StartSwitch(&own, nullptr, 0);
  asan::FinishSwitch(fake_stack, &bottom, &size);
  asan::StartSwitch(nullptr, bottom, size);
  asan::FinishSwitch(own, nullptr, nullptr);
}

// Has the tools forget the frames on the stack, so that it can be used again.
void Wipe(const Annotation& annotation) {
  const arch::StackExtent& stack = annotation.stack;
  const auto* frame = static_cast<const std::byte*>(annotation.frame);
  // A frame is never poisoned, unless its owner has freed the memory since.
  if (asan::Unpoison && frame && !asan::IsPoisoned(frame)) {
    asan::Unpoison(frame, stack.top - frame);
  }
  if (msan::Unpoison && !IsGuarded(stack)) {
    msan::Unpoison(stack.limit, stack.top - stack.limit);
  }
  // Stale pointers in an idle stack of the pool must not hide leaks.
  valgrind::Allow(stack.limit, stack.top,
                  IsGuarded(stack) ? valgrind::Contents::kUndefined
                                   : valgrind::Contents::kDefined);
}

}  // namespace

bool SwitchesAreAnnotated() noexcept {
  return lsan::AddRoots || asan::StartSwitch || msan::StartSwitch ||
         tsan::SwitchToFiber || valgrind::IsPresent() ||
         arch::ShadowStacksAreOn();
}

Primed AnnotatedPrime(const arch::StackExtent& stack, arch::Entry entry,
                      void* argument, arch::FpControl fp, arch::Link* link,
                      const std::byte* body_end) noexcept {
  auto* annotation = new (std::nothrow) Annotation;
  if (!annotation) DieOfNoMemory();
  annotation->entry = entry;
  annotation->argument = argument;
  annotation->stack = stack;
  if (body_end) annotation->body_roots.Cover(stack.top, body_end, false);
  if (NeedsSubstitute(stack)) {
    std::error_code error;
    annotation->substitute = AcquireStack(Stack::kDefaultSize, error);
    if (!annotation->substitute) DieOfNoMemory();
    annotation->stack = annotation->substitute->extent();
  }

  const arch::StackExtent& used = annotation->stack;
  annotation->valgrind_stack = valgrind::AddStack(used.limit, used.top);
  valgrind::Allow(used.top - kFirstBytes, used.top,
                  valgrind::Contents::kUndefined);
  void* frame = arch::Prime(used, StartAnnotated, annotation, fp, link);
  if (arch::ShadowStacksAreOn()) {
    annotation->shadow = arch::AddShadowStack(frame, used.top - used.limit);
    if (!annotation->shadow.base) {
      Die("cannot map a shadow stack: out of memory, or at vm.max_map_count");
    }
  }
  if constexpr (arch::kHasContinuations) annotation->owned = arch::Own(frame);
  Park(*annotation, frame);
  AnnotateRelease(annotation);
  return {frame, annotation};
}

void RetireAnnotation(Annotation* annotation) noexcept {
  if constexpr (arch::kHasContinuations) {
    if (!SwitchesAreAnnotated()) return arch::Release(annotation);
    arch::Release(annotation->owned);
  }
  AnnotateAcquire(annotation);
  annotation->roots.Clear();
  annotation->body_roots.Clear();
  if (annotation->fake_stack) DestroyFakeStack(annotation->fake_stack);
  if (annotation->tsan_fiber) tsan::DestroyFiber(annotation->tsan_fiber);
  valgrind::RemoveStack(annotation->valgrind_stack);
  arch::FreeShadowStack(annotation->shadow);
  Wipe(*annotation);
  if (annotation->substitute) ReleaseStack(annotation->substitute);
  delete annotation;
}

// The call runs as a context of its own, since the function may switch.
void AnnotatedCallOnStack(const arch::StackExtent& stack,
                          void (*function)(void*), void* argument,
                          Annotation*& annotation) noexcept {
  struct Call {
    arch::Link link;
    void (*function)(void*);
    void* argument;
  } call = {{}, function, argument};
  const arch::Entry entry = [](void* /*data*/, void* caller, void* erased) {
    Call& made = *static_cast<Call*>(erased);
    made.link.frame = caller;
    made.function(made.argument);
    AnnotatedLeave(caller, nullptr, arch::Fp::kShared);
  };
  const Primed primed = AnnotatedPrime(
      stack, entry, &call, arch::CurrentFpControl(), &call.link, nullptr);
  annotation = primed.annotation;
  AnnotatedSwitch(nullptr, primed.frame, nullptr, arch::Fp::kShared);
  RetireAnnotation(primed.annotation);
}

}  // namespace weft::internal
