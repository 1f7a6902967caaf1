// For tests: a madvise that accepts guard markers and installs none.

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstddef>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int madvise(void* address, std::size_t bytes, int advice) noexcept {
  constexpr int kGuardInstall = 102;
  if (advice == kGuardInstall) return 0;
  return static_cast<int>(syscall(SYS_madvise, address, bytes, advice));
}
