// A static fiber calls `exit`, which destroys it while it runs. Weft must tell
// that from misuse in every C library, with unwind tables or without.

#include <cstdlib>

#include "weft/fiber.h"

int main() {
  static weft::Fiber fiber([] { std::exit(0); });
  fiber.Resume();
  return 1;
}
