// How a constructor reports that a resource ran out.

#ifndef WEFT_INTERNAL_RAISE_H_
#define WEFT_INTERNAL_RAISE_H_

#include <cstddef>
#include <new>
#include <system_error>

#include "weft/arch/attributes.h"

namespace weft::internal {

// Room for the error of a call that sets one only when it fails. Constructing a
// std::error_code would call into the C++ library, on every success too.
class ErrorSlot {
 public:
  std::error_code& operator*() noexcept {
    return *std::launder(reinterpret_cast<std::error_code*>(room_));
  }

 private:
  // Implicitly holds one, whose value is indeterminate until it is assigned.
  alignas(std::error_code) std::byte room_[sizeof(std::error_code)];
};

// Throws std::system_error. In a library built without exceptions, stops the
// process with the same message.
[[noreturn]] WEFT_API WEFT_COLD void Raise(std::error_code error,
                                           const char* what);

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_RAISE_H_
