// The slow paths of Resume and Suspend.

#include "weft/internal/fiber_switch.h"

#include <cstddef>
#include <cstdint>
#include <exception>
#include <new>
#include <string_view>
#include <system_error>
#include <utility>

#include "runtime/base/debug_layout.h"
#include "runtime/base/message.h"
#include "runtime/base/system_stack.h"
#include "runtime/fiber/debug_layout.h"
#include "runtime/fiber/fiber_hibernation.h"
#include "runtime/fiber/other_copies.h"
#include "weft/arch/arch.h"
#include "weft/fiber.h"
#include "weft/internal/fatal.h"
#include "weft/internal/fiber_life.h"
#include "weft/internal/fiber_record.h"
#include "weft/internal/stack_record.h"
#include "weft/internal/switch.h"

namespace weft::internal {
namespace {

// Ends the running fiber without unwinding its frames.
[[noreturn]] void Abandon() {
  FiberRecord& fiber = Running();
  MarkDone(fiber, fiber.destroy_body);
  void* resumer = ExitForGood(fiber);
  SlowLeave(resumer, reinterpret_cast<void*>(kErrorWord), fiber.fp);
}

FiberRecord* EnclosingFiber() {
  FiberRecord* fiber = RunningSlot();
  if (fiber && (fiber->kind == FiberKind::kCoroutine ||
                !CallerRunsOn(StackOf(*fiber)))) {
    RequireCallerOnRunningFiber();
  }
  while (fiber && fiber->kind == FiberKind::kCoroutine) fiber = fiber->parent;
  return fiber && fiber->kind != FiberKind::kThread ? fiber : nullptr;
}

}  // namespace

WEFT_DEFINE_THREAD_LOCAL(FiberRecord*, weft_running_fiber, nullptr)

void DieAbout(const FiberRecord& fiber, std::string_view problem) noexcept {
  Message().FiberName(fiber.name.view()).Text(" ").Text(problem).Die();
}

WEFT_OPAQUE void AdoptThread() noexcept {
  // Never destroyed, so that the destructors of thread-locals may use fibers.
  alignas(StackRecord) static thread_local std::byte room[sizeof(StackRecord)];
  auto* stack = ::new (room) StackRecord();
  // Outside a fiber, any stack is the right one to be on.
  stack->top = reinterpret_cast<std::byte*>(UINTPTR_MAX);
  // Asked now, so that a signal handler is never the first to ask.
  SystemStack();
  auto* record = ::new (stack->client_data) FiberRecord();
  record->kind = FiberKind::kThread;
  RunningSlot() = record;
  KeepLinked(weft_debug_fibers);
  WatchForOverflow();
}

void* RecoverFrame(FiberRecord& fiber) {
  std::error_code error;
  if (void* frame = Wake(fiber, error)) return frame;
  if (error) RaiseAbout(fiber.name.view(), error);
  RequireCallerOnRunningFiber();
  DieAbout(fiber, fiber.progress == Progress::kDone
                      ? "was resumed after it finished"
                      : "was resumed while it is running, on this thread or "
                        "another");
}

void Rethrow(FiberRecord& fiber) {
  // With no exception, `fiber` was abandoned because a fiber around it is being
  // destroyed and cannot unwind. The caller lies between the two, and goes too.
  if (!fiber.exception) Abandon();
  std::rethrow_exception(std::exchange(fiber.exception, nullptr));
}

void Unwind() {
  const FiberRecord& fiber = Running();
  // In both cases the caller is inside a destructor, which must not throw.
  if (fiber.progress == Progress::kEnding || std::uncaught_exceptions() > 0) {
    return;
  }
#ifdef __cpp_exceptions
  if (fiber.progress == Progress::kStarted) throw FiberUnwind();
#endif
  Abandon();
}

FiberRecord& SuspendableFiber() noexcept {
  FiberRecord* fiber = EnclosingFiber();
  if (!fiber || !CallerRunsOn(StackOf(Running()))) RefuseFiberOfAnotherCopy();
  if (!fiber) {
    Die("this_fiber::Suspend was called outside a fiber, or in one that was "
        "entered by longjmp or by a Context switch");
  }
  if (fiber->kind == FiberKind::kTask) {
    DieAbout(*fiber, "is a task: it may call Reschedule, but not Suspend");
  }
  return *fiber;
}

// The fibers around it count too: a nested fiber that was resumed along with an
// outer one still holds the attachment of its own last Resume.
void RequireOuterAttachment(const FiberRecord& fiber) noexcept {
  const Attachment* attachment = Thread().attachment;
  for (const FiberRecord* around = &fiber; around->kind != FiberKind::kThread;
       around = around->parent) {
    if (around->attachment == attachment) return;
  }
  DieAbout(fiber, Message()
                      .Text("was suspended from inside ")
                      .Text(attachment->what)
                      .Text(" that it runs")
                      .view());
}

// The outermost nested fiber that keeps its own control saved the shared one in
// its resumer's frame. That goes out to the thread, and the thread's comes back
// in, as if the nested fibers had each suspended and been resumed in turn.
void* SwitchOutOfSharing(FiberRecord& fiber, void* word) noexcept {
  FiberRecord*& running = RunningSlot();
  const FiberRecord* keeper = nullptr;
  for (const auto* inner = running; inner != &fiber; inner = inner->parent) {
    if (inner->fp == arch::Fp::kKept) keeper = inner;
  }
  if (!keeper) return SwitchOutOf<arch::Fp::kShared>(running, fiber, word);

  const arch::FpControl own = arch::CurrentFpControl();
  arch::FpControl& shared = arch::FpControlOf(keeper->resumer.frame);
  arch::SetFpControl(shared);
  word = SwitchOutOf<arch::Fp::kShared>(running, fiber, word);
  shared = arch::CurrentFpControl();
  arch::SetFpControl(own);
  return word;
}

void RequireAroundCaller(FiberRecord& fiber) noexcept {
  RequireCallerOnRunningFiber();
  for (const FiberRecord* around = &Running(); around != &fiber;
       around = around->parent) {
    if (around->kind == FiberKind::kThread ||
        around->kind == FiberKind::kTask) {
      RefuseFiberOfAnotherCopy();
      DieAbout(fiber, "was asked to yield from outside its own body");
    }
  }
}

}  // namespace weft::internal

namespace weft::this_fiber {

bool Exists() noexcept { return internal::EnclosingFiber() != nullptr; }

std::string_view Name() noexcept {
  const internal::FiberRecord* fiber = internal::EnclosingFiber();
  return fiber ? fiber->name.view() : std::string_view();
}

}  // namespace weft::this_fiber
