// Bugs that the tools must still find. scenarios_test.py says which finds what.

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <utility>

#include "conformance/debugging/scenario.h"
#include "weft/context.h"
#include "weft/fiber.h"

namespace weft::scenarios {
namespace {

volatile int past_the_end = 16;

template <typename Suspend>
void OverflowAfter(Suspend suspend) {
  char local[16];
  char* volatile bytes = local;
  suspend();
  bytes[past_the_end] = 1;
  Escape(local);
}

SCENARIO(OverflowOnAFiber) {
  Fiber fiber([] { OverflowAfter(this_fiber::Suspend); });
  fiber.Resume();
  fiber.Hibernate();
  fiber.Resume();
}

SCENARIO(OverflowOnAContext) {
  Stack stack(64 << 10);
  Context context(stack, [](Transfer from) {
    OverflowAfter([&] { from = std::move(from.context).Switch(); });
    return std::move(from.context);
  });
  std::move(context).Switch().context.Switch();
}

SCENARIO(OverflowOnAGuest) {
  Guest guest([] { OverflowAfter(Guest::Suspend); }, guest_memory);
  guest.Run();
  guest.Run();
}

int* volatile dangling;

__attribute__((noinline)) void Dangle() {
  int local = 0;
  int* volatile address = &local;
  dangling = address;
}

SCENARIO(UseAfterReturn) {
  Fiber fiber([] {
    Dangle();
    this_fiber::Suspend();
    *dangling = 1;
  });
  fiber.Resume();
  fiber.Resume();
}

// Leaves the only pointer to a block far down the stack.
template <typename Then>
__attribute__((noinline)) void Allocate(Then then) {
  auto** const slots =
      static_cast<void**>(__builtin_alloca(past_the_end << 10));
  slots[0] = std::malloc(1234);
  Escape(slots);
  then();
  Escape(slots);
}

SCENARIO(LeakInADeadFrame) {
  Fiber fiber([] {
    Allocate([] {});
    this_fiber::Suspend();
  });
  fiber.Resume();
  std::exit(0);  // While it is parked.
}

SCENARIO(LeakInAnAbandonedContext) {
  Stack stack(64 << 10);
  Context(stack, [](Transfer from) {
    Allocate([&] { from = std::move(from.context).Switch(); });
    return std::move(from.context);
  }).Switch();
}

SCENARIO(RaceBetweenFibers) {
  static volatile int shared;
  // Relaxed, so that it orders the writes in time and in no other way.
  static std::atomic<int> turn;
  const auto race = [](int own_turn) {
    Fiber fiber([own_turn] {
      this_fiber::Suspend();
      turn.fetch_add(1, std::memory_order_relaxed);
      while (turn.load(std::memory_order_relaxed) < own_turn) {
        std::this_thread::yield();
      }
      shared = own_turn;
      turn.fetch_add(1, std::memory_order_relaxed);
      this_fiber::Suspend();
      while (turn.load(std::memory_order_relaxed) < 4) {
        std::this_thread::yield();
      }
    });
    while (!fiber.done()) fiber.Resume();
  };
  std::thread rival(race, 2);
  race(3);
  rival.join();
  REQUIRE(shared == 3);
}

__attribute__((noinline)) void BranchOn(const int* number) {
  if (*number == 77) std::puts("lucky");
}

SCENARIO(UninitializedRead) {
  Fiber fiber([] {
    int local[4];
    int* volatile address = local;
    this_fiber::Suspend();
    BranchOn(address + 1);
  });
  fiber.Resume();
  fiber.Resume();
}

}  // namespace
}  // namespace weft::scenarios
