// The peer of ping_pongs.cc on 32-bit Linux: the C library's swapcontext.

#include <benchmark/benchmark.h>
#include <ucontext.h>

#include <cstddef>

#include "tools/benchmarks/round_trip.h"

namespace weft::benchmarks {
namespace {

void SwapContext(benchmark::State& state) {
  alignas(16) static std::byte stack[kSize];
  static ucontext_t self;
  static ucontext_t peer;
  getcontext(&peer);
  peer.uc_stack.ss_sp = stack;
  peer.uc_stack.ss_size = kSize;
  makecontext(
      &peer,
      [] {
        for (;;) swapcontext(&peer, &self);
      },
      0);
  Measure(state, [] { swapcontext(&self, &peer); });
}
BENCHMARK(SwapContext)->UseRealTime();

}  // namespace
}  // namespace weft::benchmarks
