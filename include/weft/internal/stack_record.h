// What Weft knows about a stack, kept outside the stack's memory.

#ifndef WEFT_INTERNAL_STACK_RECORD_H_
#define WEFT_INTERNAL_STACK_RECORD_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include "weft/arch/arch.h"

namespace weft::internal {

inline constexpr std::size_t kClientDataBytes = 16 * sizeof(void*) + 8;
inline constexpr std::size_t kGuardUnit = 64 << 10;

// What is known of the pages that have been touched on a stack.
enum class PageHistory : std::uint8_t {
  kCounted,    // No owner has given it back since `touched_pages` was set.
  kUncounted,  // It may have more.
  // These two last only until the stack is released.
  kMarkLost,  // It was hibernated, which freed pages that nobody had counted.
  kMarkKept,  // The high-water mark is wanted, and `touched_pages` keeps it.
};

struct StackRecord {
  // The client's own record. Keeping it here makes one allocation serve for a
  // fiber and its stack, and lets fibers be found through the pool.
  alignas(void*) std::byte client_data[kClientDataBytes];

  std::byte* limit;
  std::byte* top;
  // What runs on the stack now, or null.
  const struct StackClient* client;
  // The stack onto which EnsureStack moved a call from this one, until that
  // call returns. If it never does, the stack is released with this one.
  StackRecord* extension;

  // The rest belongs to runtime/stack.
  std::uint32_t copy;  // ThisCopy of the copy of Weft that made the record.
  std::uint8_t guard_units;
  std::uint8_t slot;  // The record's place in its slab's table.
  std::uint8_t size_class;
  PageHistory history;
  union {
    StackRecord* next;                // While in the pool.
    struct Hibernation* hibernation;  // While in use; null when awake.
  };
  // How many pages deep the stack was touched, and os::PageFaultStamp at the
  // time. It cannot have grown without a page fault.
  std::uint32_t touched_pages;
  std::uint32_t counted_at;
  WEFT_NO_UNIQUE_ADDRESS mutable arch::Growth growth;

  arch::StackExtent extent() const noexcept {
    // A caller's own memory has no guard, and does not grow.
    return {limit - guard_units * kGuardUnit, limit, top, nullptr,
            arch::GrowthPointer(guard_units ? &growth : nullptr)};
  }
};

inline bool HasMark(const StackRecord& stack) noexcept {
  return stack.history >= PageHistory::kMarkLost;
}

// A kind of thing that runs on stacks, such as a fiber. It owns the client_data
// of its stack meanwhile.
struct StackClient {
  // Frees what the client still holds, before the stack is released or reused.
  // If the stack is in use, it stops the process, or gives false during exit.
  bool (*detach)(StackRecord& stack) noexcept;
  // The name for a report. Called from a signal handler.
  std::string_view (*name)(const StackRecord& stack) noexcept;
  // Whether the stack is refused to a new client while this one has it.
  bool refuses_reuse = false;
};

// False if the stack is still in use and must be left as it is.
inline bool DetachClient(StackRecord& stack) noexcept {
  return !stack.client || std::exchange(stack.client, nullptr)->detach(stack);
}

WEFT_ALWAYS_INLINE bool CallerRunsOn(const StackRecord& stack) noexcept {
  const std::uintptr_t here = arch::StackPointer();
  // Strictly above: a local array of the caller may start at that address.
  return reinterpret_cast<std::uintptr_t>(stack.limit) < here &&
         here < reinterpret_cast<std::uintptr_t>(stack.top);
}

// Changes whenever memory becomes a stack or stops being one.
extern WEFT_API std::atomic<std::uintptr_t> stack_index_version;

enum class OverflowHandler { kAbsent, kInstalled, kForbidden };
extern WEFT_API std::atomic<OverflowHandler> overflow_handler;
WEFT_API WEFT_COLD void InstallOverflowHandler() noexcept;

// Installs the overflow handler, unless it is there or has been turned off.
inline void WatchForOverflow() noexcept {
  if (overflow_handler == OverflowHandler::kAbsent) [[unlikely]] {
    InstallOverflowHandler();
  }
}

// Gives the calling thread what that handler needs. Call once per thread.
WEFT_API void PrepareThreadForOverflow() noexcept;

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_STACK_RECORD_H_
