// Windows. A stack starts with its top committed, and the system commits more
// as it is used; see weft/arch/growth.h.

#include <windows.h>
// After windows.h, which it needs.
#include <psapi.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>
#include <system_error>

#include "runtime/stack/os.h"
#include "weft/arch/arch.h"
#include "weft/internal/fatal.h"
#include "weft/stack.h"

namespace weft::internal::os {
namespace {

constexpr std::size_t kPage = 4096;

// The top of a stack is anywhere in the upper half of its first page.
constexpr std::size_t kFirstCommit = 2 * kPage;
static_assert(arch::kAlwaysAccessible + kPage / 2 <= kFirstCommit);

std::error_code Commit(Pages pages) {
  if (pages.empty() ||
      VirtualAlloc(pages.data(), pages.size(), MEM_COMMIT, PAGE_READWRITE)) {
    return {};
  }
  return StackError::kMemory;
}

std::error_code CommitTop(Pages stack, std::size_t bytes) {
  std::byte* end = stack.data() + stack.size();
  if (arch::internal::CommitStack(end - bytes, end)) return {};
  return StackError::kMemory;
}

Pages CommittedPart(Pages pages) {
  std::byte* end = pages.data() + pages.size();
  return {arch::internal::FindLimit(pages.data(), end), end};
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

std::error_code OpenStack(Pages, Pages stack, GuardKind,
                          bool may_grow) noexcept {
  return CommitTop(stack, may_grow ? kFirstCommit : stack.size());
}

void EndMapping(Pages) noexcept {}

bool Discard(Pages stack, std::size_t kept_bytes) noexcept {
  const Pages pages = CommittedPart(stack.first(stack.size() - kept_bytes));
  if (pages.empty()) return true;
  // MEM_RESET would keep the charge throughout, but does not promise zeros.
  if (!Decommit(pages)) return false;
  if (Commit(pages)) Die("the commit limit was reached while wiping a stack");
  return true;
}

std::size_t TouchedBytes(Pages stack) noexcept {
  PSAPI_WORKING_SET_EX_INFORMATION pages[64];
  stack = CommittedPart(stack);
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

Pages PagesWorthSearching(Pages stack) noexcept { return stack; }

bool DiscardSparesGuards() noexcept { return false; }

std::size_t ChangeAtOnce(PageChange, std::span<const PageRange>) noexcept {
  return 0;
}

void CloseStacks(Pages row) noexcept { Decommit(row); }

void Forget(Pages) noexcept {}

std::uint32_t PageFaultStamp() noexcept { return 0; }

// The suspended frames hold the StackLimit, so the same pages must come back.
std::error_code Seal(Pages stack, std::size_t, int& pages) noexcept {
  pages = static_cast<int>(CommittedPart(stack).size() / kPage);
  if (Decommit(stack)) return {};
  return {static_cast<int>(GetLastError()), std::system_category()};
}

std::error_code Unseal(Pages stack, int pages, std::size_t) noexcept {
  return CommitTop(stack, pages * kPage);
}

void TrimHeap() noexcept {}

bool FenceAllThreads() noexcept {
  // Wine has the function too, but as of version 8 it does nothing there.
  static const bool is_wine =
      GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "wine_get_version");
  FlushProcessWriteBuffers();
  return !is_wine;
}

}  // namespace weft::internal::os
