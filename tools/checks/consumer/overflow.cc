// A user's program with one frame that is far larger than a stack's guard.

#include <cstdlib>

#include "weft/fiber.h"

[[gnu::noinline]] void UseLargeFrame() {
  [[maybe_unused]] volatile char frame[16 << 20];
  frame[0] = 1;
}

int main() {
  weft::Fiber(UseLargeFrame, {.stack_size = 64 << 10, .name = "deep"}).Resume();
  return EXIT_FAILURE;  // The frame reached some other memory, unnoticed.
}
