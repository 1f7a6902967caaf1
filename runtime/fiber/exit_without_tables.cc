// Passes by exiting with status 0 from a static fiber.

#include <cstdlib>

#include "weft/fiber.h"

int main() {
  static weft::Fiber fiber([] {
    void (*volatile const by_address)(int) = std::exit;
    by_address(0);
  });
  fiber.Resume();
  return 1;
}
