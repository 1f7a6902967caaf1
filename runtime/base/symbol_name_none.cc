// For a build without Abseil, whose backtraces show only addresses.

#include <span>

#include "runtime/base/symbol_name.h"

namespace weft::internal {

bool FindSymbolName(const void*, std::span<char>) noexcept { return false; }

}  // namespace weft::internal
