// StackRemaining and EnsureStack.

#include "weft/stack_bounds.h"

#include <cstddef>
#include <cstdint>
#include <string>

#include "benchmark/benchmark.h"
#include "weft/fiber.h"
#include "weft/guest.h"
#include "weft/sce_fiber.h"
#include "weft/stack.h"
#include "weft/weft.h"

namespace weft::benchmarks {
namespace {

constexpr int kBatch = 1000;

void Nothing(void* /*argument*/ = nullptr) { benchmark::ClobberMemory(); }

template <typename Step>
void Repeat(benchmark::State& state, Step step) {
  while (state.KeepRunningBatch(kBatch)) {
    for (int i = 0; i < kBatch; ++i) step();
  }
}

void Remaining(benchmark::State& state) {
  Fiber([&] {
    Repeat(state,
           [] { benchmark::DoNotOptimize(this_fiber::StackRemaining()); });
  }).Resume();
}

// The argument is in KiB, and the fiber has 256.
void Ensure(benchmark::State& state) {
  const std::size_t bytes = state.range(0) << 10;
  Fiber([&] {
    Repeat(state, [bytes] { EnsureStack(bytes, [] { Nothing(); }); });
  }).Resume();
}

void EnsureFromC(benchmark::State& state) {
  const std::size_t bytes = state.range(0) << 10;
  Fiber([&] {
    Repeat(state, [bytes] { weft_ensure_stack(bytes, Nothing, nullptr); });
  }).Resume();
}

void EnsureOnGuestFiber(benchmark::State& state) {
  Stack context(Stack::kDefaultSize);
  SceFiber fiber;
  const SceFiberEntry entry = [](std::uint64_t argument,
                                 std::uint64_t) WEFT_SCE_ABI {
    Repeat(*reinterpret_cast<benchmark::State*>(argument),
           [] { EnsureStack(64 << 10, [] { Nothing(); }); });
    sceFiberReturnToThread(0, nullptr);
  };
  _sceFiberInitializeImpl(
      &fiber, "guest", entry, reinterpret_cast<std::uintptr_t>(&state),
      context.memory().data(), Stack::kDefaultSize, nullptr, 0);
  sceFiberRun(&fiber, 0, nullptr);
  sceFiberFinalize(&fiber);
}

// A recursive-descent parser of nested lists. Gives how many there are.
template <bool kEnsures>
[[gnu::noinline]] std::size_t ParseList(const char*& text) {
  const auto parse = [&text] {
    std::size_t lists = 1;
    for (++text; *text == '[';) lists += ParseList<kEnsures>(text);
    ++text;
    return lists;
  };
  if constexpr (kEnsures) return EnsureStack(64 << 10, parse);
  return parse();
}

// An item is one list. Without EnsureStack, it gets one new stack that is large
// enough.
template <bool kEnsures>
void Parse(benchmark::State& state) {
  constexpr std::size_t kLists = 1'000'000;
  const std::size_t depth = state.range(0);
  std::string text = "[";
  for (std::size_t i = 0; i < kLists / depth; ++i)
    text.append(depth, '[').append(depth, ']');
  text += ']';
  const std::size_t size = Stack::kDefaultSize + (kEnsures ? 0 : 128 * depth);
  while (state.KeepRunningBatch(kLists)) {
    const char* next = text.c_str();
    Fiber([&] { benchmark::DoNotOptimize(ParseList<kEnsures>(next)); },
          {.stack_size = size})
        .Resume();
  }
}

BENCHMARK(Remaining);
BENCHMARK(Ensure)->Arg(64)->Arg(320)->Arg(8192);
BENCHMARK(EnsureFromC)->Arg(64)->Arg(320);
BENCHMARK(EnsureOnGuestFiber);
BENCHMARK(Parse<true>)->Arg(10)->Arg(1'000'000);
BENCHMARK(Parse<false>)->Arg(10)->Arg(1'000'000);

}  // namespace
}  // namespace weft::benchmarks
