// Memory for a context or a fiber to run on.
//
//   weft::Stack stack(64 << 10);  // Guarded and pooled.
//
// Address space is reserved, pages are committed when touched, nothing moves.

#ifndef WEFT_STACK_H_
#define WEFT_STACK_H_

#include <cstddef>
#include <span>
#include <system_error>
#include <type_traits>
#include <utility>

#include "weft/internal/raise.h"
#include "weft/internal/size_class.h"
#include "weft/internal/stack_cache.h"
#include "weft/internal/stack_record.h"

namespace weft {

// Each also compares equal to the std::errc beside it.
enum class StackError {
  kZeroSize = 1,    // invalid_argument
  kMemoryTooSmall,  // invalid_argument
  kNotPooled,       // invalid_argument
  kTooLarge,        // not_enough_memory
  kAddressSpace,    // not_enough_memory
  kMappings,        // not_enough_memory
  kMemory,          // not_enough_memory
};

// NOLINTNEXTLINE(readability-identifier-naming): std::error_code seeks it.
WEFT_API std::error_code make_error_code(StackError error) noexcept;

struct StackPoolStatistics {
  std::size_t live_stacks;     // In use, not counting callers' own memory.
  std::size_t idle_stacks;     // Guarded and ready for reuse.
  std::size_t slabs;           // The mappings that stacks are carved from.
  std::size_t reserved_bytes;  // Their address space.
};

WEFT_API StackPoolStatistics GetStackPoolStatistics() noexcept;

// Gives the memory of all idle stacks back to the system.
WEFT_API void TrimStackPool() noexcept;

// Whether every new Fiber starts with a call of Fiber::MeasureStack.
WEFT_API void SetStackMeasuring(bool on) noexcept;

// For a host that owns SIGSEGV: Weft installs no handler from now on, and takes
// back the one it has installed. Guards stay.
WEFT_API void DisableOverflowReports() noexcept;

class Stack;

namespace internal {
inline StackRecord* RecordOf(const Stack& stack) noexcept;
inline StackRecord* TakeRecord(Stack&& stack) noexcept;

inline std::span<std::byte> MemoryOf(const StackRecord& stack) noexcept {
  if (!stack.client || arch::HasStoppedGrowing(stack.extent())) {
    arch::MakeAccessible(stack.extent(), stack.limit);
  }
  return {stack.limit, stack.top};
}
}  // namespace internal

class Stack {
 public:
  static constexpr std::size_t kDefaultSize = std::size_t{256} << 10;
  // 32 KiB. A smaller size is rounded up to this, which holds a signal frame
  // and the unwinder at once.
  static constexpr std::size_t kMinimumSize = internal::kSmallestStack;
  // 4 GiB, or 256 MiB with 32-bit addresses.
  static constexpr std::size_t kMaximumSize = internal::kLargestStack;
  // 512 bytes: the least of a caller's own memory that makes a stack.
  static constexpr std::size_t kMinimumMemory =
      internal::kSmallestBorrowedStack;

  // No stack.
  Stack() = default;

  // At least `size` usable bytes above a guard. Throws std::system_error.
  explicit Stack(std::size_t size) {
    internal::ErrorSlot error;
    record_ = internal::AcquireStack(size, *error);
    if (!record_) internal::Raise(*error, "weft::Stack");
  }

  // The caller's memory, at any alignment. It gets no guard, and must outlive
  // the Stack. Throws std::system_error.
  explicit Stack(std::span<std::byte> memory) {
    std::error_code error;
    record_ = internal::BorrowStack(memory, error);
    if (!record_) internal::Raise(error, "weft::Stack");
  }
  Stack(void* memory, std::size_t size)
      : Stack(std::span(static_cast<std::byte*>(memory), size)) {}

  // As the constructors, but a failure sets `error` and gives no stack.
  static Stack TryCreate(std::size_t size, std::error_code& error) noexcept {
    error.clear();
    return Stack(internal::AcquireStack(size, error));
  }
  static Stack TryCreate(std::span<std::byte> memory,
                         std::error_code& error) noexcept {
    error.clear();
    return Stack(internal::BorrowStack(memory, error));
  }

  Stack(Stack&& other) noexcept
      : record_(std::exchange(other.record_, nullptr)) {}
  Stack& operator=(Stack other) noexcept {
    std::swap(record_, other.record_);
    return *this;
  }
  ~Stack() {
    if (record_ && internal::DetachClient(*record_)) {
      internal::ReleaseStack(record_);
    }
  }

  explicit operator bool() const noexcept { return record_ != nullptr; }

  // The usable bytes. The stack grows down from their end. On Windows this
  // commits them all, unless a context or fiber is on the stack.
  std::span<std::byte> memory() const noexcept {
    return record_ ? internal::MemoryOf(*record_) : std::span<std::byte>();
  }
  std::size_t size() const noexcept {
    return record_ ? static_cast<std::size_t>(record_->top - record_->limit)
                   : 0;
  }

 private:
  friend internal::StackRecord* internal::RecordOf(const Stack&) noexcept;
  friend internal::StackRecord* internal::TakeRecord(Stack&&) noexcept;

  explicit Stack(internal::StackRecord* record) noexcept : record_(record) {}

  internal::StackRecord* record_ = nullptr;
};

inline internal::StackRecord* internal::RecordOf(const Stack& stack) noexcept {
  return stack.record_;
}

inline internal::StackRecord* internal::TakeRecord(Stack&& stack) noexcept {
  return std::exchange(stack.record_, nullptr);
}

}  // namespace weft

template <>
struct std::is_error_code_enum<weft::StackError> : std::true_type {};

#endif  // WEFT_STACK_H_
