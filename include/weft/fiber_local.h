// A variable of which each fiber has its own.
//
//   weft::FiberLocal<int> depth;
//   ++*depth;
//
// A value is built on first use, follows its fiber across threads, and is
// destroyed when the fiber ends, the latest first. A generator has values of
// its own, and so has a thread outside any fiber.

#ifndef WEFT_FIBER_LOCAL_H_
#define WEFT_FIBER_LOCAL_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>

#include "weft/arch/attributes.h"
#include "weft/internal/fiber_record.h"

namespace weft {
namespace internal {

struct LocalType {
  std::size_t size;
  std::size_t alignment;
  void (*construct)(void* memory);
  void (*destroy)(void* value) noexcept;
};

// A place in a fiber's hash table of values. The table holds only the variables
// that this fiber has used, however many others exist.
struct LocalSlot {
  static constexpr std::uint64_t kEmpty = 0;
  static constexpr std::uint64_t kErased = 1;  // A search goes past it.

  std::uint64_t key;  // One of those, or a variable's. No two have the same.
  void* value;
};

// How far a search goes on from a slot with another key. It is odd, so that the
// search can reach every slot.
constexpr std::uint32_t ProbeStep(std::uint64_t key) noexcept {
  return static_cast<std::uint32_t>(key * 0x9e37'79b9'7f4a'7c15 >> 40) | 1;
}

WEFT_ALWAYS_INLINE LocalSlot* FindLocal(const FiberRecord& fiber,
                                        std::uint64_t key) noexcept {
  if (!fiber.locals) [[unlikely]] {
    return nullptr;
  }
  for (auto at = static_cast<std::uint32_t>(key);; at += ProbeStep(key)) {
    LocalSlot& slot = fiber.locals[at & fiber.local_mask];
    if (slot.key == key) [[likely]] {
      return &slot;
    }
    if (slot.key == LocalSlot::kEmpty) return nullptr;
  }
}

class WEFT_API UntypedLocal {
 public:
  constexpr UntypedLocal() noexcept = default;
  UntypedLocal(const UntypedLocal&) = delete;
  UntypedLocal& operator=(const UntypedLocal&) = delete;
  ~UntypedLocal();

  // The running fiber's slot, if it has a value.
  const LocalSlot* Find() const noexcept;

  // The same, but also null unless the caller is on that fiber's own stack.
  WEFT_ALWAYS_INLINE const LocalSlot* FindQuickly() const noexcept {
    FiberRecord* running = RunningSlot();
    if (!running || !CallerRunsOn(StackOf(*running))) [[unlikely]] {
      return nullptr;
    }
    return FindLocal(*running, key());
  }

  WEFT_COLD void* FindOrCreate(const LocalType& type) const;

  WEFT_ALWAYS_INLINE std::uint64_t key() const noexcept {
    return key_.load(std::memory_order_relaxed);
  }

 private:
  // Until first use, a key that is in no table.
  static constexpr std::uint64_t kUnused = ~std::uint64_t{0};
  mutable std::atomic<std::uint64_t> key_ = kUnused;
};

template <typename T>
WEFT_LOCAL inline constexpr LocalType kLocalType = {
    sizeof(T), alignof(T), [](void* memory) { ::new (memory) T(); },
    [](void* value) noexcept { std::destroy_at(static_cast<T*>(value)); }};

}  // namespace internal

// Destroying the variable destroys the caller's value. Other fibers' values go
// when those fibers end, if not sooner.
template <typename T>
class FiberLocal {
 public:
  constexpr FiberLocal() noexcept = default;

  // The running fiber's value, value-initialized on first use. The reference
  // stays right across suspensions and threads.
  WEFT_ALWAYS_INLINE T& operator*() const {
    if (const internal::LocalSlot* slot = local_.FindQuickly()) [[likely]] {
      return *static_cast<T*>(slot->value);
    }
    return *static_cast<T*>(local_.FindOrCreate(internal::kLocalType<T>));
  }
  WEFT_ALWAYS_INLINE T* operator->() const { return std::addressof(**this); }

  bool has_value() const noexcept { return local_.Find() != nullptr; }

 private:
  template <typename U, typename Visitor>
  friend void ForEachValue(const FiberLocal<U>& local, Visitor&& visit);

  internal::UntypedLocal local_;
};

}  // namespace weft

#endif  // WEFT_FIBER_LOCAL_H_
