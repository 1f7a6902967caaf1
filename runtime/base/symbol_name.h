#ifndef WEFT_RUNTIME_BASE_SYMBOL_NAME_H_
#define WEFT_RUNTIME_BASE_SYMBOL_NAME_H_

#include <span>

namespace weft::internal {

// Writes the name of the function around `pc`, with a NUL, and gives whether it
// found one. Safe in a signal handler.
bool FindSymbolName(const void* pc, std::span<char> name) noexcept;

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_BASE_SYMBOL_NAME_H_
