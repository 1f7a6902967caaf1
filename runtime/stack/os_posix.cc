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

// Systems disagree on the type of mincore's vector.
template <typename Address, typename Flag>
int Residency(int (*call)(Address, std::size_t, Flag*), Pages pages,
              unsigned char* flags) {
  return call(pages.data(), pages.size(), reinterpret_cast<Flag*>(flags));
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

std::size_t TouchedBytes(Pages stack) noexcept {
  const std::size_t page = PageBytes();
  unsigned char flags[512];
  while (!stack.empty()) {
    const Pages part = stack.first(std::min(stack.size(), sizeof flags * page));
    if (Residency(mincore, part, flags) != 0) break;
    const std::size_t pages = part.size() / page;
    const std::size_t untouched =
        std::find_if(flags, flags + pages, [](int flag) { return flag & 1; }) -
        flags;
    stack = stack.subspan(untouched * page);
    if (untouched < pages) break;
  }
  return stack.size();
}

std::uint32_t FaultCount() noexcept {
  rusage usage;
  if (getrusage(RUSAGE_SELF, &usage) != 0) return 0;
  return static_cast<std::uint32_t>(usage.ru_minflt + usage.ru_majflt);
}

}  // namespace weft::internal::os
