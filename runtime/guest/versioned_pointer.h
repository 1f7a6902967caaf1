// An atomic pointer that counts its changes. Records are reused, so a pointer
// may come back to an earlier value, and only the count tells a thread that
// what it read in between is out of date.

#ifndef WEFT_RUNTIME_GUEST_VERSIONED_POINTER_H_
#define WEFT_RUNTIME_GUEST_VERSIONED_POINTER_H_

#include <atomic>
#include <cstdint>

#include "weft/arch/attributes.h"

namespace weft::guest::internal {

// Systems hand out higher addresses only to a program that asks for them.
inline constexpr unsigned kPointerBits = 48;

// Holds multiples of 64 below 2^kPointerBits.
template <typename T>
class VersionedPointer {
 public:
  struct Value {
    WEFT_ALWAYS_INLINE T* get() const {
      return reinterpret_cast<T*>(
          static_cast<std::uintptr_t>(bits % kOneVersion * kAlignment));
    }
    bool operator==(const Value&) const = default;

    std::uint64_t bits;
  };

  WEFT_ALWAYS_INLINE Value Load() const {
    return {bits_.load(std::memory_order_acquire)};
  }

  // Stores `pointer` unless anything was stored since `seen` was loaded.
  bool Replace(Value seen, T* pointer) {
    return bits_.compare_exchange_strong(seen.bits, After(seen, pointer),
                                         std::memory_order_acq_rel);
  }

  // For a pointer that no other thread can reach yet.
  void Store(T* pointer) {
    bits_.store(After(Load(), pointer), std::memory_order_release);
  }

  // Counts a change, as when something that the pointer leads to has changed.
  void Touch() { bits_.fetch_add(kOneVersion, std::memory_order_acq_rel); }

 private:
  static constexpr std::uint64_t kAlignment = 64;
  static constexpr std::uint64_t kOneVersion =
      (std::uint64_t{1} << kPointerBits) / kAlignment;

  static std::uint64_t After(Value seen, T* pointer) {
    return (seen.bits / kOneVersion + 1) * kOneVersion +
           reinterpret_cast<std::uintptr_t>(pointer) / kAlignment;
  }

  std::atomic<std::uint64_t> bits_ = 0;
};

}  // namespace weft::guest::internal

#endif  // WEFT_RUNTIME_GUEST_VERSIONED_POINTER_H_
