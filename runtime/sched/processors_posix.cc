// POSIX has no call for affinity or quotas.

#include <cstddef>
#include <thread>

#include "runtime/sched/os.h"

namespace weft::internal::os {

std::size_t UsableProcessors() { return std::thread::hardware_concurrency(); }

}  // namespace weft::internal::os
