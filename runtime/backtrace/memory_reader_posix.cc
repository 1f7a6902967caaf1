// Memory goes through a pipe, since `write` fails where a load would fault.

#include <fcntl.h>
#include <unistd.h>

#include <cstddef>
#include <iterator>
#include <span>

#include "runtime/backtrace/memory_reader.h"

namespace weft::internal {

// If this fails, so does each copy.
MemoryReader::MemoryReader() noexcept {
  if (pipe(pipe_) != 0) pipe_[0] = pipe_[1] = -1;
  for (const int end : pipe_) fcntl(end, F_SETFD, FD_CLOEXEC);
}

MemoryReader::~MemoryReader() {
  for (const int end : pipe_) close(end);
}

bool MemoryReader::CopyFromPage(const void* from,
                                std::span<std::byte> to) const noexcept {
  return write(pipe_[1], from, to.size()) > 0 &&
         read(pipe_[0], to.data(), to.size()) == std::ssize(to);
}

}  // namespace weft::internal
