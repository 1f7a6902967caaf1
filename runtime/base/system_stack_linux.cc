#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/auxv.h>
#endif

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "runtime/base/errno_saver.h"
#include "runtime/base/system_stack.h"
#include "weft/arch/attributes.h"

namespace weft::internal {
namespace {

// For the main thread, musl gives only as much as has been mapped so far.
std::span<std::byte> WithRoomToGrow(std::span<std::byte> stack) {
#if defined(__linux__) && !defined(__GLIBC__)
  // The limit counts from the very top, where the program's path lies.
  const auto* path = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  rlimit limit;
  if (!path || getrlimit(RLIMIT_STACK, &limit) != 0) return stack;
  const std::uintptr_t page = getpagesize();
  const std::uintptr_t highest =
      (reinterpret_cast<std::uintptr_t>(path) + std::strlen(path)) | (page - 1);
  constexpr rlim_t kIfUnlimited = 128 << 20;
  const rlim_t bytes =
      limit.rlim_cur == RLIM_INFINITY ? kIfUnlimited : limit.rlim_cur;
  auto* lowest = reinterpret_cast<std::byte*>(
      highest + 1 - std::min<rlim_t>(bytes, highest) / page * page);
  // After a fork, the main thread may be on the stack of another.
  if (lowest < stack.data() &&
      reinterpret_cast<std::uintptr_t>(stack.data()) < highest &&
      gettid() == getpid()) {
    return {lowest, stack.data() + stack.size()};
  }
#endif
  return stack;
}

std::span<std::byte> AskSystem() {
  const ErrnoSaver errno_saver;
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  void* lowest = nullptr;
  std::size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  return WithRoomToGrow({static_cast<std::byte*>(lowest), size});
}

}  // namespace

WEFT_OPAQUE std::span<std::byte> SystemStack() noexcept {
  static thread_local const std::span<std::byte> stack = AskSystem();
  return stack;
}

}  // namespace weft::internal
