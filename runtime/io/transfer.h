// One attempt to read or write, which never waits for the peer.

#ifndef WEFT_RUNTIME_IO_TRANSFER_H_
#define WEFT_RUNTIME_IO_TRANSFER_H_

#include <sys/socket.h>

#include <cstddef>

#include "runtime/io/owned_descriptor.h"
#include "runtime/io/system.h"
#include "weft/io_handle.h"

namespace weft::internal {

inline constexpr int kSendFlags = MSG_DONTWAIT | MSG_NOSIGNAL;

struct IoTransfer {
  // With a system call of its own. Gives the result.
  WEFT_ALWAYS_INLINE long Perform(FileKind kind) const noexcept {
    if (kind == FileKind::kStream) return PerformOnStream();
    if (direction == kReading) {
      return SystemCall(
          [&] { return recv(id.number, data, size, MSG_DONTWAIT); });
    }
    return SystemCall([&] { return send(id.number, data, size, kSendFlags); });
  }
  long PerformOnStream() const noexcept;

  // Lets `use` know whether a caller that wants more has to wait.
  void Note(long result, OwnedDescriptor::Use& use) const noexcept {
    if (result == -EAGAIN ||
        (direction == kReading && use.kind() == FileKind::kPlainTcp &&
         result > 0 && static_cast<std::size_t>(result) < size)) {
      use.NoteExhausted();
    }
  }

  DescriptorId id;
  IoDirection direction;
  std::byte* data;
  std::size_t size;
};

// Writes several pieces with one system call.
long WritePieces(int number, FileKind kind, const iovec* pieces,
                 std::size_t count) noexcept;

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_IO_TRANSFER_H_
