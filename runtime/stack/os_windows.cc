// Windows. The whole of a stack is committed when it is carved: that charges
// the commit limit, but takes no memory until a page is touched. A stack that
// the system grew could be written only from the thread running on it.

#include <windows.h>
// After windows.h, which it needs.
#include <psapi.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <system_error>

#include "runtime/stack/os.h"
#include "weft/internal/fatal.h"
#include "weft/stack.h"

namespace weft::internal::os {
namespace {

constexpr std::size_t kPage = 4096;

std::error_code Commit(Pages pages, DWORD protection = PAGE_READWRITE) {
  if (VirtualAlloc(pages.data(), pages.size(), MEM_COMMIT, protection)) {
    return {};
  }
  return StackError::kMemory;
}

bool Decommit(Pages pages) {
  return VirtualFree(pages.data(), pages.size(), MEM_DECOMMIT);
}

}  // namespace

std::size_t PageBytes() noexcept { return kPage; }

std::size_t GuardBytes() noexcept { return 64 << 10; }

// Idle stacks count against the commit limit here.
std::size_t SpareAddressSpace() noexcept { return 64 << 20; }

std::byte* Reserve(std::size_t bytes, std::size_t table_bytes,
                   std::error_code& error) noexcept {
  auto* memory = static_cast<std::byte*>(
      VirtualAlloc(nullptr, bytes, MEM_RESERVE, PAGE_READWRITE));
  if (!memory) {
    error = StackError::kAddressSpace;
    return nullptr;
  }
  if (const std::error_code failure = Commit({memory, table_bytes})) {
    Unreserve({memory, bytes});
    error = failure;
    return nullptr;
  }
  return memory;
}

bool Unreserve(Pages reservation) noexcept {
  return VirtualFree(reservation.data(), 0, MEM_RELEASE);
}

// A touch of the PAGE_GUARD page makes the system commit the reserved pages
// below it, for the handlers to run on, and raise a stack overflow.
std::error_code OpenStack(Pages guard, Pages stack, GuardKind) noexcept {
  const std::error_code error =
      Commit(guard.last(kPage), PAGE_READWRITE | PAGE_GUARD);
  return error ? error : Commit(stack);
}

void EndMapping(Pages) noexcept {}

bool Discard(Pages stack, std::size_t kept_bytes) noexcept {
  const Pages pages = stack.first(stack.size() - kept_bytes);
  // MEM_RESET would keep the charge throughout, but does not promise zeros.
  if (!Decommit(pages)) return false;
  if (Commit(pages)) Die("the commit limit was reached while wiping a stack");
  return true;
}

std::size_t TouchedBytes(Pages stack) noexcept {
  PSAPI_WORKING_SET_EX_INFORMATION pages[64];
  while (!stack.empty()) {
    const std::size_t count = std::min(stack.size() / kPage, std::size(pages));
    for (std::size_t i = 0; i < count; ++i) {
      pages[i] = {stack.data() + i * kPage, {}};
    }
    if (!QueryWorkingSetEx(GetCurrentProcess(), pages, count * sizeof *pages)) {
      break;
    }
    const std::size_t untouched =
        std::find_if(pages, pages + count,
                     [](auto& page) { return page.VirtualAttributes.Valid; }) -
        pages;
    stack = stack.subspan(untouched * kPage);
    if (untouched < count) break;
  }
  return stack.size();
}

TouchedEstimate EstimateTouched(Pages stack, std::size_t) noexcept {
  return {TouchedBytes(stack), stack.size()};
}

std::uint32_t FaultCount() noexcept { return 0; }

std::error_code Seal(Pages stack, int&) noexcept {
  if (Decommit(stack)) return {};
  return {static_cast<int>(GetLastError()), std::system_category()};
}

std::error_code Unseal(Pages stack, int, std::size_t) noexcept {
  return Commit(stack);
}

void TrimHeap() noexcept {}

}  // namespace weft::internal::os
