#include <span>

#include "absl/debugging/symbolize.h"
#include "runtime/base/symbol_name.h"

namespace weft::internal {

bool FindSymbolName(const void* pc, std::span<char> name) noexcept {
  return absl::Symbolize(pc, name.data(), static_cast<int>(name.size()));
}

}  // namespace weft::internal
