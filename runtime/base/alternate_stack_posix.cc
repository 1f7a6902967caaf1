#include <signal.h>

#include <cstddef>
#include <span>

#include "runtime/base/system_stack.h"

namespace weft::internal {

std::span<std::byte> AlternateStackInUse() noexcept {
  stack_t stack;
  if (sigaltstack(nullptr, &stack) != 0 || !(stack.ss_flags & SS_ONSTACK)) {
    return {};
  }
  return {static_cast<std::byte*>(stack.ss_sp), stack.ss_size};
}

}  // namespace weft::internal
