// A WebAssembly program cannot read its return addresses.

#include <cstddef>
#include <span>

#include "runtime/inspect/call_chain.h"

namespace weft::internal {

std::span<Call> FindCalls(const void*, std::span<const std::byte>,
                          std::span<Call>) {
  return {};
}

}  // namespace weft::internal
