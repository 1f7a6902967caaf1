// The life of threads and of the process.

#ifndef WEFT_RUNTIME_BASE_PROCESS_H_
#define WEFT_RUNTIME_BASE_PROCESS_H_

namespace weft::internal::os {

struct ThreadExitHook {
  void (*run)(ThreadExitHook* hook) noexcept;
  ThreadExitHook* next;
};

// Runs `hook` when the calling thread ends, even if it is ending already.
bool AtThreadExit(ThreadExitHook* hook) noexcept;

// Whether the caller runs inside `exit`, as a static's destructor does. What is
// still in use must then be left alone, since the process is about to end. It
// takes microseconds.
bool IsExiting() noexcept;

// Enables or disables pthread_cancel for the calling thread. Gives whether it
// was enabled.
bool SetCancellable(bool enabled) noexcept;

// Calls `before` ahead of each fork, and the others after it. Any may be null.
void AroundFork(void (*before)(), void (*in_parent)(),
                void (*in_child)()) noexcept;

}  // namespace weft::internal::os

#endif  // WEFT_RUNTIME_BASE_PROCESS_H_
