#ifndef WEFT_RUNTIME_FIBER_THREAD_STACK_H_
#define WEFT_RUNTIME_FIBER_THREAD_STACK_H_

#include <cstddef>
#include <span>

namespace weft::internal {

struct ThreadStack {
  std::span<std::byte> usable;  // Empty if the system will not say.
  bool lasts_as_long_as_thread;
};

// The calling thread's stack as the system has it, for a caller that is on none
// of Weft's.
ThreadStack FindThreadStack() noexcept;

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_FIBER_THREAD_STACK_H_
