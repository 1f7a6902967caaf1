#include "runtime/guest/guest_thread.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <system_error>
#include <utility>

#include "runtime/base/process.h"
#include "runtime/guest/host_stack.h"
#include "runtime/guest/record.h"
#include "weft/arch/arch.h"
#include "weft/guest.h"
#include "weft/internal/fatal.h"
#include "weft/internal/stack_cache.h"
#include "weft/internal/stack_record.h"
#include "weft/internal/switch.h"
#include "weft/internal/thread_state.h"
#include "weft/sce_fiber.h"

namespace weft::guest {
namespace internal {
namespace {

namespace os = ::weft::internal::os;
using ::weft::internal::Thread;

// The host's observer runs here too.
constexpr std::size_t kStewardStackSize = std::size_t{256} << 10;

// No scheduler may suspend the stack on which the observer runs.
constexpr weft::internal::Attachment kInObserver = {"a guest switch observer",
                                                    nullptr};

// Touching these may allocate, so a fiber goes through its GuestThread.
struct Locals {
  bool has_steward;
  void* host_data;
};

WEFT_OPAQUE Locals& FreshLocals() {
  static constinit thread_local Locals locals = {};
  WEFT_SIDE_EFFECT();
  return locals;
}

[[noreturn]] void Steward(void* /*data*/, void* caller, void* argument) {
  auto& thread = *static_cast<GuestThread*>(argument);
  ThreadState& state = Thread();  // A steward never changes threads.
  for (;;) {
    CurrentGuestThread() = nullptr;
    state.attachment = &kInObserver;
    const Resumption next = thread.job(thread, caller);
    state.attachment = thread.running ? &kOnGuestFiber : nullptr;
    CurrentGuestThread() = &thread;
    caller =
        SwitchAndPublish(
            state, &thread.steward_frame, next.frame,
            reinterpret_cast<void*>(static_cast<std::intptr_t>(next.status)))
            .from;
  }
}

void EndThread(os::ThreadExitHook* hook) noexcept {
  const std::unique_ptr<GuestThread> thread(static_cast<GuestThread*>(hook));
  FreshLocals().has_steward = false;
  CurrentGuestThread() = nullptr;
  Thread().attachment = nullptr;
  if (thread->running) {
    DropFrames(*thread->running);
    Publish(*thread->running, Resume::kExited);
  }
  weft::internal::Retire(thread->steward_annotation);
  ReleaseStack(thread->steward_stack);
  if (thread->spare_host_stack) ReleaseStack(thread->spare_host_stack);
}

void SwitchWithPendingRun(void** save, void* to) {
  const auto run = std::exchange<PendingRun>(ThisGuestThread(), {});
  Thread().attachment = nullptr;
  SwitchAndPublish(Thread(), save, to, nullptr);
  static_cast<PendingRun&>(RequireGuestThread()) = run;
  Thread().attachment = &kOnGuestFiber;
}

// Gives the calling thread its GuestThread. Null if memory is out.
GuestThread* HireSteward() {
  std::unique_ptr<GuestThread> thread(new (std::nothrow) GuestThread());
  if (!thread) return nullptr;
  std::error_code error;
  thread->steward_stack =
      weft::internal::AcquireStack(kStewardStackSize, error);
  if (!thread->steward_stack) return nullptr;
  thread->run = EndThread;
  if (!os::AtThreadExit(thread.get())) {
    ReleaseStack(thread->steward_stack);
    return nullptr;
  }
  ThreadState& state = weft::internal::Thread();
  const auto primed = Prime(state, thread->steward_stack->extent(), Steward,
                            thread.get(), arch::kDefaultFpControl, nullptr);
  thread->steward_frame = primed.frame;
  thread->steward_annotation = primed.annotation;
  Locals& locals = FreshLocals();
  thread->host_data = &locals.host_data;
  locals.has_steward = true;
  CurrentGuestThread() = thread.get();
  return thread.release();
}

void*& HostData() {
  GuestThread* const thread = CurrentGuestThread();
  return thread ? *thread->host_data : FreshLocals().host_data;
}

}  // namespace

WEFT_DEFINE_THREAD_LOCAL(GuestThread*, weft_guest_thread, nullptr)

constinit const weft::internal::Attachment kOnGuestFiber = {
    "a guest fiber", SwitchWithPendingRun};

GuestThread& RequireGuestThread() {
  if (!CurrentGuestThread() && !HireSteward()) {
    weft::internal::Die(
        "a task moved with its guest fiber to a thread that has no memory "
        "for running one");
  }
  return ThisGuestThread();
}

std::int32_t DelegateFirstRun(Job job, const Request& request) {
  // Only an observer finds the steward hired but at work.
  if (FreshLocals().has_steward) return SCE_FIBER_ERROR_PERMISSION;
  GuestThread* const thread = HireSteward();
  if (!thread) return SCE_FIBER_ERROR_AGAIN;
  thread->request = request;
  return Delegate(job);
}

}  // namespace internal

void* ThreadData() noexcept { return internal::HostData(); }

void SetThreadData(void* data) noexcept { internal::HostData() = data; }

}  // namespace weft::guest
