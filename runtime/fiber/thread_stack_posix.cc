#include "runtime/base/system_stack.h"
#include "runtime/fiber/thread_stack.h"

namespace weft::internal {

ThreadStack FindThreadStack() noexcept { return {TrustedSystemStack(), true}; }

}  // namespace weft::internal
