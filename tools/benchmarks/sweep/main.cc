// Runs one family of the sweep on one population.

#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "tools/benchmarks/sweep/sweep.h"

namespace weft::benchmarks {
namespace {

struct Family {
  std::string_view name;
  void (*run)(Sweep&);
  long parts;
};

constexpr Family kFamilies[] = {
    {"contexts", SweepContexts, 2},
    {"fibers", SweepFibers, 2},
    {"shared-fibers", SweepSharedFibers, 1},
    {"shared-c-fibers", SweepSharedCFibers, 1},
    {"boost-fibers", SweepBoostFibers, 1},
    {"coroutines", SweepCoroutines, 3},
    {"shared-generators", SweepSharedGenerators, 1},
    {"boost-coroutines", SweepBoostCoroutines, 2},
    {"tasks", SweepTasks, 1},
    {"c-tasks", SweepCTasks, 1},
    {"boost-tasks", SweepBoostTasks, 1},
    {"bridges", SweepBridges, 1},
    {"guests", SweepGuests, 1},
};

}  // namespace
}  // namespace weft::benchmarks

int main(int argc, char** argv) {
  const long population = argc == 4 ? std::strtol(argv[2], nullptr, 10) : 0;
  for (const auto& family : weft::benchmarks::kFamilies) {
    if (population > 0 && family.name == argv[1]) {
      weft::benchmarks::Sweep sweep((population - 1) / family.parts + 1,
                                    std::strtod(argv[3], nullptr));
      family.run(sweep);
      sweep.Print();
      return 0;
    }
  }
  std::fputs("usage: sweep FAMILY POPULATION SECONDS (see sweep.toml)\n",
             stderr);
  return 2;
}
