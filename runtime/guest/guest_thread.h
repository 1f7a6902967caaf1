// A thread that runs guest fibers, and its steward.
//
// A context may be 512 bytes, so a fiber does nothing on it but the plain
// switch. For all else it switches to the thread's steward, a context with a
// stack of its own. That also lets a fiber's frames be dropped before the fiber
// is seen to be idle.

#ifndef WEFT_RUNTIME_GUEST_GUEST_THREAD_H_
#define WEFT_RUNTIME_GUEST_GUEST_THREAD_H_

#include <cstdint>

#include "runtime/base/process.h"
#include "runtime/context/library_switch.h"
#include "runtime/guest/record.h"
#include "weft/arch/arch.h"
#include "weft/internal/switch.h"
#include "weft/internal/thread_state.h"
#include "weft/sce_fiber.h"

namespace weft::guest::internal {

using ::weft::internal::ThreadState;

// A call that passes control, with its arguments.
struct Request {
  enum class Call : std::uint8_t { kRun, kSwitch, kReturnToThread };

  Call call;
  SceFiber* target;
  void* context;
  std::uint64_t context_size;
  std::uint64_t value;
  std::uint64_t* out;
  void* caller_frame_pointer;
  arch::FpControl fp;
};

// Where the steward goes when a job is done, and what the call there returns.
struct Resumption {
  void* frame;
  std::int32_t status = SCE_OK;
};

struct GuestThread;

// Work for the steward. Whoever asked for it is suspended at `caller`.
using Job = Resumption (*)(GuestThread& thread, void* caller);

// A call of Run that has not returned.
struct PendingRun {
  Record* running;  // Null if there is no such call.
  void* run_frame;
  std::uint64_t* run_out;
  void* run_frame_pointer;
  // What a running context-less fiber has of the thread's stack.
  arch::StackExtent below_run;
};

// Aligned, so that two threads never write to one cache line.
struct alignas(64) GuestThread : PendingRun,
                                 weft::internal::os::ThreadExitHook {
  // The steward's job, and the arguments of the two kinds there are.
  Job job;
  Request request;
  void* errand;

  void* steward_frame;
  Annotation* steward_annotation;
  StackRecord* steward_stack;

  StackRecord* spare_host_stack;
  void** host_data;
};

// Null before the thread's first Run, and while its steward is at work. Like
// all that is per thread, it must be read again after a switch.
WEFT_DECLARE_THREAD_LOCAL(GuestThread*, CurrentGuestThread, weft_guest_thread)

// The thread's attachment while it has a pending Run.
WEFT_LOCAL extern const weft::internal::Attachment kOnGuestFiber;

// For a caller that Weft started or resumed, which always has one.
WEFT_ALWAYS_INLINE GuestThread& ThisGuestThread() {
  return *CurrentGuestThread();
}

// For a caller that a scheduler may have moved to a thread which has none yet.
// Stops the process if memory is out.
GuestThread& RequireGuestThread();

// Null off a fiber.
WEFT_ALWAYS_INLINE Record* RunningFiber() {
  const GuestThread* thread = CurrentGuestThread();
  return thread ? thread->running : nullptr;
}

// Returns the status with which the caller is resumed.
WEFT_ALWAYS_INLINE std::int32_t Delegate(Job job) {
  ThreadState& state = weft::internal::Thread();
  GuestThread& thread = ThisGuestThread();
  thread.job = job;
  return TailSwitchForStatus(state, &state.discarded_frame,
                             thread.steward_frame, nullptr);
}

// Calls `function` where stack is plentiful: on a fiber, through the steward.
template <typename Function>
WEFT_ALWAYS_INLINE std::int32_t WithRoom(Function function) {
  struct Errand {
    // Apart from Do: MinGW's GCC cannot put cleanups in a System V function.
    WEFT_NOINLINE static std::int32_t Work(Function& work) { return work(); }
    WEFT_NOINLINE static std::int32_t WEFT_SCE_ABI Do(Function& work) {
      return Work(work);
    }
    static Resumption Job(GuestThread& thread, void* caller) {
      return {caller, Do(*static_cast<Function*>(thread.errand))};
    }
  };
  if (!RunningFiber()) return Errand::Do(function);
  ThisGuestThread().errand = &function;
  return Delegate(Errand::Job);
}

// For a Run where CurrentGuestThread is null: hires a steward and gives it
// `job`.
std::int32_t DelegateFirstRun(Job job, const Request& request);

}  // namespace weft::guest::internal

#endif  // WEFT_RUNTIME_GUEST_GUEST_THREAD_H_
