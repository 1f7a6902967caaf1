#include "runtime/wait/os.h"

namespace weft::internal::os {

bool SetCancellable(bool /*enabled*/) noexcept { return false; }
void TestCancel() {}
bool CancellationRunsDestructors() noexcept { return false; }

}  // namespace weft::internal::os
