// Runs the scenario that its argument names, or lists them all.

#include <cstdio>
#include <string_view>

#include "conformance/debugging/scenario.h"

int main(int argc, char** argv) {
  using weft::scenarios::Scenario;
  for (const Scenario* one = Scenario::last; one; one = one->previous) {
    if (argc == 1) {
      std::puts(one->name);
    } else if (std::string_view(argv[1]) == one->name) {
      one->run();
      return 0;
    }
  }
  return argc == 1 ? 0 : 2;
}
