// What a stack costs in time and in memory.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <boost/context/fiber.hpp>
#include <boost/context/fixedsize_stack.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <memory>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "weft/fiber.h"
#include "weft/stack.h"

namespace {

namespace context = boost::context;

// Boost's guards run out near 32,000.
constexpr std::size_t kColdFibers = 10'000;

weft::Fiber StartWeft(std::size_t stack_size) {
  weft::Fiber fiber([] { weft::this_fiber::Suspend(); },
                    {.stack_size = stack_size});
  fiber.Resume();
  return fiber;
}

context::fiber StartBoost(std::size_t stack_size) {
  return context::fiber(
             std::allocator_arg, context::protected_fixedsize_stack(stack_size),
             [](context::fiber&& caller) { return std::move(caller).resume(); })
      .resume();
}

void Finish(weft::Fiber& fiber) { fiber.Resume(); }
void Finish(context::fiber& fiber) { fiber = std::move(fiber).resume(); }

// Creates and starts fibers on memory fresh from the system. With kWholeLife,
// finishing them and giving the memory back is timed too.
template <auto kStart, bool kWholeLife>
void Cold(benchmark::State& state) {
  std::vector<decltype(kStart(0))> fibers;
  fibers.reserve(kColdFibers);
  for (auto _ : state) {
    while (fibers.size() < kColdFibers) {
      fibers.push_back(kStart(state.range(0) << 10));
    }
    if (!kWholeLife) state.PauseTiming();
    for (auto& fiber : fibers) Finish(fiber);
    fibers.clear();
    weft::TrimStackPool();
    if (!kWholeLife) state.ResumeTiming();
  }
  state.SetItemsProcessed(state.iterations() * kColdFibers);
}
BENCHMARK(Cold<StartWeft, false>)->Name("WeftCold")->Arg(64)->Arg(256);
BENCHMARK(Cold<StartBoost, false>)->Name("BoostCold")->Arg(64)->Arg(256);
BENCHMARK(Cold<StartWeft, true>)->Name("WeftColdLife")->Arg(256);
BENCHMARK(Cold<StartBoost, true>)->Name("BoostColdLife")->Arg(256);

context::fiber StartUnguardedBoost(std::size_t stack_size) {
  return context::fiber(
             std::allocator_arg, context::fixedsize_stack(stack_size),
             [](context::fiber&& caller) { return std::move(caller).resume(); })
      .resume();
}

// Finishes and destroys a million fibers, in the order of their creation or,
// with an argument of 1, shuffled.
template <auto kStart>
void DestroyMillion(benchmark::State& state) {
  constexpr std::size_t kFibers = 1'000'000;
  std::vector<decltype(kStart(0))> fibers(kFibers);
  for (auto& fiber : fibers) fiber = kStart(weft::Stack::kDefaultSize);
  if (state.range(0)) std::ranges::shuffle(fibers, std::minstd_rand(1));
  while (state.KeepRunningBatch(kFibers)) {
    for (auto& fiber : fibers) {
      Finish(fiber);
      fiber = {};
    }
  }
}
BENCHMARK(DestroyMillion<StartWeft>)
    ->Name("WeftDestroyMillion")
    ->Arg(0)
    ->Arg(1)
    ->Iterations(1);
BENCHMARK(DestroyMillion<StartUnguardedBoost>)
    ->Name("BoostDestroyMillion")
    ->Arg(0)
    ->Arg(1)
    ->Iterations(1);

// Hibernates many fibers one by one or, with an argument of 1, all at once.
void WeftHibernate(benchmark::State& state) {
  std::vector<weft::Fiber> fibers(100'000);
  for (auto& fiber : fibers) fiber = StartWeft(weft::Stack::kDefaultSize);
  while (state.KeepRunningBatch(std::ssize(fibers))) {
    if (!state.range(0)) {
      for (weft::Fiber& fiber : fibers) fiber.Hibernate();
    } else if (weft::Fiber::TryHibernateAll(fibers)) {
      state.SkipWithError("a fiber did not hibernate");
    }
  }
  for (weft::Fiber& fiber : fibers) Finish(fiber);
}
BENCHMARK(WeftHibernate)->Arg(0)->Arg(1)->Iterations(1);

// A fiber's whole life on a warm pool, with or without MeasureStack.
void WeftMeasuredLife(benchmark::State& state) {
  for (auto _ : state) {
    weft::Fiber fiber([] {});
    if (state.range(0)) fiber.MeasureStack();
    fiber.Resume();
  }
}
BENCHMARK(WeftMeasuredLife)->Arg(false)->Arg(true);

// Resident memory and page tables, as stacks.go counts them.
std::int64_t Footprint() {
  std::ifstream status("/proc/self/status");
  std::int64_t bytes = 0;
  for (std::string key, value; status >> key && std::getline(status, value);) {
    if (key == "RssAnon:" || key == "VmPTE:") bytes += std::stoll(value) * 1024;
  }
  return bytes;
}

// The footprint of each parked fiber, with its handle.
template <bool kHibernated>
void Bytes(benchmark::State& state) {
  constexpr std::size_t kFibers = 100'000;
  for (auto _ : state) {
    weft::TrimStackPool();
    const std::int64_t start = Footprint();
    std::vector<weft::Fiber> fibers;
    fibers.reserve(kFibers);
    while (fibers.size() < kFibers) {
      fibers.push_back(StartWeft(weft::Stack::kDefaultSize));
      if (kHibernated) fibers.back().Hibernate();
    }
    state.counters["bytes"] =
        static_cast<double>(Footprint() - start) / kFibers;
    for (weft::Fiber& fiber : fibers) Finish(fiber);
  }
}
BENCHMARK(Bytes<false>)->Name("WeftParkedBytes")->Iterations(1);
BENCHMARK(Bytes<true>)->Name("WeftHibernatedBytes")->Iterations(1);

}  // namespace
