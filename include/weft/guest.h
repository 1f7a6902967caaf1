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
#include <system_error>
#include <vector>

#include "weft/guest_state.h"  // IWYU pragma: export
#include "weft/internal/guest_call.h"
#include "weft/sce_fiber.h"  // IWYU pragma: export

namespace weft::guest {

// Calls `function` on a roomy guarded stack, which the running fiber borrows
// until the call returns or the fiber ends. The function may make any guest
// call, and so may continue on another thread. It must not throw, but may be
// left by longjmp or a guest's own unwinder. On a host stack already this is a
// plain call, and so it is off a fiber, unless the thread's stack is declared
// with SetThreadStack. Stops the process if no stack can be had.
template <typename Function>
auto CallOnHostStack(Function&& function) {
  return internal::CallThrough<internal::CallOnHostStackOrDie>(function);
}

// The same, but with no stack to be had it returns SCE_FIBER_ERROR_AGAIN.
[[nodiscard]] WEFT_GUEST_API std::int32_t TryCallOnHostStack(
    void (*function)(void*), void* argument);

// From a host stack, calls `function` on the stack that the host call came
// from, below the guest's frames. Elsewhere it is a plain call. The two kinds
// of call nest.
template <typename Function>
auto CallOnGuestStack(Function&& function) {
  return internal::CallThrough<internal::CallOnGuestStack>(function);
}

// Declares that the calling thread runs guest code on `stack`, which the guest
// or the host made. Host calls from there then get a host stack even off a
// fiber, and RunningStack knows its end. An empty span withdraws that. Returns
// SCE_FIBER_ERROR_PERMISSION on a fiber, and SCE_FIBER_ERROR_AGAIN if memory is
// out.
WEFT_API std::int32_t SetThreadStack(std::span<std::byte> stack) noexcept;

inline constexpr std::size_t kDefaultHostStackSize = std::size_t{1} << 20;

// The least size of the host stacks that are borrowed from now on.
WEFT_API void SetHostStackSize(std::size_t size) noexcept;

// The stack that the caller is on: the fiber's context, a host stack, a signal
// handler's alternate stack, or for a context-less fiber the thread's stack
// below Run. Off a fiber it is empty, unless the thread's stack is declared.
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

// All that Weft knows about guest fibers. With guest memory as it is now,
// LoadState continues from here, in this process. No fiber may be running or
// inside a host call, and no other thread may be in a guest call.
//
// The first form of each throws std::system_error with a StateError, and the
// second sets `error`. A failure changes nothing.
WEFT_API std::vector<std::byte> SaveState();
WEFT_API std::vector<std::byte> SaveState(std::error_code& error) noexcept;

// Replaces every fiber by those of `state`. It does not touch guest memory,
// which the host may restore before or after.
WEFT_API void LoadState(std::span<const std::byte> state);
WEFT_API void LoadState(std::span<const std::byte> state,
                        std::error_code& error) noexcept;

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

// One word per thread for the host's own use, null at first. Unlike a
// thread_local, whose address a compiler may keep across a switch, it is always
// that of the thread which is running the caller.
WEFT_GUEST_API void* ThreadData() noexcept;
WEFT_GUEST_API void SetThreadData(void* data) noexcept;

}  // namespace weft::guest

#endif  // WEFT_GUEST_H_
