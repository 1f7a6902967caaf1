#include "weft/internal/outcome.h"

#include <exception>

#include "runtime/base/current_exception.h"
#include "weft/internal/fatal.h"

namespace weft::internal {

std::exception_ptr CaughtException() noexcept {
  std::exception_ptr exception = CurrentException();
  if (!exception) {
    Die("pthread_exit, pthread_cancel or a foreign exception reached the "
        "bottom of a Weft stack, which cannot pass it on");
  }
  return exception;
}

}  // namespace weft::internal
