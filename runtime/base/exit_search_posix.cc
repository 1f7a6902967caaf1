#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "runtime/base/exit_search.h"
#include "runtime/base/readable_posix.h"

namespace weft::internal::os {
namespace {

constexpr std::uintptr_t kPage = 4096;

}  // namespace

std::size_t BytesToSearchForExit(std::uintptr_t start,
                                 std::size_t most) noexcept {
  std::uintptr_t end = start;
  while (end - start < most &&
         IsReadable(reinterpret_cast<void*>(end - end % kPage))) {
    end += kPage - end % kPage;
  }
  return std::min<std::size_t>(end - start, most);
}

}  // namespace weft::internal::os
