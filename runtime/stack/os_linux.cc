// Linux: guard markers (6.13 and later) live in the page tables, so they split
// no mapping. Where they do not work, mprotect serves.

#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>
#include <system_error>
#include <utility>

#include "runtime/base/no_cancel_scope.h"
#include "runtime/base/readable_posix.h"
#include "runtime/base/sanitizers.h"
#include "runtime/base/seccomp_linux.h"
#include "runtime/base/valgrind.h"
#include "runtime/stack/os.h"
#include "runtime/stack/os_posix.h"

namespace weft::internal::os {
namespace {

// Older headers lack these.
constexpr int kGuardInstall = 102;     // MADV_GUARD_INSTALL
constexpr int kGuardRemove = 103;      // MADV_GUARD_REMOVE
constexpr long kProcessMadvise = 440;  // SYS_process_madvise
constexpr int kThisThread = -10000;    // PIDFD_SELF_THREAD, from Linux 6.15

enum Method : int { kUnknown, kMarkers, kProtection };

constinit std::atomic<Method> guard_method = kUnknown;

bool Advise(Pages pages, int advice) {
  return madvise(pages.data(), pages.size(), advice) == 0;
}

// Also fails on locked memory, so success once says nothing of the next time.
bool Mark(Pages pages) {
  const Method method = guard_method.load(std::memory_order_relaxed);
  // Valgrind knows nothing of markers, and itself faults on them.
  if (method == kProtection || valgrind::IsPresent() ||
      !Advise(pages, kGuardInstall)) {
    return false;
  }
  if (method == kMarkers) return true;
  // QEMU reports success and installs nothing.
  const bool works = !IsReadable(pages.data());
  guard_method.store(works ? kMarkers : kProtection, std::memory_order_relaxed);
  return works;
}

Pages TopPages(Pages stack, std::size_t bytes) {
  return stack.last((bytes + PageBytes() - 1) / PageBytes() * PageBytes());
}

// Whether any thread has taken a page fault since this last gave true. The
// kernel adds up all threads to answer, so the question is put only so often
// that it takes a small share of the time.
bool ProcessHasFaulted() {
  using Clock = std::chrono::steady_clock;
  constexpr int kShare = 32;
  static constinit std::atomic<Clock::time_point> next_time = {};
  static constinit std::atomic<std::uint32_t> faults = 0;
  const Clock::time_point start = Clock::now();
  if (start < next_time.load(std::memory_order_relaxed)) return false;
  const std::uint32_t count = CountFaults(RUSAGE_SELF);
  next_time = start + kShare * (Clock::now() - start);
  return faults.exchange(count) != count;
}

// The kernel's table of this process's pages, a word for each.
class PageMap {
 public:
  PageMap() = default;
  PageMap(const PageMap&) = delete;
  PageMap& operator=(const PageMap&) = delete;
  ~PageMap() {
    if (file_ >= 0) close(file_);
  }

  // Bit 63 means present, and bit 62 swapped out.
  static bool IsTouched(std::uint64_t entry) { return entry >> 62 != 0; }

  bool Read(const void* start, std::span<std::uint64_t> entries) const {
    const std::uintptr_t page =
        reinterpret_cast<std::uintptr_t>(start) / PageBytes();
    return pread(file_, entries.data(), entries.size_bytes(),
                 static_cast<off_t>(page * sizeof entries[0])) ==
           static_cast<ssize_t>(entries.size_bytes());
  }

 private:
  // The calls on it are cancellation points, which Weft's callers are not.
  const NoCancelScope no_cancellation_;
  const int file_ = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
};

// Under an emulator the table is the emulator's, in which the program's pages
// may be shifted, by as little as one. So this touches the middle one of three
// new pages, and looks for that pattern.
bool DescribesThisProgram(const PageMap& map) {
  static constinit std::atomic<bool> is_proven = false;
  if (is_proven) return true;
  std::uint64_t entries[3];
  const std::size_t bytes = std::size(entries) * PageBytes();
  std::byte* const probe = Map(nullptr, bytes, PROT_READ | PROT_WRITE, 0);
  if (!probe) return false;
  Advise({probe, bytes}, MADV_NOHUGEPAGE);
  static_cast<volatile std::byte*>(probe)[PageBytes()] = std::byte{1};
  const bool matches =
      map.Read(probe, entries) && !PageMap::IsTouched(entries[0]) &&
      PageMap::IsTouched(entries[1]) && !PageMap::IsTouched(entries[2]);
  Unreserve({probe, bytes});
  if (matches) is_proven = true;
  return matches;
}

}  // namespace

std::byte* Reserve(std::size_t bytes, std::size_t,
                   std::error_code& error) noexcept {
  std::byte* memory =
      Map(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_NORESERVE | MAP_STACK);
  if (!memory) {
    error = ExplainMapFailure(bytes);
    return nullptr;
  }
  // MAP_STACK implies this only from Linux 6.7.
  Advise({memory, bytes}, MADV_NOHUGEPAGE);
  return memory;
}

std::error_code OpenStack(Pages guard, Pages, GuardKind kind, bool) noexcept {
  if (kind == GuardKind::kAny && Mark(guard)) return {};
  const std::error_code error = Protect(guard, PROT_NONE);
  return error && Mark(guard) ? std::error_code() : error;
}

// Not by mincore, which systemd's @system-service filter forbids.
std::size_t TouchedBytes(Pages stack) noexcept {
  const PageMap map;
  const std::size_t page = PageBytes();
  std::uint64_t entries[128];
  if (!DescribesThisProgram(map)) return WrittenBytes(stack);
  while (!stack.empty()) {
    const std::span part(entries,
                         std::min(stack.size() / page, std::size(entries)));
    if (!map.Read(stack.data(), part)) return WrittenBytes(stack);
    const std::size_t untouched =
        std::ranges::find_if(part, PageMap::IsTouched) - part.begin();
    stack = stack.subspan(untouched * page);
    if (untouched < part.size()) break;
  }
  return stack.size();
}

Pages PagesWorthSearching(Pages stack) noexcept {
  return stack.last(TouchedBytes(stack));
}

bool Discard(Pages stack, std::size_t kept_bytes) noexcept {
  return Advise(stack.first(stack.size() - kept_bytes), MADV_DONTNEED);
}

bool DiscardSparesGuards() noexcept { return true; }

std::size_t ChangeAtOnce(PageChange change,
                         std::span<const PageRange> ranges) noexcept {
  static constinit std::atomic<bool> is_refused = false;
  // This makes two calls, so it saves none on two ranges. Markers that work
  // show that the kernel is recent, and no emulator.
  if (ranges.size() <= 2 || is_refused || guard_method != kMarkers) return 0;
  // A filter can be installed at any time, so this asks each time.
  if (HasSeccompFilter()) {
    is_refused = true;
    return 0;
  }
  static_assert(sizeof(PageRange) == sizeof(iovec) &&
                offsetof(PageRange, bytes) == offsetof(iovec, iov_len));
  const int advice =
      change == PageChange::kGuard ? kGuardInstall : MADV_DONTNEED;
  const long result = syscall(kProcessMadvise, kThisThread, ranges.data(),
                              ranges.size(), advice, 0);
  if (result < 0) {
    if (errno == EBADF || errno == ENOSYS) is_refused = true;
    return 0;
  }
  std::size_t done = 0;
  for (std::size_t bytes = result;
       done < ranges.size() && ranges[done].bytes <= bytes; ++done) {
    bytes -= ranges[done].bytes;
  }
  return done;
}

// Linux 6.14 and later free a page table once nothing is left in it.
void CloseStacks(Pages row) noexcept {
  Advise(row, kGuardRemove);
  Forget(row);
}

void Forget(Pages pages) noexcept { Advise(pages, MADV_DONTNEED); }

std::uint32_t PageFaultStamp() noexcept {
  static constinit std::atomic<std::uint32_t> stamp = 1;
  static constinit thread_local std::uint32_t own_faults = 0;
  const std::uint32_t count = CountFaults(RUSAGE_THREAD);
  if (count == 0) return 0;
  const bool has_faulted = std::exchange(own_faults, count) != count;
  return ProcessHasFaulted() || has_faulted ? ++stamp : stamp.load();
}

std::error_code Seal(Pages stack, std::size_t live_bytes,
                     int& method) noexcept {
  // Each marker takes time, and the pages below the live ones need none.
  const Pages live = TopPages(stack, live_bytes);
  // LeakSanitizer reads all of a stack that /proc calls readable.
  method = !lsan::AddRoots && Mark(live) ? kMarkers : kProtection;
  if (method == kMarkers) return {};
  // A failed attempt may have left some markers.
  Advise(live, kGuardRemove);
  // A flag of its own keeps the mapping from merging with the guards around it,
  // so that Unseal needs no new one and works when there are none left.
  Advise(stack, MADV_DONTDUMP);
  const std::error_code error = Protect(stack, PROT_NONE);
  if (error) Advise(stack, MADV_DODUMP);
  return error;
}

std::error_code Unseal(Pages stack, int method,
                       std::size_t live_bytes) noexcept {
  if (method == kProtection) {
    const std::error_code error = Protect(stack, PROT_READ | PROT_WRITE);
    if (!error) Advise(stack, MADV_DODUMP);
    return error;
  }
  if (Advise(TopPages(stack, live_bytes), kGuardRemove)) return {};
  return {errno, std::generic_category()};
}

void TrimHeap() noexcept {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

bool FenceAllThreads() noexcept {
  // MEMBARRIER_CMD_PRIVATE_EXPEDITED, and the command that registers for it.
  constexpr int kFence = 1 << 3;
  constexpr int kRegister = 1 << 4;
  return syscall(SYS_membarrier, kRegister, 0, 0) == 0 &&
         syscall(SYS_membarrier, kFence, 0, 0) == 0;
}

}  // namespace weft::internal::os
