#include "runtime/guest/guest_thread.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <system_error>
#include <utility>

#include "runtime/guest/host_stack.h"
#include "runtime/guest/record.h"
#include "runtime/stack/os.h"
#include "weft/arch/arch.h"
#include "weft/guest.h"
#include "weft/internal/stack_record.h"
#include "weft/internal/switch.h"
#include "weft/internal/thread_state.h"
#include "weft/sce_fiber.h"

namespace weft::guest {
namespace internal {
namespace {

namespace os = ::weft::internal::os;
using ::weft::internal::PeekThread;

// The host's observer runs here too.
constexpr std::size_t kStewardStackSize = std::size_t{256} << 10;

// Touching these may allocate, so a fiber goes through its GuestThread.
struct Locals {
  bool has_steward;
  void* host_data;
};

WEFT_OPAQUE Locals& FreshLocals() {
  static constinit thread_local Locals locals = {};
  asm volatile("");
  return locals;
}

[[noreturn]] void Steward(void* /*data*/, void* caller, void* argument) {
  auto& thread = *static_cast<GuestThread*>(argument);
  ThreadState& state = *PeekThread();  // A steward never changes threads.
  for (;;) {
    state.guest = nullptr;
    const Resumption next = thread.job(thread, caller);
    state.guest = &thread;
    caller =
        SwitchAndPublish(
            state, &thread.steward_frame, next.frame,
            reinterpret_cast<void*>(static_cast<std::intptr_t>(next.status)))
            .from;
  }
}

void EndThread(os::ThreadExitHook* hook) noexcept {
  const std::unique_ptr<GuestThread> thread(static_cast<GuestThread*>(hook));
  // MinGW may have freed the thread-locals by now, ThreadState among them.
  if (std::exchange(FreshLocals().has_steward, false)) {
    PeekThread()->guest = nullptr;
  }
  if (thread->running) {
    DropFrames(*thread->running);
    Publish(*thread->running, Resume::kExited);
  }
  weft::internal::Retire(thread->steward_annotation);
  ReleaseStack(thread->steward_stack);
  if (thread->spare_host_stack) ReleaseStack(thread->spare_host_stack);
}

// Null if memory is out.
GuestThread* NewGuestThread() {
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
  return thread.release();
}

void*& HostData() {
  GuestThread* const thread = GuestThreadOf(PeekThread());
  return thread ? *thread->host_data : FreshLocals().host_data;
}

}  // namespace

std::int32_t DelegateFirstRun(Job job, const Request& request) {
  Locals& locals = FreshLocals();
  if (locals.has_steward) return SCE_FIBER_ERROR_PERMISSION;  // An observer.
  GuestThread* const thread = NewGuestThread();
  if (!thread) return SCE_FIBER_ERROR_AGAIN;
  ThreadState& state = weft::internal::Thread();
  const auto primed = Prime(state, thread->steward_stack->extent(), Steward,
                            thread, arch::kDefaultFpControl, nullptr);
  thread->steward_frame = primed.frame;
  thread->steward_annotation = primed.annotation;
  thread->host_data = &locals.host_data;
  thread->request = request;
  locals.has_steward = true;
  state.guest = thread;
  return Delegate(job);
}

}  // namespace internal

void* ThreadData() noexcept { return internal::HostData(); }

void SetThreadData(void* data) noexcept { internal::HostData() = data; }

}  // namespace weft::guest
