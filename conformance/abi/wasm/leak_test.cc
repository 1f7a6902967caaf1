// However a context ends, the engine gets its stack back. Each case is repeated
// REPETITIONS times, and prints what the process has grown by.

#include <malloc.h>

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <utility>

#include "conformance/abi/harness.h"
#include "weft/context.h"
#include "weft/fiber.h"
#include "weft/generator.h"
#include "weft/sce_fiber.h"
#include "weft/stack.h"

namespace weft::abi {
namespace {

constexpr int kStackSize = 16 << 10;

// V8 gives each stack two mappings.
int CountMappings() {
  std::FILE* maps = std::fopen("/proc/self/maps", "r");
  ABI_CHECK(maps != nullptr);
  int lines = 0;
  for (int byte; (byte = std::getc(maps)) != EOF;) lines += byte == '\n';
  std::fclose(maps);
  return lines;
}

void CheckNoLeak(const char* name, void (*live_and_end)()) {
  live_and_end();
  const int mappings_before = CountMappings();
  const auto bytes_before = mallinfo().uordblks;
  for (int i = 0; i < REPETITIONS; ++i) live_and_end();
  const auto bytes = static_cast<int>(mallinfo().uordblks - bytes_before);
  const int mappings = CountMappings() - mappings_before;
  std::printf("%s: %+d mappings, %+d bytes\n", name, mappings, bytes);
  std::fflush(stdout);
  // The engine's own heap and compiler take some.
  ABI_CHECK(mappings < 1000);
  ABI_CHECK(bytes <= 0);
}

Context Bounce(Transfer from) {
  return std::move(from.context).Switch().context;
}

ABI_TEST(FibersLeakNothing) {
  CheckNoLeak("fiber, finished",
              [] { Fiber([] {}, {.stack_size = kStackSize}).Resume(); });
  CheckNoLeak("fiber, never started",
              [] { const Fiber fiber([] {}, {.stack_size = kStackSize}); });
  CheckNoLeak("generator, destroyed while suspended", [] {
    Generator<int> one([](auto& yield) { yield(1); },
                       {.stack_size = kStackSize});
    ABI_CHECK(*one.begin() == 1);
  });
}

ABI_TEST(ContextsLeakNothing) {
  CheckNoLeak("context, finished", [] {
    Stack stack(kStackSize);
    Context(stack, Bounce).Switch().context.Switch();
  });
  CheckNoLeak("context, abandoned", [] {
    Stack stack(kStackSize);
    Context(stack, Bounce).Switch();
  });
  CheckNoLeak("context, replaced on its stack", [] {
    static Stack stack(kStackSize);
    Context(stack, Bounce).Switch();
  });
  CheckNoLeak("CallOnStack, abandoned", [] {
    Stack outer(kStackSize);
    Stack inner(kStackSize);
    Context(outer, [&](Transfer from) {
      return CallOnStack(inner, [&] { return Bounce(std::move(from)); });
    }).Switch();
  });
}

void RunAndFinalizeGuest(void* context, std::size_t size) {
  SceFiber fiber;
  const auto entry = [](std::uint64_t, std::uint64_t) {
    sceFiberReturnToThread(0, nullptr);
  };
  ABI_CHECK(_sceFiberInitializeImpl(&fiber, "guest", entry, 0, context, size,
                                    nullptr, 0) == 0);
  ABI_CHECK(sceFiberRun(&fiber, 0, nullptr) == 0);
  ABI_CHECK(sceFiberFinalize(&fiber) == 0);
}

ABI_TEST(GuestFibersLeakNothing) {
  CheckNoLeak("guest fiber, finalized while suspended", [] {
    alignas(16) static char context[kStackSize];
    RunAndFinalizeGuest(context, sizeof context);
  });
  CheckNoLeak("guest fiber with no context",
              [] { RunAndFinalizeGuest(nullptr, 0); });
}

}  // namespace
}  // namespace weft::abi
