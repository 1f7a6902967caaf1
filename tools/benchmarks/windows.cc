// Switches on Win64 beside the system's SwitchToFiber. Under Wine the peer is
// Wine's version of that call. An item is one one-way switch.

#include <benchmark/benchmark.h>
#include <windows.h>

#include <cstddef>
#include <cstdint>
#include <utility>

#include "weft/context.h"
#include "weft/fiber.h"
#include "weft/sce_fiber.h"
#include "weft/stack.h"

namespace {

constexpr std::size_t kSize = 64 << 10;

template <typename RoundTrip>
void Measure(benchmark::State& state, RoundTrip round_trip) {
  for (auto _ : state) round_trip();
  state.SetItemsProcessed(2 * state.iterations());
}

void SystemFiber(benchmark::State& state) {
  void* self = ConvertThreadToFiberEx(nullptr, FIBER_FLAG_FLOAT_SWITCH);
  void* peer = CreateFiberEx(
      kSize, kSize, FIBER_FLAG_FLOAT_SWITCH,
      [](void* other) {
        for (;;) SwitchToFiber(other);
      },
      self);
  Measure(state, [peer] { SwitchToFiber(peer); });
  DeleteFiber(peer);
  ConvertFiberToThread();
}
// Real time, because processor time moves in steps of 10 ms under Wine.
BENCHMARK(SystemFiber)->UseRealTime();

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

void Fiber(benchmark::State& state) {
  weft::Fiber fiber([] {
    for (;;) weft::this_fiber::Suspend();
  });
  Measure(state, [&] { fiber.Resume(); });
}
BENCHMARK(Fiber)->UseRealTime();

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
