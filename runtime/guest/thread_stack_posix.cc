#include <pthread.h>

#include <cstddef>
#include <functional>
#include <span>

#include "runtime/guest/host_stack.h"
#include "runtime/guest/thread_stack.h"
#include "weft/arch/arch.h"

namespace weft::guest::internal {
namespace {

// Reported for a stack that the host switched to by itself. It limits nothing.
constexpr std::size_t kUnknownStackSize = std::size_t{16} << 10;

std::span<std::byte> SystemStack() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  void* lowest = nullptr;
  std::size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  return {static_cast<std::byte*>(lowest), size};
}

}  // namespace

arch::StackExtent ThreadStackBelow(void* frame) {
  std::byte* const top = FreeBelow(frame);
  static thread_local const std::span<std::byte> stack = SystemStack();
  const bool is_known = std::less()(stack.data(), top) &&
                        std::less()(top, stack.data() + stack.size());
  std::byte* const limit = is_known ? stack.data() : top - kUnknownStackSize;
  return {limit, limit, top, frame};
}

void NoteGrowthBelow(void* /*frame*/) {}

}  // namespace weft::guest::internal
