#include "runtime/guest/mapping.h"

#include <atomic>
#include <cstddef>
#include <system_error>

#include "runtime/base/errno_saver.h"
#include "runtime/base/sanitizers.h"
#include "runtime/stack/os.h"
#include "weft/stack.h"

namespace weft::guest::internal {
namespace {

namespace lsan = ::weft::internal::lsan;
namespace os = ::weft::internal::os;
using ::weft::internal::ErrnoSaver;

// A crash reporter can read only a stack that is a mapping of its own, and a
// process has a limited number of mappings.
constexpr std::size_t kMostWithOwnMapping = 2048;
constinit std::atomic<std::size_t> mapped_stacks = 0;

std::size_t RoundUp(std::size_t bytes, std::size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

std::size_t WholePages(std::size_t bytes) {
  return RoundUp(bytes, os::PageBytes());
}

}  // namespace

void* MapData(std::size_t bytes) {
  const ErrnoSaver saver;
  std::error_code error;
  void* const memory = os::Reserve(WholePages(bytes), WholePages(bytes), error);
  if (memory && lsan::AddRoots) lsan::AddRoots(memory, bytes);
  return memory;
}

void UnmapData(void* memory, std::size_t bytes) {
  const ErrnoSaver saver;
  if (lsan::RemoveRoots) lsan::RemoveRoots(memory, bytes);
  os::Unreserve({static_cast<std::byte*>(memory), WholePages(bytes)});
}

MappedStack MapStack(std::size_t stack_bytes, std::size_t data_bytes) {
  if (stack_bytes > Stack::kMaximumSize) return {};
  const ErrnoSaver saver;
  constexpr std::size_t kCacheLine = 64;
  data_bytes = RoundUp(data_bytes, kCacheLine);
  const std::size_t guard = os::GuardBytes();
  const std::size_t usable = WholePages(stack_bytes + data_bytes);
  std::error_code error;
  std::byte* const memory = os::Reserve(guard + usable, 0, error);
  if (!memory) return {};
  std::byte* const limit = memory + guard;
  const os::GuardKind kind = mapped_stacks < kMostWithOwnMapping
                                 ? os::GuardKind::kOwnMapping
                                 : os::GuardKind::kAny;
  if (os::OpenStack({memory, guard}, {limit, usable}, kind)) {
    os::Unreserve({memory, guard + usable});
    return {};
  }
  ++mapped_stacks;
  std::byte* const top = limit + usable - data_bytes;
  if (lsan::AddRoots) lsan::AddRoots(top, data_bytes);
  return {{memory, limit, top}, data_bytes};
}

void UnmapStack(MappedStack stack) {
  const ErrnoSaver saver;
  --mapped_stacks;
  if (lsan::RemoveRoots) lsan::RemoveRoots(stack.data(), stack.data_bytes);
  os::Unreserve({stack.extent.guard, stack.extent.top + stack.data_bytes});
}

}  // namespace weft::guest::internal
