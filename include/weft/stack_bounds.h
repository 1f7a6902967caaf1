// How much stack is left, and how to get more.
//
//   int Depth(const Node* node) {
//     return weft::EnsureStack(64 << 10, [&] {
//       return node ? 1 + Depth(node->next) : 0;
//     });
//   }
//
// These work on a thread's own stack and on every stack that Weft runs code on.

#ifndef WEFT_STACK_BOUNDS_H_
#define WEFT_STACK_BOUNDS_H_

#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <system_error>
#include <type_traits>
#include <utility>

#include "weft/arch/arch.h"
#include "weft/internal/outcome.h"
#include "weft/internal/raise.h"
#include "weft/internal/stack_record.h"
#include "weft/internal/thread_state.h"

namespace weft {
namespace internal {

// Taking another stack needs room itself, so less than this is never enough.
inline constexpr std::size_t kLeastRoomInPlace = 16 << 10;

// The bounds of the stack that `stack_pointer`, the caller's own, is on.
WEFT_API std::span<std::byte> FindStackBounds(
    std::uintptr_t stack_pointer) noexcept;

// Calls `function`, which must not throw, with at least `bytes` of stack. Sets
// `error` and gives false if no stack can be had.
WEFT_API bool CallWithStack(std::size_t bytes, void (*function)(void*),
                            void* argument, std::error_code& error) noexcept;

// The thread's latest lookup, if it answers for `stack_pointer`. A guest's
// context may lie inside any stack, so on a guest fiber it never does.
WEFT_ALWAYS_INLINE const LatestBounds* BoundsAt(
    std::uintptr_t stack_pointer) noexcept {
  const ThreadState& thread = Thread();
  const LatestBounds& latest = thread.latest_bounds;
  if (stack_pointer - latest.limit < latest.valid_bytes && !thread.attachment &&
      latest.version == stack_index_version.load(std::memory_order_relaxed))
      [[likely]] {
    return &latest;
  }
  return nullptr;
}

// False may also mean that a lookup is needed.
WEFT_ALWAYS_INLINE bool IsKnownToHaveRoom(std::size_t bytes) noexcept {
  const std::uintptr_t here = arch::StackPointer();
  const LatestBounds* latest = BoundsAt(here);
  return latest && here - latest->limit >=
                       (bytes < kLeastRoomInPlace ? kLeastRoomInPlace : bytes);
}

// Whether the caller has the room, by a lookup.
WEFT_API bool HasRoom(std::size_t bytes, std::uintptr_t stack_pointer) noexcept;

// Apart, so that a recursive caller's frame has none of this.
template <typename Function>
WEFT_NOINLINE std::invoke_result_t<Function> CallOnAnotherStack(
    std::size_t bytes, Function&& function) {
  Outcome<std::invoke_result_t<Function>> outcome;
  auto call = [&] { outcome.Capture(std::forward<Function>(function)); };
  ErrorSlot error;
  if (!CallWithStack(
          bytes,
          [](void* erased) { (*static_cast<decltype(call)*>(erased))(); },
          &call, *error)) {
    Raise(*error, "weft::EnsureStack");
  }
  return outcome.Take();
}

}  // namespace internal

namespace this_fiber {

// The usable bytes of the stack that the caller runs on, without its guard. The
// stack grows down from their end. Empty on a stack that Weft does not know,
// such as that of another fiber library.
WEFT_ALWAYS_INLINE std::span<std::byte> StackBounds() noexcept {
  const std::uintptr_t here = arch::StackPointer();
  if (const internal::LatestBounds* latest = internal::BoundsAt(here)) {
    return {reinterpret_cast<std::byte*>(latest->limit), latest->size};
  }
  return internal::FindStackBounds(here);
}

// How many of those lie below the caller. Zero if the bounds are empty.
WEFT_ALWAYS_INLINE std::size_t StackRemaining() noexcept {
  const std::byte* limit = StackBounds().data();
  return limit ? arch::StackPointer() - reinterpret_cast<std::uintptr_t>(limit)
               : 0;
}

}  // namespace this_fiber

// Calls `function` with at least `bytes` of stack, and returns its result or
// rethrows. It runs in place if that much is left, and at least 16 KiB.
// Otherwise it runs on a guarded stack from the pool, where it may suspend and
// wait as usual. Throws std::system_error if no stack can be had.
template <std::invocable Function>
WEFT_ALWAYS_INLINE std::invoke_result_t<Function> EnsureStack(
    std::size_t bytes, Function&& function) {
  if (internal::IsKnownToHaveRoom(bytes) ||
      internal::HasRoom(bytes, arch::StackPointer())) [[likely]] {
    return std::invoke(std::forward<Function>(function));
  }
  return internal::CallOnAnotherStack(bytes, std::forward<Function>(function));
}

}  // namespace weft

#endif  // WEFT_STACK_BOUNDS_H_
