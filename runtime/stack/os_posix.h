// What os_posix.cc shares with the file for one kind of POSIX system.

#ifndef WEFT_RUNTIME_STACK_OS_POSIX_H_
#define WEFT_RUNTIME_STACK_OS_POSIX_H_

#include <cstddef>
#include <cstdint>
#include <system_error>

#include "runtime/stack/os.h"

namespace weft::internal::os {

// Anonymous private memory, or null. `address` is null unless `flags` fix it.
std::byte* Map(std::byte* address, std::size_t bytes, int protection,
               int flags) noexcept;

// Names the limit behind the Map of `bytes` that has just failed.
std::error_code ExplainMapFailure(std::size_t bytes) noexcept;

std::error_code Protect(Pages pages, int protection) noexcept;

// TouchedBytes by reading the stack, which misses pages that hold only zeros.
std::size_t WrittenBytes(Pages stack) noexcept;

// The page faults of RUSAGE_SELF or the like, or zero if they are not told.
std::uint32_t CountFaults(int who) noexcept;

}  // namespace weft::internal::os

#endif  // WEFT_RUNTIME_STACK_OS_POSIX_H_
