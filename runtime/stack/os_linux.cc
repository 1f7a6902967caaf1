// Linux: guard markers (6.13 and later) live in the page tables, so they split
// no mapping. Where they do not work, mprotect serves.

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <string_view>
#include <system_error>

#include "runtime/base/sanitizers.h"
#include "runtime/base/valgrind.h"
#include "runtime/stack/os.h"
#include "runtime/stack/os_posix.h"

namespace weft::internal::os {
namespace {

// MADV_GUARD_INSTALL and MADV_GUARD_REMOVE, which older headers lack.
constexpr int kGuardInstall = 102;
constexpr int kGuardRemove = 103;

enum Method : int { kUnknown, kMarkers, kProtection };

// Markers need page tables for their whole range, which past this size cost
// more than hibernation frees.
constexpr std::size_t kMostBytesToMark = 2 << 20;

constinit std::atomic<Method> guard_method = kUnknown;

bool Advise(Pages pages, int advice) {
  return madvise(pages.data(), pages.size(), advice) == 0;
}

// Whether the kernel itself faults on `page`, when told that a path is there.
bool IsUnreadable(const std::byte* page) {
  return access(reinterpret_cast<const char*>(page), F_OK) != 0 &&
         errno == EFAULT;
}

bool IsTraced() {
  std::FILE* status = std::fopen("/proc/self/status", "re");
  if (!status) return false;
  constexpr std::string_view kKey = "TracerPid:\t";
  char line[64] = {};
  while (std::fgets(line, sizeof line, status) &&
         !std::string_view(line).starts_with(kKey)) {
  }
  std::fclose(status);
  return std::string_view(line).starts_with(kKey) && line[kKey.size()] != '0';
}

// gdb's gcore gives up on a mapping at its first marker, so a program started
// in a debugger does without as long as mappings are plentiful.
bool SparesDebugger() {
  constexpr int kMostSpared = 4096;
  // The first call holds the pool's lock, so no fork can interrupt this.
  static std::atomic<int> left = IsTraced() ? kMostSpared : 0;
  return left > 0 && left-- > 0;
}

// Also fails on locked memory, so success once says nothing of the next time.
bool Mark(Pages pages) {
  const Method method = guard_method.load(std::memory_order_relaxed);
  // Valgrind knows nothing of markers, and itself faults on them.
  if (method == kProtection || valgrind::IsPresent() || SparesDebugger() ||
      !Advise(pages, kGuardInstall)) {
    return false;
  }
  if (method == kMarkers) return true;
  // QEMU reports success and installs nothing.
  const bool works = IsUnreadable(pages.data());
  guard_method.store(works ? kMarkers : kProtection, std::memory_order_relaxed);
  return works;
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

std::error_code OpenStack(Pages guard, Pages) noexcept {
  return Mark(guard) ? std::error_code() : Protect(guard, PROT_NONE);
}

bool Discard(Pages stack, std::size_t kept_bytes) noexcept {
  return Advise(stack.first(stack.size() - kept_bytes), MADV_DONTNEED);
}

std::error_code Seal(Pages stack, int& method) noexcept {
  // LeakSanitizer reads all of a stack that /proc calls readable.
  const bool may_mark = stack.size() <= kMostBytesToMark && !lsan::AddRoots;
  method = may_mark && Mark(stack) ? kMarkers : kProtection;
  if (method == kMarkers) return {};
  // A failed attempt may have left some markers.
  Advise(stack, kGuardRemove);
  // A flag of its own keeps the mapping from merging with the guards around it,
  // so that Unseal needs no new one and works when there are none left.
  Advise(stack, MADV_DONTDUMP);
  // Protected first, so that a stray read never finds zeros.
  if (const std::error_code error = Protect(stack, PROT_NONE)) {
    Advise(stack, MADV_DODUMP);
    return error;
  }
  Discard(stack, 0);
  return {};
}

std::error_code Unseal(Pages stack, int method, std::size_t) noexcept {
  if (method == kProtection) {
    const std::error_code error = Protect(stack, PROT_READ | PROT_WRITE);
    if (!error) Advise(stack, MADV_DODUMP);
    return error;
  }
  if (Advise(stack, kGuardRemove)) return {};
  return {errno, std::generic_category()};
}

void TrimHeap() noexcept {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace weft::internal::os
