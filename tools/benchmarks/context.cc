// The raw switch beside jump_fcontext. An item is one switch, one way.

#include <cfenv>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "benchmark/benchmark.h"
#include "tools/benchmarks/switchers.h"
#include "weft/stack.h"

namespace weft::benchmarks {
namespace {

constexpr std::size_t kStackSize = 64 << 10;
constexpr int kBatch = 1000;

// The framework's own arithmetic raises status flags, which would make the two
// sides differ by accident.
void ClearFlags() { std::feclearexcept(FE_ALL_EXCEPT); }

template <typename S, int kDepth>
[[gnu::noinline]] void SwitchAtDepth(typename S::Handle& peer) {
  if constexpr (kDepth == 1) {
    void* data = nullptr;
    S::Switch(peer, data);
  } else {
    SwitchAtDepth<S, kDepth - 1>(peer);
  }
  benchmark::ClobberMemory();  // No tail call.
}

template <typename S, int kDepth>
void Echo(typename S::Handle from, void* inexact) {
  ClearFlags();
  if (inexact) {
    volatile double third = 1;
    third = third / 3;
  }
  typename S::Handle peer = std::move(from);
  for (void* data = nullptr;;) {
    if constexpr (kDepth == 0) {
      S::Switch(peer, data);
    } else {
      SwitchAtDepth<S, kDepth>(peer);
    }
  }
}

template <typename S, int kDepth>
void Rally(benchmark::State& state, bool inexact) {
  typename S::Stack stack(kStackSize);
  auto peer = S::template Make<Echo<S, kDepth>>(stack);
  void* data = inexact ? &stack : nullptr;
  S::Switch(peer, data);
  while (state.KeepRunningBatch(2 * kBatch)) {
    if (state.iterations() == 2 * kBatch) ClearFlags();
    for (int i = 0; i < kBatch; ++i) S::Switch(peer, data);
  }
}

template <typename S>
void PingPong(benchmark::State& state) {
  Rally<S, 0>(state, false);
}

template <typename S>
void Inexact(benchmark::State& state) {
  Rally<S, 0>(state, true);
}

template <typename S, int kDepth>
void Deep(benchmark::State& state) {
  Rally<S, kDepth>(state, false);
}

template <typename S>
struct Seat {
  typename S::Handle handle;
  Seat* previous;
  Seat* next;
};

// One step of a ring: `data` is the caller's seat, and `peer` the context that
// switched to it. Both are so again when the turn has come round.
template <typename S>
[[gnu::always_inline]] inline void PassOn(typename S::Handle& peer,
                                          void*& data) {
  auto* seat = static_cast<Seat<S>*>(data);
  seat->previous->handle = std::move(peer);
  peer = std::move(seat->next->handle);
  data = seat->next;
  S::Switch(peer, data);
}

template <typename S>
void RingMember(typename S::Handle from, void* data) {
  ClearFlags();
  for (typename S::Handle peer = std::move(from);;) PassOn<S>(peer, data);
}

template <typename S>
void Ring(benchmark::State& state) {
  const std::int64_t size = state.range(0);
  std::vector<Stack> stacks;
  std::vector<Seat<S>> seats(size);  // The first is the caller's.
  for (std::int64_t i = 0; i < size; ++i) {
    seats[i].previous = &seats[(i + size - 1) % size];
    seats[i].next = &seats[(i + 1) % size];
    if (i == 0) continue;
    seats[i].handle =
        S::template Make<RingMember<S>>(stacks.emplace_back(kStackSize));
  }
  auto peer = std::move(seats.back().handle);
  void* data = seats.data();
  PassOn<S>(peer, data);
  while (state.KeepRunningBatch(size)) {
    if (state.iterations() == size) ClearFlags();
    PassOn<S>(peer, data);
  }
}

// An item is one context, on a stack that had one before.
template <typename S, bool kStarts>
void Create(benchmark::State& state) {
  typename S::Stack stack(kStackSize);
  for (auto _ : state) {
    auto peer = S::template Make<Bounce<S>>(stack);
    void* data = nullptr;
    if constexpr (kStarts) S::Switch(peer, data);
    benchmark::DoNotOptimize(peer);
  }
}

// What any switch that keeps floating-point control must do at the least.
void ReadFpControl(benchmark::State& state) {
  while (state.KeepRunningBatch(kBatch)) {
    for (int i = 0; i < kBatch; ++i) arch::CurrentFpControl();
  }
}

// The switch of arch/, without the tests for exceptions, sanitizers and an
// empty context that make it safe to use.
void BareSwitch(benchmark::State& state) {
  const Stack stack(kStackSize);
  const arch::Entry bounce = [](void*, void* peer, void*) {
    for (;;) peer = arch::Switch<arch::Fp::kKept>(peer, nullptr).from;
  };
  void* peer = arch::Prime(internal::RecordOf(stack)->extent(), bounce, nullptr,
                           arch::CurrentFpControl(), nullptr);
  while (state.KeepRunningBatch(2 * kBatch)) {
    for (int i = 0; i < kBatch; ++i) {
      peer = arch::Switch<arch::Fp::kKept>(peer, nullptr).from;
    }
  }
}

// What any ring must do at the least: reach the top of each stack.
void ReadStackTops(benchmark::State& state) {
  std::vector<Stack> stacks;
  std::vector<volatile std::byte*> tops(state.range(0));
  for (auto& top : tops) {
    top = &stacks.emplace_back(kStackSize).memory().back();
    *top = std::byte{1};
  }
  while (state.KeepRunningBatch(state.range(0))) {
    for (volatile std::byte* top : tops)
      benchmark::DoNotOptimize(*top == std::byte{});
  }
}

BENCHMARK(PingPong<Kept>);
BENCHMARK(PingPong<Shared>);
BENCHMARK(PingPong<FromC>);
BENCHMARK(PingPong<SharedFromC>);
BENCHMARK(PingPong<Boost>);
BENCHMARK(Inexact<Kept>);
BENCHMARK(Inexact<Boost>);
BENCHMARK(Deep<Kept, 4>)->Name("Deep4<Kept>");
BENCHMARK(Deep<Shared, 4>)->Name("Deep4<Shared>");
BENCHMARK(Deep<FromC, 4>)->Name("Deep4<FromC>");
BENCHMARK(Deep<SharedFromC, 4>)->Name("Deep4<SharedFromC>");
BENCHMARK(Deep<Boost, 4>)->Name("Deep4<Boost>");
BENCHMARK(Deep<Kept, 8>)->Name("Deep8<Kept>");
BENCHMARK(Deep<Boost, 8>)->Name("Deep8<Boost>");
BENCHMARK(Ring<Kept>)->Arg(1000)->Arg(100'000);
BENCHMARK(Ring<Boost>)->Arg(1000)->Arg(100'000);
BENCHMARK(Create<Kept, false>)->Name("Create<Kept>");
BENCHMARK(Create<Shared, false>)->Name("Create<Shared>");
BENCHMARK(Create<Boost, false>)->Name("Create<Boost>");
BENCHMARK(Create<Kept, true>)->Name("CreateAndStart<Kept>");
BENCHMARK(Create<Shared, true>)->Name("CreateAndStart<Shared>");
BENCHMARK(Create<Boost, true>)->Name("CreateAndStart<Boost>");
BENCHMARK(ReadFpControl);
BENCHMARK(BareSwitch);
BENCHMARK(ReadStackTops)->Arg(100'000);

}  // namespace
}  // namespace weft::benchmarks
