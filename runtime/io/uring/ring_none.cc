#include <memory>

#include "runtime/io/uring/ring.h"

namespace weft::internal {

std::unique_ptr<Ring> Ring::Open() noexcept { return nullptr; }

}  // namespace weft::internal
