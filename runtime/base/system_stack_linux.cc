#include <pthread.h>

#include <cstddef>
#include <span>

#include "runtime/base/errno_saver.h"
#include "runtime/base/system_stack.h"
#include "weft/arch/attributes.h"

namespace weft::internal {
namespace {

std::span<std::byte> AskSystem() {
  const ErrnoSaver errno_saver;
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  void* lowest = nullptr;
  std::size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  return {static_cast<std::byte*>(lowest), size};
}

}  // namespace

WEFT_OPAQUE std::span<std::byte> SystemStack() noexcept {
  static thread_local const std::span<std::byte> stack = AskSystem();
  return stack;
}

}  // namespace weft::internal
