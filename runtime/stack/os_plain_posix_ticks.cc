// POSIX has no timer for one thread, so here nothing ends a report that hangs.

#include <chrono>

#include "runtime/stack/os_posix_report.h"

namespace weft::internal::os {

bool StartTicks(int, std::chrono::milliseconds) noexcept { return false; }

void StopTicks() noexcept {}

}  // namespace weft::internal::os
