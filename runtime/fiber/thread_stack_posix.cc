#include <algorithm>
#include <cstddef>
#include <span>

#include "runtime/base/system_stack.h"
#include "runtime/fiber/thread_stack.h"
#include "weft/internal/size_class.h"

namespace weft::internal {

ThreadStack FindThreadStack() noexcept {
  // With no limit set, the main thread's bounds take in other mappings too.
  const std::span<std::byte> stack = SystemStack();
  return {stack.last(std::min(stack.size(), kLargestStack)), true};
}

}  // namespace weft::internal
