// What sockets and files have in common: each owns one descriptor. Linux only.
//
// Any number of tasks and threads may call one handle at once, and Close is one
// of those calls. Moving or destroying a handle must not race with the start of
// another call.

#ifndef WEFT_IO_HANDLE_H_
#define WEFT_IO_HANDLE_H_

#include <cstdint>
#include <utility>

#include "weft/arch/attributes.h"
#include "weft/io_result.h"  // IWYU pragma: export

namespace weft {
namespace internal {

// Names one opening of a descriptor. It stays safe to use after the descriptor
// is closed and the system has given its number to another file.
struct DescriptorId {
  int number = -1;
  std::uint64_t generation = 0;
};

}  // namespace internal

class WEFT_API IoHandle {
 public:
  // Ends every call that waits on this handle, and makes later calls fail, with
  // std::errc::bad_file_descriptor. Closing again does nothing.
  IoResult<void> Close() noexcept;

  bool is_open() const noexcept { return descriptor() >= 0; }
  // For OnReadable and for system calls; -1 once closed. Do not close it.
  int descriptor() const noexcept;

 protected:
  IoHandle() noexcept = default;
  explicit IoHandle(internal::DescriptorId id) noexcept : id_(id) {}
  IoHandle(IoHandle&& other) noexcept : id_(std::exchange(other.id_, {})) {}
  IoHandle& operator=(IoHandle&& other) noexcept {
    IoHandle old(std::move(other));
    std::swap(id_, old.id_);
    return *this;
  }
  ~IoHandle() {
    if (id_.number >= 0) Close();
  }

  internal::DescriptorId id() const noexcept { return id_; }

 private:
  internal::DescriptorId id_;
};

}  // namespace weft

#endif  // WEFT_IO_HANDLE_H_
