// What stacks need from an operating system. BUILD.bazel picks the files that
// define it. Every range is of whole pages.

#ifndef WEFT_RUNTIME_STACK_OS_H_
#define WEFT_RUNTIME_STACK_OS_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <system_error>

namespace weft::internal::os {

using Pages = std::span<std::byte>;

// Memory.

std::size_t PageBytes() noexcept;

// At least 64 KiB, or zero where memory cannot be protected.
std::size_t GuardBytes() noexcept;

// The most address space to reserve for stacks that nobody has asked for yet.
std::size_t SpareAddressSpace() noexcept;

// Reserves `bytes`, of which the first `table_bytes` are usable at once. Sets
// `error` and gives null on failure.
std::byte* Reserve(std::size_t bytes, std::size_t table_bytes,
                   std::error_code& error) noexcept;

// Undoes a whole Reserve. On failure the memory stays as it was.
bool Unreserve(Pages reservation) noexcept;

// Tools that read /proc/self/maps, such as minidump writers and gdb's gcore,
// can read a stack only if it is a mapping of its own, and mlockall stops
// locking a mapping at its first guard marker. But a process has few mappings.
enum class GuardKind { kAny, kOwnMapping };

// Makes reserved pages into a stack and, just below it, a guard. The kind is a
// preference. Takes no lock.
// With `may_grow`, its extent must have an arch::Growth.
std::error_code OpenStack(Pages guard, Pages stack,
                          GuardKind kind = GuardKind::kAny,
                          bool may_grow = false) noexcept;

// Gives up reserved pages, so that the mapping below them ends there.
void EndMapping(Pages pages) noexcept;

// Frees the pages of a stack below its top `kept_bytes`, which may be zero. The
// stack stays usable, and those pages count as untouched again.
bool Discard(Pages stack, std::size_t kept_bytes) noexcept;

// Whether one Discard may cover neighbouring stacks and the guards between
// them.
bool DiscardSparesGuards() noexcept;

enum class PageChange {
  kGuard,    // All that OpenStack does for GuardKind::kAny, given the guard.
  kDiscard,  // As Discard, keeping nothing.
};

// Pages as the system takes them, so that a list of them needs no second copy
// on the caller's stack, which may be a fiber's.
struct PageRange {
  std::byte* start;
  std::size_t bytes;
};

// Changes many ranges in one system call, where there is such a call. Gives how
// many it has finished, from the first on. The rest are left to the caller.
std::size_t ChangeAtOnce(PageChange change,
                         std::span<const PageRange> ranges) noexcept;

// Undoes OpenStack for a row of idle stacks and their guards, to free what the
// system keeps for them, such as page tables.
void CloseStacks(Pages row) noexcept;

// Lets the system free pages that stay usable. They read as zero, or as before.
void Forget(Pages pages) noexcept;

// From the start of the stack's lowest touched page to its end.
std::size_t TouchedBytes(Pages stack) noexcept;

// The top part of a stack outside which all is zero, if that is quick to tell.
// Otherwise all of it.
Pages PagesWorthSearching(Pages stack) noexcept;

// TouchedBytes by a quick look at an idle stack, which may stop past
// `most_bytes`.
struct TouchedEstimate {
  std::size_t bytes;
  // Pages this far from the top and lower may have been touched too.
  std::size_t known_bytes;
};
TouchedEstimate EstimateTouched(Pages stack, std::size_t most_bytes) noexcept;

// A number that changes when a thread touches a page for the first time: at
// once for the caller, and soon for other threads. Zero where there is none.
std::uint32_t PageFaultStamp() noexcept;

// Makes every access to a stack's top `live_bytes` fault. Where
// DiscardSparesGuards, the caller has freed its pages; elsewhere this does.
// `method` is for Unseal. A failure may lose contents, but leaves it usable.
std::error_code Seal(Pages stack, std::size_t live_bytes, int& method) noexcept;

// Undoes Seal, leaving the same `live_bytes` ready to be written.
std::error_code Unseal(Pages stack, int method,
                       std::size_t live_bytes) noexcept;

// Has the heap give back the pages of its free blocks, if it needs telling.
void TrimHeap() noexcept;

// Has every running thread of the process pass a full memory fence, which pairs
// with a mere compiler fence there. False if the system cannot.
bool FenceAllThreads() noexcept;

// Faults. The caller makes one call to the first two at a time.

// Prints a report, and gives true, if an access to `address` is a misuse of one
// of Weft's stacks. Safe in a signal handler.
using FaultReporter = bool (*)(const void* address) noexcept;

// Shows each memory fault to `report`, then to the handler that was there. A
// reported fault ends the process if that handler returns.
void InstallFaultHandler(FaultReporter report) noexcept;
void RemoveFaultHandler() noexcept;

// For a FaultReporter: calls `print`, one thread at a time, on a stack with
// room for it. Gives false if it was cut short because it faulted or hung.
bool RunReport(void (*print)(const void*), const void* argument) noexcept;

// Lets the handler run on the calling thread when its stack is full.
void PrepareThreadForFaults() noexcept;

}  // namespace weft::internal::os

#endif  // WEFT_RUNTIME_STACK_OS_H_
