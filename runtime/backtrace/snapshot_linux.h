// A copy of another thread's registers and stack.

#ifndef WEFT_RUNTIME_BACKTRACE_SNAPSHOT_LINUX_H_
#define WEFT_RUNTIME_BACKTRACE_SNAPSHOT_LINUX_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "arch/unwind_registers.h"
#include "runtime/backtrace/memory_reader.h"

namespace weft::internal {

struct Snapshot {
  arch::UnwindRegisters registers;
  std::uintptr_t lowest;  // The address that `stack` was copied from.
  std::span<const std::byte> stack;
};

// Copies as much of the stack as fits `room`. Empty if the thread is running
// and cannot be sent a signal unnoticed, or could not be caught in a second.
// Only one thread at a time may call this.
std::optional<Snapshot> TakeSnapshot(int thread, const MemoryReader& reader,
                                     std::span<std::byte> room) noexcept;

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_BACKTRACE_SNAPSHOT_LINUX_H_
