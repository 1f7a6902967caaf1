// A user's C++ program: runs a guest fiber and a Generator.

#ifdef _LIBCPP_ENABLE_EXPERIMENTAL
#error "A flag for Weft's own sources has reached its user."
#endif

#include <cstdint>
#include <cstdio>

#include "weft/generator.h"
#include "weft/sce_fiber.h"

namespace {

WEFT_SCE_ABI void Multiply(std::uint64_t left, std::uint64_t right) {
  sceFiberReturnToThread(left * right, nullptr);
}

int RunGuest() {
  alignas(16) static char stack[64 << 10];
  SceFiber fiber;
  std::uint64_t product = 0;
  _sceFiberInitializeImpl(&fiber, "guest", Multiply, 6, stack, sizeof stack,
                          nullptr, 0);
  sceFiberRun(&fiber, 7, &product);
  sceFiberFinalize(&fiber);
  return static_cast<int>(product);
}

int RunGenerator() {
  weft::Generator<int> numbers([](auto& yield) {
    for (int i = 1; i <= 4; ++i) yield(i);
  });
  int sum = 0;
  for (int number : numbers) sum += number;
  return sum;
}

}  // namespace

int main() {
  std::printf("guest %d, generator %d\n", RunGuest(), RunGenerator());
}
