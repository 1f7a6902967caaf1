// Lets the Boehm collector find objects that only fibers hold.

#include <gc/gc.h>
#include <gc/gc_mark.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <iostream>
#include <vector>

#include "weft/fiber.h"
#include "weft/inspect.h"

namespace {

GC_push_other_roots_proc push_other_roots;

// The collector calls this with the world stopped.
void PushFiberRoots() {
  if (push_other_roots) push_other_roots();
  weft::ForEachFiber([](const weft::FiberInfo& info) {
    auto* start = const_cast<std::byte*>(info.roots.data());
    GC_push_all_eager(start, start + info.roots.size());
  });
}

// The collector takes the stack that it runs on for the thread's own, so it
// runs only from here, outside any fiber.
void Collect() {
  GC_enable();
  GC_gcollect();
  GC_disable();
}

constexpr int kFibers = 200;

// Weak references: the collector clears each when its object dies.
GC_hidden_pointer watched[kFibers];

std::ptrdiff_t Alive() {
  Collect();
  return std::ranges::count_if(watched, [](auto link) { return link != 0; });
}

int intact = 0;

void HoldAnObject(int number) {
  auto* object = static_cast<int*>(GC_MALLOC(sizeof(int)));
  *object = number;
  watched[number] = GC_HIDE_POINTER(object);
  GC_general_register_disappearing_link(
      reinterpret_cast<void**>(&watched[number]), object);
  weft::this_fiber::Suspend();
  intact += *static_cast<volatile int*>(object) == number;
}

}  // namespace

int main() {
  GC_INIT();
  GC_disable();
  push_other_roots = GC_get_push_other_roots();
  GC_set_push_other_roots(PushFiberRoots);

  std::vector<weft::Fiber> fibers;
  for (int number = 0; number < kFibers; ++number) {
    fibers.emplace_back([number] { HoldAnObject(number); }).Resume();
    if (number % 2 != 0) fibers.back().Hibernate();
  }
  const std::ptrdiff_t while_suspended = Alive();
  for (weft::Fiber& fiber : fibers) fiber.Resume();
  const std::ptrdiff_t afterwards = Alive();

  std::cout << while_suspended << " objects alive while their fibers wait, "
            << afterwards << " after they end\n";
  // A conservative collector may find a stray copy of a pointer or two.
  return while_suspended == kFibers && intact == kFibers && afterwards <= 2
             ? EXIT_SUCCESS
             : EXIT_FAILURE;
}
