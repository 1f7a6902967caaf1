// Any other POSIX system: guards by mprotect. MADV_DONTNEED may keep the pages
// there, so they are freed by mapping new ones over them.

#include <sys/mman.h>
#include <sys/resource.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <system_error>

#include "runtime/stack/os.h"
#include "runtime/stack/os_posix.h"

namespace weft::internal::os {
namespace {

constexpr int kUsable = PROT_READ | PROT_WRITE;

}  // namespace

std::byte* Reserve(std::size_t bytes, std::size_t,
                   std::error_code& error) noexcept {
  std::byte* memory = Map(nullptr, bytes, kUsable, 0);
  if (!memory) error = ExplainMapFailure(bytes);
  return memory;
}

std::error_code OpenStack(Pages guard, Pages, GuardKind, bool) noexcept {
  return Protect(guard, PROT_NONE);
}

std::size_t TouchedBytes(Pages stack) noexcept { return WrittenBytes(stack); }

bool Discard(Pages stack, std::size_t kept_bytes) noexcept {
  return Map(stack.data(), stack.size() - kept_bytes, kUsable, MAP_FIXED);
}

Pages PagesWorthSearching(Pages stack) noexcept { return stack; }

bool DiscardSparesGuards() noexcept { return false; }

std::size_t ChangeAtOnce(PageChange, std::span<const PageRange>) noexcept {
  return 0;
}

void CloseStacks(Pages) noexcept {}

void Forget(Pages) noexcept {}

std::uint32_t PageFaultStamp() noexcept { return CountFaults(RUSAGE_SELF); }

std::error_code Seal(Pages stack, std::size_t, int&) noexcept {
  if (Map(stack.data(), stack.size(), PROT_NONE, MAP_FIXED)) return {};
  return ExplainMapFailure(stack.size());
}

std::error_code Unseal(Pages stack, int, std::size_t) noexcept {
  return Protect(stack, kUsable);
}

void TrimHeap() noexcept {}

bool FenceAllThreads() noexcept { return false; }

}  // namespace weft::internal::os
