#include <unistd.h>

#include <string_view>

#include "runtime/base/standard_error.h"

namespace weft::internal::os {

void WriteToStandardError(std::string_view text) noexcept {
  [[maybe_unused]] const auto written =
      write(STDERR_FILENO, text.data(), text.size());
}

}  // namespace weft::internal::os
