#include "runtime/guest/context_memory.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "runtime/base/sanitizers.h"
#include "runtime/base/valgrind.h"
#include "runtime/guest/record.h"
#include "weft/arch/arch.h"
#include "weft/sce_fiber.h"

namespace weft::guest::internal {
namespace {

namespace asan = ::weft::internal::asan;
namespace valgrind = ::weft::internal::valgrind;

constexpr std::uint64_t kWatermark = 0xdeadbeefdeadbeef;

// A portable back end keeps more on a stack than the least context holds.
constexpr std::uint64_t kLeastForBackend =
    arch::kPrimedBytes + sizeof kSignature;

}  // namespace

std::int32_t CheckContextSize(const void* context, std::uint64_t size) {
  if (size != 0 && size < SCE_FIBER_CONTEXT_MINIMUM_SIZE) {
    return SCE_FIBER_ERROR_RANGE;
  }
  if (size % SCE_FIBER_CONTEXT_ALIGNMENT != 0 || !context != (size == 0)) {
    return SCE_FIBER_ERROR_INVALID;
  }
  if (size != 0 && size < kLeastForBackend) return SCE_FIBER_ERROR_RANGE;
  const std::uintptr_t room = ~reinterpret_cast<std::uintptr_t>(context);
  return size > room ? SCE_FIBER_ERROR_RANGE : SCE_OK;
}

void SetContext(Record& record, void* context, std::uint64_t size) {
  record.context.store(static_cast<std::byte*>(context),
                       std::memory_order_relaxed);
  record.context_size = static_cast<std::size_t>(size);
  if (!context) return;
  // It may hold the frames of a fiber that the guest never finalized.
  if (asan::Unpoison) asan::Unpoison(context, record.context_size);
  valgrind::Allow(ContextOf(record), ContextOf(record) + size,
                  valgrind::Contents::kDefined);
  auto* const words = static_cast<std::uint64_t*>(context);
  words[0] = kSignature;
  if (record.watched) {
    std::fill(words + 1, words + size / sizeof *words, kWatermark);
  }
}

// The scan ends among the fiber's frames, and the fiber may be running.
WEFT_UNSANITIZED std::uint64_t Margin(const Record& record) {
  const valgrind::Muted muted;
  const auto* const words =
      reinterpret_cast<const volatile std::uint64_t*>(ContextOf(record));
  if (!words || !record.watched) return ~std::uint64_t{0};
  if (words[0] != kSignature) return 0;
  const std::size_t count = record.context_size / sizeof *words;
  std::size_t used = 1;
  while (used < count && words[used] == kWatermark) ++used;
  return (used - 1) * sizeof *words;
}

}  // namespace weft::guest::internal
