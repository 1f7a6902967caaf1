// Memory goes through a pipe. Unlike /proc/self/mem and process_vm_readv, that
// works without /proc, in sandboxes and under emulators.

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstddef>
#include <iterator>
#include <span>

#include "runtime/backtrace/memory_reader.h"

namespace weft::internal {

// If this fails, so does each copy.
MemoryReader::MemoryReader() noexcept {
  if (pipe2(pipe_, O_CLOEXEC | O_NONBLOCK) != 0) pipe_[0] = pipe_[1] = -1;
}

MemoryReader::~MemoryReader() {
  for (const int end : pipe_) {
    if (end >= 0) close(end);
  }
}

bool MemoryReader::CopyFromPage(const void* from,
                                std::span<std::byte> to) const noexcept {
  // A raw call, since sanitizers check what `write` reads.
  return syscall(SYS_write, pipe_[1], from, to.size()) > 0 &&
         read(pipe_[0], to.data(), to.size()) == std::ssize(to);
}

}  // namespace weft::internal
