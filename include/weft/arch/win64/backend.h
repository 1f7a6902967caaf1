// The Win64 back end. The contract is in weft/arch/arch.h.

#ifndef WEFT_ARCH_WIN64_BACKEND_H_
#define WEFT_ARCH_WIN64_BACKEND_H_

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "weft/arch/attributes.h"
#include "weft/arch/types.h"
#include "weft/arch/win64/frame.h"
#include "weft/arch/x86_64/common.h"  // IWYU pragma: export

namespace weft::arch {

// The system's unwinder refuses a frame outside the running stack, so no
// backtrace follows a link.
struct Link {
  void* frame;
};

namespace internal {

// What the TEB says about the running stack.
struct StackFields {
  std::uintptr_t exception_list;
  std::byte* base;
  std::byte* limit;
  std::byte* deallocation;
  std::size_t guaranteed_bytes;
};

using Frame = FrameWith<StackFields>;
using PrimedFrame = Primed<Frame>;
static_assert(offsetof(Frame, stack) == WEFT_FRAME_TEB);

// All of [limit, top) is committed, so StackLimit never moves. The guarantee is
// the guard but for its lowest page: the first touch of the guard is then an
// overflow, not growth, and the system commits that much for the handlers.
inline StackFields FieldsOf(const StackExtent& stack) noexcept {
  constexpr std::size_t kPage = 4096;
  const auto guard_bytes = static_cast<std::size_t>(stack.limit - stack.guard);
  return {.exception_list = ~std::uintptr_t{0},  // The end of the list.
          .base = AlignedTop(stack),
          .limit = stack.limit,
          .deallocation = stack.guard,
          .guaranteed_bytes = guard_bytes > kPage ? guard_bytes - kPage : 0};
}

extern "C" {
WEFT_API void weft_arch_start();
WEFT_API void weft_arch_switches_begin();
WEFT_API void weft_arch_switches_end();
WEFT_API void weft_arch_call_on_stack(void* argument, void (*function)(void*),
                                      const StackFields* stack) noexcept;
// The thread word's index from TlsAlloc, or all ones before start-up.
WEFT_API
}

WEFT_API void* PrimeBelowParent(const StackExtent& stack, Entry entry,
                                void* argument, FpControl fp) noexcept;

// The part below `top` of the stack on which `frame` is suspended.
inline StackExtent ExtentBelow(const void* frame, std::byte* top) noexcept {
  const StackFields& stack = static_cast<const Frame*>(frame)->stack;
  return {stack.deallocation, stack.limit, top, frame};
}

// Tells `frame` how far its stack has grown under a context primed below it.
WEFT_API void RefreshLimit(void* frame) noexcept;

WEFT_ALWAYS_INLINE void* ReadTeb(std::uintptr_t offset) noexcept {
  void* word;
  asm volatile("movq %%gs:(%1), %0" : "=r"(word) : "r"(offset));
  return word;
}

}  // namespace internal

inline constexpr std::size_t kBytesBelowFrame = 0;
inline constexpr std::size_t kPrimedBytes = sizeof(internal::PrimedFrame) + 15;

inline void* Prime(const StackExtent& stack, Entry entry, void* argument,
                   FpControl fp, Link* link) noexcept {
  if (link) link->frame = nullptr;
  if (stack.parent) [[unlikely]] {
    return internal::PrimeBelowParent(stack, entry, argument, fp);
  }
  auto* primed = internal::TopOf<internal::PrimedFrame>(stack);
  primed->frame = {nullptr, internal::weft_arch_start, entry, fp,
                   internal::FieldsOf(stack)};
  primed->argument = argument;
  return primed;
}

inline void CallOnStack(const StackExtent& stack, void (*function)(void*),
                        void* argument) noexcept {
  const internal::StackFields fields = internal::FieldsOf(stack);
  internal::weft_arch_call_on_stack(argument, function, &fields);
}

inline ResumePoint Inspect(const void* frame) noexcept {
  const auto* saved = static_cast<const internal::Frame*>(frame);
  const auto pc = reinterpret_cast<std::uintptr_t>(saved->pc);
  const bool is_inline =
      pc < reinterpret_cast<std::uintptr_t>(
               internal::weft_arch_switches_begin) ||
      pc >= reinterpret_cast<std::uintptr_t>(internal::weft_arch_switches_end);
  return {.pc = pc - 1,
          .sp = reinterpret_cast<std::uintptr_t>(frame) +
                (is_inline ? WEFT_FRAME_SPAN : 0),
          .fp = reinterpret_cast<std::uintptr_t>(saved->rbp)};
}

namespace internal {

// MinGW's thread_local costs a search and a lock, so each variable's address is
// kept in a TLS slot of the system's.
struct AddressCache {
  // TlsGetValue without the call, and without its change to the last error.
  WEFT_ALWAYS_INLINE void* Get() const noexcept {
    constexpr std::uintptr_t kTlsSlots = 0x1480;
    constexpr std::uintptr_t kTlsExpansionSlots = 0x1780;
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

}  // namespace internal
}  // namespace weft::arch

#define WEFT_DECLARE_ADDRESS_CACHE(symbol) \
  extern "C" ::weft::arch::internal::AddressCache symbol##_cache;
#define WEFT_DEFINE_ADDRESS_CACHE(symbol) \
  constinit ::weft::arch::internal::AddressCache symbol##_cache;
#define WEFT_CACHE_ADDRESS(symbol) symbol##_cache.Set(&symbol)
#define WEFT_FIND_THREAD_LOCAL(address, symbol) \
  address = symbol##_cache.Get();               \
  if (__builtin_expect(!address, 0)) address = symbol##_address()

#endif  // WEFT_ARCH_WIN64_BACKEND_H_
