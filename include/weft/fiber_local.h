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
#include <cstdint>
#include <memory>

#include "weft/arch/attributes.h"
#include "weft/internal/fiber_record.h"

namespace weft {
namespace internal {

// A fiber's value of the variable with the slot's index.
struct LocalSlot {
  // Tells the variable from an earlier one with that index. Zero if empty.
  std::uint64_t key;
  void* value;
  void (*destroy)(void* value) noexcept;
  std::uint64_t birth;
};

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
    return FindIn(*running);
  }

  WEFT_COLD void* FindOrCreate(void* (*create)(),
                               void (*destroy)(void*) noexcept) const;

 private:
  WEFT_ALWAYS_INLINE const LocalSlot* FindIn(
      const FiberRecord& fiber) const noexcept {
    const std::uint64_t key = key_.load(std::memory_order_relaxed);
    const auto index = static_cast<std::uint32_t>(key);
    if (index < fiber.local_count && fiber.locals[index].key == key)
        [[likely]] {
      return &fiber.locals[index];
    }
    return nullptr;
  }

  // The low half is the index, which no table reaches until first use.
  static constexpr std::uint64_t kUnused = ~std::uint64_t{0};
  mutable std::atomic<std::uint64_t> key_ = kUnused;
};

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
    return *static_cast<T*>(local_.FindOrCreate(
        []() -> void* { return new T(); },
        [](void* value) noexcept { delete static_cast<T*>(value); }));
  }
  WEFT_ALWAYS_INLINE T* operator->() const { return std::addressof(**this); }

  bool has_value() const noexcept { return local_.Find() != nullptr; }

 private:
  internal::UntypedLocal local_;
};

}  // namespace weft

#endif  // WEFT_FIBER_LOCAL_H_
