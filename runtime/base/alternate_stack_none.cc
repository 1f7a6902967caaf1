// For systems that run no handler on an alternate stack.

#include <cstddef>
#include <span>

#include "runtime/base/system_stack.h"

namespace weft::internal {

std::span<std::byte> AlternateStackInUse() noexcept { return {}; }

}  // namespace weft::internal
