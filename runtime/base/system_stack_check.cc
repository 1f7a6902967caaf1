// The main thread's bounds take in what its stack has yet to grow into.

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <span>

#include "runtime/base/system_stack.h"
#include "weft/arch/attributes.h"

namespace {

WEFT_OPAQUE bool HoldsALargeFrame(std::span<std::byte> stack) {
  volatile char frame[1 << 20];
  frame[0] = 1;
  return reinterpret_cast<std::uintptr_t>(frame) -
             reinterpret_cast<std::uintptr_t>(stack.data()) <
         stack.size();
}

}  // namespace

int main() {
  if (HoldsALargeFrame(weft::internal::SystemStack())) return 0;
  std::puts("FAILED: a frame of 1 MiB lies outside the main thread's bounds");
  return 1;
}
