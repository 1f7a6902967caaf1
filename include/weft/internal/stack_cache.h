// Taking and returning stacks. The one that a thread returned last is reached
// inline, so the usual path costs the same with the shared library.

#ifndef WEFT_INTERNAL_STACK_CACHE_H_
#define WEFT_INTERNAL_STACK_CACHE_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <system_error>

#include "weft/arch/arch.h"
#include "weft/internal/fatal.h"
#include "weft/internal/size_class.h"
#include "weft/internal/stack_record.h"

namespace weft::internal {

// The part of a thread's cache that inline code uses: the stack that was
// released last. Other threads read it for statistics, and TrimStackPool takes
// stacks from any thread's cache. The two flags keep that apart from the
// owner's use. The owner pays for no fence, since the other side fences all
// threads.
struct LatestStack {
  static constexpr std::size_t kLargestClass = SizeClassOf(256 << 10);

  static bool Admits(const StackRecord& stack) noexcept {
    return stack.size_class != kBorrowedClass &&
           stack.size_class <= kLargestClass;
  }
  StackRecord* get() const noexcept {
    return latest.load(std::memory_order_acquire);
  }
  void set(StackRecord* stack) noexcept {
    latest.store(stack, std::memory_order_release);
  }

  // The owner takes stacks out only between these, and only if Lock gave true.
  // It may fill an empty `latest` at any time.
  WEFT_ALWAYS_INLINE bool Lock() noexcept {
    owner_is_inside.store(true, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    return !is_being_trimmed.load(std::memory_order_acquire);
  }
  WEFT_ALWAYS_INLINE void Unlock() noexcept {
    owner_is_inside.store(false, std::memory_order_release);
  }

  std::atomic<StackRecord*> latest = nullptr;
  std::atomic<bool> owner_is_inside = false;
  std::atomic<bool> is_being_trimmed = false;
};

// Null until the thread has a cache, and again once it is ending.
WEFT_DECLARE_THREAD_LOCAL(LatestStack*, ThreadCache, weft_stack_cache)

// The setting of SetStackMeasuring.
extern WEFT_API std::atomic<bool> measuring;

// Tells the copies of Weft in a process apart, by an address in each.
inline std::uint32_t ThisCopy() noexcept {
  return static_cast<std::uint32_t>(
      reinterpret_cast<std::uintptr_t>(&measuring));
}

WEFT_ALWAYS_INLINE void RequireOwnStack(const StackRecord& stack) noexcept {
  if (stack.copy != ThisCopy()) [[unlikely]] {
    Die("two copies of Weft have met: one was given a stack or fiber of the "
        "other. Link the program and its plugins to the shared library");
  }
}

WEFT_API StackRecord* AcquireEarlierStack(std::size_t size,
                                          std::error_code& error) noexcept;
WEFT_API void ReleaseBesideLatest(StackRecord* stack) noexcept;

// Both give a record with no client, or set `error` and give null.
WEFT_API StackRecord* BorrowStack(std::span<std::byte> memory,
                                  std::error_code& error) noexcept;
WEFT_ALWAYS_INLINE StackRecord* AcquireStack(std::size_t size,
                                             std::error_code& error) noexcept {
  LatestStack* cache = ThreadCache();
  StackRecord* stack = cache && cache->Lock() ? cache->get() : nullptr;
  if (!stack || size == 0 || size > kLargestStack ||
      stack->size_class != SizeClassOf(size)) [[unlikely]] {
    if (cache) cache->Unlock();
    return AcquireEarlierStack(size, error);
  }
  cache->set(nullptr);
  cache->Unlock();
  return stack;
}

// The stack must be awake and have no client.
WEFT_ALWAYS_INLINE void ReleaseStack(StackRecord* stack) noexcept {
  RequireOwnStack(*stack);
  LatestStack* cache = ThreadCache();
  if (!cache || cache->get() || !LatestStack::Admits(*stack) ||
      stack->extension || HasMark(*stack)) [[unlikely]] {
    return ReleaseBesideLatest(stack);
  }
  stack->history = PageHistory::kUncounted;
  cache->set(stack);
}

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_STACK_CACHE_H_
