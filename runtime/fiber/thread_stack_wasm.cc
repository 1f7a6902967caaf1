#include <cstddef>

#include "runtime/fiber/thread_stack.h"

// The linker's bounds for the main thread's stack. Emscripten's own calls give
// those of whichever context runs.
extern "C" std::byte __stack_low[], __stack_high[];

namespace weft::internal {

ThreadStack FindThreadStack() noexcept {
  return {{+__stack_low, +__stack_high}, true};
}

}  // namespace weft::internal
