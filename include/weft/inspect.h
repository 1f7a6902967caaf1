// Every live fiber, for collectors and debuggers.
//
//   weft::ForEachFiber([](const weft::FiberInfo& info) { Print(info.name); });
//   weft::ForEachRootRange([](std::span<const std::byte> range) { Scan(range);
//   });

#ifndef WEFT_INSPECT_H_
#define WEFT_INSPECT_H_

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <span>
#include <string_view>

#include "weft/fiber_local.h"
#include "weft/internal/fiber_record.h"  // IWYU pragma: export

namespace weft {

struct FiberInfo {
  std::string_view name;
  FiberState state;
  // What a scheduler's task waits for, or empty.
  std::string_view waiting_for;
  std::span<const std::byte> stack;

  // What a conservative collector must scan, aligned to a pointer. Unless the
  // fiber is executing on another thread, this holds every pointer that it has
  // in a register. For such a fiber, and for one that stopped on some other
  // stack (inside CallOnStack, say), it is the whole of `stack`. For a
  // hibernated fiber it is the copy on the heap, and `stack` cannot be read.
  std::span<const std::byte> roots;

  // The saved stack pointer; null if the fiber is executing or done.
  const void* stack_pointer;

  // If a thread resumed this fiber from outside any other and still waits for
  // it: the lowest address to scan on that thread's stack. Otherwise null.
  const void* thread_stack_pointer;
};

namespace internal {
WEFT_API void ForEachFiber(void (*visit)(FiberRecord&, const FiberInfo&, void*),
                           void* argument);
WEFT_API void ForEachRootRange(void (*visit)(std::span<const std::byte>, void*),
                               void* argument);
WEFT_API void ForEachLocalValue(std::uint64_t key, void (*visit)(void*, void*),
                                void* argument);
}  // namespace internal

// Calls `visit` for each Fiber, generator, coroutine and started task that has
// not been destroyed. It allocates nothing.
//
// First stop every other thread that creates, switches or destroys fibers, at a
// point outside Weft's own functions. `visit` must do none of those either.
template <std::invocable<const FiberInfo&> Visitor>
void ForEachFiber(Visitor&& visit) {
  auto call = [&](const FiberInfo& info) { visit(info); };
  internal::ForEachFiber(
      [](internal::FiberRecord&, const FiberInfo& info, void* argument) {
        (*static_cast<decltype(call)*>(argument))(info);
      },
      &call);
}

// Calls `visit` with each range that a conservative collector must scan: the
// roots of every fiber, the stacks of calls inside EnsureStack and CallOnStack,
// and the bytes of every FiberLocal value, those of threads too. Each range is
// aligned to a pointer. The rules of ForEachFiber hold, and the other threads
// that use any of these must be stopped as well.
template <std::invocable<std::span<const std::byte>> Visitor>
void ForEachRootRange(Visitor&& visit) {
  auto call = [&](std::span<const std::byte> range) { visit(range); };
  internal::ForEachRootRange(
      [](std::span<const std::byte> range, void* argument) {
        (*static_cast<decltype(call)*>(argument))(range);
      },
      &call);
}

// Calls `visit(T&)` with the value of `local` in every fiber and thread that
// has one. It is for a collector that moves objects, or for values that hold
// their pointers indirectly, as a vector does. The same rules hold.
template <typename T, typename Visitor>
void ForEachValue(const FiberLocal<T>& local, Visitor&& visit) {
  auto call = [&](void* value) { visit(*static_cast<T*>(value)); };
  internal::ForEachLocalValue(
      local.local_.key(),
      [](void* value, void* argument) {
        (*static_cast<decltype(call)*>(argument))(value);
      },
      &call);
}

// Writes the name, state and symbolized backtrace of each of those, and of each
// guest fiber. Other threads must be idle or stopped, as for ForEachFiber.
WEFT_API void DumpFibers(std::ostream& out);

}  // namespace weft

#endif  // WEFT_INSPECT_H_
