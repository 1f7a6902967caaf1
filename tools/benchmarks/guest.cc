// The libSceFiber exports beside Boost's jump_fcontext. An item is one one-way
// switch unless a benchmark says otherwise.

#include "weft/guest.h"

#include <benchmark/benchmark.h>

#include <boost/context/detail/fcontext.hpp>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <span>
#include <thread>
#include <vector>

#include "weft/guest_machine.h"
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

// Fibers that only fill the table of records. Being the newer, they come first
// in a search.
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

// An item is one job of a job system that has a pool of 64 fibers. The argument
// is the title's build version, which decides the floating-point state.
void InitializeRunFinalize(benchmark::State& state) {
  constexpr std::size_t kPool = 64;
  std::vector<SceFiber> fibers(kPool);
  const auto context = std::make_unique<Memory>();
  const auto version = static_cast<std::uint32_t>(state.range(0) << 24);
  std::uint64_t jobs = 0;
  for (auto _ : state) {
    SceFiber* const fiber = &fibers[jobs % kPool];
    Require(_sceFiberInitializeImpl(fiber, "benchmark", ReturnForever, 0,
                                    context.get(), sizeof(Memory), nullptr,
                                    version));
    Require(sceFiberRun(fiber, jobs, &jobs));
    Require(sceFiberFinalize(fiber));
  }
}
BENCHMARK(InitializeRunFinalize)->Arg(0)->Arg(9);

// An item is the round trip.
void RunRepeatedly(benchmark::State& state, SceFiber* fiber) {
  std::uint64_t value = 0;
  for (auto _ : state) sceFiberRun(fiber, value, &value);
  if (value != static_cast<std::uint64_t>(state.iterations())) std::abort();
}

void RunContextless(benchmark::State& state) {
  SceFiber fiber;
  InitializeContextless(fiber);
  RunRepeatedly(state, &fiber);
  Require(sceFiberFinalize(&fiber));
}
BENCHMARK(RunContextless);

void RunObserved(benchmark::State& state) {
  GuestFiber fiber(ReturnForever);
  weft::guest::SetSwitchObserver([](SceFiber*, SceFiber*) {});
  RunRepeatedly(state, fiber.get());
  weft::guest::SetSwitchObserver(nullptr);
}
BENCHMARK(RunObserved);

constexpr std::size_t kSavedFibers = 10'000;
constexpr std::size_t kSmallContext = 1024;

// An item is one state of suspended fibers.
void SaveState(benchmark::State& state) {
  std::vector<SceFiber> fibers(kSavedFibers);
  std::vector<std::max_align_t> contexts(kSavedFibers * kSmallContext /
                                         sizeof(std::max_align_t));
  auto* context = reinterpret_cast<std::byte*>(contexts.data());
  for (SceFiber& fiber : fibers) {
    Require(_sceFiberInitializeImpl(&fiber, "benchmark", ReturnForever, 0,
                                    context, kSmallContext, nullptr, 0));
    Require(sceFiberRun(&fiber, 0, nullptr));
    context += kSmallContext;
  }
  for (auto _ : state) benchmark::DoNotOptimize(weft::guest::SaveState());
  for (SceFiber& fiber : fibers) Require(sceFiberFinalize(&fiber));
}
BENCHMARK(SaveState);

// A Machine whose guest has flat memory, and one CPU.
class Emulator {
 public:
  // Each fiber starts, and is left suspended in a Switch to the next.
  explicit Emulator(std::size_t fibers)
      : memory_((fibers + 1) * kSmallContext + kSmallContext) {
    const int initialize = Machine::FindExport("_sceFiberInitializeImpl");
    cpu_.rsp = kSmallContext / 2;
    for (std::size_t i = 0; i < fibers; ++i) {
      cpu_.rsi = cpu_.rdx = 1;
      cpu_.r8 = FiberAt(i);
      cpu_.r9 = kSmallContext;
      Call(initialize, FiberAt(i));
    }
    Call(Machine::FindExport("sceFiberRun"), FiberAt(0));
    for (std::size_t i = 1; i < fibers; ++i) SwitchTo(i);
  }

  void SwitchTo(std::size_t index) {
    cpu_.rdx = cpu_.rsp;  // Where the fiber wants its next value.
    Call(switch_, FiberAt(index));
  }
  std::vector<std::byte> Save() const { return machine_.SaveState(); }

  bool Read(std::uint64_t address, std::span<std::byte> bytes) {
    if (address > memory_.size() - bytes.size()) return false;
    std::memcpy(bytes.data(), &memory_[address], bytes.size());
    return true;
  }
  bool Write(std::uint64_t address, std::span<const std::byte> bytes) {
    if (address > memory_.size() - bytes.size()) return false;
    std::memcpy(&memory_[address], bytes.data(), bytes.size());
    return true;
  }

 private:
  using Machine = weft::guest::Machine;

  // Also the address of its context.
  static std::uint64_t FiberAt(std::size_t index) {
    return (index + 1) * kSmallContext;
  }

  void Call(int export_index, std::uint64_t fiber) {
    cpu_.rdi = fiber;
    cpu_.rsp -= 8;
    if (machine_.Call(0, export_index, cpu_).outcome != WEFT_SCE_CONTINUE) {
      std::abort();
    }
    Require(static_cast<std::int32_t>(cpu_.rax));
  }

  std::vector<std::byte> memory_;
  Machine machine_{*this, 0};
  const int switch_ = Machine::FindExport("sceFiberSwitch");
  weft::guest::Registers cpu_ = {};
};

void MachineSwitch(benchmark::State& state) {
  const auto fibers = static_cast<std::size_t>(state.range(0));
  Emulator emulator(fibers);
  std::size_t next = 0;
  for (auto _ : state) {
    emulator.SwitchTo(next);
    if (++next == fibers) next = 0;
  }
}
BENCHMARK(MachineSwitch)->Arg(2)->Arg(1000);

void MachineSaveState(benchmark::State& state) {
  const Emulator emulator(kSavedFibers);
  for (auto _ : state) benchmark::DoNotOptimize(emulator.Save());
}
BENCHMARK(MachineSaveState);

}  // namespace
