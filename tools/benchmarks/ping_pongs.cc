// Weft's switches, for targets whose peer is the system's own switch.

#include <benchmark/benchmark.h>

#include <cstddef>
#include <cstdint>
#include <utility>

#include "tools/benchmarks/round_trip.h"
#include "weft/context.h"
#include "weft/fiber.h"
#include "weft/sce_fiber.h"
#include "weft/stack.h"
#include "weft/weft.h"

namespace weft::benchmarks {
namespace {

template <typename Context>
void PingPong(benchmark::State& state) {
  weft::Stack stack(kSize);
  Context peer(stack, [](typename Context::Transfer from) -> Context {
    for (;;) from = std::move(from.context).Switch();
  });
  Measure(state, [&] { peer = std::move(peer).Switch().context; });
}
BENCHMARK(PingPong<weft::Context>)->Name("Context")->UseRealTime();
BENCHMARK(PingPong<weft::SharedFpContext>)
    ->Name("SharedFpContext")
    ->UseRealTime();

void WholeFiber(benchmark::State& state) {
  weft::Fiber fiber([] {
    for (;;) weft::this_fiber::Suspend();
  });
  Measure(state, [&] { fiber.Resume(); });
}
BENCHMARK(WholeFiber)->Name("Fiber")->UseRealTime();

void ContextFromC(benchmark::State& state) {
  weft_stack* stack = nullptr;
  weft_context peer = nullptr;
  const auto bounce = [](weft_transfer from, void*) -> weft_context {
    for (;;) from = weft_context_switch(from.from, nullptr);
  };
  if (weft_stack_create(kSize, &stack) != WEFT_OK ||
      weft_context_create(stack, bounce, nullptr, &peer) != WEFT_OK) {
    return state.SkipWithError("the context was refused");
  }
  Measure(state, [&] { peer = weft_context_switch(peer, nullptr).from; });
  weft_stack_destroy(stack);
}
BENCHMARK(ContextFromC)->UseRealTime();

void WEFT_SCE_ABI ReturnForever(std::uint64_t, std::uint64_t) {
  for (;;) sceFiberReturnToThread(0, nullptr);
}

void Guest(benchmark::State& state) {
  alignas(16) static std::byte context[kSize];
  static SceFiber fiber;
  if (_sceFiberInitializeImpl(&fiber, "benchmark", ReturnForever, 0, context,
                              kSize, nullptr, 0) != SCE_OK) {
    return state.SkipWithError("the fiber was refused");
  }
  Measure(state, [] { sceFiberRun(&fiber, 0, nullptr); });
  sceFiberFinalize(&fiber);
}
BENCHMARK(Guest)->UseRealTime();

}  // namespace
}  // namespace weft::benchmarks
