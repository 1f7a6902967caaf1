// WebAssembly, whose linear memory can be neither protected nor given back.
// Stacks come from the heap, and a page counts as touched once its paint is.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <span>
#include <system_error>

#include "runtime/stack/os.h"
#include "weft/stack.h"

namespace weft::internal::os {
namespace {

constexpr std::size_t kPage = 4096;
constexpr std::byte kPaint{0xa5};

}  // namespace

std::size_t PageBytes() noexcept { return kPage; }

std::size_t GuardBytes() noexcept { return 0; }

// Emscripten's whole heap is 16 MiB by default.
std::size_t SpareAddressSpace() noexcept { return 4 << 20; }

std::byte* Reserve(std::size_t bytes, std::size_t,
                   std::error_code& error) noexcept {
  void* memory = std::aligned_alloc(kPage, bytes);
  if (!memory) error = StackError::kMemory;
  return static_cast<std::byte*>(memory);
}

bool Unreserve(Pages reservation) noexcept {
  std::free(reservation.data());
  return true;
}

std::error_code OpenStack(Pages, Pages stack, GuardKind, bool) noexcept {
  Discard(stack, 0);
  return {};
}

void EndMapping(Pages) noexcept {}

bool Discard(Pages stack, std::size_t kept_bytes) noexcept {
  std::ranges::fill(stack.first(stack.size() - kept_bytes), kPaint);
  return true;
}

std::size_t TouchedBytes(Pages stack) noexcept {
  // A page is all of one value if it equals itself shifted by a byte.
  while (!stack.empty() && stack[0] == kPaint &&
         std::memcmp(stack.data(), stack.data() + 1, kPage - 1) == 0) {
    stack = stack.subspan(kPage);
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

void CloseStacks(Pages) noexcept {}

void Forget(Pages) noexcept {}

std::uint32_t PageFaultStamp() noexcept { return 0; }

std::error_code Seal(Pages, std::size_t, int&) noexcept {
  return std::make_error_code(std::errc::not_supported);
}

std::error_code Unseal(Pages, int, std::size_t) noexcept { return {}; }

// There are no faults.
void InstallFaultHandler(FaultReporter) noexcept {}
void RemoveFaultHandler() noexcept {}
bool RunReport(void (*)(const void*), const void*) noexcept { return false; }
void PrepareThreadForFaults() noexcept {}

void TrimHeap() noexcept {}

bool FenceAllThreads() noexcept { return false; }

}  // namespace weft::internal::os
