// The library that dlopen_host.cc loads.

#include <cstdlib>
#include <exception>

#include "weft/fiber.h"
#include "weft/fiber_local.h"

namespace {

// More than the room that a dynamic linker keeps for initial-exec variables.
thread_local char own_thread_local[16 << 10];

int reported;

// Suspends inside a handler, so that its exception changes threads too.
void CountSteps() {
  static const weft::FiberLocal<int> steps;
  for (;;) {
    try {
      throw ++*steps;
    } catch (int step) {
      reported = step;
      const std::exception_ptr before = std::current_exception();
      weft::this_fiber::Suspend();
      if (std::current_exception() != before) *steps = -1;
    }
  }
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

// How often it has been called, or zero if the fiber's state reached the
// thread.
int Step() {
  static weft::Fiber fiber(CountSteps);
  *static_cast<volatile char*>(own_thread_local) = 1;
  fiber.Resume();
  return weft::this_fiber::Exists() || std::current_exception() ? 0 : reported;
}

int ExitFromAStaticFiber() {
  static weft::Fiber fiber([] { std::exit(0); });
  fiber.Resume();
  return 0;
}
}
#pragma GCC visibility pop
