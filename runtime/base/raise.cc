#include "weft/internal/raise.h"

#include <system_error>

#include "weft/internal/fatal.h"

namespace weft::internal {

void Raise(std::error_code error, const char* what) {
#ifdef __cpp_exceptions
  throw std::system_error(error, what);
#else
  Die(std::system_error(error, what).what());
#endif
}

}  // namespace weft::internal
