// Correct programs whose fibers cannot be unwound.

#include <cstring>

#include "conformance/debugging/scenario.h"
#include "weft/fiber.h"
#include "weft/stack.h"

namespace weft::scenarios {
namespace {

// The fiber ends inside the library, below frames that never return.
SCENARIO(ReusesTheStackOfADroppedFiber) {
  {
    Stack stack(guest_memory);
    Fiber fiber(stack, [] { AmongRedzones([] { this_fiber::Suspend(); }); });
    fiber.Resume();
  }
  std::memset(guest_memory, 1, sizeof guest_memory);
  Escape(guest_memory);
}

}  // namespace
}  // namespace weft::scenarios
