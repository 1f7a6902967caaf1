// The libSceFiber exports beside Boost's jump_fcontext. An item is one one-way
// switch unless a benchmark says otherwise.

#include <benchmark/benchmark.h>

#include <boost/context/detail/fcontext.hpp>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <thread>
#include <vector>

#include "weft/sce_fiber.h"

namespace {

namespace fcontext = boost::context::detail;

void Require(std::int32_t status) {
  if (status != SCE_OK) std::abort();
}

struct alignas(128) Memory {
  std::byte bytes[16 << 10];
};

class GuestFiber {
 public:
  explicit GuestFiber(SceFiberEntry entry, const void* argument = nullptr) {
    Require(_sceFiberInitializeImpl(
        &fiber_, "benchmark", entry, reinterpret_cast<std::uintptr_t>(argument),
        context_.get(), sizeof(Memory), nullptr, 0));
  }
  ~GuestFiber() { Require(sceFiberFinalize(&fiber_)); }

  SceFiber* get() { return &fiber_; }

 private:
  SceFiber fiber_;
  std::unique_ptr<Memory> context_ = std::make_unique<Memory>();
};

void WEFT_SCE_ABI ReturnForever(std::uint64_t, std::uint64_t value) {
  for (;;) sceFiberReturnToThread(value + 1, &value);
}

void InitializeContextless(SceFiber& fiber) {
  Require(_sceFiberInitializeImpl(&fiber, "other", ReturnForever, 0, nullptr, 0,
                                  nullptr, 0));
}

// Fibers that only fill the books. Being the newer, they come first in a
// search.
class Others {
 public:
  explicit Others(std::int64_t count) : fibers_(count) {
    for (SceFiber& fiber : fibers_) InitializeContextless(fiber);
  }
  ~Others() {
    for (SceFiber& fiber : fibers_) Require(sceFiberFinalize(&fiber));
  }

 private:
  std::vector<SceFiber> fibers_;
};

void JumpFcontext(benchmark::State& state) {
  const auto stack = std::make_unique<Memory>();
  fcontext::fcontext_t peer = nullptr;
  for (auto _ : state) {
    // Made once the clock has started, so that both sides have the same
    // floating-point status flags. That is Boost's best case.
    if (!peer) [[unlikely]] {
      peer = fcontext::make_fcontext(
          stack.get() + 1, sizeof(Memory), [](fcontext::transfer_t from) {
            for (;;) from = fcontext::jump_fcontext(from.fctx, from.data);
          });
    }
    peer = fcontext::jump_fcontext(peer, nullptr).fctx;
  }
  state.SetItemsProcessed(2 * state.iterations());
}
BENCHMARK(JumpFcontext);

void RunAndReturn(benchmark::State& state) {
  GuestFiber fiber(ReturnForever);
  const Others others(state.range(0));
  std::uint64_t value = 0;
  for (auto _ : state) sceFiberRun(fiber.get(), value, &value);
  if (value != static_cast<std::uint64_t>(state.iterations())) std::abort();
  state.SetItemsProcessed(2 * state.iterations());
}
BENCHMARK(RunAndReturn)->Arg(0)->Arg(100'000);

// Two fibers that switch to each other.
class Pair {
 public:
  static constexpr std::uint64_t kRoundTrips = 10'000;

  void Exchange() {
    std::uint64_t value = 0;
    Require(sceFiberRun(leader_.get(), 0, &value));
    if (value != kRoundTrips) std::abort();
  }

 private:
  static void WEFT_SCE_ABI Lead(std::uint64_t self, std::uint64_t value) {
    SceFiber* const follower = reinterpret_cast<Pair*>(self)->follower_.get();
    for (;;) {
      for (std::uint64_t trip = 0; trip < kRoundTrips; ++trip) {
        sceFiberSwitch(follower, value, &value);
      }
      sceFiberReturnToThread(value, &value);
    }
  }

  static void WEFT_SCE_ABI Follow(std::uint64_t self, std::uint64_t value) {
    SceFiber* const leader = reinterpret_cast<Pair*>(self)->leader_.get();
    for (;;) sceFiberSwitch(leader, value + 1, &value);
  }

  GuestFiber leader_{Lead, this};
  GuestFiber follower_{Follow, this};
};

void Switch(benchmark::State& state) {
  Pair pair;
  const Others others(state.range(0));
  for (auto _ : state) pair.Exchange();
  state.SetItemsProcessed(2 * Pair::kRoundTrips * state.iterations());
}
BENCHMARK(Switch)->Arg(0)->Arg(100'000);

// The threads' switches together, by the wall clock.
void SwitchOnThreads(benchmark::State& state) {
  constexpr int kExchanges = 200;
  std::vector<Pair> pairs(state.range(0));
  for (auto _ : state) {
    std::vector<std::thread> threads;
    for (Pair& pair : pairs) {
      threads.emplace_back([&pair] {
        for (int i = 0; i < kExchanges; ++i) pair.Exchange();
      });
    }
    for (std::thread& thread : threads) thread.join();
  }
  state.SetItemsProcessed(2 * Pair::kRoundTrips * kExchanges * pairs.size() *
                          state.iterations());
}
BENCHMARK(SwitchOnThreads)->Arg(1)->Arg(2)->UseRealTime();

// An item is the pair of calls. Each address has been forgotten when it recurs.
void InitializeAndFinalize(benchmark::State& state) {
  const Others others(state.range(0));
  std::vector<SceFiber> fibers(1 << 18);
  const auto context = std::make_unique<Memory>();
  std::size_t next = 0;
  for (auto _ : state) {
    SceFiber* const fiber = &fibers[next++ % (1 << 18)];
    Require(_sceFiberInitializeImpl(fiber, "benchmark", ReturnForever, 0,
                                    context.get(), sizeof(Memory), nullptr, 0));
    Require(sceFiberFinalize(fiber));
  }
}
BENCHMARK(InitializeAndFinalize)->Arg(0)->Arg(100'000);

}  // namespace
