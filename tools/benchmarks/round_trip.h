#ifndef WEFT_TOOLS_BENCHMARKS_ROUND_TRIP_H_
#define WEFT_TOOLS_BENCHMARKS_ROUND_TRIP_H_

#include <benchmark/benchmark.h>

#include <cstddef>

namespace weft::benchmarks {

inline constexpr std::size_t kSize = 64 << 10;

// An item is one one-way switch.
template <typename RoundTrip>
void Measure(benchmark::State& state, RoundTrip round_trip) {
  for (auto _ : state) round_trip();
  state.SetItemsProcessed(2 * state.iterations());
}

}  // namespace weft::benchmarks

#endif  // WEFT_TOOLS_BENCHMARKS_ROUND_TRIP_H_
