// One of the libraries that plugin_test.cc loads. Built with hidden visibility.

#include <string_view>

#include "weft/fiber.h"
#include "weft/fiber_local.h"

namespace {
const weft::FiberLocal<int> visits;
}  // namespace

// Reports the fiber that it finds, suspends it, and counts its visits.
extern "C" WEFT_API int Visit(std::string_view* name) {
  *name = weft::this_fiber::Name();
  // Twice, since here a compiler would keep a thread-local address between
  // them.
  weft::this_fiber::Suspend();
  weft::this_fiber::Suspend();
  return ++*visits;
}
