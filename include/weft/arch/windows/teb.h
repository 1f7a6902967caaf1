// The thread's environment block (TEB), as every back end for Windows uses it.

#ifndef WEFT_ARCH_WINDOWS_TEB_H_
#define WEFT_ARCH_WINDOWS_TEB_H_

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "weft/arch/attributes.h"
#include "weft/arch/common_backend.h"
#include "weft/arch/types.h"

namespace weft::arch::internal {

// Defined by the back end.
WEFT_ALWAYS_INLINE void* ReadTeb(std::uintptr_t offset) noexcept;

// What the TEB says about the running stack.
struct StackFields {
  std::uintptr_t exception_list;
  std::byte* base;
  std::byte* limit;
  std::byte* deallocation;
  std::size_t guaranteed_bytes;
};

// The lowest committed address in [lowest, highest), or else `highest`.
WEFT_API std::byte* FindLimit(std::byte* lowest, std::byte* highest) noexcept;

// Commits the whole pages [limit, end), with a guard page below them.
bool CommitStack(std::byte* limit, std::byte* end) noexcept;

// The StackLimit for code that is about to run on `stack`, and may move it.
WEFT_ALWAYS_INLINE std::byte* StartGrowing(const StackExtent& stack) noexcept {
  if (!stack.growth) return stack.limit;
  std::byte* limit = stack.growth->committed;
  if (!limit) limit = FindLimit(stack.limit, stack.top);
  stack.growth->committed = limit == stack.limit ? limit : nullptr;
  return limit;
}

// For code that is about to run on `stack`. The guarantee is the guard but for
// its lowest page: the first touch of the guard is then an overflow, not
// growth, and the system commits that much for the handlers.
WEFT_ALWAYS_INLINE StackFields FieldsOf(const StackExtent& stack) noexcept {
  constexpr std::size_t kPage = 4096;
  const auto guard_bytes = static_cast<std::size_t>(stack.limit - stack.guard);
  return {.exception_list = ~std::uintptr_t{0},  // The end of the list.
          .base = AlignedTop(stack),
          .limit = StartGrowing(stack),
          .deallocation = stack.guard,
          .guaranteed_bytes = guard_bytes > kPage ? guard_bytes - kPage : 0};
}

// Tells `frame` how far its stack has grown under a context primed below it.
WEFT_API void RefreshLimit(void* frame) noexcept;

// MinGW's thread_local costs a search and a lock, and no DLL can export one. So
// each variable's address is kept in a TLS slot of the system's.
struct AddressCache {
  // TlsGetValue without the call, and without its change to the last error.
  WEFT_ALWAYS_INLINE void* Get() const noexcept {
    constexpr bool kIsWide = sizeof(void*) == 8;
    constexpr std::uintptr_t kTlsSlots = kIsWide ? 0x1480 : 0xe10;
    constexpr std::uintptr_t kTlsExpansionSlots = kIsWide ? 0x1780 : 0xf94;
    constexpr std::uint32_t kSlotsInTeb = 64;
    const std::uint32_t slot = index.load(std::memory_order_relaxed);
    if (slot < kSlotsInTeb) [[likely]] {
      return ReadTeb(kTlsSlots + slot * sizeof(void*));
    }
    auto* more = static_cast<void**>(ReadTeb(kTlsExpansionSlots));
    return more && slot != UINT32_MAX ? more[slot - kSlotsInTeb] : nullptr;
  }
  void Set(void* address) noexcept;

  std::atomic<std::uint32_t> index = UINT32_MAX;
  AddressCache* next = nullptr;  // Among those that have a slot.
};

}  // namespace weft::arch::internal

#define WEFT_DECLARE_ADDRESS_CACHE(symbol) \
  extern "C" WEFT_API ::weft::arch::internal::AddressCache symbol##_cache;
#define WEFT_DEFINE_ADDRESS_CACHE(symbol) \
  constinit ::weft::arch::internal::AddressCache symbol##_cache;
#define WEFT_CACHE_ADDRESS(symbol) symbol##_cache.Set(&symbol)
#define WEFT_FIND_THREAD_LOCAL(address, symbol) \
  address = symbol##_cache.Get();               \
  if (WEFT_EXPECT(!address, 0)) address = symbol##_address()

#endif  // WEFT_ARCH_WINDOWS_TEB_H_
