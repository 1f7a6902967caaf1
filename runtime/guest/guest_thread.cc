#include "runtime/guest/guest_thread.h"

#include <cstddef>
#include <new>

#include "runtime/base/errno_saver.h"
#include "runtime/base/process.h"
#include "runtime/base/system_stack.h"
#include "runtime/guest/host_stack.h"
#include "runtime/guest/mapping.h"
#include "runtime/guest/native_host.h"
#include "runtime/guest/record.h"
#include "runtime/guest/signal_stack.h"
#include "runtime/guest/stack_lookup.h"
#include "weft/arch/arch.h"
#include "weft/guest.h"
#include "weft/internal/fatal.h"
#include "weft/internal/switch.h"
#include "weft/internal/thread_state.h"

namespace weft::guest {
namespace internal {
namespace {

namespace os = ::weft::internal::os;

// Roomy, because the host's observer runs here too.
constexpr std::size_t kScratchBytes = std::size_t{256} << 10;

void EndThread(os::ThreadExitHook* hook) noexcept {
  GuestThread& thread = *static_cast<GuestThread*>(hook);
  Locals().thread = Locals().in_observer = nullptr;
  SignalFence();
  Thread().attachment = nullptr;
  if (thread.running) {
    NativeHost::DropFrames(*thread.running);
    Publish(*thread.running, Resume::kExited);
  }
  AbandonHostCalls(thread.host_calls);
  if (thread.spare_host_stack) ReleaseHostStack(*thread.spare_host_stack);
  FreeSignalStack(thread.signal_stack);
  weft::internal::Retire(thread.scratch_annotation);
  UnmapStack(thread.scratch);
}

// A scheduler suspends a task that is inside Run, and may resume it on another
// thread. The pending Run goes with the task.
void SwitchWithPendingRun(void** save, void* to) {
  const PendingRun run = ThisGuestThread();
  SetRunning(ThisGuestThread(), Thread(), nullptr);
  SwitchAndPublish(Thread(), save, to, nullptr);
  GuestThread& thread = RequireGuestThread();
  thread.run_frame = run.run_frame;
  thread.run_out = run.run_out;
  thread.run_frame_pointer = run.run_frame_pointer;
  SetRunning(thread, Thread(), run.running);
}

}  // namespace

WEFT_DEFINE_THREAD_LOCAL(GuestLocals, weft_guest_locals, {})

constinit const weft::internal::Attachment kOnGuestFiber = {
    "a guest fiber", SwitchWithPendingRun};

GuestThread* CreateGuestThread() {
  const weft::internal::ErrnoSaver saver;
  const MappedStack scratch = MapStack(kScratchBytes, sizeof(GuestThread));
  if (!scratch.data()) return nullptr;
  auto* const thread = ::new (scratch.data()) GuestThread();
  thread->scratch = scratch;
  thread->run = EndThread;
  if (!os::AtThreadExit(thread)) {
    UnmapStack(scratch);
    return nullptr;
  }
  Thread().upper_stacks = &kGuestStacks;
  SignalFence();
  return Locals().thread = thread;
}

GuestThread& RequireGuestThread() {
  if (!Locals().thread && !CreateGuestThread()) {
    weft::internal::Die(
        "a task moved with its guest fiber to a thread that has no memory "
        "for running one");
  }
  return ThisGuestThread();
}

GuestThread* InterruptedObserversThread() {
  const void* const here = WEFT_FRAME_ADDRESS();
  GuestThread* const thread = Locals().in_observer;
  const arch::StackExtent& scratch = thread->scratch.extent;
  return Contains({scratch.limit, scratch.top}, here) ||
                 weft::internal::AlternateStackInUse().empty()
             ? nullptr
             : thread;
}

}  // namespace internal

void* ThreadData() noexcept { return internal::Locals().host_data; }

void SetThreadData(void* data) noexcept { internal::Locals().host_data = data; }

}  // namespace weft::guest
