// Correct programs, about which no tool may say anything.

#include <pthread.h>

#include <algorithm>
#include <csetjmp>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <span>
#include <thread>
#include <utility>

#include "conformance/debugging/scenario.h"
#include "weft/context.h"
#include "weft/fiber.h"
#include "weft/fiber_local.h"
#include "weft/guest.h"

namespace weft::scenarios {
namespace {

volatile bool will_throw = true;

void UseStack() {
  std::byte local[6000];
  Overwrite(local);
  Overwrite({static_cast<std::byte*>(__builtin_alloca(3000)), 3000});
}

void SuspendGuestAmongRedzones() { AmongRedzones(Guest::Suspend); }

// Leaves a context suspended on `stack`.
void Abandon(Stack& stack) {
  Context(stack, [](Transfer from) {
    UseStack();
    AmongRedzones([&] { from = std::move(from.context).Switch(); });
    return std::move(from.context);
  }).Switch();
}

std::size_t MappedMegabytes() {
  char text[64] = {};
  std::FILE* file = std::fopen("/proc/self/statm", "r");
  REQUIRE(file && std::fgets(text, sizeof text, file));
  std::fclose(file);
  return std::strtoull(text, nullptr, 10) / 256;
}

SCENARIO(ThrowsAndUnwinds) {
  for (int round = 0; round < 20; ++round) {
    Fiber fiber([] {
      UseStack();
      try {
        AmongRedzones([] {
          if (will_throw) throw 1;
        });
      } catch (int) {
        AmongRedzones(this_fiber::Suspend);
      }
      CallOnStack(*std::make_unique<Stack>(64 << 10), this_fiber::Suspend);
    });
    for (int left = round % 4; left > 0; --left) fiber.Resume();
  }
}

SCENARIO(ReusesAbandonedStacks) {
  for (int round = 0; round < 3; ++round) {
    Stack pooled(64 << 10);
    Abandon(pooled);
    Abandon(pooled);
    {
      Stack borrowed(guest_memory);
      Abandon(borrowed);
    }
    // Redzones and uninitialized locals are plain bytes again.
    for (const std::byte byte : guest_memory) {
      if (byte == std::byte{7}) Escape(guest_memory);
    }
    Overwrite(guest_memory);
  }
}

// Each has a fake stack or a fiber in its sanitizer, of a megabyte or so.
SCENARIO(FreesWhatAbandonedContextsHeld) {
  Stack stack(64 << 10);
  Abandon(stack);
  const std::size_t before = MappedMegabytes();
  for (int round = 0; round < 600; ++round) Abandon(stack);
  REQUIRE(MappedMegabytes() < before + 200);
}

SCENARIO(ReusesGuestContexts) {
  Guest forgotten(SuspendGuestAmongRedzones, guest_memory);
  forgotten.Run();
  Guest guest(SuspendGuestAmongRedzones, guest_memory);
  guest.Run();
  SceFiberInfo info = {};
  info.size = sizeof info;
  REQUIRE(sceFiberGetInfo(guest.get(), &info) == SCE_OK);
  REQUIRE(info.sizeContextMargin > 0);
  guest.Finalize();
  Overwrite(guest_memory);
}

SCENARIO(RunsAContextlessGuest) {
  Guest guest(SuspendGuestAmongRedzones, {});
  for (int round = 0; round < 3; ++round) {
    guest.Run();
    UseStack();
  }
}

// The tool's own allocator and checks need more than the context has.
SCENARIO(StaysInsideTheSmallestContext) {
  const std::span<std::byte> memory(guest_memory);
  Guest guest(
      [] {
        const auto block = std::make_unique<int>();
        Escape(block.get());
        Guest::Suspend();
      },
      memory.last(SCE_FIBER_CONTEXT_MINIMUM_SIZE));
  guest.Run();
  guest.Run();
  REQUIRE(std::ranges::all_of(
      memory.first(memory.size() - SCE_FIBER_CONTEXT_MINIMUM_SIZE),
      [](std::byte byte) { return byte == std::byte{0}; }));
}

SCENARIO(RunsOnLocalArrays) {
  const auto run = [] {
    alignas(16) std::byte memory[96 << 10];
    Guest guest(SuspendGuestAmongRedzones, memory);
    guest.Run();
    guest.Run();
    guest.Finalize();
    Stack stack(memory);
    Abandon(stack);
  };
  run();
  Fiber(run).Resume();
}

SCENARIO(HibernatesAndMeasures) {
  Fiber fiber([] { AmongRedzones(this_fiber::Suspend); });
  fiber.MeasureStack();
  fiber.Resume();
  fiber.Hibernate();
  fiber.Resume();
  REQUIRE(fiber.StackHighWater() > 0);
}

void HoldInFiber() { Hold(this_fiber::Suspend); }

std::unique_ptr<int>* inbox;

// Clang gives no fake frame to a function with assembly, such as a switch.
__attribute__((noinline)) void AwaitDelivery() {
  static void (*volatile const suspend)() = this_fiber::Suspend;
  std::unique_ptr<int> slot;
  inbox = &slot;
  suspend();
}

// The leak check at exit then runs on a fiber, with all of these parked.
SCENARIO(ParkedFibersHoldBlocks) {
  Fiber parked(HoldInFiber, {.name = "a name so long that it is on the heap"});
  parked.Resume();
  Fiber hibernated(HoldInFiber);
  hibernated.Resume();
  hibernated.Hibernate();
  const Fiber fresh([captured = std::make_unique<int>()] {});

  static FiberLocal<std::unique_ptr<int>> local;
  Fiber receiver([] {
    *local = std::make_unique<int>();
    AwaitDelivery();
  });
  receiver.Resume();
  *std::exchange(inbox, nullptr) = std::make_unique<int>();

  Stack stack(64 << 10);
  Context(stack, [](Transfer from) {
    Hold([&] { from = std::move(from.context).Switch(); });
    return std::move(from.context);
  }).Switch();
  Guest guest([] { Hold(Guest::Suspend); }, guest_memory);
  guest.Run();

  Hold([] { Fiber([] { Hold([] { std::exit(0); }); }).Resume(); });
}

SCENARIO(MigratesAFiber) {
  int steps = 0;
  Fiber fiber([&] {
    for (;; this_fiber::Suspend()) ++steps;
  });
  for (int round = 0; round < 4; ++round) {
    std::thread(&Fiber::Resume, &fiber).join();
  }
  REQUIRE(steps == 4);
}

// ThreadSanitizer keeps a list of calls, which must go with the fiber.
SCENARIO(ReturnsOnAnotherThread) {
  const auto descend = [] { AmongRedzones(this_fiber::Suspend, 500); };
  Fiber fiber(descend, {.stack_size = 4 << 20});
  fiber.Resume();
  std::thread(&Fiber::Resume, &fiber).join();
  REQUIRE(fiber.done());
}

// Nothing but Weft's claim of the fiber orders the two threads.
SCENARIO(ContendsForAGuest) {
  static int steps;
  for (const auto context : {std::span<std::byte>(guest_memory), {}}) {
    Guest guest(
        [] {
          guest::CallOnHostStack([] { ++steps; });
          Guest::Suspend();
        },
        context);
    const auto contend = [&] {
      for (int runs = 0; runs < 100; std::this_thread::yield()) {
        runs += sceFiberRun(guest.get(), 0, nullptr) == SCE_OK;
      }
    };
    std::thread rival(contend);
    contend();
    rival.join();
    guest.Finalize();
  }
  REQUIRE(steps == 400);
}

void EndThread(void* value) { pthread_exit(value); }

// Runs `body`, which ends the thread, as a guest fiber on a new one.
void RunToTheThreadsEnd(void (*body)()) {
  Guest guest(body, guest_memory);
  pthread_t thread;
  const auto run = [](void* erased) -> void* {
    AmongRedzones([=] { static_cast<Guest*>(erased)->Run(); });
    std::abort();
  };
  REQUIRE(pthread_create(&thread, nullptr, run, &guest) == 0);
  pthread_join(thread, nullptr);
  guest.Finalize();
}

SCENARIO(EndsAThreadOnAGuest) {
  RunToTheThreadsEnd([] { EndThread(nullptr); });
}

SCENARIO(EndsAThreadAfterAGuestExits) {
  RunToTheThreadsEnd([] { guest::ExitFiberAndCall(EndThread, nullptr); });
}

SCENARIO(CallsAndJumpsAfterAGuestExits) {
  static std::jmp_buf past_run;
  static int calls;
  const auto body = [] {
    guest::ExitFiberAndCall(
        [](void*) {
          UseStack();
          if (++calls % 2 == 0) std::longjmp(past_run, 1);
        },
        nullptr);
  };
  while (calls < 6) {
    if (setjmp(past_run) == 0) {
      AmongRedzones([=] { Guest(body, guest_memory).Run(); });
      REQUIRE(calls % 2 == 1);
    }
    UseStack();
  }
}

}  // namespace
}  // namespace weft::scenarios
