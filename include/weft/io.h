// Waiting for descriptors that the program manages itself. Linux only.
// weft/net.h and weft/file.h are easier and faster where they fit.
//
//   for (;;) {
//     if (std::error_code error = weft::WaitReadable(socket, 5s)) return error;
//     ssize_t count = read(socket, buffer, sizeof buffer);
//     ...
//   }
//
// Waiting before each read, and not only after EAGAIN, keeps a peer that never
// stops sending from holding the worker.
//
// A descriptor needs no registration. A wait is for the file that the number
// means when it begins: if the number is closed or comes to mean another file,
// the wait ends with std::errc::bad_file_descriptor.

#ifndef WEFT_IO_H_
#define WEFT_IO_H_

#include <cstdint>
#include <system_error>
#include <utility>

#include "weft/arch/attributes.h"
#include "weft/blocking.h"  // IWYU pragma: export
#include "weft/internal/descriptor_arm.h"
#include "weft/wait_limit.h"  // IWYU pragma: export

namespace weft {

// These give no error when the descriptor is ready, at its end or in error, as
// poll() has it. Otherwise: std::errc::timed_out,
// std::errc::operation_canceled or std::errc::bad_file_descriptor.
[[nodiscard]] WEFT_API std::error_code WaitReadable(
    int descriptor, const WaitLimit& limit = {});
[[nodiscard]] WEFT_API std::error_code WaitWritable(
    int descriptor, const WaitLimit& limit = {});

// The same waits as arms of a Select. An arm also happens if its descriptor is
// bad, and a function that takes a std::error_code is told so.
template <internal::DescriptorFunction Function>
internal::DescriptorArmWith<Function> OnReadable(int descriptor,
                                                 Function function) {
  return {descriptor, /*writing=*/false, std::move(function)};
}

template <internal::DescriptorFunction Function>
internal::DescriptorArmWith<Function> OnWritable(int descriptor,
                                                 Function function) {
  return {descriptor, /*writing=*/true, std::move(function)};
}

// How workers read and write Sockets. Programs behave the same with each.
enum class IoBackend : std::uint8_t {
  // kIoUring, unless the process has a seccomp filter or ThreadSanitizer.
  kAutomatic,
  // One system call for each read and write.
  kEpoll,
  // One system call for those of many tasks. Falls back to kEpoll if Weft was
  // built without liburing, or the system refuses.
  kIoUring,
};

// For the whole process. A worker decides once, so call this before any I/O.
WEFT_API void ChooseIoBackend(IoBackend backend) noexcept;
// What the calling task's worker uses. A plain thread gets kEpoll.
WEFT_API IoBackend CurrentIoBackend() noexcept;

}  // namespace weft

#endif  // WEFT_IO_H_
