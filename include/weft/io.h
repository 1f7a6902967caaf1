// Waiting for file descriptors. Linux only.
//
//   while (read(socket, &byte, 1) < 0 && errno == EAGAIN) {
//     if (std::error_code error = weft::WaitReadable(socket, 5s)) return error;
//   }
//
// A descriptor needs no registration. A wait is for the file that the number
// means when it begins: if the number is closed or comes to mean another file,
// the wait ends with std::errc::bad_file_descriptor.

#ifndef WEFT_IO_H_
#define WEFT_IO_H_

#include <system_error>

#include "weft/arch/attributes.h"
#include "weft/blocking.h"    // IWYU pragma: export
#include "weft/wait_limit.h"  // IWYU pragma: export

namespace weft {

// These give no error when the descriptor is ready, at its end or in error, as
// poll() has it. Otherwise: std::errc::timed_out,
// std::errc::operation_canceled, or what the system refused, such as
// std::errc::bad_file_descriptor.
[[nodiscard]] WEFT_API std::error_code WaitReadable(
    int descriptor, const WaitLimit& limit = {});
[[nodiscard]] WEFT_API std::error_code WaitWritable(
    int descriptor, const WaitLimit& limit = {});

}  // namespace weft

#endif  // WEFT_IO_H_
