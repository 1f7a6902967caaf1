// WebAssembly unloads nothing, and macOS no library that has thread-locals.

#include "runtime/base/modules.h"

namespace weft::internal::os {

void PinModule() noexcept {}

int AskCopies(const void*) noexcept { return 0; }

}  // namespace weft::internal::os
