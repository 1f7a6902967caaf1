#include <io.h>

#include <string_view>

#include "runtime/base/standard_error.h"

namespace weft::internal::os {

void WriteToStandardError(std::string_view text) noexcept {
  constexpr int kStandardError = 2;
  _write(kStandardError, text.data(), static_cast<unsigned>(text.size()));
}

}  // namespace weft::internal::os
