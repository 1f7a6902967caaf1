// Runs every script on a Machine, once as it is and once through a saved state
// after each step.

#include "conformance/interpreter/on_machine.h"

#include <cstdio>
#include <string>

#include "conformance/script/parser.h"
#include "conformance/script/script.h"
#include "conformance/script/trace.h"
#include "conformance/scripts/corpus.h"

int main() {
  namespace conformance = weft::conformance;
  int runs = 0;
  int failures = 0;
  for (const auto& [file, text] : conformance::kCorpus) {
    std::string error;
    const auto script = conformance::ParseScript(file, text, error);
    if (!script) return std::puts(error.c_str()), 2;
    for (const bool reloads : {false, true}) {
      conformance::Trace trace(*script);
      RunOnMachine(
          *script,
          [&](const conformance::Outcome& made) { return trace.Add(made); },
          {.reloads_after_each_step = reloads});
      failures += trace.Conclude(std::string(file));
      ++runs;
    }
  }
  std::printf("%d of %d runs failed\n", failures, runs);
  return runs > 0 && failures == 0 ? 0 : 1;
}
