// Weft's per-thread state, which is read afresh after every switch.

#ifndef WEFT_INTERNAL_THREAD_STATE_H_
#define WEFT_INTERNAL_THREAD_STATE_H_

#include "weft/arch/arch.h"

namespace weft::internal {

using arch::ExceptionGlobals;

struct ThreadState {
  // The thread's exception globals or, where every switch needs annotating, a
  // stand-in that is never empty. One test then covers both reasons for care.
  const ExceptionGlobals* watched;
  // Each belongs to the layer that it is named after, and starts null.
  void* fiber;
  void* guest;
  void* worker;
  // The function that the context being resumed must run first.
  const void* on_top;
  // Takes a frame that the caller of the out-of-line switch has no use for.
  void* discarded_frame;
  ExceptionGlobals* exceptions;
};

WEFT_API __attribute__((cold, returns_nonnull)) ThreadState*
PrepareThread() noexcept;

// Null on a thread that has not used Weft yet.
WEFT_ALWAYS_INLINE ThreadState* PeekThread() noexcept {
  return static_cast<ThreadState*>(arch::ThreadWord());
}

// Do not keep the result across a switch: the context may change threads.
WEFT_ALWAYS_INLINE ThreadState& Thread() noexcept {
  ThreadState* thread = PeekThread();
  if (!thread) [[unlikely]] {
    thread = PrepareThread();
  }
  return *thread;
}

// Whether a switch has exception state to move, or a tool to inform.
WEFT_ALWAYS_INLINE bool NeedsCare(const ThreadState& thread) noexcept {
  return !thread.watched->empty();
}

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_THREAD_STATE_H_
