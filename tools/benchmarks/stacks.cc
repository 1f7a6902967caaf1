// What a stack costs in time and in memory.

#include <benchmark/benchmark.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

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
#include <thread>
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

// What measuring must do at the least: tell the system to wipe a stack, which
// here is clean already.
void WipeCleanStack(benchmark::State& state) {
  const weft::Stack stack(weft::Stack::kDefaultSize);
  for (auto _ : state) {
    madvise(stack.memory().data(), weft::Stack::kDefaultSize, MADV_DONTNEED);
  }
}
BENCHMARK(WipeCleanStack);

// The system's share of a guarded stack, with no runtime and in the largest
// batches: a guard and a first page, and one munmap for a whole slab of them.
class BareSlab {
 public:
  static constexpr std::size_t kStacks = 250;

  BareSlab() {
    // process_madvise, PIDFD_SELF_THREAD and MADV_GUARD_INSTALL: Linux 6.15.
    constexpr int kCall = 440, kThisThread = -10000, kGuardInstall = 102;
    iovec guards[kStacks];
    for (std::size_t i = 0; i < kStacks; ++i) {
      guards[i] = {memory_ + i * kSlot, kGuard};
    }
    is_guarded_ = syscall(kCall, kThisThread, guards, kStacks, kGuardInstall,
                          0) == kStacks * kGuard;
    for (std::size_t i = 1; is_guarded_ && i <= kStacks; ++i) {
      memory_[i * kSlot - 1] = 1;
    }
  }
  BareSlab(const BareSlab&) = delete;
  BareSlab& operator=(const BareSlab&) = delete;
  ~BareSlab() { munmap(memory_, kStacks * kSlot); }

  bool is_guarded() const { return is_guarded_; }

 private:
  static constexpr std::size_t kGuard = 64 << 10;
  static constexpr std::size_t kSlot = kGuard + weft::Stack::kDefaultSize;

  char* const memory_ = static_cast<char*>(
      mmap(nullptr, kStacks* kSlot, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0));
  bool is_guarded_;
};

void RequireBareSlabs(benchmark::State& state) {
  if (!BareSlab().is_guarded()) state.SkipWithError("needs process_madvise");
}

// Makes and frees 100,000 stacks, on as many threads as the argument says.
void BareStackLife(benchmark::State& state) {
  constexpr std::size_t kStacks = 100'000;
  RequireBareSlabs(state);
  while (state.KeepRunningBatch(kStacks)) {
    std::vector<std::jthread> threads(state.range(0));
    for (std::jthread& thread : threads) {
      thread =
          std::jthread([count = kStacks / BareSlab::kStacks / threads.size()] {
            const std::vector<BareSlab> slabs(count);
          });
    }
  }
}
BENCHMARK(BareStackLife)->Arg(1)->Arg(2)->Iterations(1)->UseRealTime();

void BareFreeMillion(benchmark::State& state) {
  constexpr std::size_t kStacks = 1'000'000;
  RequireBareSlabs(state);
  std::vector<BareSlab> slabs(kStacks / BareSlab::kStacks);
  while (state.KeepRunningBatch(kStacks)) slabs.clear();
}
BENCHMARK(BareFreeMillion)->Iterations(1);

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
