// The peer of ping_pongs.cc on Windows: SwitchToFiber. Under Wine it is Wine's
// version of that call.

#include <benchmark/benchmark.h>
#include <windows.h>

#include "tools/benchmarks/round_trip.h"

namespace weft::benchmarks {
namespace {

void WINAPI KeepSwitchingTo(void* other) {
  for (;;) SwitchToFiber(other);
}

void SystemFiber(benchmark::State& state) {
  void* self = ConvertThreadToFiberEx(nullptr, FIBER_FLAG_FLOAT_SWITCH);
  void* peer = CreateFiberEx(kSize, kSize, FIBER_FLAG_FLOAT_SWITCH,
                             KeepSwitchingTo, self);
  Measure(state, [peer] { SwitchToFiber(peer); });
  DeleteFiber(peer);
  ConvertFiberToThread();
}
// Real time, because processor time moves in steps of 10 ms under Wine.
BENCHMARK(SystemFiber)->UseRealTime();

}  // namespace
}  // namespace weft::benchmarks
