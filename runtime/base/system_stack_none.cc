#include <cstddef>
#include <span>

#include "runtime/base/system_stack.h"

namespace weft::internal {

std::span<std::byte> SystemStack() noexcept { return {}; }

}  // namespace weft::internal
