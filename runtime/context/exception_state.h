// The C++ runtime's record of the exceptions that a thread is throwing and
// handling. BUILD.bazel picks the file that defines this for the C++ ABI.

#ifndef WEFT_RUNTIME_CONTEXT_EXCEPTION_STATE_H_
#define WEFT_RUNTIME_CONTEXT_EXCEPTION_STATE_H_

#include "weft/arch/arch.h"
#include "weft/internal/thread_state.h"

namespace weft::internal {

// The stand-in that ThreadState::watched describes.
inline constexpr ExceptionGlobals kNeverEmpty = {.uncaught = 1};

struct ExceptionState {
  ExceptionGlobals globals;
  // The MSVC ABI's list of the catch blocks that are running.
  struct CatchBlock* catch_blocks = nullptr;
};

// The calling thread's, for `thread.exceptions`.
ExceptionGlobals* FindExceptionGlobals(ThreadState& thread) noexcept;

// Gives the calling thread `state`, and returns what it had.
ExceptionState ExchangeExceptionState(ThreadState& thread,
                                      const ExceptionState& state) noexcept;

// arch::CallOnStack, for a caller that may be handling an exception.
void CallOnStackWhileHandling(const arch::StackExtent& stack,
                              void (*function)(void*), void* argument) noexcept;

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_CONTEXT_EXCEPTION_STATE_H_
