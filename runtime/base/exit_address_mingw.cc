#include <cstdint>

#include "runtime/base/exit_address.h"
#include "weft/arch/attributes.h"

// The entry in the import table. `&exit` would be the stub that jumps through
// it.
extern const std::uintptr_t kImportedExit asm("__imp_" WEFT_SYMBOL("exit"));

namespace weft::internal::os {

std::uintptr_t ExitAddress() noexcept { return kImportedExit; }

}  // namespace weft::internal::os
