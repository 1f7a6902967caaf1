// Correct programs whose fibers cannot be unwound.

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
  Overwrite(guest_memory);
}

}  // namespace
}  // namespace weft::scenarios
