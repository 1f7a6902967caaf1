// The calls that are the same on every POSIX system.

#include "runtime/stack/os_posix.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <system_error>

#include "runtime/stack/os.h"
#include "runtime/stack/raw_bytes.h"
#include "weft/stack.h"

namespace weft::internal::os {
namespace {

bool CanReserve(std::size_t bytes) {
  std::byte* probe = Map(nullptr, bytes, PROT_NONE, 0);
  if (probe) munmap(probe, bytes);
  return probe != nullptr;
}

bool AddressSpaceIsLimited() {
  rlimit limit;
  return sizeof(void*) < 8 ||
         (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY);
}

bool IsZero(const std::byte* start, std::size_t bytes) {
  return SkipOver(start, start + bytes, std::byte{0}) == start + bytes;
}

}  // namespace

std::byte* Map(std::byte* address, std::size_t bytes, int protection,
               int flags) noexcept {
  void* memory = mmap(address, bytes, protection,
                      MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
  return memory == MAP_FAILED ? nullptr : static_cast<std::byte*>(memory);
}

std::error_code ExplainMapFailure(std::size_t bytes) noexcept {
  if (errno != ENOMEM && errno != EAGAIN) {
    return {errno, std::generic_category()};
  }
  // Inaccessible memory counts against no limit on committed memory.
  if (errno == EAGAIN || CanReserve(bytes)) return StackError::kMemory;
  return AddressSpaceIsLimited() || CanReserve(PageBytes())
             ? StackError::kAddressSpace
             : StackError::kMappings;
}

std::error_code Protect(Pages pages, int protection) noexcept {
  if (mprotect(pages.data(), pages.size(), protection) == 0) return {};
  if (errno == ENOMEM) return StackError::kMappings;
  return {errno, std::generic_category()};
}

std::size_t PageBytes() noexcept { return getpagesize(); }

std::size_t GuardBytes() noexcept {
  return std::max<std::size_t>(64 << 10, PageBytes());
}

std::size_t SpareAddressSpace() noexcept {
  return std::size_t{sizeof(void*) < 8 ? 32 : 512} << 20;
}

bool Unreserve(Pages reservation) noexcept {
  // Fails if it would split a mapping when there are too many.
  return munmap(reservation.data(), reservation.size()) == 0;
}

void EndMapping(Pages pages) noexcept { Protect(pages, PROT_NONE); }

std::size_t WrittenBytes(Pages stack) noexcept {
  const std::size_t zeros =
      SkipOver(stack.data(), stack.data() + stack.size(), std::byte{0}) -
      stack.data();
  return stack.size() - zeros / PageBytes() * PageBytes();
}

// Reading an untouched page costs a fault, so this goes on to the next page
// only while the stack was written close to the end of the last.
TouchedEstimate EstimateTouched(Pages stack, std::size_t most_bytes) noexcept {
  const std::size_t page = PageBytes();
  std::size_t bytes = page;
  for (; bytes <= most_bytes && bytes < stack.size(); bytes += page) {
    const std::byte* start = stack.last(bytes).data();
    if (IsZero(start, page / 4)) {
      const bool is_unused = bytes > page && IsZero(start, page);
      return {is_unused ? bytes - page : bytes, bytes};
    }
  }
  return {bytes, bytes};
}

std::uint32_t CountFaults(int who) noexcept {
  rusage usage;
  if (getrusage(who, &usage) != 0) return 0;
  return static_cast<std::uint32_t>(usage.ru_minflt + usage.ru_majflt);
}

}  // namespace weft::internal::os
