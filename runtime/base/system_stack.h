#ifndef WEFT_RUNTIME_BASE_SYSTEM_STACK_H_
#define WEFT_RUNTIME_BASE_SYSTEM_STACK_H_

#include <cstddef>
#include <span>

namespace weft::internal {

// The stack that the system gave the calling thread; empty if it will not say.
std::span<std::byte> SystemStack() noexcept;

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_BASE_SYSTEM_STACK_H_
