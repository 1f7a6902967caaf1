#include "runtime/wait/os.h"

namespace weft::internal::os {

void TestCancel() {}
bool CancellationRunsDestructors() noexcept { return false; }

}  // namespace weft::internal::os
