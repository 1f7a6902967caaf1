#include <span>
#include <string_view>

#include "runtime/backtrace/memory_reader.h"
#include "runtime/backtrace/thread_backtrace.h"

namespace weft::internal {

int CurrentThreadNumber() noexcept { return 0; }

std::string_view DescribeCalls(int, const MemoryReader&,
                               std::span<char>) noexcept {
  return "  (no backtrace on this system)\n";
}

}  // namespace weft::internal
