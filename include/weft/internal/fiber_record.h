// The state of a fiber. It lives in the record of the fiber's stack.

#ifndef WEFT_INTERNAL_FIBER_RECORD_H_
#define WEFT_INTERNAL_FIBER_RECORD_H_

#include <cstddef>
#include <cstdint>
#include <exception>
#include <new>
#include <string_view>

#include "weft/arch/arch.h"
#include "weft/internal/fiber_name.h"
#include "weft/internal/stack_record.h"
#include "weft/internal/switch.h"

namespace weft {

enum class FiberState {
  kFresh,    // Not resumed yet.
  kRunning,  // Includes waiting for a fiber that it resumed.
  kSuspended,
  kHibernated,
  kDone,
};

namespace internal {

// Who may suspend a fiber.
enum class FiberKind : std::uint8_t {
  kPlain,      // this_fiber::Suspend.
  kC,          // That, and the C interface.
  kCoroutine,  // Its own yield; this_fiber::Suspend looks past it.
  kTask,       // The scheduler.
  kThread,     // Nobody: it stands for a thread's own stack.
};

// How far the body has come.
enum class Progress : std::uint8_t {
  kFresh,
  kStarted,
  kStartedWithoutExceptions,  // As it was compiled, it cannot be unwound.
  kEnding,
  kDone,
};

struct LocalSlot;

struct FiberRecord {
  // Null unless the fiber can be resumed as it is.
  void* frame;
  // Holds the frame of the resumer while the fiber runs, and null otherwise.
  arch::Link resumer;
  // The fiber or thread that resumed it, while it runs.
  FiberRecord* parent;
  // While suspended: the fiber whose stack `frame` is on. That is another one
  // if a fiber nested in this one suspended them both.
  FiberRecord* innermost;

  FiberKind kind;
  Progress progress;
  arch::Fp fp;  // The mode of every switch into it and out of it.
  bool owns_stack;

  // The table of weft/fiber_local.h, if any, and its size less one.
  std::uint32_t local_mask = 0;
  LocalSlot* locals = nullptr;

  void (*destroy_body)(StackRecord& stack) noexcept;
  Annotation* annotation;
  std::exception_ptr exception;  // What left the body, until Resume takes it.
  void* hibernation = nullptr;   // Holds `frame` while it is hibernated.

  // The thread's attachment when the fiber was last resumed.
  const Attachment* attachment = nullptr;
  union {
    // A static text that says what the fiber waits for, set by whoever suspends
    // it.
    const char* waiting_for = nullptr;
    void* user_data;  // In its place, for a fiber of kind kC.
  };

  // Set during ForEachFiber, to the saved frame that lies on this fiber's
  // stack.
  void* found_frame = nullptr;

  FiberName name;
};

static_assert(sizeof(FiberRecord) <= kClientDataBytes &&
              offsetof(StackRecord, client_data) == 0);

// The client of every stack that has a fiber.
extern WEFT_API const StackClient kFiberClient;

inline StackRecord& StackOf(FiberRecord& fiber) noexcept {
  return *std::launder(reinterpret_cast<StackRecord*>(&fiber));
}

inline FiberRecord& FiberOn(StackRecord& stack) noexcept {
  return *std::launder(reinterpret_cast<FiberRecord*>(stack.client_data));
}

inline FiberState StateOf(const FiberRecord& fiber) noexcept {
  if (fiber.progress == Progress::kDone) return FiberState::kDone;
  if (fiber.hibernation) return FiberState::kHibernated;
  if (!fiber.frame) return FiberState::kRunning;
  return fiber.progress == Progress::kFresh ? FiberState::kFresh
                                            : FiberState::kSuspended;
}

// Stops the process with: fiber "NAME" PROBLEM.
[[noreturn]] WEFT_API WEFT_COLD void DieAbout(
    const FiberRecord& fiber, std::string_view problem) noexcept;

// The innermost fiber that runs on the calling thread, or the thread's own
// record. Null until the thread has one.
WEFT_DECLARE_THREAD_LOCAL(FiberRecord*, RunningSlot, weft_running_fiber)

// Stops the process if the caller is back on the stack of a resumer that still
// waits for its fiber, as after a longjmp out of the fiber.
WEFT_API WEFT_COLD void RequireCallerOnRunningFiber() noexcept;

// Gives the calling thread its record of kind kThread.
WEFT_API WEFT_COLD void AdoptThread() noexcept;

// RunningSlot, after giving the thread its record if it has none.
WEFT_ALWAYS_INLINE FiberRecord*& AdoptedSlot() noexcept {
  FiberRecord*& running = RunningSlot();
  if (!running) [[unlikely]] {
    AdoptThread();
  }
  return running;
}

WEFT_ALWAYS_INLINE FiberRecord& Running() noexcept { return *AdoptedSlot(); }

}  // namespace internal
}  // namespace weft

#endif  // WEFT_INTERNAL_FIBER_RECORD_H_
