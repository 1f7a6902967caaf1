#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>

#include "runtime/base/errno_saver.h"
#include "runtime/base/exit_search.h"

namespace weft::internal::os {
namespace {

constexpr std::uintptr_t kPage = 4096;

// A stack may be any memory at all, so the kernel is told to read a path there.
bool IsReadable(std::uintptr_t page) {
  const ErrnoSaver errno_saver;
  return access(reinterpret_cast<const char*>(page), F_OK) == 0 ||
         errno != EFAULT;
}

}  // namespace

std::size_t BytesToSearchForExit(std::uintptr_t start,
                                 std::size_t most) noexcept {
  std::uintptr_t end = start;
  while (end - start < most && IsReadable(end - end % kPage)) {
    end += kPage - end % kPage;
  }
  return std::min<std::size_t>(end - start, most);
}

}  // namespace weft::internal::os
