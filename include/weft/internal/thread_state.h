// Weft's per-thread state, which is read afresh after every switch.

#ifndef WEFT_INTERNAL_THREAD_STATE_H_
#define WEFT_INTERNAL_THREAD_STATE_H_

#include "weft/arch/arch.h"

namespace weft::internal {

using arch::ExceptionGlobals;

struct ThreadState {
  // The thread's exception globals, or a stand-in that is never empty: before
  // its first switch, and where every switch needs annotating. One test then
  // covers all reasons for care.
  const ExceptionGlobals* watched;
  // Each belongs to the layer that it is named after, and starts null.
  void* fiber;
  void* guest;
  void* worker;
  void* stack;
  // The rest belongs to runtime/context. The function that the context being
  // resumed must run first.
  const void* on_top;
  // Takes a frame that the caller of the out-of-line switch has no use for.
  void* discarded_frame;
  ExceptionGlobals* exceptions;  // Null before the first switch.
};

WEFT_API __attribute__((cold, returns_nonnull)) ThreadState*
BeginThread() noexcept;

// Null on a thread that has not used Weft yet.
WEFT_ALWAYS_INLINE ThreadState* PeekThread() noexcept {
  return static_cast<ThreadState*>(arch::ThreadWord());
}

// Do not keep the result across a switch: the context may change threads.
WEFT_ALWAYS_INLINE ThreadState& Thread() noexcept {
  ThreadState* thread = PeekThread();
  if (!thread) [[unlikely]] {
    thread = BeginThread();
  }
  return *thread;
}

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_THREAD_STATE_H_
