#include "runtime/guest/guest_thread.h"

#include <cstddef>
#include <cstdint>
#include <system_error>
#include <utility>

#include "weft/arch/arch.h"
#include "weft/guest.h"
#include "weft/internal/stack_record.h"
#include "weft/internal/switch.h"
#include "weft/internal/thread_state.h"
#include "weft/sce_fiber.h"

namespace weft::guest {
namespace internal {
namespace {

using ::weft::internal::PeekThread;

// The host's observer runs here too.
constexpr std::size_t kStewardStackSize = std::size_t{256} << 10;

// The thread's own, whether or not it has a steward. This may allocate.
WEFT_OPAQUE GuestThread& ThreadLocal() {
  static constinit thread_local GuestThread thread = {};
  asm volatile("");
  return thread;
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

bool HireSteward(GuestThread& thread) {
  std::error_code error;
  thread.steward_stack = weft::internal::AcquireStack(kStewardStackSize, error);
  if (!thread.steward_stack) return false;
  ThreadState& state = weft::internal::Thread();
  const auto primed = Prime(state, thread.steward_stack->extent(), Steward,
                            &thread, arch::kDefaultFpControl, nullptr);
  thread.steward_frame = primed.frame;
  thread.steward_annotation = primed.annotation;
  state.guest = &thread;
  return true;
}

void DismissSteward(GuestThread& thread) {
  PeekThread()->guest = nullptr;
  weft::internal::Retire(thread.steward_annotation);
  ReleaseStack(std::exchange(thread.steward_stack, nullptr));
  if (thread.spare_host_stack) {
    ReleaseStack(std::exchange(thread.spare_host_stack, nullptr));
  }
}

struct ThreadEnd {
  ~ThreadEnd() {
    // A call of exit() on a fiber or in an observer also leads here.
    GuestThread* const thread = GuestThreadOf(PeekThread());
    if (!thread || thread->running) return;
    DismissSteward(*thread);
    thread->is_ending = true;
  }
};

GuestThread& FreshThreadLocal() {
  GuestThread* const thread = GuestThreadOf(PeekThread());
  return thread ? *thread : ThreadLocal();
}

}  // namespace

std::int32_t DelegateFirstRun(Job job, const Request& request) {
  GuestThread& thread = ThreadLocal();
  if (thread.steward_stack) return SCE_FIBER_ERROR_PERMISSION;  // An observer.
  if (!HireSteward(thread)) return SCE_FIBER_ERROR_AGAIN;
  if (!thread.is_ending) {
    [[maybe_unused]] static thread_local ThreadEnd end;
  }
  thread.request = request;
  const std::int32_t status = Delegate(job);
  // The destructor of a thread-local may call Run after `end` is gone.
  if (thread.is_ending) DismissSteward(thread);
  return status;
}

std::int32_t WEFT_SCE_ABI WithRoom(std::int32_t (*function)(void*),
                                   void* argument) {
  if (!RunningFiber()) return function(argument);
  struct Errand {
    std::int32_t (*function)(void*);
    void* argument;
  } errand = {function, argument};
  ThisGuestThread().errand = &errand;
  return Delegate([](GuestThread& thread, void* caller) -> Resumption {
    const auto& errand = *static_cast<Errand*>(thread.errand);
    return {caller, errand.function(errand.argument)};
  });
}

}  // namespace internal

void* ThreadData() noexcept { return internal::FreshThreadLocal().host_data; }

void SetThreadData(void* data) noexcept {
  internal::FreshThreadLocal().host_data = data;
}

}  // namespace weft::guest
