// The processor quota of Linux's control groups.

#ifndef WEFT_RUNTIME_SCHED_PROCESSORS_LINUX_H_
#define WEFT_RUNTIME_SCHED_PROCESSORS_LINUX_H_

#include <cstddef>
#include <cstdint>
#include <string>

namespace weft::internal::os {

inline constexpr std::size_t kNoQuota = SIZE_MAX;

// The smallest quota of a process's cgroup and its visible ancestors, in
// processors and rounded up. `proc` is the process's folder, as /proc/self.
std::size_t CgroupQuota(const std::string& proc);

}  // namespace weft::internal::os

#endif  // WEFT_RUNTIME_SCHED_PROCESSORS_LINUX_H_
