// What the host of a guest needs beside the calls of weft/sce_fiber.h.
//
//   int HleOpen(const char* path) {  // Called by a guest on a tiny context.
//     return weft::guest::CallOnHostStack([&] { return OpenFile(path); });
//   }

#ifndef WEFT_GUEST_H_
#define WEFT_GUEST_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "weft/internal/guest_call.h"
#include "weft/sce_fiber.h"  // IWYU pragma: export

namespace weft::guest {

// Calls `function` on a roomy guarded stack, which the running fiber borrows
// until the call returns or the fiber ends. The function may make any guest
// call, and so may continue on another thread. It must not throw. Off a fiber,
// or on a host stack already, this is a plain call. Stops the process if no
// stack can be had.
template <typename Function>
auto CallOnHostStack(Function&& function) noexcept {
  return internal::CallThrough<internal::CallOnHostStackOrDie>(function);
}

// The same, but with no stack to be had it returns SCE_FIBER_ERROR_AGAIN.
[[nodiscard]] WEFT_GUEST_API std::int32_t TryCallOnHostStack(
    void (*function)(void*), void* argument) noexcept;

// From a host stack, calls `function` on the fiber's own context, below the
// guest's frames. Elsewhere it is a plain call. The two kinds of call nest.
template <typename Function>
auto CallOnGuestStack(Function&& function) noexcept {
  return internal::CallThrough<internal::CallOnGuestStack>(function);
}

inline constexpr std::size_t kDefaultHostStackSize = std::size_t{1} << 20;

// The least size of the host stacks that are borrowed from now on.
WEFT_API void SetHostStackSize(std::size_t size) noexcept;

// The stack that the caller is on: the fiber's context, a host stack, or for a
// context-less fiber the thread's stack below Run. Empty off a fiber.
WEFT_GUEST_API std::span<std::byte> RunningStack() noexcept;

// Leaves the running fiber for good, without unwinding. This thread's pending
// Run delivers `arg_on_return` and returns `status`. The fiber can then be
// finalized or initialized again, but not run. Returns only off a fiber, with
// SCE_FIBER_ERROR_PERMISSION.
WEFT_GUEST_API std::int32_t ExitFiber(std::int32_t status = SCE_OK,
                                      std::uint64_t arg_on_return = 0) noexcept;

// As ExitFiber(), but before Run returns, `function` is called on the thread's
// stack and off the fiber. It may end the thread, or longjmp to a caller of
// Run.
WEFT_GUEST_API std::int32_t ExitFiberAndCall(void (*function)(void*),
                                             void* argument) noexcept;

enum class State : std::uint8_t {
  kFresh,      // Idle; the next run starts its entry.
  kSuspended,  // Idle; the next run continues it.
  kRunning,
  kExited,  // Left by ExitFiber.
};

struct FiberInfo {
  SceFiber* fiber;
  char name[SCE_FIBER_MAX_NAME_LENGTH + 1];
  State state;
  SceFiberEntry entry;
  std::uint64_t arg_on_initialize;
  std::span<std::byte> context;  // Empty for a context-less fiber.
  // Where a suspended fiber saved its registers, for arch::Inspect; else null.
  const void* frame;
};

// Every fiber that is initialized and not finalized. Other threads may change a
// state as soon as it is read. Throws std::system_error if memory is out.
WEFT_API std::vector<FiberInfo> ListFibers();

// Runs as the fiber at fault, on a host stack. It may leave with ExitFiber. If
// it returns, or there is none, a report names the fiber and the process stops.
using FaultHandler = void (*)(const FiberInfo& fiber);

// Each returns the previous handler. Null restores the default.
WEFT_API FaultHandler SetEntryReturnedHandler(FaultHandler handler) noexcept;
// For a fiber that tries to suspend with its overflow signature damaged.
WEFT_API FaultHandler SetOverflowHandler(FaultHandler handler) noexcept;

// Called at each switch, on the switching thread but on neither side's stack,
// before another thread can resume `from`. Null stands for the thread. It is
// not on a fiber and cannot run one, is not a task, and must not throw.
using SwitchObserver = void (*)(SceFiber* from, SceFiber* to);

// Returns the previous observer, which another thread may still be calling.
WEFT_API SwitchObserver SetSwitchObserver(SwitchObserver observer) noexcept;

// One word per thread for the host's own bookkeeping, null at first. Unlike a
// thread_local, whose address a compiler may keep across a switch, it is always
// that of the thread which is running the caller.
WEFT_GUEST_API void* ThreadData() noexcept;
WEFT_GUEST_API void SetThreadData(void* data) noexcept;

}  // namespace weft::guest

#endif  // WEFT_GUEST_H_
