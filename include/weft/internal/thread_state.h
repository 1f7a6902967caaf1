// What a switch needs to know about its thread.

#ifndef WEFT_INTERNAL_THREAD_STATE_H_
#define WEFT_INTERNAL_THREAD_STATE_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "weft/arch/arch.h"

namespace weft::internal {

using arch::ExceptionGlobals;

// Says that the running context depends on thread-local state which a plain
// switch would leave behind, as it does inside a guest fiber. The layer that
// has such state sets it, and the layers that suspend contexts respect it.
struct Attachment {
  // For messages, such as "a guest fiber".
  const char* what;
  // Switches to `to`, publishing the caller's frame at `save`, and takes the
  // state along to whichever thread resumes that. Null if the context belongs
  // to its thread and must not be suspended at all.
  void (*switch_with_state)(void** save, void* to);
};

struct StackRecord;

// A stack that an upper layer runs code on, and that has no StackRecord.
struct UpperStack {
  std::span<std::byte> bounds;
  // As StackRecord::extension. Null if the stack may be too small for taking
  // one, and must be left through `call_with_room`.
  StackRecord** extension;
};

// How StackBounds and EnsureStack reach such stacks, a guest's for example.
struct UpperStacks {
  // The bounds are empty if `position`, the caller's own, is on none of them.
  UpperStack (*find)(const void* position);
  // Calls `function` on a roomy stack. False if there is none to be had.
  bool (*call_with_room)(void (*function)(void*), void* argument);
};

// The stack that StackBounds or EnsureStack last found the thread on. It is the
// answer for a stack pointer in the `valid_bytes` from `limit` up, for as long
// as stack_index_version equals `version`.
struct LatestBounds {
  std::uintptr_t limit = 0;
  std::size_t valid_bytes = 0;
  std::uintptr_t version = 0;
  std::size_t size = 0;
};

struct ThreadState {
  // A switch takes the slow path unless this is empty. It points to the
  // thread's exception state, except before the first switch and under a
  // sanitizer. Then it points to a constant that is never empty, so one test
  // covers all cases.
  const ExceptionGlobals* watched;
  const Attachment* attachment = nullptr;
  arch::LazyState lazy_state = {};
  WEFT_NO_UNIQUE_ADDRESS arch::ExceptionOwner exceptions_owner = {};
  // The function that the context being resumed must run first.
  const void* on_top = nullptr;
  // Takes a frame that the caller of the out-of-line switch has no use for.
  void* discarded_frame = nullptr;
  ExceptionGlobals* exceptions = nullptr;  // Null before the first switch.
  const UpperStacks* upper_stacks = nullptr;
  LatestBounds latest_bounds = {};
};

WEFT_DECLARE_THREAD_LOCAL(ThreadState, Thread, weft_thread_state)

// Whether the caller may be suspended, perhaps with an attachment.
WEFT_ALWAYS_INLINE bool MayLeaveThread(const ThreadState& thread) noexcept {
  return !thread.attachment || thread.attachment->switch_with_state;
}

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_THREAD_STATE_H_
