#ifndef WEFT_RUNTIME_BASE_EXIT_ADDRESS_H_
#define WEFT_RUNTIME_BASE_EXIT_ADDRESS_H_

#include <cstdint>

namespace weft::internal::os {

// Where the C library's `exit` starts, as unwind tables give it.
std::uintptr_t ExitAddress() noexcept;

}  // namespace weft::internal::os

#endif  // WEFT_RUNTIME_BASE_EXIT_ADDRESS_H_
