#include "weft/internal/outcome.h"

#include <exception>
#include <string_view>

#include "runtime/base/message.h"
#include "runtime/base/sanitizers.h"

namespace weft::internal {

std::exception_ptr CaughtException(std::string_view fiber_name) noexcept {
  std::exception_ptr exception = std::current_exception();
  // The system's C++ library wrote it, unseen by MemorySanitizer.
  if (msan::Unpoison) msan::Unpoison(&exception, sizeof exception);
  if (!exception) {
    Message()
        .FiberName(fiber_name)
        .Text(
            " was left by pthread_exit, pthread_cancel or a foreign "
            "exception, which cannot pass to another stack")
        .Die();
  }
  return exception;
}

}  // namespace weft::internal
