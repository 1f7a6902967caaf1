// The state of a fiber. It lives in the annex of the fiber's stack.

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
enum class Progress : std::uint8_t { kFresh, kStarted, kEnding, kDone };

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
  bool can_unwind;  // The body was compiled with exceptions.
  bool owns_stack;

  std::uint32_t local_count = 0;
  LocalSlot* locals = nullptr;

  void (*destroy_body)(StackRecord& stack) noexcept;
  Annotation* annotation;
  std::exception_ptr exception;  // What left the body, until Resume takes it.
  void* hibernation = nullptr;   // Stands in for `frame` while hibernated.

  // For the layer that schedules the fiber: its own record, and a static text
  // that says what the fiber waits for.
  void* task = nullptr;
  const char* waiting_for = nullptr;

  // ForEachFiber's scratch: the frame that lies on this fiber's stack.
  void* found_frame = nullptr;

  FiberName name;
};

static_assert(sizeof(FiberRecord) <= kAnnexBytes &&
              offsetof(StackRecord, annex) == 0);

// The tenant of every stack that has a fiber.
extern WEFT_API const Tenant kFiberTenant;

inline StackRecord& StackOf(FiberRecord& fiber) noexcept {
  return *std::launder(reinterpret_cast<StackRecord*>(&fiber));
}

inline FiberRecord& FiberOn(StackRecord& stack) noexcept {
  return *std::launder(reinterpret_cast<FiberRecord*>(stack.annex));
}

inline FiberState StateOf(const FiberRecord& fiber) noexcept {
  if (fiber.progress == Progress::kDone) return FiberState::kDone;
  if (fiber.hibernation) return FiberState::kHibernated;
  if (!fiber.frame) return FiberState::kRunning;
  return fiber.progress == Progress::kFresh ? FiberState::kFresh
                                            : FiberState::kSuspended;
}

// Stops the process with: fiber "NAME" PROBLEM.
[[noreturn]] WEFT_API __attribute__((cold)) void DieAbout(
    const FiberRecord& fiber, std::string_view problem) noexcept;

// Gives the calling thread its record of kind kThread.
WEFT_API __attribute__((cold, returns_nonnull)) FiberRecord*
AdoptThread() noexcept;

// The innermost fiber that runs on `thread`, or the thread's own record.
WEFT_ALWAYS_INLINE FiberRecord& Running(const ThreadState& thread) noexcept {
  auto* fiber = static_cast<FiberRecord*>(thread.fiber);
  if (!fiber) [[unlikely]] {
    fiber = AdoptThread();
  }
  return *fiber;
}

}  // namespace internal
}  // namespace weft

#endif  // WEFT_INTERNAL_FIBER_RECORD_H_
